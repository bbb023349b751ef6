//! A plan in one call: its order, its result and its undo.

use reasonix_testkit::Gate;

use super::*;
use crate::scenes::sandboxes;

fn after(name: &str, positions: Value) -> Value {
    let mut task = task(name);
    task["after"] = positions;
    task
}

#[test]
fn every_task_lands_and_one_undo_takes_them_all_back() {
    for sandbox in sandboxes() {
        let world = playing(|task, turn, _| fixing(task, turn));
        let dirty = library(&[]) + "# uncommitted\n";
        world.write("lib.sh", &dirty);
        let mut host = host_under(&world, sandbox);

        let result = run_batch(&mut host, json!({"tasks": NAMES.map(task), "verify": SUITE}));

        assert_ends(&result, "verified", Some("proven"));
        assert_eq!(column(&result, "tasks", "landed"), json!([true, true, true, true]));
        assert_eq!(world.read("lib.sh"), library(&NAMES) + "# uncommitted\n");
        assert_eq!(
            (&result["changes"], &result["verify"]["exit"]),
            (&json!(["M lib.sh +4 -4"]), &json!(0))
        );
        assert_eq!(result["usage"]["requests"], 8);
        assert!(result.text.len() < 2500, "{}", result.text);

        assert_eq!(host.changes(id_of_task(&result, 1), "undo")["status"], "undone");
        assert_eq!(world.read("lib.sh"), library(&["a", "c", "d"]) + "# uncommitted\n");
        assert_eq!(host.changes(result.job_id(), "undo")["status"], "undone");
        assert_eq!(world.read("lib.sh"), dirty);
    }
}

#[test]
fn undo_with_no_id_finds_a_task_that_was_applied_alone() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let mut host = world.host();
    let result = run_batch(&mut host, json!({"tasks": [task("a"), task("b")]}));
    host.changes(result.job_id(), "undo");
    host.changes(id_of_task(&result, 0), "apply");
    let lines = column(&host.result(result.job_id()), "tasks", "summary");
    assert_eq!([0, 1].map(|task| lines[task].to_string().contains("Since undone")), [false, true]);
    assert_eq!(world.read("lib.sh"), library(&["a"]));

    assert_eq!(world.cli(&["undo"]).code, 0);

    assert_eq!(world.read("lib.sh"), library(&[]));
}

#[test]
fn the_batchs_check_serves_tasks_without_one_although_other_bugs_remain() {
    let world = playing(|task, turn, _| fixing(task, turn));

    let tasks = ["a", "b", "c"].map(|name| json!({"prompt": name}));
    let result = run_batch(&mut world.host(), json!({"tasks": tasks, "verify": SUITE}));

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!((world.read("lib.sh"), world.model.request_count()), (library(&["a", "b", "c"]), 6));
}

#[test]
fn a_task_with_no_check_leaves_the_batch_unverified() {
    let world = playing(|task, turn, _| fixing(task, turn));

    let result = run_batch(&mut world.host(), json!({"tasks": [task("a"), {"prompt": "b"}]}));

    assert_ends(&result, "unverified", None);
    assert_eq!(column(&result, "tasks", "outcome"), json!(["verified", "unverified"]));
    assert_has(result.string("diff"), "+  echo right");
}

#[test]
fn the_line_of_a_task_that_changed_nothing_says_so() {
    let world = playing(|task, turn, _| fixing(task, turn + usize::from(task == "b")));

    let result = run_batch(&mut world.host(), json!({"tasks": [task("a"), {"prompt": "b"}]}));

    assert_ends(&result, "unverified", None);
    assert_has(result["tasks"][1]["summary"].as_str().unwrap(), "Nothing changed.");
}

#[test]
fn a_task_sees_the_context_and_what_it_waits_for_and_nothing_of_the_others() {
    let world = playing(|task, turn, _| match (task, turn) {
        ("a", 0) => shell("cat lib.sh"),
        ("a", turn) => fixing(task, turn - 1),
        _ => fixing(task, turn),
    });
    let tasks = [after("a", json!([2])), task("b"), task("c")];

    let result = run_batch(&mut world.host(), json!({"tasks": tasks, "context": "Keep it POSIX."}));

    assert_ends(&result, "verified", Some("proven"));
    assert!(world.model.requests().iter().all(|request| request.mentions("Keep it POSIX.")));
    let waiter = requests_for(&world, "a").remove(1);
    assert_has(waiter.last_tool_result(), "b() {\n  echo right");
    assert!(waiter.mentions("Fixed b().") && !waiter.mentions("Fixed c()."));
}

#[test]
fn tasks_are_listed_and_numbered_as_in_the_plan_whichever_starts_first() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let mut host = world.host();

    let result = run_batch(&mut host, json!({"tasks": [after("a", json!([2])), task("b")]}));

    let status = host.call("reasonix_get_status", json!({"job_id": result.job_id()}));
    assert_eq!(column(&status, "children", "job_id"), column(&result, "tasks", "job_id"));
    let logs = world.cli(&["logs", result.job_id()]).stdout;
    assert_has(&logs, "1 │  model Fixed a().");
    assert_has(&logs, "2 │  model Fixed b().");
}

