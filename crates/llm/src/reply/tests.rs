use serde_json::json;

use super::*;
use crate::conversation::{Effort, ToolSpec};

fn tools() -> Vec<ToolSpec> {
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer"}));
    let edit = json!({"type": "object", "properties": {"replace": text, "line": count}});
    let properties = json!({
        "path": text, "content": text, "head": count, "all": {"type": "boolean"},
        "globs": {"type": "array", "items": text}, "edits": {"type": "array", "items": edit},
    });
    let parameters = json!({"type": "object", "properties": properties, "required": ["content"]});
    vec![ToolSpec { name: "edit".into(), description: String::new(), parameters }]
}

fn read(completion: Completion) -> ModelReply {
    interpret(completion, &ModelRequest { effort: Effort::High, messages: &[], tools: &tools() })
}

fn said(content: &str, arguments: &[&str], finish_reason: &str) -> Completion {
    let call =
        |&text: &&str| ToolCall { id: "same".into(), name: "edit".into(), arguments: text.into() };
    Completion {
        content: content.into(),
        calls: arguments.iter().map(call).map(|call| (call, Map::new())).collect(),
        finish_reason: Some(finish_reason.into()),
        ..Completion::default()
    }
}

fn of_text(content: &str) -> ModelReply {
    read(said(content, &[], "stop"))
}

/// The arguments of each call, or the error's text in their place.
fn to_run(reply: &ModelReply) -> Vec<Value> {
    let ReplyKind::Calls(calls) = &reply.kind else { return Vec::new() };
    calls.iter().map(|call| call.arguments.clone().map_or_else(Value::from, Value::from)).collect()
}

fn of_arguments(text: &str) -> Value {
    to_run(&read(said("", &[text], "tool_calls"))).remove(0)
}

const CONTENT: &str = "if a < b {\n```\n\"\\d\" </p>\n";

fn dsml(marker: &str, outer: &str) -> String {
    format!(
        "<{marker}{outer}>\n<{marker}invoke name=\"edit\">\n\
         <{marker}parameter name=\"content\" string=\"true\">{CONTENT}</{marker}parameter>\n\
         <{marker}parameter name=\"head\" string=\"false\">3</{marker}parameter>\n\
         </{marker}invoke>\n</{marker}{outer}>"
    )
}

fn flash_dsml() -> String {
    dsml("｜DSML｜ ", "calls")
}

fn dsml_arguments() -> Value {
    json!({"content": CONTENT, "head": 3})
}

#[test]
fn dsml_is_run_in_every_spelling_and_leaves_the_text() {
    for marker in ["｜DSML｜", "｜DSML｜ ", "｜｜DSML｜｜", "|DSML|", "‖DSML‖", " | DSML | "]
    {
        for outer in ["tool_calls", "calls", "function_calls"] {
            let reply = of_text(&format!("Editing `a`.\n\n{}", dsml(marker, outer)));
            assert_eq!(to_run(&reply), [dsml_arguments()], "{marker}{outer}");
            assert_eq!(reply.message.unwrap().content(), "Editing `a`.");
        }
    }
}

#[test]
fn unfinished_dsml_is_neither_run_nor_an_answer() {
    let whole = flash_dsml();
    let (first_tag, end_of_call) =
        ("<｜DSML".len(), whole.rfind("invoke>").unwrap() + "invoke>".len());
    for end in (first_tag..end_of_call).filter(|&end| whole.is_char_boundary(end)) {
        assert_eq!(of_text(&whole[..end]).kind, ReplyKind::Unusable(Unusable::BrokenCall), "{end}");
    }
}

