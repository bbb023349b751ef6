//! Where nothing confines commands, none runs until the user has said so.

use std::process::{Command, Stdio};

use reasonix_testkit::{McpClient, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

const SWITCH: &str = "set sandbox = \"off\"";

/// The binary, as on a kernel with neither Landlock nor user namespaces.
fn bare(mut command: Command) -> Command {
    command.env("REASONIX_NO_LANDLOCK", "1").env("REASONIX_NO_NAMESPACES", "1");
    command
}

fn host(world: &World) -> Host {
    Host(McpClient::connect(bare(world.reasonix()).arg("serve")))
}

fn with_thesis(replies: Vec<Reply>) -> World {
    let world = World::new(by_prompt([("Fix add", replies)]));
    world.write(world.home().join("thesis.txt"), "Mine");
    world
}

#[test]
fn no_command_of_the_model_runs_and_the_switch_is_named() {
    let world = with_thesis(vec![
        shell("rm ~/thesis.txt"),
        fix(),
        done(),
        shell("rm ~/thesis.txt"),
        done(),
    ]);
    let mut host = host(&world);

    let result = host.run("Fix add", json!({}));

    assert_has(&tool_results(&world)[0], SWITCH);
    assert_warns(&result, SWITCH);
    assert!(!result.text.contains("run unconfined"), "{}", result.text);
    assert!(world.exists(world.home().join("thesis.txt")));
    assert_eq!(world.read("calc.sh"), FIXED);

    world.user_config("sandbox = \"off\"");
    assert_warns(&host.resume(&result), "run unconfined");
    assert!(!world.exists(world.home().join("thesis.txt")));
}

#[test]
fn no_check_runs_in_any_kind_of_job() {
    let (task, verify) = ("reasonix_start_task", "rm ~/thesis.txt");
    for (tool, arguments) in [
        (task, json!({"prompt": "Fix add", "verify": verify})),
        (task, json!({"prompt": "Fix add", "verify": verify, "isolate": true})),
        (task, json!({"prompt": "Fix add", "verify": verify, "attempts": 2})),
        ("reasonix_start_batch", json!({"tasks": [{"prompt": "Fix add"}], "verify": verify})),
    ] {
        let world = with_thesis(vec![fix(), done()]);
        let mut host = host(&world);

        let started = host.0.call(tool, arguments);
        let result = host.result(started.job_id());

        assert_ne!(result["outcome"], "verified");
        assert_has(&result.text, &json!(SWITCH).to_string()[1..20]);
        assert!(world.exists(world.home().join("thesis.txt")), "{}", result.text);
    }
}

#[test]
fn a_read_only_job_runs_no_command_even_with_the_sandbox_off() {
    let world = with_thesis(vec![shell("rm ~/thesis.txt"), done()]);
    world.user_config("sandbox = \"off\"");

    host(&world).run("Fix add", json!({"read_only": true}));

    assert_has(&tool_results(&world)[0], "read-only and cannot run commands here");
    assert!(world.exists(world.home().join("thesis.txt")));
}

#[test]
fn register_and_setup_name_the_switch_and_never_set_it_unasked() {
    let world = World::new(reasonix_testkit::MockModel::always(done()));
    for arguments in [&["register", "--client", "cursor"][..], &["setup"]] {
        let ran = Ran::of(bare(world.reasonix()).args(arguments).stdin(Stdio::null()));
        assert_has(
            (ran.stdout + &ran.stderr).split_whitespace().collect::<Vec<_>>().join(" "),
            SWITCH,
        );
    }
    assert!(
        !world
            .read(world.home().join(".config/reasonix-mcp-server/config.toml"))
            .contains("sandbox")
    );
}

#[test]
fn on_a_terminal_they_offer_it() {
    for verb in ["register --client cursor", "setup"] {
        for (answer, is_saved) in [("", false), ("y", true)] {
            let world = World::new(reasonix_testkit::MockModel::always(done()));
            world.user_config("share_conversation = false");
            // `script` gives the command a terminal.
            let typed = format!("echo {answer} | script -qec \"'{BINARY}' {verb}\" /dev/null");

            let ran = Ran::of(bare(world.command("sh")).args(["-c", &typed]));

            assert_has(ran.stdout, "[y/N]");
            let config = world.read(world.home().join(".config/reasonix-mcp-server/config.toml"));
            assert_eq!(config.contains("sandbox = \"off\""), is_saved, "{verb}");
        }
    }
}
