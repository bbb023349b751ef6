use std::time::Duration;

use reasonix_tools::{Call, ToolSet, definitions};
use serde_json::{Value, json};

use crate::parse;

#[test]
fn definitions_are_fixed() {
    let lines = definitions(ToolSet::Task)
        .into_iter()
        .map(|tool| format!("{}: {}\n{}\n", tool.name, tool.description, tool.parameters));
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn every_tool_parses_by_its_schema_and_a_review_gets_none_that_writes() {
    fn example(schema: &Value) -> Value {
        match schema["type"].as_str().unwrap() {
            "object" => schema["properties"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, schema)| (key.clone(), example(schema)))
                .collect(),
            "array" => json!([example(&schema["items"])]),
            "boolean" => json!(true),
            _ => json!("1"),
        }
    }
    let (all, review) = (definitions(ToolSet::Task), definitions(ToolSet::Review));
    assert_eq!(all.len(), 17);
    for tool in all {
        let call = parse(tool.name, example(&tool.parameters)).unwrap();
        assert_eq!(
            review.contains(&tool),
            matches!(call, Call::Read(_) | Call::Command { .. }),
            "{}",
            tool.name
        );
    }
}

#[test]
fn slips_mean_the_same_as_the_right_spelling() {
    let edit = json!({"path": "a", "search": "x", "replace": ""});
    let lines = json!({"path": "a", "range": "10-19"});
    let cases = [
        (
            "edit_file",
            json!({"filePath": "a", "old_string": "x", "new_string": "", "replace_all": "false"}),
            &edit,
        ),
        ("edit_file", json!({"arguments": edit.to_string()}), &edit),
        (
            "edit_file",
            json!({"path": "a", "edits": [{"oldText": "x", "newText": ""}], "description": "why"}),
            &edit,
        ),
        ("multi_edit", json!({"edits": json!([edit]).to_string()}), &json!({"edits": [edit]})),
        ("read_file", json!({"file": "a", "offset": "10", "limit": 10.0}), &lines),
        ("read_file", json!({"path": "a", "range": [10, 19], "head": 0, "tail": null}), &lines),
        ("read_file", json!({"path": "a", "range": "L10:L19"}), &lines),
        (
            "read_file",
            json!({"path": "a", "range": "", "head": "", "tail": []}),
            &json!({"path": "a"}),
        ),
        (
            "directory_tree",
            json!({"path": null, "max_depth": "3"}),
            &json!({"path": ".", "maxDepth": 3}),
        ),
        (
            "delegate_task",
            json!({"task": "p", "write": "src", "model": ""}),
            &json!({"prompt": "p", "write": ["src"]}),
        ),
    ];
    for (tool, slip, right) in cases {
        assert_eq!(parse(tool, slip.clone()), Ok(parse(tool, right.clone()).unwrap()), "{slip}");
    }
    let command = Call::Command { command: "ls".into(), timeout: Some(Duration::from_secs(30)) };
    assert_eq!(
        parse("run_command", json!({"cmd": "ls", "timeout": "30", "cwd": "."})),
        Ok(command)
    );
}

#[test]
fn errors_name_what_is_expected() {
    let errors = [
        ("bash", json!({})),
        ("edit_file", json!({"path": "a", "search": "x"})),
        ("edit_file", json!({"path": "a", "search": "x", "replace": null})),
        ("multi_edit", json!({"edits": [{"path": "a", "search": "x"}]})),
        ("multi_edit", json!({"edits": []})),
        ("write_file", json!({"path": "a"})),
        ("write_file", json!({"path": "a", "content": {"k": 1}})),
        ("write_file", json!({"path": "a", "content": "x", "append": true})),
        ("delete_directory", json!({"path": ""})),
        ("read_file", json!({"path": "a", "range": "9-2"})),
        ("run_command", json!({"command": "ls", "timeoutSec": "soon"})),
        ("run_command", json!({"command": "ls", "cwd": "sub"})),
    ];
    insta::assert_snapshot!(
        errors.map(|(tool, arguments)| parse(tool, arguments).unwrap_err()).join("\n")
    );
}

#[test]
fn a_description_is_one_plain_line() {
    let describe = |tool, arguments| parse(tool, arguments).unwrap().describe();
    assert_eq!(
        describe("edit_file", json!({"path": "src/a.py", "search": "a", "replace": "b"})),
        "Editing src/a.py"
    );
    assert_eq!(describe("run_command", json!({"command": "a\n\u{1b}b"})), "Running a b");
    assert!(describe("delegate_task", json!({"prompt": "长".repeat(500)})).chars().count() <= 100);
}
