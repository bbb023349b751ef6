//! The key goes in our own file, nowhere else, and is never lost.

use std::os::unix::fs::PermissionsExt;

use reasonix_testkit::{FAKE_KEY, McpClient, MockModel};

use super::*;

const OLD_KEY: &str = "sk-from-the-node-entry";

fn with_node_entry(key: &str) -> World {
    let world = World::scripted([]);
    let entry = json!({
        "command": "node",
        "args": ["/opt/reasonix-mcp-server/src/server/index.mjs"],
        "env": {"DEEPSEEK_API_KEY": key},
    });
    world.write(CURSOR, json!({"mcpServers": {"reasonix": entry}}).to_string());
    world
}

#[track_caller]
fn assert_only_in_our_file(world: &World, key: &str) {
    let mut files = files_under(world.root());
    files.retain(|_, bytes| String::from_utf8_lossy(bytes).contains(key));
    let ours = fs::canonicalize(world.path(USER_FILE)).unwrap();
    assert_eq!(files.keys().collect::<Vec<_>>(), [&ours]);
    assert_eq!(fs::metadata(ours).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_variables_key_is_saved_for_a_client_that_hides_it() {
    let world = World::new(MockModel::scripted([done()]).requiring_key(FAKE_KEY));
    world.write(".mcp.json", "{\"mcpServers\": {}}\n").write(CURSOR, "{}");

    let ran = run(&world, &["register", "--project"]);

    assert_eq!(ran.code, 0);
    assert!(!format!("{ran:?}").contains(FAKE_KEY));
    assert_eq!(json_in(&world, ".mcp.json")["mcpServers"]["reasonix"]["command"], BINARY);
    assert_eq!(world.read(CURSOR), "{}");
    assert_only_in_our_file(&world, FAKE_KEY);
    // Checked first, as without it the job below would go to the default endpoint.
    assert_has(world.read(USER_FILE), &format!("base_url = \"{}\"", world.model.url()));
    let mut server = world.reasonix();
    server.env_remove("DEEPSEEK_API_KEY").env_remove("DEEPSEEK_BASE_URL");
    let mut host = McpClient::connect(server.arg("serve"));
    let result = host.call("reasonix_start_task", json!({"prompt": "Hello", "wait": 50}));
    assert_eq!(result["status"], "completed");

    assert_has(run(&world, &["unregister"]).stdout, "add --project");
    run(&world, &["unregister", "--project"]);
    assert_eq!(world.read(".mcp.json"), "{\"mcpServers\": {}}\n");
    assert!(!world.exists(".cursor"));
}

#[test]
fn with_no_terminal_it_does_not_wait_for_a_key() {
    let world = with_node_entry("sk-your-api-key-here");
    let mut command = keyless(&world);
    let mut child =
        command.arg("register").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();

    let output = child.wait_with_output().unwrap();

    assert!(output.status.success());
    assert_has(String::from_utf8_lossy(&output.stdout), "No API key is saved yet");
    assert!(!world.exists(USER_FILE));
}

#[test]
fn the_key_in_an_entry_of_the_originals_moves_to_our_file() {
    for command in ["register", "unregister"] {
        let world = with_node_entry(OLD_KEY);

        assert_eq!(Ran::of(keyless(&world).arg(command)).code, 0);

        assert_only_in_our_file(&world, OLD_KEY);
        assert_has(world.read(USER_FILE), &format!("api_key = \"{OLD_KEY}\""));
        assert!(!world.read(CURSOR).contains("index.mjs"));
    }
}

#[test]
fn that_key_is_kept_even_when_another_one_is_in_force() {
    for (command, is_saved) in [("register", false), ("register", true), ("unregister", true)] {
        let world = with_node_entry(OLD_KEY);
        if is_saved {
            world.user_config(&format!("api_key = \"{FAKE_KEY}\""));
        }

        let ran = Ran::of(if is_saved { keyless(&world) } else { alone(&world) }.arg(command));

        assert_has(ran.stdout, "held another API key");
        assert_only_in_our_file(&world, OLD_KEY);
        assert_has(world.read(USER_FILE), &format!("\napi_key = \"{FAKE_KEY}\"\n"));
    }
}

#[test]
fn an_entry_is_left_alone_while_its_key_cannot_be_saved() {
    let world = with_node_entry(OLD_KEY);
    world.user_config("max_cost = ");
    let before = files_under(world.root());

    for command in ["register", "unregister"] {
        let ran = run(&world, &[command]);
        assert_eq!(ran.code, 1);
        assert_has(ran.stderr, "config.toml, line 2");
    }

    assert_eq!(files_under(world.root()), before);
}

#[test]
fn a_broken_user_config_is_reported_and_kept_and_the_clients_are_still_done() {
    let world = World::scripted([]);
    world.user_config("max_cost = ").write(CURSOR, "{}");

    let ran = run(&world, &["register"]);

    assert_eq!(ran.code, 1);
    assert_has(ran.stdout, "Cursor: registered");
    assert_has(ran.stderr, "Your API key was not saved");
    assert_eq!(world.read(USER_FILE), "[reasonix]\nmax_cost = \n");
    assert_eq!([run(&world, &["status"]).code, run(&world, &["unregister"]).code], [0, 0]);
}
