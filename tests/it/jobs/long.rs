//! Jobs that go round in circles, or outgrow the model's context.

use std::sync::atomic::{AtomicUsize, Ordering};

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use super::rig::*;
use crate::support::*;

const NUDGE: &str = "You are repeating";
const DIGEST: &str = "Older turns were dropped";

#[test]
fn a_repeated_failing_call_is_nudged_and_stopped_within_a_dozen_turns() {
    let failing = [
        edit("calc.sh", "absent", "x"),
        shell("perl -e 'print int rand 1e9'; exit 1"),
        Reply::raw_call("nope", "{"),
    ];
    for call in failing {
        let world = World::new(MockModel::always(call));

        let result = world.job(json!({}));

        assert_eq!(state(&result), ("failed", "loop"));
        assert!(world.model.request_count() <= 12);
        assert!(world.model.last_request().mentions(NUDGE));
    }
}

#[test]
fn an_edit_that_is_made_and_taken_back_for_ever_is_a_loop() {
    let world = World::new(MockModel::with(|request| match request.turn() % 2 {
        0 => fix(),
        _ => edit("calc.sh", "$1 + $2", "$1 - $2"),
    }));

    assert_eq!(state(&world.job(json!({}))), ("failed", "loop"));
    assert!(world.model.request_count() <= 12);
}

#[test]
fn a_repeated_command_that_changes_a_file_each_time_is_no_loop() {
    let world = World::scripted([vec![shell("echo x >>log"); 10], vec![done()]].concat());

    assert_eq!(world.job(json!({}))["changes"], json!(["A log +10"]));
    assert!(!world.model.last_request().mentions(NUDGE));
}

#[test]
fn a_model_that_heeds_the_nudge_finishes() {
    let world = World::new(MockModel::with(|request| match request.mentions(NUDGE) {
        true => done(),
        false => read("missing"),
    }));

    assert_eq!(world.job(json!({}))["status"], "completed");
}

/// A model with room for 12,000 tokens, which reads twelve files of about 2,000 each.
fn reader(gate: &Gate) -> World {
    let (turns, gate) = (AtomicUsize::new(0), gate.clone());
    let model = MockModel::with(move |_| match turns.fetch_add(1, Ordering::Relaxed) {
        0 => fix().after(&gate),
        turn @ 1..=12 => read(&format!("{turn}.txt")),
        _ => done(),
    });
    let world = World::new(model.with_context(12_000));
    for file in 1..=12 {
        world.write(
            format!("{file}.txt"),
            format!("a line of file {file}, to be read\n").repeat(200),
        );
    }
    world
}

#[test]
fn compaction_keeps_the_task_the_instructions_and_the_latest_work() {
    for config in ["context_tokens = 12000", ""] {
        let gate = Gate::new();
        let world = reader(&gate);
        world.user_config(config);
        let mut host = world.host();
        let id = host.begin(json!({}));
        world.model.wait_for_requests(1);
        host.steer(&id, "Use tabs");
        gate.open();

        assert_eq!(host.result(&id)["status"], "completed");

        let last = world.model.last_request();
        assert_eq!(last.task(), world.model.request(0).task());
        assert!(
            last.mentions(DIGEST) && last.mentions("Use tabs") && last.mentions("so far: calc.sh")
        );
        assert_has(last.last_tool_result(), "a line of file 12");
        // With no limit given, the provider's first refusal teaches it.
        assert_eq!(world.model.request_count() - 14, usize::from(config.is_empty()));

        assert_eq!(host.resume(&id, json!({}))["status"], "completed");
        assert!(world.model.last_request().mentions(DIGEST));
    }
}

#[test]
fn files_that_overflow_the_context_are_left_for_the_model_to_read() {
    let world = World::new(MockModel::always(done()).with_context(8_000));
    let names = ["a.txt", "b.txt", "c.txt", "d.txt"];
    for name in names {
        world.write(name, "one more line, of no interest to anyone\n".repeat(400));
    }

    let result = world.job(json!({"files": names}));

    assert_eq!(result["status"], "completed", "{}", result.text);
    assert_has(warnings(&result.json).concat(), "did not fit");
    assert_eq!(prompt(&world.model.last_request()), "Fix add");
}

#[test]
fn a_task_too_large_for_the_context_fails_and_says_so() {
    let world = World::new(MockModel::always(done()).with_context(8_000));

    let result = world.job(json!({"prompt": "many words ".repeat(9000)}));

    assert_eq!(state(&result), ("failed", "failed"));
    assert_has(result.string("error"), "context");
    assert_eq!(world.model.request_count(), 1);
}
