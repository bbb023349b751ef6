//! A job belongs to no server: any of them, or the CLI, can see and drive it.

use reasonix_testkit::{Gate, McpClient, MockModel, Reply, wait_until};
use serde_json::json;

use super::rig::*;
use crate::support::*;

/// A job that has made its fix, and whose answer waits at the gate.
fn held_job(world: &World) -> (McpClient, String) {
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(2);
    (host, id)
}

#[test]
fn a_job_finishes_after_its_server_has_closed_or_been_killed() {
    for is_killed in [false, true] {
        let gate = Gate::new();
        let world = World::scripted([fix(), done().after(&gate)]);
        let (mut host, id) = held_job(&world);

        if is_killed {
            signal("KILL", host.pid())
        } else {
            host.close_stdin()
        }
        host.wait_for_exit();
        let mut next = world.host();
        assert_eq!(state(&next.status(&id)), ("running", "executing"));
        gate.open();

        let result = next.result(&id);
        assert_eq!(state(&result), ("completed", "done"));
        assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    }
}

#[test]
fn on_host_exit_cancel_ends_the_job_with_its_own_server_only() {
    for is_killed in [false, true] {
        let world = World::scripted([fix(), Reply::silence()]);
        world.user_config("on_host_exit = \"cancel\"");
        let (mut host, id) = held_job(&world);
        let mut other = world.host();
        other.status(&id);
        drop(other);
        assert_eq!(host.status(&id)["status"], "running");

        if is_killed {
            signal("KILL", host.pid())
        } else {
            host.close_stdin()
        }

        let result = world.host().result(&id);
        assert_eq!(state(&result), ("cancelled", "cancelled"));
        assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    }
}

#[test]
fn a_detached_run_outlives_its_command_whatever_on_host_exit_says() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate)]);
    world.user_config("on_host_exit = \"cancel\"");

    world.cli(&["run", "Fix add", "--detach"]);
    world.model.wait_for_requests(1);
    gate.open();

    assert_eq!(
        world.cli(&["show", "last", "--wait", "100", "--json"]).json()["status"],
        "completed"
    );
}

#[cfg(unix)]
#[test]
fn a_second_server_sees_the_job_running_and_really_stops_it() {
    let world = World::scripted([fix(), Reply::silence()]);
    let (mut first, id) = held_job(&world);
    let waiting = first.start_call("reasonix_get_result", json!({"job_id": id, "wait": 50}));

    let mut second = McpClient::connect(world.reasonix().arg("serve").current_dir("/"));
    assert_eq!(second.status(&id)["status"], "running");
    let cancelled = second.stop(&id);

    assert_eq!(cancelled["status"], "cancelled");
    assert_eq!(cancelled["changes"], json!(["M calc.sh +1 -1"]));
    assert_eq!(first.finish_call(waiting)["status"], "cancelled");
    wait_for_no_process(&world);
}

#[test]
fn the_cli_steers_cancels_resumes_and_undoes_from_any_directory() {
    let world = World::scripted([fix(), Reply::silence(), done()]);
    let (_host, id) = held_job(&world);
    let from_afar = |arguments: &[&str]| {
        Ran::of(world.reasonix().args(arguments).arg("--json").current_dir("/")).json()
    };

    assert_eq!(from_afar(&["jobs"])["jobs"][0]["project"], json!(world.project()));
    assert_eq!(from_afar(&["show", &id])["status"], "running");
    assert_eq!(from_afar(&["resume", &id, "Use tabs", "--detach"])["steered"], true);
    assert_eq!(from_afar(&["cancel", &id])["status"], "cancelled");
    assert_eq!(from_afar(&["resume", &id])["status"], "completed");
    assert!(world.model.last_request().mentions("Use tabs"));
    assert_eq!(from_afar(&["undo", "last"])["status"], "undone");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn status_without_an_id_lists_the_projects_ten_latest_jobs() {
    let world = World::new(MockModel::always(done()));
    let mut host = world.host();
    assert_eq!(host.call("reasonix_get_status", json!({}))["jobs"], json!([]));
    let mut ids: Vec<_> =
        (0..11).map(|n| host.begin(json!({"prompt": format!("Job {n}")}))).collect();
    world.write(world.root().join("other/file"), "");
    ids.push(host.begin(json!({"cwd": world.root().join("other")})));
    ids.iter().for_each(|id| drop(host.result(id)));

    let listed = world.host().call("reasonix_get_status", json!({}));

    let jobs = listed["jobs"].as_array().unwrap();
    let listed: Vec<_> = jobs.iter().map(|job| job["job_id"].as_str().unwrap()).collect();
    assert_eq!(listed, ids[1..11].iter().rev().collect::<Vec<_>>());
    assert_eq!((&jobs[0]["summary"], &jobs[0]["status"]), (&json!("Job 10"), &json!("completed")));
}

#[test]
fn cancelling_a_request_answered_or_not_leaves_the_job_alone() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate)]);
    let mut host = world.host();
    let answered = host.start_call("reasonix_start_task", json!({"prompt": "Fix add"}));
    let id = host.finish_call(answered).job_id().to_owned();
    let waiting = host.start_call("reasonix_get_result", json!({"job_id": id, "wait": 50}));
    world.model.wait_for_requests(1);

    host.cancel(answered);
    host.cancel(waiting);
    assert_eq!(host.status(&id)["status"], "running");
    gate.open();

    assert_eq!(host.result(&id)["status"], "completed");
}

#[test]
fn progress_is_true_and_reaches_100_only_at_the_end() {
    let gate = Gate::new();
    let command = shell(&pause_at("command"));
    let world = World::scripted([read("calc.sh"), fix(), command, done().after(&gate)]);
    allow_signals(&world);
    let mut host = world.host();
    let id = host.begin(json!({}));

    wait_for_file(&world, "command.signal");
    let busy = host.status(&id)["progress"].clone();
    assert_has(busy["currentAction"].as_str().unwrap(), "touch command.signal");
    assert_eq!(busy["touchedFiles"], json!(["calc.sh"]));
    assert_eq!((&busy["toolCallsCount"], &busy["messagesCount"]), (&json!(2), &json!(7)));
    assert!(host.call("reasonix_get_result", json!({"job_id": id})).is_error);

    crate::scenes::signal(&world.project(), "go.signal");
    wait_until("the last request", || world.model.request_count() == 4);
    let thinking = host.status(&id)["progress"].clone();
    assert_eq!(thinking["currentAction"], "Thinking");
    assert_eq!(thinking["messagesCount"], world.model.last_request().messages().len());
    let (before, after) = (busy["pct"].as_u64().unwrap(), thinking["pct"].as_u64().unwrap());
    assert!(0 < before && before < after && after < 100, "{before}, then {after}");

    gate.open();
    host.result(&id);
    let last = host.status(&id)["progress"].clone();
    assert_eq!((&last["pct"], &last["toolCallsCount"]), (&json!(100), &json!(3)));
}

#[test]
fn a_server_above_several_repositories_lists_the_jobs_in_them() {
    let world = World::scripted([done()]);
    let above = world.project().parent().unwrap().join("all");
    std::fs::create_dir_all(above.join("one/.git")).unwrap();
    let at_above =
        |arguments: &[&str]| Ran::of(world.reasonix().current_dir(&above).args(arguments));

    let job = at_above(&["run", "Look", "--cwd", "one", "--json"]).json();

    assert_eq!(at_above(&["jobs", "--json"]).json()["jobs"][0]["job_id"], job["job_id"]);
}
