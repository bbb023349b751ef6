//! A new job goes on from an ended one.

use reasonix_testkit::{MockModel, Reply, ToolResult};
use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

/// Resumes a job that fixed `calc.sh` and ended in `phase`, and checks what every resume owes.
fn assert_resumes(world: &World, ended: &ToolResult, phase: &str) {
    assert_eq!(
        (ended.string("phase"), &ended["canResume"]),
        (phase, &json!(true)),
        "{}",
        ended.text
    );
    let last = world.model.last_request();

    let resumed = world.host().resume(ended.job_id(), json!({"instruction": "Wrap up"}));

    assert_eq!(resumed["status"], "completed", "{}", resumed.text);
    assert_ne!(resumed.job_id(), ended.job_id());
    assert_eq!(resumed["resumed_from"], ended.job_id());
    assert_eq!(resumed["changes"], json!(["M calc.sh +1 -1"]));
    assert_eq!(resumed["usage"]["requests"], 1);
    assert!(continues(&world.model.last_request(), &last), "the cache is lost after {phase}");
    assert_has(world.model.last_request().last_message(), "Wrap up");
}

/// A model that makes the fix, then says `then` until it is told to wrap up.
fn fixing_then(then: Reply) -> World {
    World::new(MockModel::with(move |request| match request.turn() {
        _ if request.mentions("Wrap up") => done(),
        0 => fix(),
        _ => then.clone(),
    }))
}

#[test]
fn every_way_of_ending_can_be_resumed_on_the_cached_prefix() {
    let endings: [(&str, Reply, &str, Value); 6] = [
        ("done", done(), "", json!({})),
        ("failed", Reply::text("BLOCKED: which file?"), "", json!({})),
        ("failed", Reply::error(402, "Insufficient Balance"), "", json!({})),
        ("loop", read("missing"), "", json!({})),
        ("max_iterations", read("calc.sh"), "max_tool_iterations = 2", json!({})),
        ("budget", read("calc.sh").with_usage(900_000, 0, 9), "", json!({"max_cost": 0.02})),
    ];
    for (phase, reply, config, arguments) in endings {
        let world = fixing_then(reply);
        world.user_config(config);
        assert_resumes(&world, &world.job(arguments), phase);
    }
}

#[test]
fn so_can_a_job_that_was_cancelled_or_killed_in_a_command() {
    for phase in ["cancelled", "orphaned"] {
        let command = format!("echo once >> count.signal; {}", pause_at("up"));
        let world =
            fixing_then(shell(&command).and_call("delete_file", json!({"path": "check.sh"})));
        allow_signals(&world);
        let mut host = world.host();
        let id = host.begin(json!({}));
        wait_for_file(&world, "up.signal");

        if phase == "cancelled" {
            drop(host.stop(&id))
        } else {
            kill_worker(&world, &id)
        }

        assert_resumes(&world, &host.result(&id), phase);
        if phase == "orphaned" && crate::scenes::is_unwatched() {
            assert!(!world.exists("count.signal"));
        } else {
            assert_eq!(world.read("count.signal"), "once\n");
        }
        let told = if phase == "cancelled" { "Not run" } else { "outcome unknown" };
        assert_has(world.model.last_request().last_tool_result(), told);
    }
}

#[test]
fn a_job_that_timed_out_or_whose_first_request_failed_can_be_resumed() {
    for (first, config) in
        [(Reply::silence(), "worker_timeout_ms = 200"), (Reply::error(401, "No"), "")]
    {
        let world =
            World::new(MockModel::with(move |request| match request.mentions("Continue") {
                true => done(),
                false => first.clone(),
            }));
        world.user_config(config);
        let failed = world.job(json!({}));
        assert_eq!((&failed["status"], &failed["canResume"]), (&json!("failed"), &json!(true)));
        world.user_config("");

        assert_eq!(world.host().resume(failed.job_id(), json!({}))["status"], "completed");
        assert_eq!(prompt(&world.model.last_request()), "Fix add");
    }
}

#[test]
fn a_failed_verify_is_inherited_and_a_new_one_is_told_to_the_model() {
    let world = World::scripted([done(), fix(), done(), done()]);
    world.user_config("repair_rounds = 0\nescalation = []");
    let mut host = world.host();
    let failed = world.job(json!({"verify": VERIFY}));
    assert_eq!(failed["outcome"], "verify_failed");

    let fixed = host.resume(failed.job_id(), json!({}));
    assert_eq!(
        (&fixed["outcome"], &fixed["verify"]["command"]),
        (&json!("verified"), &json!(VERIFY))
    );

    let other = host.resume(fixed.job_id(), json!({"verify": "test -e calc.sh"}));
    assert_eq!(other["verify"]["command"], "test -e calc.sh");
    assert!(world.model.last_request().mentions("test -e calc.sh"));
}

