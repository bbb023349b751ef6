//! The key goes in one header, and nowhere else.

use reasonix_testkit::{FAKE_KEY, McpClient, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn the_key_is_in_no_request_record_or_reply() {
    for sandbox in ["auto", "off"] {
        let config = "~/.config/reasonix-mcp-server/config.toml";
        let world = World::scripted([
            shell(&format!("env; cat .env {config} .reasonix/config.toml")),
            read(".env").and_call("read_file", json!({"path": config})),
            Reply::call("search_content", json!({"pattern": "sk-", "path": ".."})),
            edit(".env", "A=1", "A=2"),
            shell(&format!("echo {FAKE_KEY}")),
            done(),
            Reply::text(format!("It is {FAKE_KEY}.")),
        ]);
        let key = format!("api_key = {FAKE_KEY:?}");
        let ladder = "repair_rounds = 0\nescalation = [\"pro\"]";
        world.user_config(&format!("{key}\nsandbox = {sandbox:?}\n{ladder}"));
        world.write(".env", format!("A=1\nKEY={FAKE_KEY}\n"));
        world.write("AGENTS.md", format!("Use {FAKE_KEY}.\n"));
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_LOG_LEVEL", "debug").env("PLAIN", FAKE_KEY);
        let mut host = Host(McpClient::connect(&mut server));
        let verify = format!("cat .env; echo {FAKE_KEY}; false");

        let job =
            host.run(&format!("Use {FAKE_KEY}"), json!({"files": [".env"], "verify": verify}));

        assert_eq!(world.read(".env"), format!("A=2\nKEY={FAKE_KEY}\n"));
        assert_has(job.string("diff"), "KEY=[redacted]");
        let mut texts = ["diff", "output", "log"].map(|what| host.show(&job, what)).to_vec();
        texts.extend([host.apply(&job).text, job.text.clone(), host.0.stderr()]);
        texts.extend(world.model.requests().iter().map(|request| request.body().to_owned()));
        texts.iter().for_each(|text| assert!(!text.contains(FAKE_KEY), "{text}"));
        // An exact undo needs the project's own bytes.
        let undo = job_dir(&world, job.job_id()).join("changes");
        let is_for_undo = |path: &std::path::Path| {
            path.starts_with(&undo) || path.iter().any(|part| part == "snapshots")
        };
        for (path, bytes) in
            [state_dir(&world), world.path(".reasonix")].iter().flat_map(|it| files_in(it))
        {
            let has_key = String::from_utf8_lossy(&bytes).contains(FAKE_KEY);
            assert!(!has_key || is_for_undo(&path), "{}", path.display());
        }
    }
}

#[cfg(unix)]
#[test]
fn commands_see_neither_credentials_nor_secret_variables() {
    for sandbox in sandboxes() {
        let look = "env; cat ~/.ssh/id_rsa ~/.config/reasonix-mcp-server/* .reasonix/config.toml";
        let world = World::scripted([shell(look), read(".reasonix/config.toml"), done()]);
        world.write(world.home().join(".ssh/id_rsa"), "classified");
        world
            .user_config("# classified\npass_env = [\"TEST_TOKEN\"]")
            .project_config("# classified");
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_NAMESPACES", sandbox);
        server.env("GH_TOKEN", "classified").env("TEST_TOKEN", "passed");

        Host(McpClient::connect(&mut server)).run("Look", json!({}));

        let seen = tool_results(&world).concat();
        assert_has(&seen, "TEST_TOKEN=passed");
        assert!(!seen.contains("classified"), "{seen}");
    }
}

#[test]
fn the_keys_marker_becomes_the_key_again_even_after_a_resume() {
    let rewrite = |b: u8| write_file(".env", &format!("KEY=[redacted]\nB={b}\n"));
    let document = write_file("doc.md", "Logs say [redacted].\n");
    let world = World::scripted([read(".env"), rewrite(1), document, done(), rewrite(2), done()]);
    world.write(".env", format!("KEY={FAKE_KEY}\n"));
    let mut host = Host::of(&world);

    let first = host.run("Add B", json!({}));

    assert_eq!(world.read(".env"), format!("KEY={FAKE_KEY}\nB=1\n"));
    assert_eq!(world.read("doc.md"), "Logs say [redacted].\n");
    host.resume(&first);
    assert_eq!(world.read(".env"), format!("KEY={FAKE_KEY}\nB=2\n"));
}
