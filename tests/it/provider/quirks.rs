//! Each provider's known departures from the usual, behind an address that doesn't give it away.

use reasonix_testkit::{MockModel, Reply, Request};
use serde_json::{Value, json};

use super::{assert_failed, resume};
use crate::support::*;

const ARGUMENTS: &str = r#"{"path": "calc.sh", "search": "$1 - $2", "replace": "$1 + $2"}"#;

/// A world whose model, `theirs`, follows this script.
fn at_provider(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(MockModel::with(script).also_serving("theirs"));
    world.user_config("model_default = \"theirs\"\nmodel_pro = \"theirs\"");
    world
}

fn fix_then_finish(request: &Request) -> Reply {
    if request.tool_results().is_empty() { fix() } else { done() }
}

fn json_error(status: u16, report: Value) -> Reply {
    Reply::raw(status, "application/json", report.to_string())
}

/// A stream of these pieces of one call, and then `end`.
fn streamed(pieces: impl IntoIterator<Item = Value>, end: &str) -> Reply {
    let chunk =
        |piece| format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [piece]}}]}));
    Reply::raw(200, "text/event-stream", pieces.into_iter().map(chunk).collect::<String>() + end)
}

fn piece(arguments: &str) -> Value {
    json!({"index": 0, "id": "call1", "function": {"name": "edit_file", "arguments": arguments}})
}

const USAGE_AND_DONE: &str = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":1}}\n\ndata: [DONE]\n\n";

#[track_caller]
fn assert_fixes(world: &World) -> Value {
    let result = world.job(json!({"verify": VERIFY}));
    assert_eq!(result["outcome"], "verified", "{}", result.text);
    result.json
}

#[test]
fn a_whole_call_with_no_finish_reason_runs_and_a_broken_stream_is_retried() {
    let world = World::scripted([
        streamed([piece(&ARGUMENTS.replace("+ $2", "* $2"))], ""),
        streamed([piece(&ARGUMENTS[..30])], "data: [DONE]\n\n"),
        streamed([piece(ARGUMENTS)], USAGE_AND_DONE),
        done(),
    ]);
    world.user_config("retry_delay_ms = 1");
    assert_fixes(&world);
    assert_eq!(world.model.last_request().turn(), 1);
}

#[test]
fn arguments_that_are_repeated_in_each_chunk_are_read_once() {
    let so_far = [1, 12, 30, ARGUMENTS.len()].map(|end| piece(&ARGUMENTS[..end]));
    assert_fixes(&World::scripted([streamed(so_far, USAGE_AND_DONE), done()]));
}

#[test]
fn minimax_markup_is_run_or_asked_for_again() {
    let call = "<minimax:tool_call>\n<invoke name=\"edit_file\">\n\
        <parameter name=\"path\">calc.sh</parameter>\n<parameter name=\"search\">$1 - $2</parameter>\n\
        <parameter name=\"replace\">$1 + $2</parameter>\n</invoke>\n</minimax:tool_call>";
    let world = World::scripted([Reply::text(&call[..90]), Reply::text(call), done()]);
    assert_eq!(assert_fixes(&world)["output"], "Done.");
}

#[test]
fn gemini_gets_its_signatures_back_and_a_stand_in_for_anothers_calls() {
    let signed = |signature: &str| json!({"google": {"thought_signature": signature}});
    let world = at_provider(move |request| {
        let mut calls = request.messages().iter().filter_map(|it| it["tool_calls"].get(0));
        if request.model() == "theirs" && calls.any(|call| call["extra_content"].is_null()) {
            let message = "Function call is missing a thought_signature in functionCall parts.";
            return json_error(400, json!([{"error": {"code": 400, "message": message}}]));
        }
        let mut call = piece(ARGUMENTS);
        call["extra_content"] = signed("Cq4B");
        match request.turn() {
            0 => streamed([call], USAGE_AND_DONE),
            2 => read("calc.sh"),
            _ => done(),
        }
    });
    let first = world.job(json!({"verify": VERIFY}));
    assert_eq!((first.string("outcome"), world.model.request_count()), ("verified", 2));
    assert_eq!(
        world.model.request(1).messages()[2]["tool_calls"][0]["extra_content"],
        signed("Cq4B")
    );

    world.user_config("");
    let second = resume(&world, &first);
    assert!(!world.model.last_request().body().contains("Cq4B"));

    world.user_config("model_default = \"theirs\"");
    assert_eq!(resume(&world, &second)["status"], "completed");
    let last = world.model.last_request();
    assert!(
        last.body().contains("Cq4B") && last.body().contains("skip_thought_signature_validator")
    );
}