#[test]
fn the_tier_the_scope_and_the_budget_are_inherited() {
    let costly = read("calc.sh").with_usage(900_000, 0, 9);
    let world = World::scripted([done(), write("other.txt", "x"), costly]);
    let first = world.job(json!({"model": "pro", "write": ["calc.sh"], "max_cost": 0.05}));

    let resumed = world.host().resume(first.job_id(), json!({}));

    assert_eq!(state(&resumed), ("failed", "budget"));
    assert_eq!(world.model.last_request().model(), "deepseek-v4-pro");
    assert!(!world.exists("other.txt"));
}

#[test]
fn another_model_accepts_the_history() {
    let world = World::scripted([fix(), done(), done()]);
    let first = world.job(json!({}));

    let resumed = world.host().resume(first.job_id(), json!({"model": "pro"}));

    assert_eq!(
        (resumed.string("status"), resumed.string("model")),
        ("completed", "deepseek-v4-pro")
    );
}

#[test]
fn a_file_read_before_the_resume_can_be_rewritten_unless_the_user_changed_it() {
    let both = read("calc.sh").and_call("read_file", json!({"path": "notes.txt"}));
    let rewrites = [write("calc.sh", FIXED), write("notes.txt", "model\n"), done()];
    let world = World::scripted([both, done(), done()].into_iter().chain(rewrites));
    world.write("notes.txt", "old\n");
    let mut host = world.host();
    let first = world.job(json!({}));
    let second = host.resume(first.job_id(), json!({}));
    world.write("notes.txt", "the user's\n");

    host.resume(second.job_id(), json!({}));

    assert_eq!(
        (world.read("calc.sh"), world.read("notes.txt")),
        (FIXED.into(), "the user's\n".into())
    );
    assert_has(world.model.last_request().last_tool_result(), "changed since");
}

#[test]
fn one_undo_takes_back_the_chain_and_a_resume_of_any_link_knows_it() {
    let replies = [fix(), done(), write("a.txt", "a\n"), done(), write("b.txt", "b\n"), done()];
    let world = World::scripted(replies);
    let mut host = world.host();
    let first = world.job(json!({}));
    let second = host.resume(first.job_id(), json!({}));
    assert_eq!(second["changes"], json!(["A a.txt +1", "M calc.sh +1 -1"]));

    host.changes(second.job_id(), "undo");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    let third = host.resume(first.job_id(), json!({}));

    assert_eq!(third["changes"], json!(["A b.txt +1"]));
    assert!(world.model.last_request().mentions("have been undone"));
}

#[test]
fn two_resumes_of_one_job_do_not_see_each_other() {
    let replies = [fix(), done(), write("a.txt", "a\n"), done(), write("b.txt", "b\n"), done()];
    let world = World::scripted(replies);
    let mut host = world.host();
    let first = world.job(json!({}));

    host.resume(first.job_id(), json!({"instruction": "Make a"}));
    let second = host.resume(first.job_id(), json!({"instruction": "Make b"}));

    assert_eq!(second["changes"], json!(["A b.txt +1", "M calc.sh +1 -1"]));
    assert!(!world.model.last_request().mentions("Make a"));
    assert_eq!(host.result(first.job_id())["changes"], first["changes"]);
}

#[test]
fn an_isolated_job_goes_on_in_a_copy_both_before_and_after_an_apply() {
    let again = edit("calc.sh", "$1 + $2", "$2 + $1");
    let world = World::scripted([fix(), done(), write("a.txt", "a\n"), done(), again, done()]);
    let mut host = world.host();
    let first = world.job(json!({"isolate": true}));

    let second = host.resume(first.job_id(), json!({}));
    assert_eq!(second["changes"], json!(["A a.txt +1", "M calc.sh +1 -1"]));
    assert_eq!(world.read("calc.sh"), BROKEN);
    host.changes(second.job_id(), "apply");
    world.write("a.txt", "the user's\n");

    let third = host.resume(second.job_id(), json!({}));
    assert_eq!(host.changes(third.job_id(), "apply")["status"], "applied");
    assert_has(world.read("calc.sh"), "$2 + $1");
    assert_eq!(world.read("a.txt"), "the user's\n");
}

#[test]
fn a_second_resume_names_the_one_that_is_still_running() {
    let world = World::scripted([done(), Reply::silence(), Reply::silence()]);
    let first = world.job(json!({}));
    let mut host = world.host();
    let mut resume = || host.call("reasonix_resume_task", json!({"job_id": first.job_id()}));

    let (running, again) = (resume(), resume());

    assert_eq!(warnings(&running.json), [""; 0]);
    assert_has(warnings(&again.json)[0], running.job_id());
    for job in [running, again] {
        host.stop(job.job_id());
    }
}

#[test]
fn resuming_from_an_id_that_has_been_gone_on_from_names_the_later_job() {
    let world = World::scripted([done(), fix(), done(), done()]);
    let mut host = crate::scenes::Host::of(&world);
    let first = host.run("Fix add", json!({}));
    let second = host.resume(&first);
    crate::scenes::assert_warns(&host.resume(&first), &format!("{} went on", second.job_id()));
}
