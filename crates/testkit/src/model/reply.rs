//! What the mock is told to say, and how it is to go wrong.

use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::cache::tokens_in;

/// One scripted reply. While thinking is on it comes with reasoning, as DeepSeek's do.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) usage: Option<Tokens>,
    pub(super) hides_usage: bool,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delivery: Delivery,
    pub(super) cache_write: u64,
    pub(super) served_by: Option<String>,
    pub(super) queue: Option<Gate>,
    reasoning: Option<String>,
    finish_reason: Option<String>,
    gate: Option<Gate>,
    delay: Duration,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Delivery {
    #[default]
    Whole,
    /// Everything but the finish reason, then a closed connection.
    Cut,
    /// Everything but the finish reason, then nothing more of the model's.
    Stalled {
        keep_alive: bool,
    },
    Dropped,
    Raw {
        status: u16,
        content_type: String,
        body: Vec<u8>,
    },
}

/// The usage of one reply. `input` includes `cached`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// Holds replies back until it is opened. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets through every reply that waits here, now or later.
    pub fn open(&self) {
        let (is_open, opened) = &*self.0;
        *is_open.lock().unwrap() = true;
        opened.notify_all();
    }

    pub(super) fn opens_within(&self, time: Duration) -> bool {
        let (is_open, opened) = &*self.0;
        *opened.wait_timeout_while(is_open.lock().unwrap(), time, |is_open| !*is_open).unwrap().0
    }
}

impl Reply {
    /// An answer.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// No text, no reasoning and no calls.
    pub fn empty() -> Self {
        Self::default().with_reasoning("")
    }

    /// A call of a tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// A call whose arguments are this text, JSON or not.
    pub fn raw_call(tool: &str, arguments: impl Into<String>) -> Self {
        Self::default().and_raw_call(tool, arguments)
    }

    /// An HTTP error, in DeepSeek's shape.
    pub fn error(status: u16, message: &str) -> Self {
        let kind = match status {
            401 => "authentication_error",
            402 | 500 => "unknown_error",
            429 => "rate_limit_error",
            503 => "service_unavailable_error",
            _ => "invalid_request_error",
        };
        let error = json!({"message": message, "type": kind, "param": null, "code": "invalid_request_error"});
        Self::raw(status, "application/json", json!({"error": error}).to_string())
    }

    /// DeepSeek's refusal of a prompt that is too long.
    pub fn context_overflow(limit: u64, requested: u64) -> Self {
        let message = format!(
            "This model's maximum context length is {limit} tokens. However, you requested \
             {requested} tokens ({requested} in the messages, 0 in the completion). Please reduce \
             the length of the messages or completion."
        );
        Self::error(400, &message)
    }

    /// Exactly this response.
    pub fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let delivery =
            Delivery::Raw { status, content_type: content_type.into(), body: body.into() };
        Self { delivery, ..Self::default() }
    }

    /// The connection is closed without a response.
    pub fn dropped_connection() -> Self {
        Self { delivery: Delivery::Dropped, ..Self::default() }
    }

    /// Headers, then silence for as long as the client waits.
    pub fn silence() -> Self {
        Self::empty().then_silence()
    }

    /// Headers, then only keep-alives for as long as the client waits.
    pub fn keep_alives() -> Self {
        Self { delivery: Delivery::Stalled { keep_alive: true }, ..Self::empty() }
    }

    /// One more call in the same turn.
    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and_raw_call(tool, arguments.to_string())
    }

    /// One more call in the same turn, whose arguments are this text.
    pub fn and_raw_call(mut self, tool: &str, arguments: impl Into<String>) -> Self {
        self.calls.push(Call { id: String::new(), name: tool.into(), arguments: arguments.into() });
        self
    }

    /// With this reasoning, whether or not thinking is on.
    pub fn with_reasoning(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: Some(reasoning.into()), ..self }
    }

    /// With this finish reason, such as `length`.
    pub fn finishing(self, reason: &str) -> Self {
        Self { finish_reason: Some(reason.into()), ..self }
    }

    /// Reports this usage instead of the simulated one. `input` includes `cached`.
    pub fn with_usage(self, input: u64, cached: u64, output: u64) -> Self {
        Self { usage: Some(Tokens { input, cached, output }), ..self }
    }

    /// Reports this much of the input as written to the cache.
    pub fn with_cache_write(self, cache_write: u64) -> Self {
        Self { cache_write, ..self }
    }

    /// Names this model, whichever was asked for.
    pub fn served_by(self, model: &str) -> Self {
        Self { served_by: Some(model.into()), ..self }
    }

    /// Headers at once, then keep-alives until the gate opens.
    pub fn queued_until(self, gate: &Gate) -> Self {
        Self { queue: Some(gate.clone()), ..self }
    }

    /// Reports no usage.
    pub fn without_usage(self) -> Self {
        Self { hides_usage: true, ..self }
    }

    /// With one more response header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The connection breaks just before the finish reason.
    pub fn cut_short(self) -> Self {
        Self { delivery: Delivery::Cut, ..self }
    }

    /// The stream goes silent just before the finish reason, and stays open.
    pub fn then_silence(self) -> Self {
        Self { delivery: Delivery::Stalled { keep_alive: false }, ..self }
    }

    /// Not sent until the gate opens. The request is recorded at once.
    pub fn after(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Takes this long, to pace a demo or a benchmark. A test uses a [`Gate`].
    pub fn taking(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(super) fn hold(&self, is_stopped: impl Fn() -> bool) {
        let is_shut = |gate: &Gate| !gate.opens_within(Duration::from_millis(100));
        while self.gate.as_ref().is_some_and(is_shut) && !is_stopped() {}
        thread::sleep(self.delay);
    }

    /// With the ids and the reasoning that the script left open.
    pub(super) fn filled_in(mut self, number: usize, thinks: bool, turn: usize) -> Self {
        for (index, call) in self.calls.iter_mut().enumerate() {
            call.id = format!("call_{index:02}_mock{number:04}");
        }
        if thinks {
            self.reasoning.get_or_insert_with(|| format!("Working out step {}.", turn + 1));
        }
        self
    }

    pub(super) fn reasoning(&self) -> &str {
        self.reasoning.as_deref().unwrap_or_default()
    }

    pub(super) fn finish_reason(&self) -> &str {
        let usual = if self.calls.is_empty() { "stop" } else { "tool_calls" };
        self.finish_reason.as_deref().unwrap_or(usual)
    }

    pub(super) fn output_tokens(&self) -> u64 {
        /// The markup around a call, going by recorded replies.
        const CALL_TOKENS: u64 = 20;
        let calls = self.calls.iter();
        let calls =
            calls.map(|call| CALL_TOKENS + tokens_in(&call.name) + tokens_in(&call.arguments));
        tokens_in(self.reasoning()) + tokens_in(&self.text) + calls.sum::<u64>()
    }

    pub(super) fn reaches_the_model(&self) -> bool {
        !matches!(self.delivery, Delivery::Dropped | Delivery::Raw { .. })
    }

    pub(super) fn reports_usage(&self) -> bool {
        self.delivery == Delivery::Whole && !self.hides_usage
    }
}
