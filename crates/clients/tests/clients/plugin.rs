use reasonix_clients::hook::HookKind;
use reasonix_clients::plugin::{remove_repeated_guides, repeats_hook, repeats_server};
use reasonix_clients::status;
use serde_json::json;

use crate::{Machine, assert_ok, tree};

const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".claude/skills/reasonix/SKILL.md";

/// Enables the plugin in Claude Code, and has it be the caller from here on.
fn enable(machine: &mut Machine) {
    let mut settings =
        if machine.path(SETTINGS).exists() { machine.value(SETTINGS) } else { json!({}) };
    settings["enabledPlugins"] = json!({ "reasonix@anywhere": true });
    machine.write(SETTINGS, format!("{settings:#}"));
    machine.write("plugin/skills/reasonix/SKILL.md", "");
    let root = machine.path("plugin");
    machine.env.variables.insert("CLAUDE_PLUGIN_ROOT".into(), root.into());
    machine.env.variables.insert("CLAUDECODE".into(), "1".into());
}

#[test]
fn register_adds_nothing_that_the_plugin_has() {
    let mut machine = Machine::new();
    enable(&mut machine);
    let before = tree(&machine.env.home);

    let report = machine.register(&["claude"]);

    assert_eq!(tree(&machine.env.home), before);
    assert!(report.clients[0].notes[0].contains("not on your PATH"));
    assert!(status(&machine.env).unwrap()[0].registered);
    assert!(!repeats_server(&machine.env) && !repeats_hook(&machine.env, None, HookKind::Stop));

    assert_ok(&machine.approve(&["claude"]));
    assert_eq!(machine.value(SETTINGS)["permissions"]["allow"][1], "mcp__plugin_reasonix_reasonix");
    machine.unregister();
    assert_eq!(tree(&machine.env.home), before);
}

#[test]
fn codex_gets_only_the_entry_which_takes_the_place_of_the_plugins() {
    let machine = Machine::new();
    machine.write(".codex/config.toml", "[plugins.\"reasonix@reasonix\"]\nenabled = true\n");

    let report = machine.register_with_gate(&["codex"]);

    let files: Vec<_> = report.clients[0].files.iter().map(|file| &file.path).collect();
    assert_eq!(files, [&machine.path(".codex/config.toml")]);
}

#[test]
fn a_disabled_plugin_provides_nothing() {
    let machine = Machine::new();
    machine.write(SETTINGS, r#"{"enabledPlugins": {"reasonix@reasonix": false}}"#);
    machine.register(&["claude"]);
    assert!(machine.path(SKILL).exists() && machine.path(".claude.json").exists());
}

#[test]
fn a_plugin_that_comes_later_gives_way_and_takes_over_the_unedited_guides() {
    let mut machine = Machine::new();
    machine.register(&["claude"]);
    machine.write(".claude/agents/reasonix-rescue.md", "mine");
    assert!(!repeats_server(&machine.env) && !repeats_hook(&machine.env, None, HookKind::Stop));

    enable(&mut machine);
    assert!(remove_repeated_guides(&machine.env, None).unwrap());
    assert!(!remove_repeated_guides(&machine.env, None).unwrap());

    assert!(repeats_server(&machine.env) && repeats_hook(&machine.env, None, HookKind::Stop));
    assert!(!machine.path(".claude/skills").exists());
    assert_eq!(machine.read(".claude/agents/reasonix-rescue.md"), "mine");
}

#[test]
fn the_plugin_serves_where_the_entry_is_switched_off_or_broken() {
    let mut machine = Machine::new();
    machine.register(&["claude"]);
    enable(&mut machine);
    let registered = machine.read(".claude.json");
    let mut state = machine.value(".claude.json");
    state["projects"][machine.env.project.to_str().unwrap()] =
        json!({ "disabledMcpServers": ["reasonix"] });

    machine.write(".claude.json", state.to_string());
    assert!(!repeats_server(&machine.env));

    machine.write(".claude.json", registered);
    std::fs::remove_file(&machine.command).unwrap();
    assert!(!repeats_server(&machine.env));
}
