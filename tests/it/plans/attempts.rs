//! Several attempts at one task.

use std::sync::atomic::{AtomicUsize, Ordering};

use reasonix_testkit::Gate;

use super::*;
use crate::jobs::rig::{wait_for_no_process, write};
use crate::scenes::sandboxes;

/// Attempts send the same first request, so each gets the next of these first replies. After that
/// they all say that they are done.
fn racing(first: Vec<Reply>) -> World {
    let next = AtomicUsize::new(0);
    playing(move |_, turn, request| match turn {
        0 => first[next.fetch_add(1, Ordering::Relaxed)].clone(),
        _ if request.last_message().ends_with("Now b") => mend("b"),
        _ => done(),
    })
}

fn terms(verify: &str, attempts: usize) -> Value {
    json!({"verify": format!("{SUITE} {verify}"), "attempts": attempts})
}

fn race(host: &mut McpClient, arguments: Value) -> ToolResult {
    let id = host.begin(arguments);
    host.result(&id)
}

#[cfg(unix)]
#[test]
fn the_first_proven_attempt_wins_and_the_others_stop() {
    for sandbox in sandboxes() {
        let world = racing(vec![Reply::silence(), Reply::silence(), mend("a")]);
        world.write("notes.txt", "uncommitted\n");
        let mut host = host_under(&world, sandbox);

        let result = race(&mut host, terms("a", 3));

        assert_ends(&result, "verified", Some("proven"));
        assert_eq!(
            (world.read("lib.sh"), &result["changes"]),
            (library(&["a"]), &json!(["M lib.sh +1 -1"]))
        );
        let mut lines: Vec<_> = (result["attempts"].as_array().unwrap().iter())
            .map(|line| (line["outcome"].as_str().unwrap(), line["kept"] == true))
            .collect();
        lines.sort_unstable();
        assert_eq!(lines, [("incomplete", false), ("incomplete", false), ("verified", true)]);
        let requests = world.model.requests();
        assert!(requests[..3].iter().all(|request| request.body() == requests[0].body()));
        assert_eq!(result["usage"]["requests"], world.model.billed().len());
        assert_eq!(world.cli(&["cost", "--json"]).json()["verified_jobs"], 1);
        wait_for_no_process(&world);

        assert_eq!(host.changes(result.job_id(), "undo")["status"], "undone");
        assert_eq!(world.git(&["status", "--porcelain"]), "?? notes.txt\n");
    }
}

#[test]
fn attempts_share_one_baseline() {
    let world = racing(vec![write("x", "x"), write("y", "y"), write("z", "z")]);
    let runs = world.root().join("runs");
    world.write(&runs, "").user_config(&format!("writable = [{runs:?}]"));

    let result = world.job(json!({"verify": format!("echo >> {}", runs.display()), "attempts": 3}));

    assert_ends(&result, "verified", Some("no_regression"));
    assert_eq!(world.read(&runs).len(), 1 + 3 + 1, "and the project is checked once");
    assert_eq!(world.git(&["status", "--porcelain"]).lines().count(), 1);
}

#[test]
fn without_a_winner_the_tree_is_untouched_and_the_best_can_be_applied() {
    let world = racing(vec![write("junk", "x"), mend("a"), Reply::text("BLOCKED: no idea")]);
    let mut host = world.host();

    let result = race(&mut host, terms("a b", 3));

    assert_ends(&result, "verify_failed", Some("partial"));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_has(result.string("diff"), "+  echo right");
    assert_has(result.string("summary"), "not yet applied");
    assert_eq!(host.changes(result.job_id(), "apply")["status"], "applied");
    assert_eq!(world.read("lib.sh"), library(&["a"]));
}

