//! A provider's passing limits are waited out, and shown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_testkit::{Gate, MockModel, Reply, wait_until};
use serde_json::json;

use super::assert_failed;
use crate::scenes::Host;
use crate::support::*;

fn too_many() -> Reply {
    Reply::error(429, "Too many requests")
}

#[track_caller]
fn wait_until_shown(host: &mut Host, id: &str, words: &str) {
    wait_until(words, || {
        host.0.call("reasonix_get_status", json!({"job_id": id})).text.contains(words)
    });
}

#[test]
fn a_rate_limit_on_several_jobs_is_waited_out_and_shown() {
    let is_limiting = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_limiting);
    let world =
        World::new(MockModel::with(
            move |_| if flag.load(Ordering::SeqCst) { too_many() } else { done() },
        ));
    world.user_config("retry_delay_ms = 1");
    let mut host = Host::of(&world);

    let jobs = ["A", "B", "C"].map(|task| host.start(task, json!({"read_only": true})));
    for id in &jobs {
        wait_until_shown(
            &mut host,
            id,
            "Waiting for the provider: it is limiting requests (HTTP 429",
        );
    }
    // More than a fault would get.
    world.model.wait_for_requests(3 * 9);
    is_limiting.store(false, Ordering::SeqCst);

    for id in &jobs {
        assert_eq!(host.result(id)["status"], "completed");
    }
}

#[test]
fn the_wait_ends_with_the_jobs_time_or_the_users_retries() {
    let world = World::new(MockModel::always(too_many()));

    world.user_config("retry_delay_ms = 1\nmax_retries = 2");
    assert_failed(&world.job(json!({})), "after 3 attempts, the provider is limiting requests");

    world.user_config("worker_timeout_ms = 5000");
    let result = world.job(json!({}));
    assert_eq!(result["phase"], "timeout");
    assert_has(warnings(&result.json).concat(), "while it waited for the provider: it is limiting");
}

#[test]
fn a_queued_request_outlasts_the_deadline_for_its_first_token() {
    let gate = Gate::new();
    let world = World::scripted([done().queued_until(&gate)]);
    // A request is shown as queued only after a second, so by then this has passed.
    world.user_config("first_token_timeout_ms = 900");
    let mut host = Host::of(&world);

    let id = host.start("Look", json!({}));
    wait_until_shown(&mut host, &id, "Waiting for the provider: it has queued the request");
    gate.open();

    assert_eq!(host.result(&id)["status"], "completed");
    assert_eq!(world.model.request_count(), 1);
}

#[test]
fn a_limit_is_told_from_an_empty_balance() {
    let quota = |message: &str| {
        let error = json!({"error": {"code": "insufficient_quota", "message": message}});
        Reply::raw(429, "application/json", error.to_string())
    };
    let geminis = json!([{"error": {"code": 429, "message": "Quota exceeded", "status": "RESOURCE_EXHAUSTED"}}]);
    let passing = [
        Reply::error(402, "This request would exceed your credits in flight")
            .with_header("Retry-After", "0"),
        quota("Allocated quota exceeded, please increase your quota limit."),
        Reply::raw(429, "application/json", geminis.to_string()),
        Reply::error(503, "Service is too busy."),
        Reply::error(529, "Overloaded"),
    ];
    let world = World::scripted([&passing[..], &passing, &[done()]].concat());
    world.user_config("retry_delay_ms = 1");
    assert_eq!(world.job(json!({}))["status"], "completed");

    for lasting in [
        quota("You exceeded your current quota, please check your plan and billing details."),
        Reply::error(429, "Insufficient balance or no resource package."),
        Reply::error(400, "Your credit balance is too low to access the Anthropic API."),
    ] {
        assert_failed(&World::scripted([lasting]).job(json!({})), "top it up");
    }
}
