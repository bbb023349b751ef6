//! Commands get the environment of the user's shell.

use std::net::TcpListener;
use std::thread;

use reasonix_testkit::McpClient;
use serde_json::json;

use super::{passes_everywhere, project};
use crate::scenes::*;
use crate::support::*;

#[test]
fn colour_is_left_alone_and_watchers_are_told_to_end() {
    let world = project(&[("a", "")]);
    passes_everywhere(
        &world,
        r#"[ "$TERM" != dumb ] && echo "CI=$CI NO_COLOR=$NO_COLOR.""#,
        "CI=true NO_COLOR=.",
    );
}

#[test]
fn a_desktop_hosts_bare_path_is_completed() {
    let world = project(&[]);
    world.write(world.home().join(".bashrc"), "PATH=~/.nvm/bin:$PATH\n");
    world.write(world.home().join(".nvm/bin/pnpm"), "#!/bin/sh\necho the pnpm of nvm\n");
    super::by_hand(&world, "chmod +x ~/.nvm/bin/pnpm");
    let mut server = world.reasonix();
    server.arg("serve").env("PATH", "/usr/bin:/bin").env("SHELL", "/bin/bash");

    Host(McpClient::connect(&mut server)).run("Run: pnpm test", json!({}));

    assert_has(&tool_results(&world)[0], "the pnpm of nvm");
}

/// Only the guard can name a refused port that the output doesn't. `macos` tests the refusal itself.
#[cfg(target_os = "linux")]
#[test]
fn local_ports_opens_a_database_that_tests_would_skip() {
    for sandbox in sandboxes() {
        let database = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = database.local_addr().unwrap().port();
        let server = thread::spawn(move || database.accept().map(drop));
        let world = project(&[]);
        let prompt =
            format!("Run: (: <>/dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo ran || echo skipped");

        let job = Host::under(&world, sandbox).run(&prompt, json!({}));
        assert!(tool_results(&world)[0].starts_with("skipped"));
        assert_warns(&job, &format!("Add {port} to `local_ports`"));

        world.user_config(&format!("local_ports = [{port}]"));
        let job = Host::under(&world, sandbox).run(&prompt, json!({}));
        assert!(tool_results(&world)[0].starts_with("ran"));
        assert!(!job.text.contains("namespaces") && !job.text.contains("sandbox"), "{}", job.text);
        server.join().unwrap().unwrap();
    }
}