#[test]
fn a_resume_goes_on_from_the_best_attempt_and_applies_a_verified_result() {
    let world = racing(vec![write("junk", "x"), mend("a")]);
    let mut host = world.host();
    let first = race(&mut host, terms("a b", 2));

    let resumed = host.resume(first.job_id(), json!({"instruction": "Now b"}));

    assert_ends(&resumed, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
    assert_eq!(world.cli(&["undo"]).code, 0);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_resume_after_a_winner_works_in_place_and_one_undo_covers_both() {
    let world = racing(vec![Reply::silence(), mend("a")]);
    let mut host = world.host();
    let first = race(&mut host, terms("a", 2));

    let resumed = host.resume(first.job_id(), json!({"instruction": "Now b"}));

    assert_eq!(resumed["changes"], json!(["M lib.sh +2 -2"]));
    assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
    host.changes(resumed.job_id(), "undo");
    assert_eq!(world.read("lib.sh"), library(&[]));
}

#[test]
fn an_isolated_winner_waits_for_apply() {
    let world = racing(vec![Reply::silence(), mend("a")]);
    let mut arguments = terms("a", 2);
    arguments["isolate"] = true.into();

    let result = world.job(arguments);

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), library(&[]));
    assert_eq!(world.host().changes(result.job_id(), "apply")["status"], "applied");
    assert_eq!(world.read("lib.sh"), library(&["a"]));
}

#[test]
fn a_winner_that_conflicts_with_the_users_edit_is_not_applied_until_a_resume_merges_it() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |_, turn, _| match turn {
        0 => mend("a"),
        2 => shell("sed -i.bak 's/wrong # mine/right # mine/' lib.sh && rm lib.sh.bak"),
        _ => done().after(&held),
    });
    let mut host = world.host();
    let id = host.begin(terms("a", 2));
    world.model.wait_for_requests(4);
    let edited = library(&[]).replacen("wrong", "wrong # mine", 1);
    world.write("lib.sh", &edited);
    gate.open();

    let result = host.result(&id);

    assert_eq!(world.read("lib.sh"), edited);
    assert_ends(&result, "unverified", None);
    assert_has(warnings(&result.json).join(" "), "not applied: lib.sh");
    assert_eq!(world.cli(&["show"]).code, 1);

    let resumed = host.call("reasonix_resume_task", json!({"job_id": id, "wait": 50}));

    assert_ends(&resumed, "verified", Some("proven"));
    assert!(
        world.model.requests().last().unwrap().mentions("conflict, so they are not in the tree")
    );
    assert_eq!(world.read("lib.sh"), edited.replacen("wrong", "right", 1));
    assert_eq!(host.changes(resumed.job_id(), "undo")["status"], "undone");
    assert_eq!(world.read("lib.sh"), edited);
}

#[test]
fn attempts_share_one_budget() {
    let world = playing(|_, turn, _| write(&format!("{turn}.txt"), "x").with_usage(100_000, 0, 9));
    let mut arguments = terms("a", 3);
    arguments["max_cost"] = 0.01.into();

    let result = world.job(arguments);

    assert_eq!((&result["outcome"], &result["phase"]), (&json!("incomplete"), &json!("budget")));
    assert!(world.model.request_count() <= 3);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[cfg(unix)]
#[test]
fn an_instruction_reaches_every_attempt_and_a_cancel_applies_nothing() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(
        move |_, turn, _| if turn == 0 { mend("a").after(&held) } else { Reply::silence() },
    );
    let mut host = world.host();
    let id = host.begin(terms("a", 2));
    world.model.wait_for_requests(2);

    host.steer(&id, "Use tabs");
    let children = column(&host.status(&id), "children", "job_id");
    for child in children.as_array().unwrap() {
        let inbox = crate::jobs::rig::job_dir(&world, child.as_str().unwrap()).join("inbox");
        reasonix_testkit::wait_until("it is passed on", || inbox.read_dir().unwrap().count() == 1);
    }
    gate.open();

    assert!(
        world.model.wait_for_requests(4)[2..].iter().all(|request| request.mentions("Use tabs"))
    );
    assert_eq!(host.stop(&id)["status"], "cancelled");
    assert_eq!(world.read("lib.sh"), library(&[]));
    wait_for_no_process(&world);
}

#[test]
fn the_configs_attempts_are_for_jobs_that_have_a_check() {
    let world = playing(|_, _, _| done());
    world.user_config("attempts = 2");

    assert_eq!(world.job(json!({}))["attempts"], Value::Null);
    assert_eq!(world.job(json!({"verify": "true", "attempts": 1}))["attempts"], Value::Null);
    assert_eq!(world.job(json!({"verify": "true"}))["attempts"].as_array().unwrap().len(), 2);
    for (arguments, words) in
        [(json!({"attempts": 2}), "needs verify"), (terms("a", 6), "Pass 1 to 5")]
    {
        assert_has(world.job(arguments).text, words);
    }
}
