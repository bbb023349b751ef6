//! A home that the first release registered in. `format-1.json` has its files before and after.

use super::*;

fn stage(world: &World, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let stages: BTreeMap<&str, BTreeMap<&str, String>> =
        serde_json::from_str(include_str!("format-1.json")).unwrap();
    let home = world.home();
    let fill =
        |text: &str| text.replace("{binary}", BINARY).replace("{home}", home.to_str().unwrap());
    stages[name].iter().map(|(path, text)| (home.join(path), fill(text).into())).collect()
}

fn registered_earlier() -> World {
    let world = World::scripted([]);
    for (path, bytes) in stage(&world, "registered") {
        world.write(path, bytes);
    }
    world
}

#[track_caller]
fn assert_unregisters_to_the_original_bytes(world: &World) {
    assert_eq!(run(world, &["unregister"]).code, 0);
    let mut files = files_under(&world.home());
    files.retain(|path, _| !path.iter().any(|name| name == "reasonix-mcp-server"));
    let text = |files: BTreeMap<_, _>| -> BTreeMap<PathBuf, _> {
        files.into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes))).collect()
    };
    assert_eq!(text(files), text(stage(world, "before")));
}

#[test]
fn it_can_be_unregistered_as_it_is() {
    assert_unregisters_to_the_original_bytes(&registered_earlier());
}

#[test]
fn register_brings_it_up_to_date_and_unregister_still_restores_the_bytes() {
    let world = registered_earlier();
    assert_has(run(&world, &["status"]).stdout, "out of date");
    let fresh = World::scripted([]);
    for (path, bytes) in stage(&fresh, "before") {
        fresh.write(path, bytes);
    }

    for world in [&world, &fresh] {
        world.user_config(
            "review_gate = true\npass_env = [\"NPM_TOKEN\"]\napi_key_env = \"MY_KEY\"",
        );
        let mut register = alone(world);
        register.args(["register", "--approve"]).env("MY_KEY", reasonix_testkit::FAKE_KEY);
        assert_eq!(Ran::of(&mut register).code, 0);
    }

    assert!(!run(&world, &["status"]).stdout.contains("out of date"));
    for file in ["../home/.claude/settings.json", "../home/.codex/hooks.json"] {
        assert_eq!(json_in(&world, file), json_in(&fresh, file));
    }
    let codex = |world: &World| -> Value {
        toml_edit::de::from_str(&world.read("../home/.codex/config.toml")).unwrap()
    };
    assert_eq!(codex(&world), codex(&fresh));
    assert_has(
        codex(&world)["mcp_servers"]["reasonix"]["env_vars"].to_string(),
        r#""MY_KEY","NPM_TOKEN""#,
    );
    assert_has(world.read("../home/.claude/agents/reasonix-rescue.md"), "`proof`");
    assert_unregisters_to_the_original_bytes(&world);
}
