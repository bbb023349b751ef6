use reasonix_clients::hook::{HookInput, block, context, warn};
use reasonix_clients::{Platform, set_review_gate, status};
use serde_json::json;

use crate::{Machine, assert_ok, tree};

#[test]
fn the_gate_comes_and_goes_in_registered_clients_only() {
    let machine = Machine::new();
    machine.write(".qwen/settings.json", "{}");
    machine.register(&["claude", "codex", "cursor", "kimi", "gemini", "zed"]);
    let hooked = || {
        status(&machine.env)
            .unwrap()
            .iter()
            .filter(|client| client.stop_hook)
            .map(|client| client.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(hooked(), ["claude-code"]);
    let before = tree(&machine.env.home);

    let report = set_review_gate(&machine.env, &machine.command, true).unwrap();
    assert!(report.clients[1].notes[0].contains("trust"));
    assert_eq!(hooked(), ["claude-code", "codex", "cursor", "kimi-code", "gemini"]);
    assert_eq!(
        machine.value(".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"],
        600_000
    );
    assert_eq!(machine.value(".cursor/hooks.json")["version"], 1);
    let kimi = &machine.value(".kimi-code/config.toml")["hooks"][0];
    assert_eq!(
        kimi.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["command", "timeout", "event"]
    );
    assert!(kimi["command"].as_str().unwrap().ends_with(" hook stop --client kimi-code"));

    assert_ok(&set_review_gate(&machine.env, &machine.command, false).unwrap());
    assert_eq!(tree(&machine.env.home), before);
}

/// What stands around the program's path in a hook. On Windows, its backslashes need quotes.
const QUOTE: &str = if cfg!(windows) { "'" } else { "" };

#[test]
fn a_moved_or_renamed_binary_leaves_one_hook() {
    let mut machine = Machine::new();
    let before = tree(&machine.env.home);
    for name in ["first", "second"] {
        machine.command = machine.root.path().join(name);
        machine.register(&["claude"]);
    }
    let stop = &machine.value(".claude/settings.json")["hooks"]["Stop"];
    let second = format!("second{QUOTE} hook stop");
    let count = |text| stop.to_string().matches(text).count();
    assert_eq!([" hook stop", &second, "first"].map(count), [1, 1, 0], "{stop}");
    machine.unregister();
    assert_eq!(tree(&machine.env.home), before);
}

#[test]
fn the_users_hook_in_our_group_and_their_edits_to_the_subagent_stay() {
    let machine = Machine::new();
    machine.register(&["claude"]);
    let mut settings = machine.value(".claude/settings.json");
    settings["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "command": "say done" }));
    machine.write(".claude/settings.json", format!("{settings:#}"));
    machine.write(".claude/agents/reasonix-rescue.md", "mine");
    assert!(machine.unregister().clients[0].notes[0].contains("your own changes"));
    assert_eq!(
        machine.value(".claude/settings.json"),
        json!({ "hooks": { "Stop": [{ "hooks": [{ "command": "say done" }] }] } })
    );
    assert_eq!(machine.read(".claude/agents/reasonix-rescue.md"), "mine");
}

#[cfg(unix)]
#[test]
fn an_awkward_path_stays_text_in_the_shell() {
    let mut machine = Machine::new();
    machine.command = machine.root.path().join("it's \"$HOME\" `x`; 文");
    std::os::unix::fs::symlink("/bin/sh", &machine.command).unwrap();
    machine.write("hook", "echo ran \"$@\"");
    machine.register(&["claude"]);
    let settings = machine.value(".claude/settings.json");
    let line = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let output = std::process::Command::new("sh")
        .args(["-c", line])
        .current_dir(&machine.env.home)
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"ran stop\n");
}

#[test]
fn windows_hooks_suit_each_clients_shell() {
    let mut machine = Machine::new();
    machine.env.platform = Platform::Windows;
    machine.command = machine.root.path().join("O'Neil files");
    machine.register_with_gate(&["claude", "gemini", "kimi"]);
    let path = machine.command.to_str().unwrap();
    assert_eq!(
        machine.value(".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0],
        json!({ "type": "command", "command": path, "args": ["hook", "stop"], "timeout": 600 })
    );
    assert_eq!(
        machine.value(".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0]["command"],
        format!("& '{}' hook stop --client gemini", path.replace('\'', "''"))
    );
    assert_eq!(
        machine.value(".kimi-code/config.toml")["hooks"][0]["command"],
        format!("\"{path}\" hook stop --client kimi-code")
    );
}

#[test]
fn input_of_any_shape_is_read() {
    let claude = br#"{"session_id": "s", "cwd": "/p", "stop_hook_active": true, "last_assistant_message": "\ud83d",
        "background_tasks": [{"status": "running"}, {"status": "completed"}]}"#;
    let expected = HookInput {
        session_id: Some("s".into()),
        cwd: Some("/p".into()),
        stop_hook_active: true,
        ..HookInput::default()
    };
    assert_eq!(HookInput::parse(claude), HookInput { background_tasks: 1, ..expected.clone() });
    let cursor = br#"{"conversation_id": "s", "cwd": "", "workspace_roots": ["/p"], "loop_count": 1, "status": "aborted"}"#;
    assert_eq!(
        HookInput::parse(cursor),
        HookInput { client: Some("cursor"), interrupted: true, ..expected }
    );
    for junk in [&b""[..], b"[1]", b"\xff{", br#"{"cwd": 1, "background_tasks": "x"}"#] {
        assert_eq!(HookInput::parse(junk), HookInput::default());
    }
}

#[test]
fn output_is_in_the_clients_dialect() {
    assert_eq!(block(None, "a\"\n"), r#"{"decision":"block","reason":"a\"\n"}"#);
    assert_eq!(block(Some("unknown"), "a"), block(Some("gemini"), "a"));
    assert_eq!(block(Some("cursor"), "a"), r#"{"followup_message":"a"}"#);
    assert_eq!(
        block(Some("kimi-code"), "a"),
        r#"{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"a"}}"#
    );
    assert_eq!(warn(None, "a"), r#"{"systemMessage":"a"}"#);
    assert_eq!(
        context(None, "a"),
        r#"{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"a"}}"#
    );
}

#[test]
fn the_users_command_on_our_line_outlives_a_move_and_our_hook() {
    let mut machine = Machine::new();
    machine.register(&["claude"]);
    let mut settings = machine.value(".claude/settings.json");
    let command = &mut settings["hooks"]["Stop"][0]["hooks"][0]["command"];
    *command = json!(format!("A=1 {} && say done", command.as_str().unwrap()));
    machine.write(".claude/settings.json", format!("{settings:#}"));
    let line = |machine: &Machine| {
        machine.value(".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0]["command"].clone()
    };

    machine.command = machine.root.path().join("moved");
    machine.register(&["claude"]);
    let moved = machine.command.display();
    assert_eq!(line(&machine), format!("A=1 {QUOTE}{moved}{QUOTE} hook stop && say done"));
    machine.unregister();
    assert_eq!(line(&machine), "say done");
}

#[test]
fn registering_where_the_gate_is_off_keeps_its_hook_up_to_date() {
    let mut machine = Machine::new();
    machine.register(&["cursor"]);
    assert_ok(&set_review_gate(&machine.env, &machine.command, true).unwrap());
    machine.command = machine.root.path().join("moved");
    machine.register(&["cursor"]);
    let hooks = machine.value(".cursor/hooks.json").to_string();
    assert!(hooks.contains(&format!("moved{QUOTE} hook stop")), "{hooks}");
}
