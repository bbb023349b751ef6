//! The merge queue: what happens when tasks, or a task and the user, meet.

use reasonix_testkit::{Gate, wait_until};

use super::*;
use crate::jobs::rig::write;

/// Runs tasks `a` and `b`. Both begin on the original tree, and `b` finishes after `a` has landed.
fn a_then_b(
    mut arguments: Value,
    script: impl Fn(&str, usize, &Request) -> Reply + Send + Sync + 'static,
) -> (World, ToolResult) {
    let (a_may_end, b_may_end) = (Gate::new(), Gate::new());
    let gates = [a_may_end.clone(), b_may_end.clone()];
    let world = playing(move |task, turn, request| match turn {
        1 => script(task, turn, request).after(&gates[usize::from(task == "b")]),
        _ => script(task, turn, request),
    });
    if arguments["tasks"].is_null() {
        arguments["tasks"] = json!([task("a"), task("b")]);
    }
    let mut host = world.host();
    let id = host.call(BATCH, arguments).job_id().to_owned();
    world.model.wait_for_requests(4);
    a_may_end.open();
    wait_until("a lands", || world.read("lib.sh") != library(&[]));
    b_may_end.open();
    let result = host.result(&id);
    (world, result)
}

/// `b`'s fix, which also rewrites the line that `a` fixes.
fn clashing_fix() -> Reply {
    let search = "wrong\n}\n\nb() {\n  echo wrong";
    edit("lib.sh", search, "clash\n}\n\nb() {\n  echo right")
}

#[test]
fn a_conflict_goes_back_to_the_tasks_own_worker_on_the_merged_tree() {
    let (world, result) = a_then_b(json!({}), |task, turn, _| match (task, turn) {
        ("b", 0) => {
            clashing_fix().and_call("write_file", json!({"path": "b.txt", "content": "b\n"}))
        }
        ("b", 2) => read("lib.sh"),
        ("b", 3) => mend("b"),
        _ => fixing(task, turn),
    });

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!((world.read("lib.sh"), world.read("b.txt")), (library(&["a", "b"]), "b\n".into()));
    let sent_back = &requests_for(&world, "b")[2];
    assert!(sent_back.mentions("conflicts with it") && sent_back.mentions("+  echo clash"));
    world.host().changes(result.job_id(), "undo");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

/// `b`'s fix, which merges cleanly and breaks `a` from the end of the file.
fn overriding_fix() -> Reply {
    let overrider = json!({"command": "echo 'a() { echo wrong; }' >> lib.sh"});
    mend("b").and_call("run_command", overrider)
}

#[test]
fn a_new_failure_on_the_merged_tree_goes_back_too() {
    let (world, result) = a_then_b(json!({"verify": SUITE}), |task, turn, _| match (task, turn) {
        ("b", 0) => overriding_fix(),
        ("b", 2) => edit("lib.sh", "a() { echo wrong; }\n", ""),
        _ => fixing(task, turn),
    });

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
    assert!(requests_for(&world, "b")[2].mentions("These are new failures: a."));
}

#[test]
fn a_task_that_never_merges_stays_out_after_its_repair_rounds() {
    let (world, result) = a_then_b(json!({"verify": SUITE}), |task, turn, _| match (task, turn) {
        ("b", 0) => overriding_fix(),
        _ => fixing(task, turn),
    });

    assert_ends(&result, "verify_failed", None);
    assert_eq!(result["tasks"][1]["summary"], "On the merged tree it breaks 1 test: a.");
    assert_eq!((world.read("lib.sh"), requests_for(&world, "b").len()), (library(&["a"]), 2 + 2));
}

#[test]
fn a_batch_is_not_verified_once_a_later_task_has_broken_an_earlier_ones_check() {
    let (_, result) = a_then_b(json!({}), |task, turn, _| match (task, turn) {
        ("b", 0) => overriding_fix(),
        _ => fixing(task, turn),
    });

    assert_ends(&result, "verify_failed", None);
    assert_has(result["tasks"][0]["summary"].as_str().unwrap(), "its check fails");
}

#[test]
fn the_users_edits_during_a_batch_are_kept_and_a_clash_with_them_goes_to_the_worker() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |task, turn, _| match (task, turn) {
        (_, 1) => done().after(&held),
        ("b", 2) => edit("lib.sh", "echo wrong # mine", "echo right # mine"),
        _ => fixing(task, turn),
    });
    let mut host = world.host();
    let id = host.call(BATCH, json!({"tasks": [task("a"), task("b")]})).job_id().to_owned();
    world.model.wait_for_requests(4);
    let with_comment = |text: String| text.replace("\n}\n\nc()", " # mine\n}\n\nc()");
    world.write("lib.sh", with_comment(library(&[]))).write("mine.txt", "new\n");
    gate.open();

    let result = host.result(&id);

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), with_comment(library(&["a", "b"])));
    host.changes(&id, "undo");
    assert_eq!(
        (world.read("lib.sh"), world.read("mine.txt")),
        (with_comment(library(&[])), "new\n".into())
    );
}

#[test]
fn two_tasks_that_create_one_file_both_end_up_in_it() {
    let (world, result) = a_then_b(json!({}), |task, turn, _| match (task, turn) {
        (_, 0) => mend(task)
            .and_call("write_file", json!({"path": "NEWS", "content": format!("{task}\n")})),
        ("b", 2) => read("NEWS"),
        ("b", 3) => write("NEWS", "a\nb\n"),
        _ => done(),
    });

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!((world.read("NEWS"), world.read("lib.sh")), ("a\nb\n".into(), library(&["a", "b"])));
}
