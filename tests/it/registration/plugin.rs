//! The plugin in this repository, beside what `register` writes.

use reasonix_testkit::McpClient;

use super::*;

fn shipped(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn shipped_json(path: &str) -> Value {
    serde_json::from_str(&shipped(path)).unwrap()
}

/// A file that `register` wrote, as it would be for a command on the `PATH`.
fn registered(world: &World, path: &str) -> String {
    world.read(world.home().join(path)).replace(BINARY, "reasonix")
}

#[test]
fn register_and_the_plugin_install_the_same() {
    let world = World::scripted([]);
    world.user_config("review_gate = true");
    run(&world, &["register", "--client", "claude-code", "--client", "codex"]);
    let json = |path| serde_json::from_str::<Value>(&registered(&world, path)).unwrap();

    assert_eq!(json(".claude.json"), shipped_json("plugin/.mcp.json"));
    assert_eq!(json(".claude/settings.json"), shipped_json("plugin/hooks/hooks.json"));
    assert_eq!(json(".codex/hooks.json"), shipped_json("plugin/codex/hooks.json"));
    let codex: Value = toml_edit::de::from_str(&registered(&world, ".codex/config.toml")).unwrap();
    assert_eq!(codex["mcp_servers"], shipped_json("plugin/codex/mcp.json")["mcpServers"]);
    for (folder, guide) in [
        (".claude", "skills/reasonix/SKILL.md"),
        (".claude", "agents/reasonix-rescue.md"),
        (".claude", "skills/reasonix-run/SKILL.md"),
        (".codex", "skills/reasonix/SKILL.md"),
        (".codex", "skills/reasonix-run/SKILL.md"),
    ] {
        let installed = registered(&world, &format!("{folder}/{guide}"));
        assert_eq!(installed, shipped(&format!("plugin/{guide}")));
    }
}

#[test]
fn every_manifest_has_this_version() {
    for (file, field) in [
        ("plugin/.claude-plugin/plugin.json", "/version"),
        ("plugin/.codex-plugin/plugin.json", "/version"),
        ("server.json", "/version"),
        ("server.json", "/packages/0/version"),
    ] {
        assert_eq!(shipped_json(file).pointer(field).unwrap(), env!("CARGO_PKG_VERSION"), "{file}");
    }
}

#[test]
fn an_approval_by_name_covers_every_tool() {
    let world = World::scripted([]);
    run(&world, &["register", "--client", "cline", "--approve"]);

    let settings = json_in(&world, "../home/.cline/data/settings/cline_mcp_settings.json");
    let approved = settings["mcpServers"]["reasonix"]["autoApprove"].as_array().unwrap();
    for tool in world.host().tools() {
        assert!(approved.contains(&tool["name"]), "{}", tool["name"]);
    }
}

#[test]
fn the_plugins_server_has_no_tools_beside_a_registered_one() {
    let world = World::scripted([]);
    let tools = || {
        let plugin = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin");
        let mut server = world.reasonix();
        server.arg("serve").env("CLAUDE_PLUGIN_ROOT", plugin).env("CLAUDECODE", "1");
        McpClient::connect(&mut server).tools()
    };
    assert_eq!(tools(), world.host().tools());

    run(&world, &["register", "--client", "claude-code"]);

    assert!(tools().is_empty() && !world.host().tools().is_empty());
}
