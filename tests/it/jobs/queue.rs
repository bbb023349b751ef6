//! `max_parallel_jobs` holds across processes.

use std::{env, thread};

use reasonix_testkit::{Gate, McpClient, MockModel, Reply, Request, wait_until};
use serde_json::json;

use super::rig::*;
use crate::support::*;

/// One slot, taken by a job that waits at the gate.
fn blocked(gate: &Gate) -> (World, McpClient, String) {
    let gate = gate.clone();
    let world = World::new(MockModel::with(move |request| match prompt(request) {
        "Block" => done().after(&gate),
        _ => done(),
    }));
    world.user_config("max_parallel_jobs = 1");
    let mut host = world.host();
    let id = host.begin(json!({"prompt": "Block"}));
    world.model.wait_for_requests(1);
    (world, host, id)
}

#[test]
fn one_slot_serves_the_jobs_of_two_servers_in_order_and_one_at_a_time() {
    let gate = Gate::new();
    let (world, first, blocker) = blocked(&gate);
    let mut hosts = [first, world.host()];
    let mut ids = vec![blocker];
    for number in 1..5 {
        ids.push(hosts[number % 2].begin(json!({"prompt": format!("Job {number}")})));
        assert_eq!(state(&hosts[0].status(&ids[number])), ("queued", "queued"));
    }

    gate.open();

    ids.iter().for_each(|id| assert_eq!(hosts[0].result(id)["status"], "completed"));
    let requests = world.model.requests();
    let order: Vec<_> = requests.iter().map(prompt).collect();
    assert_eq!(order, ["Block", "Job 1", "Job 2", "Job 3", "Job 4"]);
    let time = |id: &str, name: &str| {
        let record = read_json(world.path(format!(".reasonix/jobs/{id}.json")));
        record["timestamps"][name].as_str().unwrap().to_owned()
    };
    assert!(ids.windows(2).all(|pair| time(&pair[0], "completed") <= time(&pair[1], "started")));
}

#[test]
fn a_queued_job_can_be_steered_cancelled_and_resumed() {
    let gate = Gate::new();
    let (world, mut host, _) = blocked(&gate);
    let id = host.begin(json!({}));

    assert_eq!(host.steer(&id, "Use tabs")["status"], "queued");
    let cancelled = host.stop(&id);

    assert_eq!((&cancelled["status"], &cancelled["changes"]), (&json!("cancelled"), &json!([])));
    assert_eq!(world.model.request_count(), 1);
    gate.open();
    assert_eq!(host.resume(&id, json!({}))["status"], "completed");
    assert_eq!(prompt(&world.model.last_request()), "Fix add");
    assert!(world.model.last_request().mentions("Use tabs"));
}

#[test]
fn a_killed_worker_frees_its_slot_or_its_place_in_line() {
    let (world, mut host, running) = blocked(&Gate::new());
    let [queued, last] = [(); 2].map(|()| host.begin(json!({})));

    kill_worker(&world, &queued);
    kill_worker(&world, &running);

    assert_eq!(host.result(&last)["status"], "completed");
    assert_eq!(state(&host.status(&queued)), ("failed", "orphaned"));
}

/// `REASONIX_CROWD_JOBS=200` is the full run.
#[cfg(unix)]
#[test]
fn a_crowd_of_jobs_from_four_servers_all_end_rightly_and_leave_no_process() {
    let jobs = env::var("REASONIX_CROWD_JOBS").map_or(20, |count| count.parse().unwrap());
    let world = World::new(MockModel::with(|request| {
        let number: usize = prompt(request).parse().unwrap();
        match (request.turn(), number % 5) {
            (0, _) => write(&format!("out/{number}"), "x\n"),
            (1, 0) => Reply::text("BLOCKED: no"),
            (1, 1) => Reply::silence(),
            (1, 2) => shell(&format!("sleep 400 & cat out/{number}")),
            _ => done(),
        }
    }));

    let serve = |server: usize| {
        let mut host = host_under_trial(&world);
        let numbers = (server..jobs).step_by(4);
        let started: Vec<_> =
            numbers.map(|n| (n, host.begin(json!({"prompt": n.to_string()})))).collect();
        for (number, id) in &started {
            if number % 5 == 1 {
                let is_stuck = |it: &Request| it.turn() == 1 && prompt(it) == number.to_string();
                wait_until("the job is stuck", || world.model.requests().iter().any(is_stuck));
                host.stop(id);
            }
            let result = host.result(id);
            let expected =
                ["failed", "cancelled", "completed", "completed", "completed"][number % 5];
            assert_eq!(result["status"], expected, "{}", result.text);
            assert_eq!(result["changes"], json!([format!("A out/{number} +1")]), "{}", result.text);
        }
    };
    thread::scope(|scope| (0..4).for_each(|server| drop(scope.spawn(move || serve(server)))));

    wait_for_no_process(&world);
    assert_eq!(walk(&world.path("out")).len(), jobs);
}
