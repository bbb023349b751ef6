use std::cell::Cell;
use std::time::Duration;

use reasonix_llm::{Error, Timeouts};
use reasonix_testkit::{FAKE_KEY, Gate, MockModel, Reply};
use serde_json::json;

use crate::{Chat, RETRIES, answer, quick_retries};

const BRIEFLY: Duration = Duration::from_millis(50);

fn half_received() -> Reply {
    Reply::call("read_file", json!({"path": "never"}))
}

fn failure_for(reply: Reply) -> Error {
    let model = MockModel::scripted([reply]);
    Chat::with(&model).turn().unwrap_err()
}

#[test]
fn passing_faults_are_retried_and_nothing_half_received_is_kept() {
    let queue = r#"{"error":{"message":"We were unable to start processing your request"}}"#;
    for fault in [
        Reply::error(429, "Too many requests."),
        Reply::error(500, "Oops."),
        Reply::error(500, "The model's runner was not found."),
        Reply::error(503, "Service is too busy."),
        Reply::raw(502, "text/html", "<html>Bad Gateway</html>"),
        Reply::dropped_connection(),
        half_received().cut_short(),
        half_received().finishing("insufficient_system_resource"),
        Reply::raw(200, "text/event-stream", "data: [DONE]\n\n"),
        Reply::raw(200, "text/event-stream", format!(": keep-alive\n\ndata: {queue}\n\n")),
        Reply::raw(200, "text/event-stream", format!(": keep-alive\n\n{queue}")),
    ] {
        let model = MockModel::scripted([fault.clone(), fault.clone(), Reply::text("Done.")]);
        let mut chat = Chat::with(&model);
        assert_eq!(chat.turn(), Ok(answer("Done.")), "{fault:?}");
        assert!(chat.delays[0] < chat.delays[1]);
        assert_eq!(model.last_request().body(), model.request(0).body());
    }
}

#[test]
fn retry_after_sets_the_pause() {
    let slow_down = Reply::error(429, "Too many requests.").with_header("Retry-After", "0.05");
    let model = MockModel::scripted([slow_down, Reply::text("Done.")]);
    let mut chat = Chat::with(&model);
    chat.turn().unwrap();
    assert!(chat.delays[0] >= BRIEFLY);
}

#[test]
fn a_stall_meets_a_deadline_and_bounded_retries() {
    let impatient = Timeouts { first_token: BRIEFLY, ..quick_retries() };
    for (stall, timeouts, setting) in [
        (Reply::silence(), impatient, "first_token_timeout_ms"),
        (Reply::keep_alives(), impatient, "first_token_timeout_ms"),
        (Reply::text("No headers").after(&Gate::new()), impatient, "first_token_timeout_ms"),
        (
            half_received().then_silence(),
            Timeouts { idle: BRIEFLY, ..quick_retries() },
            "idle_timeout_ms",
        ),
    ] {
        let model = MockModel::always(stall);
        let error = Chat::patient(&model, timeouts).turn().unwrap_err();
        assert!(matches!(error, Error::GaveUp { attempts, .. } if attempts == RETRIES + 1));
        assert!(error.to_string().contains(setting), "{error}");
    }
}

#[test]
fn lasting_faults_fail_at_once_with_the_fix_and_without_the_key() {
    let tail = &FAKE_KEY[FAKE_KEY.len() - 4..];
    let echo =
        format!("Your api key: ****{tail} or {FAKE_KEY} is invalid\x1b[2J{}", "x".repeat(9000));
    for (reply, fix) in [
        (Reply::error(401, &echo), "DEEPSEEK_API_KEY"),
        (Reply::error(403, &echo), "api_key"),
        (Reply::error(402, "Insufficient Balance"), "top it up"),
        (
            Reply::error(400, "The supported API model names are a, but you passed b."),
            "model_default",
        ),
        (
            Reply::raw(404, "application/json", r#"{"error":"model 'b' not found"}"#),
            "model_default",
        ),
        (Reply::error(400, "Content Exists Risk"), "reword"),
        (Reply::text("Hm").finishing("content_filter"), "reword"),
        (Reply::raw(200, "text/html", format!("<!doctype html>\n<p>{echo}")), "base_url"),
        (Reply::raw(404, "text/html", "<html>Not here</html>"), "base_url"),
        (Reply::raw(200, "application/json", r#"{"status":"ok"}"#), "base_url"),
    ] {
        let message = failure_for(reply).to_string();
        assert!(message.contains(fix), "{message}");
        assert!(!message.contains(tail) && !message.contains('\x1b'), "{message}");
        assert!(message.len() < 600, "{message}");
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = MockModel::scripted([]);
    for status in [301, 307] {
        let error = failure_for(
            Reply::raw(status, "text/plain", "").with_header("location", &elsewhere.url()),
        );
        assert!(matches!(error, Error::Redirected { location, .. } if location == elsewhere.url()));
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_full_context_is_told_with_its_limit() {
    let llama = json!({"error": {"code": 400, "type": "exceed_context_size_error", "n_ctx": 8192}});
    for (reply, limit) in [
        (Reply::context_overflow(1_048_565, 1_250_025), Some(1_048_565)),
        (Reply::raw(400, "application/json", llama.to_string()), Some(8192)),
        (Reply::error(400, "prompt is too long: 210000 tokens > 200,000 maximum"), Some(200_000)),
        (Reply::error(400, "Context length exceeded"), None),
        (Reply::error(400, "Range of input length should be [1, 129024]"), None),
        (Reply::error(400, "The input token count (9) exceeds the maximum allowed (5)"), None),
        (Reply::raw(413, "text/html", "<html>Too large</html>"), None),
    ] {
        assert_eq!(failure_for(reply), Error::ContextOverflow { limit });
    }
}

#[test]
fn a_cap_that_no_conversation_fits_is_not_an_overflow() {
    let model = MockModel::scripted([Reply::context_overflow(8192, 9100)]);
    let error =
        Chat::with(&model).changing(|model| model.max_tokens = Some(9000)).turn().unwrap_err();
    assert!(error.to_string().contains("lower max_tokens"), "{error}");
}

#[test]
fn stopping_waits_for_no_read_and_no_backoff() {
    let hour = Duration::from_secs(3600);
    let timeouts =
        Timeouts { first_token: hour, idle: hour, first_backoff: hour, ..Timeouts::default() };
    for reply in
        [Reply::silence(), Reply::text("Held").after(&Gate::new()), Reply::error(503, "Busy")]
    {
        let model = MockModel::scripted([reply]);
        let asked_since_request = Cell::new(0);
        let stop = || {
            asked_since_request.update(|times| times + model.request_count());
            asked_since_request.get() > 8
        };
        assert_eq!(Chat::patient(&model, timeouts).turn_until(&stop), Err(Error::Stopped));
        assert_eq!(model.request_count(), 1);
    }
}

#[test]
fn nothing_is_sent_once_stopped() {
    let model = MockModel::scripted([]);
    assert_eq!(Chat::with(&model).turn_until(&|| true), Err(Error::Stopped));
    assert_eq!(model.connections(), 0);
}
