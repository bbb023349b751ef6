//! A refusal that can never pass ends the job at once, and one that another request avoids doesn't.

use reasonix_testkit::{MockModel, Reply, Request};
use serde_json::{Value, json};

use super::assert_failed;
use crate::scenes::*;
use crate::support::*;

fn refusal(status: u16, error: Value) -> Reply {
    Reply::raw(status, "application/json", json!({"error": error}).to_string())
}

fn too_large(status: u16, limit: u64, requested: u64) -> Reply {
    let message = format!(
        "Request too large for gpt-5.4 on tokens per min (TPM): Limit {limit}, Requested {requested}."
    );
    refusal(status, json!({"message": message, "type": "tokens", "code": "rate_limit_exceeded"}))
}

fn cap(request: &Request) -> Option<u64> {
    request.json()["max_tokens"].as_u64().or(request.json()["max_output_tokens"].as_u64())
}

/// A world whose model is not DeepSeek's, so that it may refuse what DeepSeek takes.
fn other(protocol: &str, settings: &str, model: MockModel) -> World {
    let world = World::new(model.also_serving("other"));
    world.user_config(&format!("model_default = \"other\"\nprotocol = \"{protocol}\"\n{settings}"));
    world
}

#[test]
fn a_429_that_never_passes_ends_the_job_at_once_with_its_cause() {
    let coded = |code: &str| json!({"message": "Over the limit", "type": "insufficient_quota", "code": code});
    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let per_day =
        json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]);
    for (error, fix) in [
        (coded("project_spend_limit_exceeded"), "raise it with the provider"),
        (coded("organization_usage_limit_exceeded"), "raise it with the provider"),
        (coded("credit_balance_exhausted"), "top it up"),
        (
            json!({"message": "Over the limit", "type": "rate_limit_error", "details": details}),
            "raise it",
        ),
        (
            json!({"message": "Over the limit", "code": 429, "details": per_day}),
            "once it has reset",
        ),
        (
            json!({"message": "Over the limit: free-models-per-day", "code": 429}),
            "once it has reset",
        ),
    ] {
        let event = format!("data: {}\n\n", json!({"error": error}));
        for reply in [refusal(429, error), Reply::raw(200, "text/event-stream", event)] {
            let result = World::scripted([reply]).job(json!({}));

            assert_failed(&result, fix);
            assert_has(result.string("error"), "Over the limit");
        }
    }
}

#[test]
fn a_request_over_a_minutes_tokens_is_compacted_or_ends_the_job() {
    for status in [429, 413] {
        let hopeless = other("chat", "", MockModel::scripted([too_large(status, 1000, 2500)]));
        assert_failed(&hopeless.job(json!({})), "over the account's rate limit (HTTP");

        let model = MockModel::with(move |request| {
            let tokens = request.body().len() as u64 * 3 / 10;
            match request.body().contains("Older turns were dropped") {
                _ if tokens > 12_000 => too_large(status, 12_000, tokens),
                true => done(),
                false => shell(&format!("seq {}000 {0}999", request.turn() + 1000)),
            }
        });
        assert_eq!(other("chat", "", model).job(json!({}))["output"], "Done.");
    }
}

