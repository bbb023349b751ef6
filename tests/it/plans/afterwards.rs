//! Undoing attempts and batches, by their own ids and by their members'.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::scenes::{assert_warns, sandboxes};

#[test]
fn a_fix_that_the_user_redid_by_hand_outlasts_an_undo_of_the_leader() {
    for sandbox in sandboxes() {
        let first = AtomicUsize::new(0);
        let world = playing(move |_, turn, _| match turn {
            0 if first.fetch_add(1, Ordering::Relaxed) > 0 => Reply::silence(),
            _ => fixing("a", turn),
        });
        let mut host = host_under(&world, sandbox);
        let id = host.begin(json!({"verify": format!("{SUITE} a"), "attempts": 2}));
        let result = host.result(&id);
        let winner =
            result["attempts"].as_array().unwrap().iter().find(|it| it["kept"] == true).unwrap();
        assert_eq!(
            host.changes(winner["job_id"].as_str().unwrap(), "undo")["files"],
            json!(["lib.sh"])
        );
        world.write("lib.sh", library(&["a"]));

        assert_eq!(host.changes(&id, "undo")["files"], json!([]));

        assert_eq!(world.read("lib.sh"), library(&["a"]));
    }
}

#[test]
fn a_task_that_was_undone_alone_stays_out_of_a_resumed_batch_and_names_what_rests_on_it() {
    for sandbox in sandboxes() {
        let world = playing(|task, turn, _| fixing(task, turn));
        let mut host = host_under(&world, sandbox);
        let mut last = task("c");
        last["after"] = json!([1]);
        let first = run_batch(&mut host, json!({"tasks": [task("a"), task("b"), last]}));
        let resumed = host.resume(first.job_id(), json!({}));

        let undone = host.changes(id_of_task(&resumed, 0), "undo");
        assert_warns(&undone, &format!("in the project: task 3 ({}).", id_of_task(&resumed, 2)));
        host.changes(resumed.job_id(), "undo");
        assert_eq!(world.read("lib.sh"), library(&[]));
        host.changes(resumed.job_id(), "apply");

        assert_eq!(world.read("lib.sh"), library(&["b", "c"]));
    }
}

#[test]
fn undo_restores_what_the_last_check_destroyed_in_the_project() {
    for sandbox in sandboxes() {
        let world = playing(|task, turn, _| fixing(task, turn));
        world.write("notes.txt", "mine\n");
        let mut host = host_under(&world, sandbox);
        let verify = format!("rm -f notes.txt; {SUITE} a");

        let result = run_batch(&mut host, json!({"tasks": [{"prompt": "a", "verify": verify}]}));

        assert_warns(&result, "which undo restores: notes.txt");
        assert_eq!(host.changes(result.job_id(), "undo")["files"], json!(["lib.sh", "notes.txt"]));
        assert_eq!(world.read("notes.txt"), "mine\n");
    }
}
