use std::time::Duration;

use reasonix_tools::{Call, ToolSet, definitions};
use serde_json::{Value, json};

use crate::parse;

#[cfg(unix)]
#[test]
fn definitions_are_fixed() {
    let lines = [ToolSet::Task, ToolSet::Shell]
        .into_iter()
        .flat_map(definitions)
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
        ("browse", json!({})),
        ("edit_file", json!({"path": "a", "search": "x"})),
        ("edit_file", json!({"path": "a", "search": "x", "replace": null})),
        ("multi_edit", json!({"edits": [{"path": "a", "search": "x"}]})),
        ("multi_edit", json!({"edits": []})),
        ("write_file", json!({"path": "a"})),
        ("write_file", json!({"path": "a", "content": ["one", "two"]})),
        ("write_file", json!({"path": "a", "content": "x", "append": true})),
        ("delete_directory", json!({"path": ""})),
        ("read_file", json!({"path": "a", "range": "9-2"})),
        ("run_command", json!({"command": "ls", "timeoutSec": "soon"})),
        ("str_replace_editor", json!({"command": "insert", "path": "a"})),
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

#[test]
fn deepseeks_own_calls_mean_the_same_as_ours() {
    let edit = json!({"path": "a", "search": "null", "replace": "null"});
    let cases = [
        (
            "bash",
            json!({"description": "List", "command": "ls", "timeoutMs": 9000}),
            "run_command",
            json!({"command": "ls", "timeoutSec": 9}),
        ),
        (
            "read",
            json!({"file_path": "a", "offset": 10, "limit": 10}),
            "read_file",
            json!({"path": "a", "range": "10-19"}),
        ),
        (
            "edit",
            json!({"file_path": "a", "old_string": "null", "new_string": "null"}),
            "edit_file",
            edit,
        ),
        (
            "write",
            json!({"file_path": "a", "content": "null"}),
            "write_file",
            json!({"path": "a", "content": "null"}),
        ),
        (
            "grep",
            json!({"pattern": "A", "include": "*.py", "path": "null"}),
            "search_content",
            json!({"pattern": "A", "glob": "*.py", "case_sensitive": true}),
        ),
        ("Grep", json!({"pattern": "A", "-i": true}), "search_content", json!({"pattern": "A"})),
        (
            "str_replace_editor",
            json!({"command": "view", "path": "a", "view_range": [3, -1], "old_str": null}),
            "read_file",
            json!({"path": "a", "range": "3-"}),
        ),
        (
            "str_replace_editor",
            json!({"command": "str_replace", "path": "a", "old_str": "x"}),
            "edit_file",
            json!({"path": "a", "search": "x", "replace": ""}),
        ),
        (
            "str_replace_editor",
            json!({"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"}),
            "edit_file",
            json!({"path": "a", "search": "x", "replace": "y"}),
        ),
        (
            "str_replace_editor",
            json!({"command": "create", "path": "a", "file_text": "x"}),
            "write_file",
            json!({"path": "a", "content": "x"}),
        ),
    ];
    for (theirs, sent, ours, meant) in cases {
        assert_eq!(parse(theirs, sent.clone()), Ok(parse(ours, meant).unwrap()), "{sent}");
    }
}

#[test]
fn a_timeout_without_a_unit_is_read_by_its_size() {
    let cases =
        [(30, 30.0), (600, 600.0), (1800, 1800.0), (1500, 1.5), (5000, 5.0), (120_000, 120.0)];
    for (sent, seconds) in cases {
        let timeout = Some(Duration::from_secs_f64(seconds));
        let call = parse("bash", json!({"command": "ls", "timeout": sent}));
        assert_eq!(call, Ok(Call::Command { command: "ls".into(), timeout }));
    }
}
