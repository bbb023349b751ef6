//! One request for the model's next turn, through deadlines and retries, with its bill.

pub(crate) mod account;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::billing::usage::round_dollars;
use crate::net::rejection;
use crate::net::timeouts::SELF_HOSTED_SLOWNESS;
use crate::net::transport::{self, Event, Transport};
use crate::protocol::chat::request::{Body, Unwanted};
use crate::protocol::completion::{Completion, Reported};
use crate::protocol::provider::Provider;
use crate::protocol::stream::Decoder;
use crate::{
    Bill, Effort, Endpoint, Error, Message, Patience, Prices, Reply, ToolSpec, estimate_tokens,
    reply,
};

/// How long the usage may lag behind the finish reason, or an error's body behind its status.
const TRAILER_WAIT: Duration = Duration::from_secs(5);
/// How long to wait for a finished body to end, which frees its connection for the next request.
const DRAIN_WAIT: Duration = Duration::from_millis(50);
const ERROR_BODY_BYTES: usize = 64 * 1024;
/// An address that has never answered is more likely wrong than down.
const RETRIES_BEFORE_FIRST_CONTACT: u32 = 2;

/// What the model is asked.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub model: &'a str,
    pub effort: Effort,
    /// `None` picks what suits the model and the endpoint.
    pub max_tokens: Option<u32>,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
}

/// Something that happened on the way to a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// An attempt was charged for, whether or not it succeeded.
    Billed(Bill),
    /// An attempt broke off after the model had begun, and before its usage came.
    Unmetered,
    /// Attempt number `attempt`, counted from 1, failed. The next follows after `delay`.
    Retrying { attempt: u32, cause: String, delay: Duration },
}

/// A client for one endpoint. It keeps its connection open between requests.
pub struct Client {
    pub(crate) transport: Transport,
    pub(crate) patience: Patience,
    prices: Prices,
    unwanted: Mutex<Unwanted>,
    has_had_contact: AtomicBool,
}

impl Client {
    /// Reads the proxy variables, and connects to nothing yet.
    pub fn new(endpoint: Endpoint, patience: Patience, prices: Prices) -> Self {
        let slowest = patience.stretched(SELF_HOSTED_SLOWNESS);
        Self {
            transport: Transport::new(endpoint, slowest.first_token.max(slowest.idle)),
            patience,
            prices,
            unwanted: Mutex::default(),
            has_had_contact: AtomicBool::new(false),
        }
    }

