use std::fs;

use reasonix_clients::{ClientOutcome, FileOutcome, RegisterOptions, register};
use serde_json::json;

use crate::{Machine, assert_ok, tree};

const COMMENTED: &str =
    "// Mine.\n{\n\t\"mcpServers\": {\n\t\t\"other\": { \"command\": \"x\" }, // keep\n\t},\n}\n";

/// Registers twice and unregisters, in four spellings of the text.
fn round_trip(client: &str, file: &str, text: &str) {
    for text in [
        text.to_owned(),
        text.replace('\r', "").replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
    ] {
        let machine = Machine::new();
        machine.write(file, &text);
        let before = tree(&machine.env.home);
        assert_ok(&machine.register_with_gate(&[client]));
        let written = machine.read(file);
        assert!(machine.value(file).to_string().contains("reasonix"), "{written}");
        if text.ends_with("\r\n") {
            assert_eq!(
                written.matches('\n').count(),
                written.matches("\r\n").count(),
                "{written:?}"
            );
        }
        assert_eq!(
            machine.register_with_gate(&[client]).clients[0].status,
            ClientOutcome::AlreadyRegistered,
            "{written}"
        );
        assert_ok(&machine.unregister());
        assert_eq!(tree(&machine.env.home), before, "{written}");
    }
}

#[test]
fn json_comes_back_byte_for_byte() {
    for text in [
        COMMENTED,
        "",
        " \n",
        "// nothing yet\n",
        "{}\n",
        "{ }\n",
        "{\n}\n",
        "{ /* none */ }\n",
        "{\n  // none\n}\n",
        "{\"a\":1,\"mcpServers\":{\"b\":{}},\"hooks\":{\"AfterAgent\":[]}}\n",
        "{\"mcpServers\":{},\"a\":1,}\n",
        "{\n    \"mcpServers\": {},\n    \"hooks\": null\n}\n",
        "{\n  \"mcpServers\": null, \"big\": 123456789012345678901234567890, \"e\": 1.0E+2\n}\n",
        "{\n  \"a\": \"文 // \\u00e9\" // why, \n  /* and, */  \n\n}\n",
        "{ \"a\": 1\n, \"mcpServers\":\n  { \"b\": {}\n  }\n}\n",
        "{\"hooks\": {\"AfterAgent\": [{\n  \"hooks\": [{\"command\": \"mine hook stop\"}]\n}]}}\n",
        "{\n  \"mcpServers\": {\"a\": {}},\n  \"mcpServers\": {\"b\": {}}\n}\n",
    ] {
        round_trip("gemini", ".gemini/settings.json", text);
    }
    for text in ["{}", "{\n  \"version\": 1,\n  \"hooks\": {}\n}\n", "{\n  \"hooks\": {}\n}\n"] {
        round_trip("cursor", ".cursor/hooks.json", text);
    }
}

#[test]
fn toml_comes_back_byte_for_byte() {
    for text in [
        "",
        "\n",
        "# only a comment\n",
        "a.x = 1\nb = 2 # two\r\na.y = 3\n\n\n",
        "model = 'm'\n\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\n# end\n",
        "[mcp_servers]\n",
        "mcp_servers.other.command = 'x'\n",
        "mcp_servers = { other = { command = 'x' } }\n",
        "mcp_servers = {}\n",
    ] {
        round_trip("codex", ".codex/config.toml", text);
    }
    for text in [
        "",
        "hooks = []\n",
        "hooks = [\n  { event = 'Stop', command = 'x' },\n]\n",
        "[[hooks]]\nevent = 'Stop'\ncommand = 'x'\n[b]\n",
    ] {
        round_trip("kimi", ".kimi-code/config.toml", text);
    }
}

#[test]
fn the_entry_follows_the_files_style() {
    let machine = Machine::new();
    machine.write(".cursor/mcp.json", COMMENTED);
    machine.register(&[]);
    let entry = format!(
        "// keep\n\t\t\"reasonix\": {{\n\t\t\t\"command\": {},\n\t\t\t\"args\": [\n\t\t\t\t\"serve\"\n\t\t\t]\n\t\t}},",
        json!(machine.command)
    );
    assert_eq!(machine.read(".cursor/mcp.json"), COMMENTED.replace("// keep", &entry));
}

#[test]
fn half_a_surrogate_pair_in_claudes_history_is_kept() {
    let machine = Machine::new();
    let text = r#"{"history": ["cut \ud83d", "\ud83d\ude00", "\\ud83d"]}"#;
    machine.write(".claude.json", text);
    assert_ok(&machine.register(&[]));
    assert!(machine.read(".claude.json").contains("reasonix"));
    machine.unregister();
    assert_eq!(machine.read(".claude.json"), text);
}