#[test]
fn tasks_run_side_by_side_within_the_limit() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |task, turn, _| fixing(task, turn).after(&held));
    world.user_config("max_parallel_jobs = 3");
    let mut host = world.host();
    let id = host.call(BATCH, json!({"tasks": NAMES.map(task)})).job_id().to_owned();

    world.model.wait_for_requests(3);
    let status = host.status(&id);
    assert_eq!(status["progress"]["currentAction"], "0 of 4 tasks landed, 3 at work");
    assert_eq!(column(&status, "children", "status"), json!(["running", "running", "running"]));
    gate.open();

    assert_ends(&host.result(&id), "verified", Some("proven"));
}

#[test]
fn a_failed_task_stays_out_stops_only_its_dependants_and_can_be_resumed() {
    let world = playing(|task, turn, request| match task {
        "b" if request.last_message().ends_with("Use echo") => mend("b"),
        "b" if turn == 0 => Reply::text("BLOCKED: echo or printf?"),
        _ => fixing(task, turn),
    });
    let mut host = world.host();
    let tasks = [task("a"), task("b"), after("c", json!([2])), task("d")];

    let result = run_batch(&mut host, json!({"tasks": tasks}));

    assert_ends(&result, "blocked", None);
    assert_eq!(column(&result, "tasks", "landed"), json!([true, false, false, true]));
    assert_has(result["tasks"][1]["summary"].as_str().unwrap(), "echo or printf?");
    assert_eq!(result["tasks"][2]["summary"], "Not started: it waits for task 2.");
    assert_eq!(world.read("lib.sh"), library(&["a", "d"]));

    let mended = host.resume(id_of_task(&result, 1), json!({"instruction": "Use echo"}));
    assert_ends(&mended, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), library(&["a", "b", "d"]));
    let asked = world.model.request_count();
    let rest = host.resume(result.job_id(), json!({}));
    assert_eq!(column(&rest, "tasks", "landed"), json!([true, true, true, true]), "{}", rest.text);
    assert_eq!((world.read("lib.sh"), world.model.request_count()), (library(&NAMES), asked + 2));
    assert_ends(&rest, "verified", Some("proven"));
    assert_eq!(id_of_task(&rest, 1), mended.job_id());
    assert!(requests_for(&world, "c")[0].mentions("Fixed b()."));
    assert_eq!(host.changes(rest.job_id(), "undo")["status"], "undone");
    assert_eq!(world.read("lib.sh"), library(&[]));
}

#[test]
fn a_suspect_task_stays_out_until_it_is_applied_by_its_id() {
    let world = playing(|task, turn, _| match (task, turn) {
        ("b", 1) => shell("echo x > stray"),
        _ => fixing(task, turn),
    });
    let mut host = world.host();
    let mut fenced = task("b");
    fenced["write"] = json!(["lib.sh"]);

    let result = run_batch(&mut host, json!({"tasks": [task("a"), fenced]}));

    assert_ends(&result, "suspect", None);
    assert_has(result["tasks"][1]["summary"].as_str().unwrap(), "stray");
    assert_eq!(world.read("lib.sh"), library(&["a"]));
    assert_has(world.cli(&["gc", "--older-than", "0"]).stdout, "holds unapplied work");
    assert_eq!(host.changes(id_of_task(&result, 1), "apply")["status"], "applied");
    assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
}

#[test]
fn an_isolated_batch_lands_in_its_copy_until_it_is_applied() {
    for sandbox in sandboxes() {
        let world = playing(|task, turn, _| fixing(task, turn));
        let mut host = host_under(&world, sandbox);
        let mut second = after("b", json!([1]));
        second["verify"] = format!("{SUITE} a b").into();

        let result = run_batch(&mut host, json!({"tasks": [task("a"), second], "isolate": true}));

        assert_ends(&result, "verified", Some("proven"));
        assert_eq!(world.read("lib.sh"), library(&[]));
        assert_has(host.changes(id_of_task(&result, 0), "undo").text, "Apply or undo that first");
        host.changes(result.job_id(), "apply");
        assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
        host.changes(id_of_task(&result, 0), "undo");
        assert_eq!(world.read("lib.sh"), library(&["b"]));
    }
}

#[test]
fn a_task_can_race_attempts() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let mut raced = task("b");
    raced["attempts"] = 3.into();
    let mut host = world.host();

    let result = run_batch(&mut host, json!({"tasks": [task("a"), raced]}));

    assert_ends(&result, "verified", Some("proven"));
    assert_eq!(world.read("lib.sh"), library(&["a", "b"]));
    assert_eq!(host.result(id_of_task(&result, 1))["attempts"].as_array().unwrap().len(), 3);
    assert_eq!(result["usage"]["requests"], world.model.billed().len());
}

#[test]
fn fifty_tasks_each_keep_their_line() {
    let world = playing(|task, turn, _| match (task, turn) {
        ("7", _) => Reply::text("BLOCKED: which of the two configs is meant?"),
        (_, 0) => crate::jobs::rig::write(&format!("file-{task}.txt"), "x\n"),
        _ => Reply::text("A long report. ".repeat(100)),
    });
    let tasks: Vec<_> = (0..50).map(|n| json!({"prompt": n.to_string()})).collect();

    let result = run_batch(&mut world.host(), json!({"tasks": tasks}));

    assert!(result.text.len() <= 7500);
    assert_eq!(result["tasks"].as_array().unwrap().len(), 50);
    assert_has(result["tasks"][7]["summary"].as_str().unwrap(), "which of the two configs");
    assert_eq!(world.git(&["status", "--porcelain"]).lines().count(), 49);
}