    /// Asks for the model's next turn. Nothing of a failed attempt reaches the reply.
    ///
    /// `stop` is asked before each attempt and about every 15 ms while waiting.
    pub fn complete(
        &self,
        request: &Request<'_>,
        stop: &dyn Fn() -> bool,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Reply, Error> {
        let provider = Provider::of(self.transport.endpoint(), request.model);
        let slowness = if provider.may_be_slow() { SELF_HOSTED_SLOWNESS } else { 1 };
        let patience = self.patience.stretched(slowness);
        let mut attempt = 1;
        loop {
            if stop() {
                return Err(Error::Stopped);
            }
            let body = Body::new(request, provider, &self.unwanted());
            let (started, mut decoder) = (Timestamp::now(), Decoder::default());
            let outcome = self.attempt(&body, &patience, stop, &mut decoder);
            let completion = decoder.completion;
            if outcome.is_ok() || completion.usage.is_some() {
                notify(Notice::Billed(self.bill(request, &completion, started)));
            } else if completion.size > 0 {
                notify(Notice::Unmetered);
            }
            let Err(error) = outcome else { return Ok(reply::interpret(completion, request)) };
            if self.learn_from(&error, &body) {
                continue;
            }
            if attempt > self.retries_for(&error) {
                return Err(last_word(error, attempt, request));
            }
            let delay = patience.backoff(attempt, error.retry_after());
            notify(Notice::Retrying { attempt, cause: error.to_string(), delay });
            transport::pause(delay, stop)?;
            attempt += 1;
        }
    }

    fn attempt(
        &self,
        body: &Body<'_>,
        patience: &Patience,
        stop: &dyn Fn() -> bool,
        decoder: &mut Decoder,
    ) -> Result<(), Error> {
        let endpoint = self.transport.endpoint();
        let exchange = self.transport.send(endpoint.chat_url(), Some(body.to_json()))?;
        let mut last_progress = Instant::now();
        let broke = loop {
            let size = decoder.completion.size;
            let (waited, setting) = match (&decoder.completion.finish_reason, size) {
                (Some(_), _) => (patience.idle.min(TRAILER_WAIT), "idle_timeout_ms"),
                (None, 0) => (patience.first_token, "first_token_timeout_ms"),
                (None, _) => (patience.idle, "idle_timeout_ms"),
            };
            let was_finished = decoder.completion.finish_reason.is_some();
            match exchange.next(last_progress + waited, stop) {
                Ok(Event::Head(head)) => {
                    self.has_had_contact.store(true, Ordering::Relaxed);
                    if !head.is_success() {
                        let deadline = Instant::now() + patience.idle.min(TRAILER_WAIT);
                        let report = exchange.rest(ERROR_BODY_BYTES, deadline, stop);
                        let error = rejection::of_response(endpoint, &head, &report);
                        return Err(if stop() { Error::Stopped } else { error });
                    }
                }
                Ok(Event::Bytes(bytes)) => decoder.feed(&bytes)?,
                Ok(Event::End) => break None,
                Ok(Event::DeadlinePassed) => break Some(Error::TimedOut { waited, setting }),
                Err(Error::Stopped) => return Err(Error::Stopped),
                Err(error) => break Some(error),
            }
            if decoder.is_done {
                exchange.rest(ERROR_BODY_BYTES, Instant::now() + DRAIN_WAIT, stop);
                break None;
            }
            let completion = &decoder.completion;
            if completion.size > size || completion.finish_reason.is_some() != was_finished {
                last_progress = Instant::now();
            }
        };
        decoder.finish(endpoint, broke)
    }

    /// Notes an optional field that the endpoint refused. Returns whether there was a new one.
    fn learn_from(&self, error: &Error, body: &Body<'_>) -> bool {
        let Error::Refused { said, .. } = error else { return false };
        // DeepSeek takes every field that it is sent, so its complaint is about something else.
        !self.transport.endpoint().is_deepseek()
            && body.field_blamed_by(said).is_some_and(|field| self.unwanted().insert(field))
    }

    fn unwanted(&self) -> MutexGuard<'_, Unwanted> {
        self.unwanted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn retries_for(&self, error: &Error) -> u32 {
        match error {
            Error::Unreachable { .. } if !self.has_had_contact.load(Ordering::Relaxed) => {
                self.patience.retries.min(RETRIES_BEFORE_FIRST_CONTACT)
            }
            _ if error.is_transient() => self.patience.retries,
            _ => 0,
        }
    }

    fn bill(&self, request: &Request<'_>, completion: &Completion, started: Timestamp) -> Bill {
        let Reported { input, cached, output, cost_usd } =
            completion.usage.unwrap_or_else(|| estimate(request, completion));
        let names = [Some(request.model), completion.model.as_deref()];
        let listed = names.into_iter().flatten().find_map(|model| self.prices.of(model, started));
        let price = listed.filter(|_| cost_usd.is_none());
        let cost_usd = cost_usd.or(price.map(|price| price.cost(input, cached, output)));
        Bill {
            model: request.model.to_owned(),
            input,
            cached,
            output,
            price,
            cost_usd: cost_usd.map(round_dollars),
            estimated: completion.usage.is_none(),
        }
    }
}

/// The error to report when no retry follows.
fn last_word(error: Error, attempts: u32, request: &Request<'_>) -> Error {
    match (error, request.max_tokens) {
        // No conversation is short enough for this.
        (Error::ContextOverflow { limit: Some(limit) }, Some(cap)) if u64::from(cap) >= limit => {
            let said = format!("a reply of {cap} tokens can't fit a context of {limit}");
            Error::Refused { said, fix: "lower max_tokens and max_tokens_pro" }
        }
        (error, _) if attempts > 1 && error.is_transient() => {
            Error::GaveUp { attempts, last: Box::new(error) }
        }
        (error, _) => error,
    }
}

/// Assumes no cache hits, so that a budget errs on the safe side.
fn estimate(request: &Request<'_>, completion: &Completion) -> Reported {
    let tools = request.tools.iter().map(|tool| {
        estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
    });
    let calls = completion.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
    let written = calls.chain([&completion.content, &completion.reasoning]);
    Reported {
        input: request.messages.iter().map(Message::estimated_tokens).chain(tools).sum(),
        output: written.map(|text| estimate_tokens(text)).sum(),
        ..Reported::default()
    }
}