#[test]
fn other_forms_of_call_are_run() {
    for text in [
        "edit {\"path\": \"a\"}",
        "I will edit it.\nedit\n{\"path\": \"a\"}\n",
        "edit({\"path\": \"a\"})",
        "{\"name\": \"edit\", \"arguments\": {\"path\": \"a\"}}",
        "<tool_call>\n{\"name\": \"edit\", \"arguments\": \"{\\\"path\\\": \\\"a\\\"}\"}",
        "<tool_call>{\"name\":\"edit\",\"parameters\":{\"path\":\"a\"}}</tool_call>\n<tool_response>ok",
        "<tool_call>\n<function=edit>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
        "<minimax:tool_call>\n<invoke name=\"edit\">\n<parameter name=\"path\">a</parameter>\n</invoke>\n</minimax:tool_call>",
        "Editing.\n<function_calls><invoke name=\"edit\"><parameter name=\"path\">a</parameter></invoke></function_calls>",
        "<invoke name=\"edit\"><parameter name=\"path\">a</parameter></invoke>",
        "<seed:tool_call><function=edit><parameter=path>a</parameter></function></seed:tool_call>",
        "<tool_call>edit\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
        "<longcat_tool_call>{\"name\": \"edit\", \"arguments\": {\"path\": \"a\"}}</longcat_tool_call>",
        "<think>Hm.</think>edit {\"path\": \"a\"}",
    ] {
        assert_eq!(to_run(&of_text(text)), [json!({"path": "a"})], "{text}");
    }
    assert_eq!(to_run(&of_text("edit {}\nedit {}")).len(), 2);
}

#[test]
fn thinking_may_lack_its_opening_tag() {
    assert_eq!(of_text("Hm.\n</think>\n").kind, ReplyKind::Unusable(Unusable::Empty));
    assert_eq!(of_text("Hm.</think>Done.").kind, ReplyKind::Answer("Done.".into()));
    for text in ["It strips `</think>` now.", "It strips <think>x</think> now."] {
        assert_eq!(of_text(text).kind, ReplyKind::Answer(text.into()));
    }
}

#[test]
fn a_call_that_cannot_be_trusted_is_asked_for_again() {
    for text in [
        &flash_dsml().replace("\"edit\"", "\"unknown\""),
        &flash_dsml().replacen("</｜DSML｜ parameter>", "", 1),
        "Done.</｜DSML｜ calls>",
        "<tool_call>{\"name\": \"edit\", \"arguments\": {\"path\": \"a",
        "edit {\"path\": \"a",
        "<｜tool▁calls▁begin｜>edit",
        "<minimax:tool_call>\n<invoke name=\"edit\">\n<parameter name=\"path\">a</parameter>",
        "<minimax:tool_call>\n<invoke name=\"unknown\"></invoke>\n</minimax:tool_call>",
        "<tool_call>edit<arg_key>path</arg_key><arg_value>a</arg_value><arg_key>content</arg_key>",
        "<tool_call>edit<arg_key>path</arg_key><arg_value>a</arg_value>",
        "<edit>\n<path>a</path>\n</edit>",
        "[TOOL_CALL]{tool => \"edit\", args => {--path \"a\"}}[/TOOL_CALL]",
        "The fault is in a.\n\n[TOOL_CALL]\n{tool => \"edit\", args => {\n--path \"a\"\n}}\n[/TOOL_CALL]",
        "<|channel|>commentary to=functions.edit <|constrain|>json<|message|>{\"path\":\"a\"}",
        "<use_tool><name>edit</name><content>Words that go into the file.</content></use_tool>",
        "<tool name=\"edit\" path=\"a\"/>",
        "<<edit>>",
        "[TOOL_CALL]{tool => \"bash\", args => {--command \"ls\"}}[/TOOL_CALL]",
        "【调用】edit【path】a【结束】",
        "[edit(path=\"a\", content=\"one two three four\")]",
        "edit(path='a')",
        "edit(\"a\")",
        "```tool_code\nprint(default_api.edit(path=\"a\"))\n```",
        "Action: edit\nAction Input: {\"path\": \"a\"}",
        "tool: edit\nargs:\n  path: a",
        "{\"tool\": \"edit\", \"args\": {\"file\": \"a\"}}",
        "{\"action\": \"edit\", \"path\": \"a\"}",
        "```json\n{\"name\": \"edit\", \"arguments\": {}}\n```",
        "Like so:\n```\n<｜DSML｜invoke name=\"edit\"></｜DSML｜invoke>",
    ] {
        assert_eq!(of_text(text).kind, ReplyKind::Unusable(Unusable::BrokenCall), "{text}");
    }
}

