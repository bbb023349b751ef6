use std::fs;
use std::time::Duration;

use reasonix_clients::Platform::{Linux, MacOs, Windows};
use reasonix_clients::{
    ClientOutcome, EntryState, RegisterOptions, client_names, register, status, tolerated_wait,
    unregister,
};
use serde_json::json;

use crate::{Machine, assert_ok, tree};

/// A client, its entry's container, and its file: one for all platforms, or Linux's, macOS's and Windows's.
const FILES: [(&str, &str, &[&str]); 14] = [
    ("claude-code", "mcpServers", &[".claude.json"]),
    ("codex", "mcp_servers", &[".codex/config.toml"]),
    ("cursor", "mcpServers", &[".cursor/mcp.json"]),
    ("kimi-code", "mcpServers", &[".kimi-code/mcp.json"]),
    ("cline", "mcpServers", &[".cline/data/settings/cline_mcp_settings.json"]),
    (
        "vscode",
        "servers",
        &[
            ".config/Code/User/mcp.json",
            "Library/Application Support/Code/User/mcp.json",
            "AppData/Roaming/Code/User/mcp.json",
        ],
    ),
    ("copilot", "mcpServers", &[".copilot/mcp-config.json"]),
    ("gemini", "mcpServers", &[".gemini/settings.json"]),
    ("qwen", "mcpServers", &[".qwen/settings.json"]),
    ("opencode", "mcp", &[".config/opencode/opencode.jsonc"]),
    ("windsurf", "mcpServers", &[".codeium/windsurf/mcp_config.json"]),
    (
        "zed",
        "context_servers",
        &[
            ".config/zed/settings.json",
            ".config/zed/settings.json",
            "AppData/Roaming/Zed/settings.json",
        ],
    ),
    (
        "claude-desktop",
        "mcpServers",
        &[
            ".config/Claude/claude_desktop_config.json",
            "Library/Application Support/Claude/claude_desktop_config.json",
            "AppData/Roaming/Claude/claude_desktop_config.json",
        ],
    ),
    ("project", "mcpServers", &["project/.mcp.json"]),
];

#[test]
fn every_client_on_every_platform() {
    assert_eq!(client_names(), FILES.map(|(name, ..)| name));
    for (index, platform) in [Linux, MacOs, Windows].into_iter().enumerate() {
        let mut machine = Machine::new();
        machine.env.platform = platform;
        let before = tree(&machine.env.home);
        assert_ok(&machine.register_with_gate(&client_names()));
        for (name, container, files) in FILES {
            let command =
                &machine.value(files[index % files.len()])[container]["reasonix"]["command"];
            assert_eq!(command.get(0).unwrap_or(command), &json!(machine.command), "{name}");
        }
        assert!(
            status(&machine.env)
                .unwrap()
                .iter()
                .all(|client| client.registered && client.reason.is_none())
        );
        assert_ok(&unregister(&machine.env, &machine.options(&client_names())).unwrap());
        assert_eq!(tree(&machine.env.home), before);
    }
}

#[test]
fn waits_end_before_the_timeouts() {
    let machine = Machine::new();
    machine.register(&["kimi", "zed", "opencode"]);
    let command = &machine.command;
    assert_eq!(
        machine.value(".kimi-code/mcp.json")["mcpServers"]["reasonix"],
        json!({ "command": command, "args": ["serve", "--max-wait", "5400"], "toolTimeoutMs": 5_430_000 })
    );
    assert_eq!(
        machine.value(".config/zed/settings.json")["context_servers"]["reasonix"],
        json!({ "command": command, "args": ["serve", "--max-wait", "570"], "timeout": 600 })
    );
    assert_eq!(
        machine.value(".config/opencode/opencode.jsonc")["mcp"]["reasonix"],
        json!({ "type": "local", "command": [command, "serve", "--max-wait", "5400"], "timeout": 5_430_000 })
    );
    for (name, seconds) in [
        (None, 50),
        (Some("@cline/core"), 50),
        (Some("claude-ai"), 50),
        (Some("claude-code"), 5400),
        (Some("qwen-cli-mcp-client-reasonix"), 280),
    ] {
        assert_eq!(tolerated_wait(name), Duration::from_secs(seconds), "{name:?}");
    }
}

#[test]
fn clients_are_found_by_folder_variable_or_program() {
    let mut machine = Machine::new();
    fs::create_dir(machine.path(".cursor")).unwrap();
    fs::create_dir(machine.path("elsewhere")).unwrap();
    machine.write("bin/gemini", "");
    machine.write(".config/opencode/opencode.json", "{}");
    machine.write("project/.mcp.json", "{}");
    machine.env.variables.extend([
        ("PATH".into(), machine.path("bin").into()),
        ("CODEX_HOME".into(), machine.path("elsewhere").into()),
        ("QWEN_HOME".into(), "".into()),
    ]);
    let report = machine.register(&[]);
    let done: Vec<_> = report
        .clients
        .iter()
        .filter(|client| client.status != ClientOutcome::Skipped)
        .map(|client| &client.files[0].path)
        .collect();
    assert_eq!(
        done,
        [
            "elsewhere/config.toml",
            ".cursor/mcp.json",
            ".gemini/settings.json",
            ".config/opencode/opencode.json"
        ]
        .map(|file| machine.path(file))
        .each_ref()
    );
}

#[test]
fn a_project_registration_stays_in_the_project_and_holds_no_key() {
    let mut machine = Machine::new();
    machine.env.variables.insert("DEEPSEEK_API_KEY".into(), "sk-secret".into());
    machine.write(".reasonix/config.toml", "[another]\nproduct = true\n");
    machine.write(
        "project/.cursor/mcp.json",
        "{\"mcpServers\": {\"other\": {\"token\": \"sk-secret\"}}}",
    );
    let before = tree(&machine.env.home);
    let options =
        RegisterOptions { project: true, review_gate: true, ..machine.options(&client_names()) };
    assert_ok(&register(&machine.env, &options).unwrap());
    assert_eq!(
        machine.value("project/.mcp.json")["mcpServers"]["reasonix"],
        json!({ "type": "stdio", "command": machine.command, "args": ["serve"] })
    );
    assert!(tree(&machine.env.home).iter().all(
        |(path, text)| path.starts_with(&machine.env.project) || before.get(path) == Some(text)
    ));
    assert_ok(&unregister(&machine.env, &options).unwrap());
    assert_eq!(tree(&machine.env.home), before);
    assert!(tree(&machine.env.state).values().flatten().all(|text| !text.contains("sk-secret")));
}

#[test]
fn names_are_forgiving_and_an_unknown_one_lists_them() {
    let machine = Machine::new();
    let report = machine.register(&["Claude", "VS Code", "gemini-cli", "qwen_code", "claude-code"]);
    assert_eq!(
        report.clients.iter().map(|client| client.name).collect::<Vec<_>>(),
        ["claude-code", "vscode", "gemini", "qwen"]
    );
    let error =
        register(&machine.env, &machine.options(&["zed", "emacs"])).err().unwrap().to_string();
    assert!(error.contains("\"emacs\"") && error.contains("claude-code, codex"), "{error}");
    assert!(!machine.path(".config/zed").exists());
}

#[test]
fn status_notices_a_command_that_is_gone() {
    let machine = Machine::new();
    machine.register(&["claude"]);
    fs::remove_file(&machine.command).unwrap();
    let claude = &status(&machine.env).unwrap()[0];
    assert_eq!(
        (claude.registered, claude.stop_hook, claude.entries[0].state),
        (false, true, EntryState::CommandMissing)
    );
}
