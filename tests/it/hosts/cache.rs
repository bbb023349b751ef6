//! The wait and the host's prompt cache. The logs are dated back, so that no test takes minutes.

use std::time::{Duration, Instant};

use super::*;

/// A host's log whose latest request is this old, and that then starts a job which goes on.
fn waiting_host(world: &World, age: i64, change: impl Fn(&mut Log)) -> Log {
    let mut log = Log::claude(world, "s");
    change(log.ago(age).prompt("Fix add"));
    claude_delegates(world, &mut log, "toolu_1", json!({"wait": 0}));
    log
}

fn keep_warm(world: &World, log: &Log, background: Value) -> std::process::Child {
    let input = log.input(json!({"background_tasks": background})).to_string();
    start_hook(world, &["hook", "keep-warm"], input.as_bytes())
}

fn a_call_of_ours() -> Value {
    json!([{"type": "MCP task", "status": "running", "server": "reasonix"}])
}

#[test]
fn a_blocked_host_gets_its_reply_before_its_cache_expires() {
    let world = World::scripted([hold(), hold()]);
    let forever = merged(task(), json!({"wait": 5400}));
    let in_claude =
        claude_delegates(&world, Log::claude(&world, "s").ago(240), "toolu_1", forever.clone());
    assert_has(in_claude.string("next"), "reasonix_get_result");

    Log::codex(&world, "t").ago(24 * 60).request().save(&world);
    let in_codex =
        call_from(&world, "codex", json!({"threadId": "t"}), "reasonix_start_task", forever);
    assert_has(reply_to(in_codex).string("next"), "reasonix_get_result");
    crate::scenes::signal(&world.project(), "go");
}

#[test]
fn an_idle_host_is_woken_before_its_cache_expires() {
    let world = World::scripted([hold()]);
    let log = waiting_host(&world, 240, |_| {});

    assert_eq!(keep_warm(&world, &log, json!([])).wait().unwrap().code(), Some(0));
    assert_eq!(keep_warm(&world, &log, a_call_of_ours()).wait().unwrap().code(), Some(2));
    crate::scenes::signal(&world.project(), "go");
}

#[test]
fn a_job_that_ends_in_time_wakes_nobody() {
    let world = World::scripted([hold(), fix(), done()]);
    let log = waiting_host(&world, 0, |_| {});
    let hook = keep_warm(&world, &log, a_call_of_ours());
    crate::scenes::await_signal(&world.project(), "holding");
    crate::scenes::signal(&world.project(), "go");
    assert_eq!(answer_of(hook), Value::Null);
}

#[test]
fn no_wake_up_is_made_that_would_not_pay() {
    let hour_cache = |log: &mut Log| {
        log.usage["cache_creation"] = json!({"ephemeral_1h_input_tokens": 1000});
    };
    let tiny_context = |log: &mut Log| log.usage = json!({"input_tokens": 500, "output_tokens": 5});
    type Change = fn(&mut Log);
    let cases: [(i64, &str, Change); 5] = [
        (50 * 60, "", hour_cache),
        (240, "", tiny_context),
        (240, "", |log| log.model = "a-model-with-no-price"),
        (301, "", |_| {}),
        (240, "keep_host_cache = false", |_| {}),
    ];
    std::thread::scope(|scope| {
        for (age, config, change) in cases {
            scope.spawn(move || {
                let world = World::scripted([hold()]);
                world.user_config(config);
                let log = waiting_host(&world, age, change);
                assert_eq!(answer_of(keep_warm(&world, &log, a_call_of_ours())), Value::Null);

                let wait = json!({"job_id": last_job(&world)["job_id"], "wait": 3});
                let call = claude_calls(&world, &log, "toolu_2", "reasonix_get_result", wait);
                let start = Instant::now();
                reply_to(call);
                assert!(start.elapsed() > Duration::from_secs(2), "the wait ended early");
                crate::scenes::signal(&world.project(), "go");
            });
        }
    });
}

/// A miss costs $0.485 here, and a wake-up $0.0237. No job in a test is that old, so this one
/// asks the library.
#[test]
fn wake_ups_stop_before_they_have_cost_as_much_as_a_miss() {
    let world = World::scripted([]);
    let log = Log::claude(&world, "s").says("Waiting.").save(&world);
    let request = reasonix_transcripts::last_request(&log).unwrap();
    let wakes_again = |so_far: i64| {
        let since = request.at - jiff::SignedDuration::from_mins(4 * so_far);
        request.next_wake_up(since, &Default::default()).is_some()
    };
    assert_eq!([0, 19, 20].map(wakes_again), [true, true, false]);
}