#[test]
fn text_about_calls_is_an_answer() {
    for text in [
        &format!("The format is:\n````xml\n{}\n````", flash_dsml()),
        "It leaks `<｜DSML｜invoke name=\"edit\"></｜DSML｜invoke>` at times.",
        "The parser ignores <tool_call> tags.",
        "edit",
        "`edit(path='a')`",
        "Fixed edit.",
        "[tool.ruff]\nselect = [\"E\"]",
        "<tooltip>Save</tooltip>",
        "Added edit(path: str)",
        "edit(path) now returns the text of the file",
        "[edit](src/a.py)",
        "[Done] I changed how edit treats a path (see a.py)",
        "<summary>The edit now keeps its path: a</summary>",
        "{\"function\": \"edit\", \"line\": 12}",
        "```python\ndef edit(path: str):\n    return open(path)\n```",
        "【结果】我修复了这个函数 edit 的 path: 参数【完】",
        "Two callers are left:\n[1] edit (a.py)",
        "The log says:\n> <tool_call>{\"name\": \"edit\", \"arguments\": {}}</tool_call>",
        "edit {\"path\": \"a\"}\nis how the tool is called.",
        "{\"name\": \"left-pad\", \"arguments\": {}}",
        "Run:\n```\nedit {\"path\": \"a\"}\n```",
    ] {
        assert_eq!(of_text(text).kind, ReplyKind::Answer(text.into()));
    }
}

#[test]
fn dsml_fills_a_call_that_came_without_arguments() {
    let markup = flash_dsml();
    assert_eq!(to_run(&read(said(&markup, &["{}"], "tool_calls"))), [dsml_arguments()]);
    assert_eq!(of_arguments(&markup), dsml_arguments());
}

#[test]
fn a_call_in_reasoning_counts_only_as_the_last_word() {
    let thinking = |content, reasoning: String| {
        let mut completion = said(content, &[], "stop");
        completion.reasoning = reasoning;
        read(completion)
    };
    assert_eq!(to_run(&thinking("", flash_dsml())), [dsml_arguments()]);
    assert_eq!(thinking("Done.", flash_dsml()).kind, ReplyKind::Answer("Done.".into()));
    let second_thoughts = thinking("", flash_dsml() + " No, better not.");
    assert_eq!(second_thoughts.kind, ReplyKind::Unusable(Unusable::Empty));
}