#[test]
fn a_cap_that_alone_is_over_a_minutes_tokens_is_lowered() {
    let world = World::new(MockModel::with(|request| match cap(request).unwrap() {
        cap @ 30_000.. => too_large(429, 30_000, cap + 2500),
        _ => done(),
    }));
    assert_eq!(world.job(json!({}))["output"], "Done.");
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn a_response_that_failed_for_what_was_sent_is_not_sent_again() {
    let failed = |code: &str| {
        let error = json!({"code": code, "message": "It was flagged"});
        let event =
            json!({"type": "response.failed", "response": {"status": "failed", "error": error}});
        Reply::raw(200, "text/event-stream", format!("data: {event}\n\n"))
    };
    for code in ["invalid_prompt", "cyber_policy", "permission_denied"] {
        let world = other("responses", "", MockModel::scripted([failed(code)]));
        assert_failed(&world.job(json!({})), "It was flagged");
    }
    let passing =
        MockModel::scripted([failed("server_error"), failed("rate_limit_exceeded"), done()]);
    assert_eq!(other("responses", "retry_delay_ms = 1", passing).job(json!({}))["output"], "Done.");
}

#[test]
fn a_balance_that_covers_a_shorter_reply_gets_one() {
    let affording = |tokens: u64| {
        MockModel::with(move |request| match cap(request).unwrap_or(131_072) {
            cap if cap > tokens => Reply::error(
                402,
                &format!(
                    "This request requires more credits, or fewer max_tokens. You requested up to {cap} tokens, but can only afford {tokens}."
                ),
            ),
            _ if request.turn() == 0 => fix(),
            _ => done(),
        })
    };
    for (protocol, settings) in
        [("chat", ""), ("chat", "max_tokens = 60000"), ("messages", ""), ("responses", "")]
    {
        let world = other(protocol, settings, affording(30_104));
        assert_eq!(world.job(json!({}))["output"], "Done.");
        assert_eq!(world.model.request_count(), 3);
    }
    assert_failed(&other("chat", "", affording(90)).job(json!({})), "top it up");
    let fixed = other("chat", "body = {max_tokens = 60000}", affording(30_104));
    assert_failed(&fixed.job(json!({})), "can only afford 30104");
}

/// The thinking that a Messages request sends back.
fn thoughts(request: &Request) -> Vec<String> {
    let turns = request.json()["messages"].as_array().unwrap().iter();
    let blocks = turns.flat_map(|turn| turn["content"].as_array().unwrap());
    blocks.filter_map(|block| block["thinking"].as_str().map(Into::into)).collect()
}

#[test]
fn after_a_compaction_only_the_old_thinking_is_dropped_also_by_a_resume() {
    let turns = std::sync::atomic::AtomicUsize::new(0);
    let model = MockModel::with(move |request| {
        let is_compacted = request.body().contains("Older turns were dropped");
        let thoughts = thoughts(request);
        if is_compacted && thoughts.iter().any(|it| it == "Old") {
            return Reply::error(
                400,
                "messages.1.content.0: Invalid `signature` in `thinking` block",
            );
        }
        let turn = turns.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        match (is_compacted, turn) {
            (false, 8) => Reply::context_overflow(100_000, 100_001),
            (false, _) => shell(&format!("seq {turn}00 {turn}99")).with_reasoning("Old"),
            (true, ..11) => shell(&format!("echo {turn}")).with_reasoning("New"),
            (true, _) => done().with_reasoning("New"),
        }
    });
    let world = other("messages", "", model);
    let mut host = Host::of(&world);

    let first = host.run("Look", json!({}));
    assert_eq!(thoughts(&world.model.last_request()), ["New"; 2]);
    assert_eq!(world.model.request_count(), 13);

    assert_eq!(host.resume(&first)["status"], "completed");
    assert_eq!(thoughts(&world.model.last_request()), ["New"; 3]);
    assert_eq!(world.model.request_count(), 14);
}

#[test]
fn a_model_that_cannot_stop_thinking_gets_its_lowest_effort() {
    for (protocol, objection) in [
        (
            "messages",
            r#""thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort"."#,
        ),
        ("chat", "Reasoning is mandatory for this endpoint and cannot be disabled."),
        ("chat", "reasoning_effort must be one of low, medium, high"),
        ("responses", "This model only works in thinking mode."),
    ] {
        let model = MockModel::with(move |request| match request.effort() {
            "none" | "minimal" => Reply::error(400, objection),
            _ => done(),
        });
        let world = other(protocol, "effort = \"none\"", model);

        assert_eq!(world.job(json!({}))["output"], "Done.");
        assert_eq!(world.model.last_request().effort(), "low", "{objection}");
    }
}

#[test]
fn markup_that_names_a_tool_is_never_the_answer() {
    for markup in [
        r#"[TOOL_CALL]{tool => "read_file", args => {--path "calc.sh"}}[/TOOL_CALL]"#,
        r#"[TOOL_CALL]{tool => "read_file"...}"#,
        "<|channel|>commentary to=functions.run_command<|message|>{\"command\":\"ls\"}",
        "read_file(path=\"calc.sh\")",
    ] {
        let world = World::scripted([Reply::text(markup), done()]);

        assert_eq!(world.job(json!({}))["output"], "Done.", "{markup}");
        assert_has(world.model.last_request().last_message(), "nothing ran");
    }
}