#[test]
fn an_error_in_a_list_is_read_as_any_other() {
    let report = json!([{"error": {"code": 400, "message": "Please pass a valid API key"}}]);
    assert_failed(
        &World::scripted([json_error(400, report)]).job(json!({})),
        "rejected the API key",
    );
}

#[test]
fn gpt_takes_tools_in_chat_with_reasoning_off_and_the_user_is_told() {
    let world = at_provider(|request| match request.json()["reasoning_effort"].as_str() {
        Some("none") => fix_then_finish(request),
        _ => Reply::error(
            400,
            "Function tools with reasoning_effort are not supported for theirs in \
             /v1/chat/completions. To use function tools, use /v1/responses or set \
             reasoning_effort to 'none'.",
        ),
    });
    assert_has(warnings(&assert_fixes(&world)).concat(), "Set protocol = \"responses\"");
    assert_eq!(world.model.request_count(), 3);
}

#[test]
fn mistral_gets_no_user_message_straight_after_a_result() {
    let world = at_provider(|request| {
        let roles: Vec<_> = request.messages().iter().map(|it| &it["role"]).collect();
        if roles.windows(2).any(|pair| *pair[0] == "tool" && *pair[1] == "user") {
            return Reply::error(400, "Unexpected role 'user' after role 'tool'");
        }
        // An empty reply is followed by a word of ours.
        if request.messages().last().unwrap()["role"] == "tool" {
            return Reply::empty();
        }
        fix_then_finish(request)
    });
    assert_fixes(&world);
}

#[test]
fn a_call_that_groq_refuses_is_mended_or_asked_for_again() {
    let report = |text: &str| json!({"error": {"code": "tool_use_failed", "message": "Failed to call a function.", "failed_generation": text}});
    let whole = format!(r#"{{"name": "edit_file", "arguments": {ARGUMENTS}}}"#);
    let in_stream = format!("event: error\ndata: {}\n\n", report(""));
    let world = World::scripted([
        json_error(400, report("I will edit")),
        Reply::raw(200, "text/event-stream", in_stream),
        json_error(400, report(&whole)),
        done(),
    ]);
    assert_fixes(&world);
    assert_has(world.model.request(1).last_message(), "nothing ran");
}

#[test]
fn glms_words_for_a_full_context_make_the_job_shorten_its_prompt() {
    for words in ["Prompt exceeds max length", "tokens in request more than max tokens allowed"] {
        let world = World::scripted([Reply::error(400, words), done()]);
        assert_eq!(world.job(json!({"files": ["calc.sh"]}))["status"], "completed");
        assert!(!world.model.last_request().mentions("$1 - $2"));
    }
}

#[test]
fn opencode_gets_one_name_for_the_whole_session() {
    let world = at_provider(|request| match request.header("x-opencode-session") {
        Some(_) => fix_then_finish(request),
        None => Reply::error(400, "Request is missing x-opencode-session"),
    });
    assert_fixes(&world);
    let [second, third] = [1, 2].map(|number| world.model.request(number));
    assert_eq!(second.header("x-opencode-session"), third.header("x-opencode-session"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs openssl"]
fn the_advice_on_a_self_signed_certificate_is_true() {
    let world = World::scripted([done()]);
    let (certificate, key) = (world.root().join("cert.pem"), world.root().join("key.pem"));
    let run_with = |arguments: &[&str]| {
        let mut openssl = std::process::Command::new("openssl");
        openssl
            .args(arguments)
            .args("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a".split(' '));
        assert_eq!(Ran::of(openssl.arg("-out").arg(&certificate).arg("-keyout").arg(&key)).code, 0);
        let mut command = world.reasonix();
        command.env("DEEPSEEK_BASE_URL", world.model.https_url(&certificate, &key));
        Ran::of(command.env("SSL_CERT_FILE", &certificate).args(["run", "Look", "--json"])).json()
    };

    let plain = run_with(&["req", "-x509"]);
    let advice = plain["error"].as_str().unwrap().split('`').nth(1).unwrap();
    let advice = advice.replace("DNS:HOST", "IP:127.0.0.1");

    assert_eq!(run_with(&advice.split(' ').skip(1).collect::<Vec<_>>())["status"], "completed");
}
