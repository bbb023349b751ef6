//! A batch that is cancelled or killed loses nothing, and lands nothing twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use reasonix_testkit::wait_until;

use super::*;
use crate::jobs::rig::{job_dir, kill_worker, wait_for_no_process};

#[cfg(unix)]
#[test]
fn a_resume_after_a_cancel_or_a_kill_redoes_nothing_that_was_finished() {
    for is_killed in [false, true] {
        let is_resumed = Arc::new(AtomicBool::new(false));
        let seen = is_resumed.clone();
        let world = playing(move |task, turn, _| match (task, turn) {
            ("b", 1) if !seen.load(Ordering::Relaxed) => Reply::silence(),
            _ => fixing(task, turn),
        });
        let mut last = task("c");
        last["after"] = json!([2]);
        let started = world.host().call(BATCH, json!({"tasks": [task("a"), task("b"), last]}));
        let (id, mut host) = (started.job_id(), world.host());
        world.model.wait_for_requests(4);
        wait_until("a lands", || host.status(id).text.contains("1 of 3 tasks landed"));

        if is_killed {
            kill_worker(&world, id)
        } else {
            drop(host.stop(id))
        }

        let stopped = host.result(id);
        assert_eq!(stopped["phase"], if is_killed { "orphaned" } else { "cancelled" });
        assert_eq!(column(&stopped, "tasks", "landed"), json!([true, false, false]));
        assert_eq!(
            column(&stopped, "tasks", "outcome"),
            json!(["verified", "incomplete", "incomplete"])
        );
        wait_for_no_process(&world);

        is_resumed.store(true, Ordering::Relaxed);
        let resumed = host.resume(id, json!({}));
        assert_ends(&resumed, "verified", Some("proven"));
        assert_eq!(world.read("lib.sh"), library(&["a", "b", "c"]));
        assert_eq!(["a", "b", "c"].map(|task| requests_for(&world, task).len()), [2, 3, 2]);
        host.changes(resumed.job_id(), "undo");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

/// A worker whose change shows if it lands twice, and that repeats no edit which it has made.
fn appending(task: &str, request: &Request) -> Reply {
    let script = format!("grep -qx {task} {task}.txt || echo {task} >> {task}.txt");
    match request.messages().last().unwrap()["role"].as_str() {
        Some("tool") => done(),
        _ => shell(&script),
    }
}

#[cfg(unix)]
#[test]
fn a_kill_at_any_point_of_a_batch_loses_nothing_and_lands_nothing_twice() {
    let points = env::var("REASONIX_CRASH_POINTS").map_or(6, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..points {
        let world = playing(|task, _, request| appending(task, request));
        for name in NAMES {
            world.write(format!("{name}.txt"), "uncommitted\n");
        }
        let tasks = NAMES
            .map(|name| json!({"prompt": name, "verify": format!("grep -qx {name} {name}.txt")}));
        let mut host = world.host();
        let id = host.call(BATCH, json!({"tasks": tasks})).job_id().to_owned();
        // A whole run writes more lines than this, so every point is reached.
        let point = random.usize(2..=22);
        let journal = job_dir(&world, &id).join("journal.jsonl");
        let lines = || fs::read_to_string(&journal).unwrap().lines().count();
        wait_until("the batch reaches the point", || lines() >= point);
        kill_worker(&world, &id);
        host.result(&id);

        let resumed = host.resume(&id, json!({}));

        assert_eq!(resumed["outcome"], "verified", "killed at line {point}: {}", resumed.text);
        let contents = || NAMES.map(|name| world.read(format!("{name}.txt")));
        assert_eq!(contents(), NAMES.map(|name| format!("uncommitted\n{name}\n")), "{point}");
        assert_eq!(host.changes(resumed.job_id(), "undo")["status"], "undone");
        assert_eq!(contents(), ["uncommitted\n"; 4], "killed at line {point}");
    }
}
