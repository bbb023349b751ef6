//! Cancel and timeout end everything that a job started.

use std::fs::File;
use std::time::SystemTime;

use reasonix_testkit::{McpClient, MockModel, Reply, wait_until};
use serde_json::json;

use super::rig::*;
use crate::support::*;

/// Ignores SIGTERM, and leaves behind another session that would write once it is told to.
const STUBBORN: &str = "trap '' TERM; \
    $(command -v setsid) sh -c 'touch up.signal; until [ -e go.signal ]; do sleep 0.02; done; touch late' & \
    sleep 400";

/// Writes for as long as it is let.
const SCRIBBLER: &str = "trap '' TERM; touch up.signal; n=0; while :; do n=$((n+1)); echo $n > file$n; sleep 0.05; done";

fn start(script: &str, namespaces: bool) -> (World, McpClient, String) {
    let world = World::scripted([fix(), shell(script)]);
    allow_signals(&world);
    let forbidden = if namespaces { "0" } else { "1" };
    let mut host =
        McpClient::connect(world.reasonix().arg("serve").env("REASONIX_NO_NAMESPACES", forbidden));
    let id = host.begin(json!({}));
    wait_for_file(&world, "up.signal");
    (world, host, id)
}

#[cfg(unix)]
#[test]
fn cancel_ends_a_stubborn_command_and_its_detached_child() {
    for namespaces in [true, false] {
        let (world, mut host, id) = start(STUBBORN, namespaces);
        assert!(!commands(&world).is_empty());

        let cancelled = host.stop(&id);

        assert_eq!(commands(&world), [""; 0]);
        assert_eq!(cancelled["status"], "cancelled");
        assert_eq!(cancelled["changes"], json!(["M calc.sh +1 -1"]));
        crate::scenes::signal(&world.project(), "go.signal");
        wait_for_no_process(&world);
        assert!(!world.exists("late"));
    }
}

#[cfg(unix)]
#[test]
fn a_stopped_worker_is_killed_and_all_that_its_command_wrote_is_undone() {
    let (world, mut host, id) = start(SCRIBBLER, true);
    signal("STOP", worker_pid(&world, &id));

    assert_eq!(host.stop(&id)["status"], "cancelled");

    assert_eq!(commands(&world), [""; 0]);
    wait_for_no_process(&world);
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[cfg(unix)]
#[test]
fn what_a_command_writes_after_its_worker_died_is_undone_too() {
    let (world, mut host, id) = start(&format!("({SCRIBBLER}) & wait"), false);
    kill_worker(&world, &id);

    assert_eq!(state(&host.status(&id)), ("failed", "orphaned"));

    wait_for_no_process(&world);
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn cancel_does_not_wait_for_the_provider() {
    let retry_later = Reply::error(429, "Slow down").with_header("Retry-After", "50");
    for stuck in [Reply::silence(), Reply::keep_alives(), retry_later] {
        let world = World::scripted([stuck]);
        let mut host = world.host();
        let id = host.begin(json!({}));
        world.model.wait_for_requests(1);

        // The file alone, so that no kill can stand in for the worker's own stop.
        world.write(job_dir(&world, &id).join("cancel"), "");

        assert_eq!(host.result(&id)["status"], "cancelled");
        assert_eq!(world.model.request_count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn cancel_ends_a_verify_that_is_running() {
    let world = World::scripted([fix(), done()]);
    allow_signals(&world);
    let mut host = world.host();
    let id = host.begin(json!({"verify": format!("{VERIFY} || exit 1; {}", pause_at("verify"))}));
    wait_for_file(&world, "verify.signal");
    assert_eq!(state(&host.status(&id)), ("running", "verifying"));

    host.stop(&id);

    assert_eq!(commands(&world), [""; 0]);
    let result = host.result(&id);
    assert_eq!(
        (&result["outcome"], &result["verify"]["exit"]),
        (&json!("incomplete"), &json!(null))
    );
}

#[test]
fn a_job_that_has_ended_or_died_keeps_its_status_and_an_unknown_one_is_an_error() {
    let world = World::scripted([done(), Reply::silence()]);
    let mut host = world.host();
    let finished = world.job(json!({}));
    let dead = host.begin(json!({}));
    world.model.wait_for_requests(2);
    kill_worker(&world, &dead);

    assert_eq!(host.stop(finished.job_id())["status"], "completed");
    assert_eq!(host.stop(&dead)["status"], "failed");
    for unknown in ["task-none", "../../x"] {
        let refused = host.stop(unknown);
        assert!(refused.is_error);
        assert_has(&refused.text, "Unknown job");
    }
}

#[cfg(unix)]
#[test]
fn the_time_limit_ends_a_stubborn_command_with_no_server_left() {
    let world = World::new(MockModel::always(shell(STUBBORN)));
    allow_signals(&world);
    world.user_config("worker_timeout_ms = 1000");
    let id = world.host().begin(json!({}));

    wait_for_release(&world, &id);

    assert_eq!(commands(&world), [""; 0]);
    let result = world.host().result(&id);
    assert_eq!(state(&result), ("failed", "timeout"));
    assert_has(result.string("error"), "worker_timeout_ms");
}

#[cfg(unix)]
#[test]
fn a_reader_enforces_the_time_limit_of_a_stopped_worker_but_not_of_one_that_slept() {
    let (world, mut host, id) = start(STUBBORN, true);
    let deadline = File::open(job_dir(&world, &id).join("deadline")).unwrap();
    deadline.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(host.status(&id)["status"], "running");

    signal("STOP", worker_pid(&world, &id));
    // A renewal that was under way may land after the signal.
    wait_until("the job is ended", || {
        deadline.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        host.status(&id)["status"] != "running"
    });

    let result = host.result(&id);
    assert_eq!(state(&result), ("failed", "timeout"));
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    wait_for_no_process(&world);
}