#[test]
fn arguments_are_mended_where_nothing_is_lost() {
    for (text, content) in [
        (r#"{"content": "\bfoo\d+\.\\x"}"#, r"\bfoo\d+\.\x"),
        (r#"{"content": "import re\nre.compile('\d')"}"#, "import re\nre.compile('\\d')"),
        ("{\"content\": \"a\n\tb, }\",}", "a\n\tb, }"),
        (r#"{"content": "C:\Users\me"}"#, r"C:\Users\me"),
        (r#""{\"content\": \"a\"}""#, "a"),
        ("```json\n{\"content\": \"a\"}\n```", "a"),
        (r#"{}{"content": "a"}{"content": "a"}"#, "a"),
        (r#"{"content": "a"}</｜DSML｜invoke>"#, "a"),
        (r#"{"arguments": {"input": "{\"content\": \"a\"}"}}"#, "a"),
        (r#"{"name": "edit", "arguments": {"content": "a"}}"#, "a"),
    ] {
        assert_eq!(of_arguments(text), json!({"content": content}), "{text}");
    }
    assert_eq!(of_arguments(""), json!({}));
}

#[test]
fn arguments_that_could_mean_two_things_are_not_run() {
    for text in [
        r#"{"path": "src\new\dir"}"#,
        r#"{"path": "C:\my files\new"}"#,
        r#"{"content": "cd src\tests\data && dir"}"#,
        r#"{"content": "it\'s"}"#,
        r#"{"content": "say "hi""}"#,
        r#"{"content": "a"}{"content": "b"}"#,
        r#"{"content": "a</｜DSML｜parameter>\n<｜DSML｜parameter name=\"path\">b"}"#,
        r#"{"content": "half a fi"#,
        "[1]",
    ] {
        assert!(
            of_arguments(text).as_str().is_some_and(|why| why.starts_with("Not run")),
            "{text}"
        );
    }
}

#[test]
fn values_are_fitted_to_the_schema_and_empty_text_is_kept() {
    let edits = json!([{"replace": "", "line": "2", "note": null}]).to_string();
    let sent = json!({"content": "", "path": null, "head": "30", "all": "True", "globs": "*.rs", "edits": edits});
    let edits = json!([{"replace": "", "line": 2}]);
    let fitted = json!({"content": "", "head": 30, "all": true, "globs": ["*.rs"], "edits": edits});
    assert_eq!(of_arguments(&sent.to_string()), fitted);

    let sent = r#"{"content": "null", "path": "[1]", "head": "", "all": "maybe"}"#;
    assert_eq!(of_arguments(sent), json!({"content": "null", "path": "[1]", "all": "maybe"}));
}

#[test]
fn the_call_that_met_the_limit_is_never_run_but_its_siblings_are() {
    for last in ["", "{\"content\": \"ha", "{\"content\": \"closed by the server\"}"] {
        let reply = read(said("", &["{\"path\":  \"a\"}", last], "length"));
        let arguments = to_run(&reply);
        assert_eq!(arguments[0], json!({"path": "a"}));
        assert!(arguments[1].as_str().unwrap().contains("cut off"));
        let message = reply.message.unwrap();
        let [first, second] = message.tool_calls() else { panic!("{message:?}") };
        assert_eq!([&first.arguments, &second.arguments], ["{\"path\":  \"a\"}", "{}"]);
        assert_ne!(first.id, second.id);
    }
}

#[test]
fn an_announcement_is_not_an_answer() {
    for text in [
        "Now let me run the tests.",
        "The bug is in `add`. I’ll fix it now:",
        "Found it.\n\nOK, next I need to update src/a.py...",
        "好的，让我先查看一下文件。",
        "问题在这里。接下来我将修改 calc.py：",
        "Let me check that the tests pass.",
        "我现在来运行测试，确认是否通过。",
    ] {
        assert_eq!(of_text(text).kind, ReplyKind::Unusable(Unusable::OnlyAnnounced), "{text}");
    }
    for text in [
        "Fixed. Let me know if more is needed.",
        "Let me run the tests. All 12 pass.",
        "I'll update the docs too if you want.",
        "I'll leave the rest as it is.",
        "BLOCKED: no access. I need to read the secret.",
        "我先修改了 calc.py，测试已通过。",
        "The tests pass. I will make no further changes.",
        "Both are fixed. Let me list the files: a.py and b.py.",
        "Fixed. I'll add that the docs were already right.",
        "All 12 pass, so that's it. Let's call it done.",
        "Done.\n\n- Fix the parser\n- Run the tests",
        "Renamed it. Next, update the callers in the other repository.",
        "It prints:\n\n```\nLet me check\n```",
        "原因是符号写反。我将 calc.py:2 的减号修改为加号。",
        "我先运行测试复现问题，再修改 calc.py，最后测试全部通过。",
        "我先检查配置，发现端口写错。",
        "我需要说明：没有运行集成测试。",
        "现在运行测试全部通过。",
    ] {
        assert_eq!(of_text(text).kind, ReplyKind::Answer(text.into()));
    }
}

#[test]
fn any_jumble_gives_a_message_that_can_be_replayed() {
    let pieces: Vec<_> = "<｜DSML｜¦</｜DSML｜¦invoke name=\"edit\">¦invoke>¦parameter name=\"path\">¦\
        parameter>¦calls>¦<tool_call>¦</tool_call>¦<function=edit>¦</function>¦<think>¦edit¦{¦}¦[¦]¦\
        \"¦\\¦\\u¦:¦,¦\"path\"¦\"name\"¦\"arguments\"¦```¦`¦~~~¦\n¦ ¦>¦文¦。¦let me"
        .split('¦')
        .collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5_000 {
        let text: String =
            (0..random.usize(..14)).map(|_| random.choice(&pieces).unwrap().to_owned()).collect();
        for reply in [of_text(&text), read(said("", &[&text], "tool_calls"))] {
            let stored = reply.message.as_ref().map_or(&[][..], Message::tool_calls);
            assert_eq!(stored.len(), to_run(&reply).len(), "{text}");
            for call in stored {
                assert!(call.arguments.parse::<Value>().unwrap().is_object(), "{text}");
            }
        }
    }
}
