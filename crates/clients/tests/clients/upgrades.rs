//! Entries that an earlier release of ours wrote, or a later version of the client.

use reasonix_clients::{RegisterOptions, register, status};
use serde_json::json;

use crate::{Machine, assert_ok, tree};

const CODEX: &str = ".codex/config.toml";
const OPENCODE: &str = ".config/opencode/opencode.json";

#[test]
fn codex_keeps_the_users_variables_and_gains_the_configured_ones() {
    let mut machine = Machine::new();
    machine.write(
        CODEX,
        "[mcp_servers.reasonix]\ncommand = 'reasonix'\nargs = ['serve', '--max-wait', '1800']\n\
         tool_timeout_sec = 2000\nomit_tools_from = []\nenv_vars = [\n  'MINE', # why\n]\n",
    );
    machine.env.variables.insert("NPM_TOKEN".into(), "secret".into());
    let variables = ["NPM_*", "OPENROUTER_KEY", "JAVA_HOME"].map(String::from).into();

    assert_ok(
        &register(&machine.env, &RegisterOptions { variables, ..machine.options(&[]) }).unwrap(),
    );

    let entry = &machine.value(CODEX)["mcp_servers"]["reasonix"];
    for name in ["MINE", "NPM_TOKEN", "OPENROUTER_KEY", "JAVA_HOME", "DEEPSEEK_BASE_URL"] {
        let names = entry["env_vars"].as_array().unwrap();
        assert_eq!(names.iter().filter(|it| *it == name).count(), 1, "{name}");
    }
    assert_eq!((&entry["tool_timeout_sec"], &entry["args"][2]), (&json!(2000), &json!("1800")));
    assert_eq!(entry["omit_tools_from"], json!([]));
    assert!(machine.read(CODEX).contains("# why") && !machine.read(CODEX).contains("secret"));
}

#[test]
fn a_file_in_the_form_of_opencode_2_gets_an_entry_in_that_form() {
    let machine = Machine::new();
    machine.write(OPENCODE, "{\n  \"mcp\": {\n    \"servers\": {}\n  }\n}\n");
    let before = tree(&machine.env.home);

    assert_ok(&machine.register(&[]));

    let command = json!([machine.command, "serve", "--max-wait", "5400"]);
    let entry =
        json!({ "type": "local", "command": command, "timeout": { "execution": 5_430_000 } });
    assert_eq!(machine.value(OPENCODE)["mcp"], json!({ "servers": { "reasonix": entry } }));
    assert_ok(&machine.unregister());
    assert_eq!(tree(&machine.env.home), before);
}

#[test]
fn an_entry_that_opencode_2_moved_or_copied_is_found_and_removed() {
    let machine = Machine::new();
    let entry = json!({ "type": "local", "command": [machine.command, "serve"] });
    for servers in [
        json!({ "servers": { "reasonix": entry } }),
        json!({ "reasonix": entry, "servers": { "reasonix": entry } }),
        json!({ "reasonix": entry, "servers": {} }),
    ] {
        machine.write(OPENCODE, json!({ "mcp": servers }).to_string());
        assert!(status(&machine.env).unwrap().iter().any(|client| client.registered));

        assert_ok(&machine.unregister());

        assert_eq!(machine.value(OPENCODE), json!({ "mcp": { "servers": {} } }));
    }
}

#[test]
fn earlier_hooks_get_the_longer_timeout_and_the_wider_matcher() {
    let machine = Machine::new();
    machine.register(&["claude"]);
    let current = machine.read(".claude/settings.json");
    let earlier = current.replace("5430", "30").replace("|ExitPlanMode", "");
    machine.write(".claude/settings.json", earlier);

    machine.register(&["claude"]);

    assert_eq!(machine.read(".claude/settings.json"), current);
}

#[test]
fn clines_wait_ends_before_the_hour_that_it_allows_whatever_the_entry_says() {
    let (machine, file) = (Machine::new(), ".cline/data/settings/cline_mcp_settings.json");
    machine.register(&["cline"]);
    machine.write(file, machine.read(file).replace("3600", "5430").replace("3570", "5400"));

    machine.register(&["cline"]);

    assert_eq!(machine.value(file)["mcpServers"]["reasonix"]["args"][2], "3570");
}
