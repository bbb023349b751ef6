//! `hide`, and the deny rules of Claude Code that are added to it.

use serde_json::json;

use crate::support::*;

#[test]
fn every_files_globs_and_claude_codes_deny_rules_keep_a_file_from_the_model() {
    let hidden =
        [".env", "app/.env", "secrets/a", "app/secrets/b", "top.md", "a.pem", "b.key", "c.crt"];
    let reads = hidden
        .iter()
        .fold(read("app/top.md"), |all, path| all.and_call("read_file", json!({"path": path})));
    let world = World::scripted([reads, done()]);
    for path in hidden {
        world.write(path, "classified\n");
    }
    let denying = |rules: &[&str]| json!({"permissions": {"deny": rules}}).to_string();
    world.write("app/top.md", "public\n");
    world.write(".claude/settings.json", denying(&["Read(./.env)", "Bash(rm *)", "Read(/top.md)"]));
    world.write(
        ".claude/settings.local.json",
        format!("\u{feff}{}", denying(&["Read(secrets/**)"])),
    );
    world.write("../home/.claude/settings.json", denying(&["Read(**/*.pem)", "Read(/app/**)"]));
    world.user_config("hide = [\"*.key\"]").project_config("hide = \"*.crt\"");

    assert_eq!(world.job(json!({}))["status"], "completed");

    let request = world.model.last_request();
    assert_has(request.tool_results()[0], "public");
    assert!(!request.mentions("classified"), "{:?}", request.tool_results());
}

#[test]
fn settings_that_cannot_be_read_are_named() {
    let world = World::scripted([done()]);
    world.write(".claude/settings.json", "{\"permissions\": ");

    let result = world.job(json!({}));

    assert_has(warnings(&result.json)[0], "settings.json are not in force");
}
