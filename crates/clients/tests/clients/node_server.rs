use reasonix_clients::{EntryState, status};
use serde_json::json;

use crate::{Machine, assert_ok, tree};

fn config(key: &str) -> String {
    let entry = json!({ "command": "node", "args": ["/opt/x/src/server/index.mjs"], "env": { "DEEPSEEK_API_KEY": key } });
    format!("{:#}\n", json!({ "mcpServers": { "reasonix": entry, "other": {} } }))
}

#[test]
fn its_entries_hook_and_subagent_are_replaced_and_its_key_handed_back() {
    let machine = Machine::new();
    for file in
        [".claude/mcp.json", ".cursor/mcp.json", ".config/kimi/mcp.json", "project/.mcp.json"]
    {
        machine.write(file, config("sk-old-key"));
    }
    let group = |command: &str| json!({ "hooks": [{ "type": "command", "command": command }] });
    let mine = group("node \"/mine/hooks/session-start.mjs\"");
    let hooks = json!({ "hooks": { "SessionStart": [group("node \"/opt/x/hooks/session-start.mjs\""), mine] } });
    machine.write(".claude/hooks/hooks.json", hooks.to_string());
    machine.write(".claude/agents/reasonix-rescue.md", "skills:\n  - reasonix-task-forwarder\n");
    assert_eq!(status(&machine.env).unwrap()[0].entries[0].state, EntryState::NodeServer);

    let report = machine.register(&[]);
    assert_ok(&report);
    assert_eq!(report.found_key.as_deref(), Some("sk-old-key"));
    assert!(!json!(report).to_string().contains("sk-old-key"));
    assert!(tree(machine.root.path()).values().flatten().all(|text| !text.contains("sk-old-key")));
    assert_eq!(
        machine.value(".cursor/mcp.json")["mcpServers"]["reasonix"],
        json!({ "command": machine.command, "args": ["serve"] })
    );
    assert_eq!(machine.value(".claude/mcp.json"), json!({ "mcpServers": { "other": {} } }));
    assert_eq!(machine.value(".claude/hooks/hooks.json")["hooks"]["SessionStart"], json!([mine]));
    assert!(machine.read(".claude/agents/reasonix-rescue.md").contains("reasonix_start_task"));
    assert!(status(&machine.env).unwrap().iter().all(|client| client.reason.is_none()));
}

#[test]
fn a_second_key_is_never_lost() {
    let machine = Machine::new();
    machine.write(".cursor/mcp.json", config("sk-first"));
    machine.write(".config/kimi/mcp.json", config("sk-second"));
    machine.write("project/.mcp.json", config("sk-third"));
    assert_eq!(machine.register(&[]).found_key.as_deref(), Some("sk-first"));
    assert!(
        machine.read(".config/kimi/mcp.json").contains("sk-second")
            && machine.read("project/.mcp.json").contains("sk-third")
    );
}
