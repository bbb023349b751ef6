//! A provider's passing limits and outages are waited out, and shown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_testkit::{Gate, McpClient, MockModel, Reply, wait_until};
use serde_json::json;

use super::assert_failed;
use crate::scenes::*;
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
fn the_wait_has_a_bound_of_its_own_and_one_that_is_known_to_pass_it_never_starts() {
    let world = World::new(MockModel::always(too_many()));
    world.user_config("retry_delay_ms = 1\nprovider_wait_ms = 300");
    let result = world.job(json!({}));
    assert_failed(&result, "would pass 300ms (provider_wait_ms)");
    assert_has(result.string("error"), "Too many requests");

    let world = World::scripted([too_many().with_header("Retry-After", "7200")]);
    assert_failed(&world.job(json!({})), "would pass 600s");
}

/// More than a fault is retried.
fn outage() -> Vec<Reply> {
    let gateway = Reply::raw(502, "text/html", "<html>Bad Gateway</html>");
    [vec![Reply::dropped_connection(); 6], vec![gateway; 2]].concat()
}

#[test]
fn an_outage_in_mid_job_is_waited_out_by_every_job_of_the_family() {
    let tasks = json!([{"prompt": "One"}, {"prompt": "Two", "after": [1]}]);
    let (task, batch) = ("reasonix_start_task", "reasonix_start_batch");
    for (tool, arguments, before, after) in [
        (task, json!({"prompt": "Go"}), vec![fix()], vec![done()]),
        (task, json!({"prompt": "Go", "isolate": true}), vec![fix()], vec![done()]),
        (task, json!({"prompt": "Go"}), vec![delegate("Help")], vec![done(), done()]),
        (batch, json!({"tasks": tasks}), vec![fix(), done()], vec![write_file("a", "x"), done()]),
    ] {
        let script = [before, outage(), after].concat();
        let world = World::scripted(script.clone());
        world.user_config("retry_delay_ms = 1");
        let mut host = Host::of(&world);

        let started = host.0.call(tool, arguments);

        assert_eq!(host.result(started.job_id())["status"], "completed");
        assert_eq!(world.model.request_count(), script.len());
    }
}

#[test]
fn a_server_that_has_gone_is_waited_for_but_one_that_never_answered_is_not() {
    let gone = MockModel::scripted([shell(HOLD)]);
    let world = World::scripted([]);
    world.user_config("retry_delay_ms = 1");
    let mut server = world.reasonix();
    let mut host =
        Host(McpClient::connect(server.arg("serve").env("DEEPSEEK_BASE_URL", gone.url())));

    let id = host.start("Go", json!({}));
    await_hold(&world.project());
    drop(gone);
    release(&world.project());

    wait_until_shown(&mut host, &id, "Waiting for the provider: it is down or out of reach");
    host.0.call("reasonix_cancel_task", json!({"job_id": id}));

    let world = World::scripted(outage());
    world.user_config("retry_delay_ms = 1");
    assert_failed(&world.job(json!({})), "after 6 attempts");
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
