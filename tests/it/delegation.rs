//! Children: bounded, visible, and part of their parent's result.

use reasonix_testkit::{Gate, McpClient, MockModel, Reply, Request};
use serde_json::{Value, json};

use crate::jobs::rig::*;
use crate::scenes::left_by_kill;
use crate::support::*;

fn delegate(prompts: &[&str]) -> Reply {
    let call = |reply: Reply, prompt| reply.and_call("delegate_task", json!({"prompt": prompt}));
    prompts.iter().fold(Reply::default(), call)
}

/// A model that picks its reply by a job's prompt and turn.
fn playing(script: impl Fn(&str, usize) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(MockModel::with(move |request| script(prompt(request), request.turn())));
    allow_signals(&world);
    world
}

fn children(host: &mut McpClient, id: &str) -> Vec<String> {
    let status = host.status(id);
    let children = status["children"].as_array().into_iter().flatten();
    children.map(|child| child["job_id"].as_str().unwrap().to_owned()).collect()
}

fn descendants(host: &mut McpClient, id: &str) -> Vec<String> {
    let mut found = children(host, id);
    for child in found.clone() {
        found.extend(descendants(host, &child));
    }
    found
}

fn last_request_of(world: &World, job: &str) -> Request {
    world.model.requests().into_iter().rfind(|request| prompt(request) == job).unwrap()
}

#[test]
fn children_run_in_parallel_show_from_their_start_and_roll_up() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |job, turn| match (job, turn) {
        ("Fix add", 0) => delegate(&["a", "b"]),
        ("a", 0) => write("a.txt", "a\n").after(&held),
        ("b", 0) => shell("echo b > b.txt").after(&held),
        _ => Reply::text(format!("Finished {job}.")),
    });
    let mut host = world.host();
    let id = host.begin(json!({}));

    world.model.wait_for_requests(3);
    let status = host.status(&id);
    assert_eq!([0, 1].map(|child| &status["children"][child]["status"]), ["running"; 2]);
    let child = children(&mut host, &id).remove(0);
    assert_eq!(host.status(&child)["parentId"], id);
    assert_eq!(read_json(world.path(format!(".reasonix/jobs/{child}.json")))["mode"], "subtask");
    gate.open();

    let result = host.result(&id);
    assert_eq!(result["changes"], json!(["A a.txt +1", "A b.txt +1"]));
    assert_eq!(warnings(&result.json), [""; 0]);
    let billed = world.model.billed();
    assert_eq!(result["usage"]["requests"], billed.len());
    assert_eq!(result["usage"]["input"], billed.iter().map(|bill| bill.input).sum::<u64>());
    let last = world.model.last_request();
    assert_has(last.tool_results()[0], "Finished a.");
    assert_has(last.tool_results()[1], "A b.txt +1");
    assert_eq!(host.call("reasonix_get_status", json!({}))["jobs"][1], Value::Null);
    host.changes(&id, "undo");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn when_every_worker_delegates_depth_and_count_hold_even_on_one_slot() {
    let world = playing(|job, turn| match turn {
        0 => delegate(&[format!("{job}>").as_str(); 5]),
        _ => done(),
    });
    world.user_config("max_parallel_jobs = 1");
    let mut host = world.host();

    let id = host.begin(json!({}));

    assert_eq!(host.result(&id)["status"], "completed");
    assert_eq!(descendants(&mut host, &id).len(), 16);
    let requests = world.model.requests();
    assert_eq!(requests.iter().map(|it| prompt(it).matches('>').count()).max(), Some(2));
    assert!(requests.iter().any(|request| request.mentions("levels deep")));
    assert!(requests.iter().any(|request| request.mentions("its 16 children")));
}

#[test]
fn a_tree_on_one_slot_finishes_before_the_next_job_starts() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = playing(move |job, turn| match (job, turn) {
        ("Fix add", 0) => delegate(&["child"]).after(&held),
        ("child", 0) => delegate(&["grandchild"]),
        _ => done(),
    });
    world.user_config("max_parallel_jobs = 1");
    let mut host = world.host();
    host.begin(json!({}));
    let next = host.begin(json!({"prompt": "next"}));

    gate.open();
    host.result(&next);

    let requests = world.model.requests();
    let order: Vec<_> = requests.iter().map(prompt).collect();
    assert_eq!(order, ["Fix add", "child", "grandchild", "child", "Fix add", "next"]);
}