#[test]
fn later_changes_by_others_survive() {
    let machine = Machine::new();
    machine.register(&["cursor", "codex"]);
    let mut rewritten = machine.value(".cursor/mcp.json");
    rewritten["mcpServers"]["later"] = json!({ "command": "y" });
    machine.write(".cursor/mcp.json", rewritten.to_string());
    let toml = machine.read(".codex/config.toml");
    machine.write(
        ".codex/config.toml",
        format!("{toml}\n# Mine.\n[tui]\na = 1\n\n[mcp_servers.reasonix.env]\nA = 'b'\n"),
    );
    assert_ok(&machine.unregister());
    assert_eq!(machine.read(".cursor/mcp.json"), r#"{"mcpServers":{"later":{"command":"y"}}}"#);
    assert_eq!(machine.read(".codex/config.toml"), "# Mine.\n[tui]\na = 1\n");
}

#[test]
fn the_users_additions_to_our_entry_are_kept() {
    let machine = Machine::new();
    let cline = ".cline/data/settings/cline_mcp_settings.json";
    machine.write(cline, r#"{"mcpServers": {"reasonix": {"transport": {"command": "/old/reasonix", "args": ["serve", "--config", "c"]},
        "timeout": 120, "autoApprove": ["x"]}}}"#);
    machine.write(".codex/config.toml", "[mcp_servers.reasonix]\ncommand = 'npx' # mine\nargs = ['-y', 'reasonix-mcp-server', 'serve', '--max-wait=20']\n\n[mcp_servers.reasonix.env]\nA = 'b'\n");
    assert_ok(&machine.register(&[]));
    assert_eq!(
        machine.value(cline)["mcpServers"]["reasonix"],
        json!({
            "transport": { "command": machine.command, "args": ["serve", "--config", "c", "--max-wait", "100"] }, "timeout": 120, "autoApprove": ["x"],
        })
    );
    let mut codex = machine.value(".codex/config.toml")["mcp_servers"]["reasonix"].take();
    assert_eq!(codex["env_vars"].take()[0], "DEEPSEEK_API_KEY");
    assert_eq!(
        codex,
        json!({
            "command": machine.command, "args": ["serve", "--max-wait=20"], "tool_timeout_sec": 5430, "env_vars": null, "env": { "A": "b" },
            "omit_tools_from": ["code_mode", "deferred"], "supports_parallel_tool_calls": true,
        })
    );
    assert!(machine.read(".codex/config.toml").contains("# mine"));
}

#[test]
fn a_file_that_cannot_be_edited_is_untouched_and_the_rest_are_done() {
    for (bytes, cause) in [
        (&b"{\"mcpServers\": {"[..], "not valid JSON"),
        (b"{\"a\": 1 \"b\": 2}", "line 1"),
        (b"[]", "a JSON object"),
        (b"{\"mcpServers\": []}", "`mcpServers` should be an object"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
        (b"{\"mcpServers\": {\"reasonix\": {\"url\": \"x\"}}}", "a different server"),
    ] {
        let machine = Machine::new();
        machine.write(".cursor/mcp.json", bytes);
        let report = machine.register(&["cursor", "zed"]);
        let FileOutcome::Failed { cause: given, snippet: Some(snippet) } =
            &report.clients[0].files[0].outcome
        else {
            panic!("{:?}", report.clients)
        };
        assert!(report.failed() && given.contains(cause) && given.contains("mcp.json"), "{given}");
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(snippet).unwrap()["mcpServers"]["reasonix"]["command"],
            json!(machine.command)
        );
        assert_eq!(report.clients[1].status, ClientOutcome::Registered);
        assert_ok(&machine.unregister());
        assert_eq!(fs::read(machine.path(".cursor/mcp.json")).unwrap(), bytes);
    }
}

#[test]
fn a_dry_run_writes_nothing_and_reports_the_same() {
    let machine = Machine::new();
    machine.write(".claude/settings.json", "{}");
    let before = tree(machine.root.path());
    let dry =
        register(&machine.env, &RegisterOptions { dry_run: true, ..machine.options(&[]) }).unwrap();
    assert_eq!(tree(machine.root.path()), before);
    let outcomes = |report: &reasonix_clients::RegistrationReport| {
        report.clients[0].files.iter().map(|file| file.outcome.clone()).collect::<Vec<_>>()
    };
    let mut expected = vec![FileOutcome::Created; 5];
    expected[1] = FileOutcome::Updated;
    assert_eq!(outcomes(&dry), expected);
    assert_eq!(outcomes(&machine.register(&[])), outcomes(&dry));
}

#[test]
fn receipts_from_a_newer_release_are_refused() {
    let machine = Machine::new();
    machine.register(&["zed"]);
    fs::write(machine.env.state.join("clients/receipts.json"), r#"{"version": 2, "files": []}"#)
        .unwrap();
    let error = register(&machine.env, &machine.options(&[])).err().unwrap();
    assert!(error.to_string().contains("newer release"), "{error}");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept_and_backups_are_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let machine = Machine::new();
    machine.write("dotfiles/mcp.json", COMMENTED);
    let real = machine.path("dotfiles/mcp.json");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o664)).unwrap();
    fs::create_dir(machine.path(".cursor")).unwrap();
    symlink("../dotfiles/mcp.json", machine.path(".cursor/mcp.json")).unwrap();

    let backup = machine.register(&["cursor"]).clients[0].files[0].backup.clone().unwrap();
    assert!(
        machine.path(".cursor/mcp.json").is_symlink()
            && machine.read("dotfiles/mcp.json").contains("reasonix")
    );
    assert_eq!((mode(&real), mode(&backup)), (0o664, 0o600));
    assert_eq!(fs::read_to_string(backup).unwrap(), COMMENTED);

    fs::set_permissions(&real, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(
        machine.unregister().clients.iter().any(|client| client
            .reason
            .as_ref()
            .is_some_and(|reason| reason.contains("read-only")))
    );
}

#[test]
fn another_program_that_serves_under_our_name_is_left_alone() {
    let machine = Machine::new();
    let theirs = r#"{"mcpServers":{"reasonix":{"command":"tool","args":["serve","--port","9"]}}}"#;
    machine.write(".cursor/mcp.json", theirs);
    machine.unregister();
    assert_eq!(machine.read(".cursor/mcp.json"), theirs);
}
