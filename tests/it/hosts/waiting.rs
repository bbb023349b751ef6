//! What ends a call before its job: Esc, a client's timeout, and Claude Code's move to the background.

use super::*;

const ESC: &str = "AbortError: user-cancel";
const PLACEHOLDER: &str = "MCP tool \"reasonix/reasonix_start_task\" is still running after 120s.";

fn cancel(world: &World, (host, call): &mut (McpClient, Pending), reason: &str) {
    crate::scenes::await_signal(&world.project(), "holding");
    host.notify("notifications/cancelled", json!({"requestId": call.id, "reason": reason}));
}

fn wait_for_status(world: &World, status: &str) {
    wait_until(status, || last_job(world)["status"] == status);
}

#[test]
fn esc_stops_the_job_and_the_next_prompt_says_how_to_go_on_or_undo() {
    let world = World::scripted([fix(), hold()]);
    let log = Log::claude(&world, "s");
    let mut call = claude_calls(&world, &log, "toolu_1", "reasonix_start_task", task());

    cancel(&world, &mut call, ESC);

    // Unlike `show`, the list doesn't count as someone having seen the result.
    let latest = || world.cli(&["jobs", "--json"]).json()["jobs"][0].take();
    wait_until("the job to stop", || latest()["status"] == "cancelled");
    let prompt = json!({"prompt": "What now?"});
    let elsewhere = hook(&world, "turn-start", Log::claude(&world, "other").input(prompt.clone()));
    assert_eq!(elsewhere, Value::Null);
    let answer = hook(&world, "turn-start", log.input(prompt.clone()));
    let id = latest()["job_id"].as_str().unwrap().to_owned();
    for text in <[&str; 2]>::from(told(&answer)) {
        assert_has(text, "Reasonix: stopped");
        assert_has(text, &format!("reasonix resume {id}"));
        assert_has(text, &format!("reasonix undo {id}"));
    }
    assert_eq!(hook(&world, "turn-start", log.input(prompt)), Value::Null);
    assert_eq!(world.read("calc.sh"), FIXED);
}

#[test]
fn esc_in_codex_stops_the_job_and_says_so_at_once() {
    let world = World::scripted([fix(), hold()]);
    let meta = json!({"threadId": "t", "sessionId": "t", "callId": "call_1"});
    let mut call = call_from(&world, "codex-mcp-client", meta, "reasonix_start_task", task());

    cancel(&world, &mut call, "MCP request cancelled by caller");

    wait_for_status(&world, "cancelled");
    let answer = hook(&world, "interrupt", Log::codex(&world, "t").input(json!({})));
    assert_has(told(&answer).0, "To go on: reasonix resume task-");
    let next =
        hook(&world, "turn-start", Log::codex(&world, "t").input(json!({"prompt": "Well?"})));
    assert!(told(&next).0.is_empty() && told(&next).1.contains("stopped"), "{next}");
}

#[cfg(unix)]
#[test]
fn a_stop_that_comes_with_a_signal_to_the_server_still_stops_the_job() {
    let world = World::scripted([hold()]);
    let mut call = call_from(&world, "claude-code", json!({}), "reasonix_start_task", task());

    cancel(&world, &mut call, "AbortError: remote-cancel");
    Ran::of(world.command("sh").args(["-c", &format!("kill -INT {}", call.0.pid())]));

    assert!(!call.0.wait_for_exit().success());
    wait_for_status(&world, "cancelled");
}

#[test]
fn a_clients_timeout_leaves_the_job_running() {
    for (client, reason) in
        [("claude-code", "SdkError: Request timed out"), ("opencode", "Cancelled")]
    {
        let world = World::scripted([hold(), fix(), done()]);
        let mut call = call_from(&world, client, json!({}), "reasonix_start_task", task());

        cancel(&world, &mut call, reason);
        // The server exits only once the cancelled call's thread has.
        call.0.close_stdin();
        call.0.wait_for_exit();

        crate::scenes::signal(&world.project(), "go");
        wait_for_status(&world, "completed");
    }
}

#[test]
fn esc_in_a_later_wait_stops_only_the_sessions_own_job() {
    let world = World::scripted([hold()]);
    let mut own = Log::claude(&world, "own");
    let started = claude_delegates(&world, &mut own, "toolu_1", json!({"wait": 0}));
    let wait = json!({"job_id": started.job_id(), "wait": 50});

    for (log, status) in [(&Log::claude(&world, "other"), "running"), (&own, "cancelled")] {
        let mut call = claude_calls(&world, log, "toolu_2", "reasonix_get_result", wait.clone());
        cancel(&world, &mut call, ESC);
        call.0.close_stdin();
        call.0.wait_for_exit();
        assert_eq!(last_job(&world)["status"], status);
    }
}

#[test]
fn a_call_in_the_background_gets_its_id_and_its_tree_and_at_the_end_the_persons_line() {
    let world = World::scripted([hold(), fix(), done()]);
    let mut log = Log::claude(&world, "s");
    log.prompt("Fix add").calls("toolu_1", START, task()).save(&world);
    let call = claude_calls(&world, &log, "toolu_1", "reasonix_start_task", task());
    crate::scenes::await_signal(&world.project(), "holding");
    let id = last_job(&world)["job_id"].as_str().unwrap().to_owned();

    let moved = json!({"tool_name": START, "tool_use_id": "toolu_1", "tool_input": task(),
        "tool_response": [{"type": "text", "text": PLACEHOLDER}]});
    let answer = hook(&world, "post-tool", log.input(moved));
    let (person, model) = told(&answer);
    assert_has(person, &format!("reasonix cancel {id}"));
    assert_has(model, &format!("job {id}. It is editing {}.", world.project().display()));
    assert_eq!(hook(&world, "turn-start", log.input(json!({"prompt": "Well?"}))), Value::Null);

    log.result("toolu_1", PLACEHOLDER, Value::Null).says("Waiting.").save(&world);
    crate::scenes::signal(&world.project(), "go");
    let prompt = format!("<task-notification><result>{}</result>", reply_to(call).text);
    let answer = hook(&world, "turn-start", log.input(json!({"prompt": prompt})));
    let (person, model) = told(&answer);
    assert!(person.starts_with("Reasonix: verified, proven.") && model.is_empty(), "{answer}");
    assert_has(person, &format!("Host so far: 2 requests, $0.0700. To undo: reasonix undo {id}"));
}

#[test]
fn a_line_that_was_shown_after_the_call_is_not_shown_again() {
    let world = World::scripted([fix(), done()]);
    let mut log = Log::claude(&world, "s");
    let result = claude_delegates(&world, log.prompt("Fix add"), "toolu_1", json!({}));

    let replied = json!({"tool_name": START, "tool_response": result.message["result"]});
    assert_has(told(&hook(&world, "post-tool", log.input(replied))).0, "Host so far: 1 request");

    assert_eq!(hook(&world, "turn-start", log.input(json!({"prompt": "Next"}))), Value::Null);
}