#[test]
fn the_budget_is_the_whole_trees() {
    let world = playing(|job, turn| match (job, turn) {
        ("Fix add", _) => delegate(&["child"]),
        _ => write(&format!("{turn}.txt"), "x").with_usage(900_000, 0, 9),
    });

    let result = world.job(json!({"max_cost": 0.02}));

    assert_eq!(state(&result), ("failed", "budget"));
    assert_eq!(result["touchedFiles"], json!(["0.txt"]));
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn a_child_never_has_more_rights_than_its_parent_even_when_resumed() {
    let cases = [
        (json!({"read_only": true}), json!({"read_only": false}), json!([])),
        (json!({}), json!({"read_only": true}), json!([])),
        (json!({"write": ["a.txt"]}), json!({"write": ["**"]}), json!(["a.txt"])),
        (json!({}), json!({"write": ["b.txt"]}), json!(["b.txt"])),
    ];
    for (terms, mut call, touched) in cases {
        call["prompt"] = "child".into();
        let world = playing(move |job, turn| match (job, turn) {
            ("Fix add", 0) => Reply::call("delegate_task", call.clone()),
            ("child", 0 | 2) => {
                write("a.txt", "a").and_call("write_file", json!({"path": "b.txt", "content": "b"}))
            }
            _ => done(),
        });
        let mut host = world.host();

        let result = world.job(terms);
        let child = children(&mut host, result.job_id()).remove(0);
        let resumed = host.resume(&child, json!({}));

        assert_eq!((&result["touchedFiles"], &resumed["touchedFiles"]), (&touched, &touched));
        assert_eq!(
            world.git(&["status", "--porcelain"]).lines().count(),
            touched.as_array().unwrap().len()
        );
    }
}

/// A job, a child and a grandchild, each with a change, the last in a command that won't end.
fn busy_tree() -> (World, McpClient, Vec<String>) {
    let world = playing(|job, turn| match (job, turn) {
        (_, 0) => write(&format!("{}.txt", &job[..1]), "x\n"),
        ("root", 1) => delegate(&["child"]),
        ("child", 1) => delegate(&["grandchild"]),
        ("grandchild", 1) => shell(&format!("echo x > made; {}", pause_at("up"))),
        _ => done(),
    });
    let mut host = world.host();
    let id = host.begin(json!({"prompt": "root"}));
    wait_for_file(&world, "up.signal");
    let tree = [vec![id.clone()], descendants(&mut host, &id)].concat();
    (world, host, tree)
}

const TREE_CHANGES: [&str; 4] = ["A c.txt +1", "A g.txt +1", "A made +1", "A r.txt +1"];

#[cfg(unix)]
#[test]
fn cancel_reaches_the_whole_tree_even_a_stopped_child() {
    for is_stopped in [false, true] {
        let (world, mut host, tree) = busy_tree();
        if is_stopped {
            signal("STOP", worker_pid(&world, &tree[1]));
        }

        assert_eq!(host.stop(&tree[0])["changes"], json!(TREE_CHANGES));

        assert_eq!(commands(&world), [""; 0]);
        tree.iter().for_each(|id| assert_eq!(host.status(id)["status"], "cancelled"));
        wait_for_no_process(&world);
    }
}

#[cfg(unix)]
#[test]
fn children_stop_when_their_parent_dies_and_it_resumes_with_their_changes() {
    for killed in [1, 3] {
        let (world, mut host, tree) = busy_tree();
        tree[..killed].iter().for_each(|id| signal("STOP", worker_pid(&world, id)));

        tree[..killed].iter().rev().for_each(|id| kill_worker(&world, id));

        wait_for_no_process(&world);
        assert_eq!(state(&host.result(&tree[0])), ("failed", "orphaned"));
        assert_eq!(
            host.status(&tree[2])["phase"],
            if killed == 3 { "orphaned" } else { "cancelled" }
        );
        let kept = if killed == 3 {
            left_by_kill(&TREE_CHANGES, "A made +1")
        } else {
            json!(TREE_CHANGES)
        };
        assert_eq!(host.resume(&tree[0], json!({}))["changes"], kept);
    }
}

#[test]
fn a_parent_is_told_of_a_child_that_was_killed_or_cancelled_and_goes_on() {
    for told in ["worker process died", "cancelled"] {
        let (world, mut host, tree) = busy_tree();

        if told == "cancelled" {
            drop(host.stop(&tree[1]))
        } else {
            kill_worker(&world, &tree[1])
        }

        let result = host.result(&tree[0]);
        assert_eq!(
            (&result["status"], &result["changes"]),
            (&json!("completed"), &json!(TREE_CHANGES))
        );
        assert_has(last_request_of(&world, "root").last_tool_result(), told);
    }
}

#[cfg(unix)]
#[test]
fn a_parents_time_limit_ends_its_children() {
    let world =
        playing(|job, _| if job == "child" { Reply::silence() } else { delegate(&["child"]) });
    world.user_config("worker_timeout_ms = 1000");

    let result = world.job(json!({}));

    assert_eq!(state(&result), ("failed", "timeout"));
    wait_for_no_process(&world);
}

#[test]
fn the_child_of_an_isolated_job_works_in_its_copy_and_resumes_with_all_of_it() {
    let world = playing(|job, turn| match (job, turn) {
        ("Fix add", 0) => fix(),
        ("Fix add", 1) => delegate(&["child"]),
        ("child", 0) => edit("calc.sh", "$1 + $2", "$2 + $1"),
        _ => done(),
    });
    let mut host = world.host();

    let result = world.job(json!({"isolate": true}));
    assert_has(result.string("diff"), "+  echo $(($2 + $1))");
    assert_eq!(world.read("calc.sh"), BROKEN);

    let child = children(&mut host, result.job_id()).remove(0);
    let resumed = host.resume(&child, json!({}));
    assert_eq!(host.changes(resumed.job_id(), "apply")["status"], "applied");
    assert_has(world.read("calc.sh"), "$2 + $1");
}
