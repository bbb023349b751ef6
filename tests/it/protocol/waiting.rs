//! Calls that wait for a job.

use reasonix_testkit::{Gate, McpClient, STATELESS, wait_until};
use serde_json::json;

use super::*;
use crate::support::*;

#[test]
fn a_wait_sends_progress_and_holds_up_no_other_request() {
    let gate = Gate::new();
    let world = World::scripted([fix(), done().after(&gate)]);
    let mut host = world.host();
    let call = host.start_call(START, json!({"prompt": "Fix add", "wait": 50}));
    world.model.wait_for_requests(2);
    wait_until("progress tells of the edit", || {
        host.progress(call).iter().any(|note| note["message"].to_string().contains("1 tool call"))
    });

    assert_eq!(host.tools().len(), 8);
    let job = host.call(STATUS, json!({}))["jobs"][0].clone();
    assert_eq!(job["status"], "running");
    assert!(host.call(RESULT, json!({"job_id": job["job_id"]})).is_error);
    assert!(!host.has_reply(call));

    gate.open();
    assert_eq!(host.finish_call(call)["status"], "completed");
    let notes = host.progress(call);
    assert!(notes.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()));
    host.tools();
    assert_eq!(host.progress(call), notes, "none may follow the reply");
}

#[test]
fn a_wait_that_expires_or_is_cancelled_leaves_its_job_running() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate)]);
    let mut host = world.host();

    let expired = host.call(START, json!({"prompt": "Look", "wait": 0.05}));
    assert!(!expired.is_error && expired.text.len() < 500, "{}", expired.text);
    assert_has(expired.string("next"), RESULT);

    let wait = json!({"job_id": expired.job_id(), "wait": 50});
    let cancelled = host.start_call(RESULT, wait.clone());
    wait_until("the wait has begun", || !host.progress(cancelled).is_empty());
    host.cancel(cancelled);
    host.tools();

    gate.open();
    assert_eq!(host.call(RESULT, wait)["status"], "completed");
    assert!(!host.has_reply(cancelled));
}

#[test]
fn max_wait_cuts_any_wait() {
    let gate = Gate::new();
    let world = World::scripted([done().after(&gate)]);
    let mut server = world.reasonix();
    let mut host = McpClient::spawn(server.args(["serve", "--max-wait", "0"])).named("claude-code");
    host.handshake(STATELESS);

    let reply = host.call(START, json!({"prompt": "Look", "wait": 1e300}));

    assert_has(reply.string("next"), RESULT);
    host.call("reasonix_cancel_task", json!({"job_id": reply.job_id()}));
}

#[test]
fn each_client_may_wait_as_long_as_it_tolerates() {
    let world = World::scripted([]);
    for (name, revision, limit) in [
        ("claude-code", STATELESS, "5400s"),
        ("codex-mcp-client", STATELESS, "280s"),
        ("gemini-cli-mcp-client", "2025-11-25", "570s"),
        ("opencode", "2025-11-25", "50s"),
        ("never-heard-of", "2024-11-05", "50s"),
    ] {
        let mut server = world.reasonix();
        let mut host = McpClient::spawn(server.env("REASONIX_LOG_LEVEL", "debug")).named(name);
        host.handshake(revision);

        host.call(STATUS, json!({}));

        wait_until("the call is logged", || host.stderr().ends_with('\n'));
        assert_has(host.stderr(), &format!("max_wait={limit}"));
    }
}
