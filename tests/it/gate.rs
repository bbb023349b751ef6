//! The hooks that a host runs: the review gate at a stop, and the news at a start.

use std::io::Write;
use std::process::{Child, Stdio};

use reasonix_testkit::{MockModel, Reply, Scratch, wait_until};
use serde_json::{Value, json};

use crate::review::{allow, block, edited, keyless};
use crate::support::*;

fn gated(replies: impl IntoIterator<Item = Reply>) -> World {
    let world = edited(MockModel::scripted(replies));
    world.user_config("review_gate = true");
    world
}

pub(crate) fn start_hook(world: &World, arguments: &[&str], input: &[u8]) -> Child {
    let mut command = world.reasonix();
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    // On bad usage it exits without reading.
    let _ = child.stdin.as_mut().unwrap().write_all(input);
    child
}

/// What a hook printed, or null for nothing. It must exit 0.
#[track_caller]
pub(crate) fn answer_of(hook: Child) -> Value {
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    if output.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

#[track_caller]
fn stop(world: &World, stop_hook_active: bool) -> Value {
    let input =
        json!({"session_id": "s", "cwd": world.project(), "stop_hook_active": stop_hook_active});
    answer_of(start_hook(world, &["hook", "stop"], input.to_string().as_bytes()))
}

#[track_caller]
fn assert_warns(answer: &Value, words: &str) {
    assert_eq!(answer["decision"], Value::Null);
    assert_has(answer["systemMessage"].as_str().unwrap_or_default(), words);
}

fn news(world: &World) -> String {
    let answer = answer_of(start_hook(world, &["hook", "session-start"], b"{}"));
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
}

#[test]
fn the_gate_is_off_until_it_is_turned_on() {
    assert_eq!(stop(&edited(MockModel::scripted([])), false), Value::Null);
}

#[test]
fn it_blocks_once_with_the_findings_and_lets_go_of_the_same_tree() {
    let world = gated([block()]);

    let answer = stop(&world, false);

    assert_eq!(answer["decision"], "block");
    for words in ["it can overflow", "calc.sh:2: The sum wraps.", "Fix: Check the range."] {
        assert_has(answer["reason"].as_str().unwrap(), words);
    }
    assert_eq!([stop(&world, true), stop(&world, false)], [Value::Null, Value::Null]);
    assert_eq!(world.model.request_count(), 1);
}

#[test]
fn a_repair_is_reviewed_in_its_turn() {
    let world = gated([block(), allow()]);
    assert_eq!(stop(&world, false)["decision"], "block");

    world.write("guard.sh", "check the range\n");

    assert_eq!(stop(&world, true), Value::Null);
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn it_lets_go_after_three_rounds_and_guards_the_next_turn_again() {
    let world = gated([block(), block(), block(), block()]);
    let attempt = |round: u32, is_active| {
        world.write("attempt.txt", format!("{round}\n"));
        stop(&world, is_active)
    };
    for round in 0..3 {
        assert_eq!(attempt(round, round > 0)["decision"], "block");
    }

    assert_warns(&attempt(3, true), "blocked 3 times");
    assert_eq!(attempt(4, false)["decision"], "block");
}

#[test]
fn a_failed_review_warns_and_is_tried_again_only_in_a_later_turn() {
    let world = gated([Reply::error(402, "Insufficient Balance"), block()]);

    assert_warns(&stop(&world, false), "balance");
    assert_eq!(stop(&world, true), Value::Null);
    assert_eq!(stop(&world, false)["decision"], "block");
}

#[test]
fn a_busy_provider_is_not_waited_for() {
    let world =
        edited(MockModel::always(Reply::error(429, "Busy").with_header("Retry-After", "60")));
    world.user_config("review_gate = true");

    assert_warns(&stop(&world, false), "without a verdict");
    assert_eq!(world.model.request_count(), 4);
}

#[test]
fn no_repository_or_a_broken_config_is_mentioned_once_a_session() {
    let world = World::on(Scratch::without_git(), MockModel::scripted([]));
    for (config, words) in [("review_gate = true", "git repository"), ("review_gate = ", "line 2")]
    {
        world.user_config(config);
        assert_warns(&stop(&world, false), words);
        assert_eq!(stop(&world, false), Value::Null);
    }
}

#[test]
fn a_block_that_cannot_be_remembered_lets_go() {
    let world = gated([]);
    world.write(world.home().join(".local/state"), "a file in the way");

    assert_warns(&stop(&world, false), "cannot run");
}

#[test]
fn it_waits_for_a_background_agent_but_not_for_a_dev_server() {
    let world = gated([block()]);
    let stop_during = |kind: &str| {
        let input = json!({"background_tasks": [{"type": kind, "status": "running"}]});
        answer_of(start_hook(&world, &["hook", "stop"], input.to_string().as_bytes()))
    };

    assert_eq!(stop_during("subagent"), Value::Null);
    assert_eq!(stop_during("shell")["decision"], "block");
}

#[test]
fn cursor_is_answered_in_its_own_format() {
    let world = gated([block()]);
    let input = json!({"conversation_id": "c", "workspace_roots": [world.project()]});

    let answer = answer_of(start_hook(&world, &["hook", "stop"], input.to_string().as_bytes()));

    assert_has(answer["followup_message"].as_str().unwrap(), "calc.sh:2");
}

#[test]
fn bad_usage_and_bad_input_exit_0() {
    let world = World::scripted([]);
    world.user_config("review_gate = true");
    for arguments in [
        &["hook"][..],
        &["hook", "stopp"],
        &["hook", "stop", "--bogus"],
        &["hook", "stop", "--client"],
        &["hook", "stop", "--client", "unknown"],
    ] {
        assert_eq!(answer_of(start_hook(&world, arguments, b"{}")), Value::Null, "{arguments:?}");
    }
    for input in
        [&b""[..], b"{\"cwd\":", b"null", b"\xff\xfe", br#"{"cwd": 7}"#, br#"{"cwd": "/"}"#]
    {
        for event in ["stop", "session-start"] {
            assert_eq!(answer_of(start_hook(&world, &["hook", event], input)), Value::Null);
        }
    }
}

#[test]
fn a_pipe_that_stays_open_does_not_hold_a_hook_up() {
    for input in ["", "{}\n"] {
        let world = gated([block()]);
        let mut hook = start_hook(&world, &["hook", "stop"], input.as_bytes());
        let _open = hook.stdin.take();

        assert_eq!(answer_of(hook)["decision"], "block");
    }
}

#[test]
fn a_session_starts_in_silence_unless_set_up_is_broken() {
    let world = World::scripted([]);
    assert_eq!(news(&world), "");
    assert_eq!(world.model.connections(), 0);

    world.user_config("max_cost = lots");
    assert_has(news(&world), "config.toml, line 2");

    world.user_config("");
    let ran = Ran::of(keyless(&world).args(["hook", "session-start"]).stdin(Stdio::null()));
    assert_has(ran.stdout, "No API key");
}

#[test]
fn a_job_that_ended_unseen_is_news_once() {
    let world = World::scripted([done(), done()]);
    let seen = world.job(json!({}));
    let unseen = world.job(json!({"prompt": "Tidy up", "wait": null}));
    let mut told = String::new();

    wait_until("the job has ended", || {
        told = news(&world);
        !told.is_empty()
    });

    assert_has(&told, &format!("{} (\"Tidy up\") ended unseen, as unverified", unseen.job_id()));
    assert!(!told.contains(seen.job_id()));
    assert_eq!(news(&world), "");
}
