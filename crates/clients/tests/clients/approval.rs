use reasonix_clients::client_names;
use serde_json::json;

use crate::{Machine, assert_ok, tree};

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn nothing_is_approved_unasked_and_each_user_is_told_how() {
    let machine = Machine::new();
    let report = machine.register(&client_names());

    for text in tree(&machine.env.home).values().flatten() {
        for key in ["permissions", "approval_mode", "trust", "autoApprove"] {
            assert!(!text.contains(key), "{text}");
        }
    }
    let never_asks = ["opencode", "project"];
    for client in report.clients.iter().filter(|client| !never_asks.contains(&client.name)) {
        assert!(client.notes.iter().any(|note| note.contains("approval")), "{client:?}");
    }
}

#[test]
fn approval_is_granted_kept_and_taken_back() {
    for settings in ["{}\n", "{\n  \"permissions\": {\n    \"allow\": [\"Bash(ls)\"]\n  }\n}\n"] {
        let machine = Machine::new();
        machine.write(SETTINGS, settings);
        let before = tree(&machine.env.home);
        let clients = ["claude", "codex", "cursor", "cline", "gemini", "qwen"];
        machine.register(&clients);

        let report = machine.approve(&clients);

        assert_ok(&report);
        let told = report.clients.iter().filter(|it| it.notes.join("").contains("approval"));
        assert_eq!(told.map(|client| client.name).collect::<Vec<_>>(), ["cursor"]);
        let rules = machine.value(SETTINGS)["permissions"]["allow"].take();
        assert_eq!(rules.as_array().unwrap().last().unwrap(), "mcp__reasonix");
        let codex = &machine.value(".codex/config.toml")["mcp_servers"]["reasonix"];
        assert_eq!(codex["default_tools_approval_mode"], "approve");
        for file in [".gemini/settings.json", ".qwen/settings.json"] {
            assert_eq!(machine.value(file)["mcpServers"]["reasonix"]["trust"], true);
        }

        let approved = tree(&machine.env.home);
        machine.register(&clients);
        assert_eq!(tree(&machine.env.home), approved);
        assert_ok(&machine.unregister());
        assert_eq!(tree(&machine.env.home), before);
    }
}

#[test]
fn a_rule_that_the_user_wrote_stays() {
    let machine = Machine::new();
    let theirs = json!({ "permissions": { "allow": ["mcp__reasonix"] } }).to_string();
    machine.write(SETTINGS, &theirs);

    assert_eq!(machine.register(&["claude"]).clients[0].notes, [""; 0]);
    machine.approve(&["claude"]);
    machine.unregister();

    assert_eq!(machine.read(SETTINGS), theirs);
}
