//! State that the first release wrote, and jobs that it is still running, under this binary.
//!
//! `REASONIX_RELEASED` names a build of that release. `.ci/run` makes one from this repository.

use std::env;
use std::process::Command;

use reasonix_testkit::{Gate, McpClient, Reply, ToolResult};
use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

fn released(world: &World) -> Command {
    world.command(env::var_os("REASONIX_RELEASED").expect("REASONIX_RELEASED is set"))
}

fn old_host(world: &World) -> McpClient {
    McpClient::connect(released(world).arg("serve"))
}

fn old_job(world: &World, arguments: Value) -> ToolResult {
    let mut host = old_host(world);
    let id = host.begin(arguments);
    host.result(&id)
}

/// Fails unless the new result has every field of the old one, with the same value.
#[track_caller]
fn assert_same_result(old: &ToolResult, new: &ToolResult) {
    for (name, value) in old.json.as_object().unwrap().iter().filter(|(name, _)| *name != "summary")
    {
        assert_eq!(&new[name.as_str()], value, "{name} in {}", new.text);
    }
    assert!(new["proof"].is_null(), "the first release measured no proof");
}

#[test]
#[ignore = "needs a build of the first release"]
fn a_suspect_job_keeps_its_result_its_log_its_bill_and_its_undo() {
    let mess =
        shell("echo 'exit 0' > check.sh; chmod +x calc.sh; ln -s calc.sh 'a link'; rm old.txt");
    let world = World::scripted([fix(), mess, Reply::text("See nowhere.py:3"), done()]);
    world.write("old.txt", "uncommitted\n");
    let old = old_job(&world, json!({"verify": VERIFY}));
    assert_eq!(old["outcome"], "suspect");
    let id = old.job_id();
    let spent = Ran::of(released(&world).args(["cost", "--json"])).json();
    let mut host = world.host();

    assert_same_result(&old, &host.result(id));
    std::fs::remove_file(job_dir(&world, id).join("record.json")).unwrap();
    assert_same_result(&old, &host.result(id));
    assert_eq!(
        world.cli(&["logs", id]).stdout,
        Ran::of(released(&world).args(["logs", id])).stdout
    );
    for field in ["input", "output", "requests", "cost_usd"] {
        assert_eq!(world.cli(&["cost", "--json"]).json()["total"][field], spent["total"][field]);
    }

    assert_eq!(host.changes(id, "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? old.txt\n");
    assert_eq!(host.changes(id, "apply")["status"], "applied");
    assert_eq!((world.read("calc.sh"), world.exists("old.txt")), (FIXED.into(), false));
    assert_eq!(host.result(id)["warnings"], old["warnings"]);
}

#[test]
#[ignore = "needs a build of the first release"]
fn an_isolated_job_with_a_child_is_resumed_and_applied() {
    let delegate = Reply::call("delegate_task", json!({"prompt": "Do it"}));
    let world =
        World::scripted([delegate, fix(), done(), done(), write("more.txt", "x\n"), done()]);
    let old = old_job(&world, json!({"isolate": true, "verify": VERIFY}));
    let mut host = world.host();
    assert_same_result(&old, &host.result(old.job_id()));

    let resumed = host.resume(old.job_id(), json!({"instruction": "More"}));

    assert_eq!(resumed["changes"], json!(["M calc.sh +1 -1", "A more.txt +1"]));
    assert_eq!((&resumed["proof"], world.read("calc.sh")), (&json!("proven"), BROKEN.into()));
    assert!(world.model.last_request().messages().starts_with(world.model.request(3).messages()));
    assert_eq!(host.changes(resumed.job_id(), "apply")["status"], "applied");
    assert_eq!(world.read("calc.sh"), FIXED);
}

#[test]
#[ignore = "needs a build of the first release"]
fn a_job_that_the_old_binary_still_runs_is_watched_steered_and_awaited() {
    let gate = Gate::new();
    let world = World::scripted([fix().after(&gate), done()]);
    let id = old_host(&world).begin(json!({"verify": VERIFY}));
    world.model.wait_for_requests(1);
    let mut host = world.host();

    assert_eq!(host.status(&id)["status"], "running");
    assert_eq!(host.steer(&id, "Use tabs")["steered"], true);
    gate.open();

    assert_eq!(host.result(&id)["outcome"], "verified");
    assert!(world.model.last_request().mentions("Use tabs"));
}

#[test]
#[ignore = "needs a build of the first release"]
fn an_old_worker_that_is_cancelled_or_dies_in_a_command_loses_nothing() {
    for is_killed in [false, true] {
        let world = World::scripted([fix(), shell(&format!("rm notes.txt; {}", pause_at("up")))]);
        allow_signals(&world);
        world.write("notes.txt", "uncommitted\n");
        let id = old_host(&world).begin(json!({}));
        wait_for_file(&world, "up.signal");
        let mut host = world.host();

        if is_killed {
            kill_worker(&world, &id)
        } else {
            drop(host.stop(&id))
        }

        assert_eq!(host.result(&id)["changes"], json!(["M calc.sh +1 -1", "D notes.txt -1"]));
        assert_eq!(host.changes(&id, "undo")["status"], "undone");
        assert_eq!([world.read("calc.sh"), world.read("notes.txt")], [BROKEN, "uncommitted\n"]);
    }
}

#[test]
#[ignore = "needs a build of the first release"]
fn a_project_that_was_trusted_still_is() {
    let world = World::scripted([done()]);
    world.project_config("network = true");
    assert!(world.job(json!({})).is_error);

    assert_eq!(Ran::of(released(&world).arg("trust")).code, 0);

    assert_eq!(world.job(json!({}))["status"], "completed");
}
