//! One request for the model's next turn, through deadlines and retries, with its bill.

mod account;
mod attempt;
mod notice;

use jiff::Timestamp;

pub use account::{Balance, Funds, ModelInfo};
pub use notice::Notice;

use self::attempt::Attempt;
use crate::billing::Tokens;
use crate::conversation::{Message, Request, estimate_tokens};
use crate::error::Error;
use crate::model::Model;
use crate::net::Timeouts;
use crate::net::transport::{self, Transport};
use crate::protocol::{Completion, Concession, Concessions, Decoder, Draft, Target, Written};
use crate::reply::{self, Reply};

/// An address that has never answered is more likely wrong than down.
const MAX_RETRIES_BEFORE_CONTACT: u32 = 2;

/// A client for one model. It keeps its connection, and what it learns, between requests.
pub struct Client {
    model: Model,
    target: Target,
    transport: Transport,
    timeouts: Timeouts,
    concessions: Concessions,
    has_had_contact: bool,
    has_been_answered: bool,
}

impl Client {
    /// Reads the proxy variables, and connects to nothing yet.
    pub fn new(model: Model, timeouts: Timeouts) -> Self {
        let mut target = Target::new(&model.endpoint, &model.id, model.protocol.name());
        (target.max_tokens, target.context_tokens) = (model.max_tokens, model.context());
        target.body.clone_from(&model.body);
        let timeouts = if target.may_be_slow() { timeouts.stretched() } else { timeouts };
        let longest_silence = timeouts.first_token.max(timeouts.stretched().idle);
        Self {
            transport: Transport::new(model.endpoint.clone(), longest_silence),
            model,
            target,
            timeouts,
            concessions: Concessions::new(),
            has_had_contact: false,
            has_been_answered: false,
        }
    }

    /// Asks for the model's next turn. Nothing of a failed attempt reaches the reply.
    ///
    /// `stop` is asked before each attempt and about every 15 ms while waiting. It is the only
    /// bound on waiting out a provider's limit, unless [`Timeouts::retries`] is set.
    pub fn complete(
        &mut self,
        request: &Request<'_>,
        stop: &dyn Fn() -> bool,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Reply, Error> {
        if self.model.lacks_key() {
            return Err(Error::KeyMissing { endpoint: self.model.endpoint.to_string() });
        }
        let (mut attempts, mut faults) = (0, 0);
        while !stop() {
            let draft = Draft::new(&self.target, *request, &self.concessions);
            let mut written = self.model.protocol.wire().write(draft);
            let possible = std::mem::take(&mut written.possible);
            let error = match self.attempt(request, written, stop, notify) {
                Ok(completion) => return Ok(reply::interpret(completion, request)),
                Err(_) if stop() => break,
                Err(error) => error,
            };
            if let Some(concession) = self.concession_for(&error, possible) {
                if concession == Concession::NoReasoningWithTools {
                    notify(Notice::ReasoningOff);
                }
                self.concessions.insert(concession);
                continue;
            }
            attempts += 1;
            let is_limit = matches!(error, Error::RateLimited { .. });
            if !(is_limit && self.timeouts.waits_out_limits()) {
                faults += 1;
                if faults > self.retries_for(&error) {
                    return Err(self.last_word(error, attempts));
                }
            }
            let delay = self.timeouts.backoff(attempts, error.retry_after());
            notify(match error {
                Error::RateLimited { said, .. } => Notice::Limited { said, delay },
                fault => Notice::Retrying { cause: fault.to_string(), delay },
            });
            transport::pause(delay, stop)?;
        }
        Err(Error::Stopped)
    }

    /// Sends a request once, and reports what that cost.
    fn attempt(
        &mut self,
        request: &Request<'_>,
        written: Written,
        stop: &dyn Fn() -> bool,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Completion, Error> {
        let (endpoint, wire) = (&self.model.endpoint, self.model.protocol.wire());
        let (started, mut decoder) = (Timestamp::now(), Decoder::new(wire.reader()));
        let url = endpoint.url(&wire.root(endpoint), wire.route());
        let headers = [wire.headers(endpoint), written.headers].concat();
        let exchange = self.transport.send(url, headers, Some(written.json))?;
        let has_had_contact = &mut self.has_had_contact;
        let mut attempt =
            Attempt { endpoint, timeouts: self.timeouts, stop, notify, has_had_contact };
        let broke = attempt.read(&exchange, &mut decoder).err();
        let (mut completion, mut outcome) = decoder.finish(endpoint, broke);
        // The model's text may hold a call that we can mend. If not, it is asked again.
        if let Err(Error::CallRefused { text }) = outcome {
            (completion.content, completion.calls) = (text, Vec::new());
            (completion.finish_reason, outcome) = (Some("tool_calls".into()), Ok(()));
        }
        if outcome.is_ok() || completion.usage.is_some() {
            let tokens = completion.usage.unwrap_or_else(|| estimate(request, &completion));
            let served = completion.model.as_deref();
            let mut bill = self.model.prices.bill(&self.model.id, served, tokens, started);
            bill.estimated = completion.usage.is_none();
            notify(Notice::Billed(bill));
        }
        let is_metered = completion.usage.is_some() && completion.finish_reason.is_some();
        if outcome.is_err() && completion.size > 0 && !is_metered {
            notify(Notice::Unmetered);
        }
        outcome?;
        self.has_been_answered = true;
        completion.opaque.author = Some(self.target.author.clone());
        Ok(completion)
    }

    /// The way to write the request differently that may get it past this error.
    fn concession_for(&self, error: &Error, possible: Concessions) -> Option<Concession> {
        // DeepSeek takes all that it is sent, so its complaint is about something else.
        if self.model.endpoint.is_deepseek() {
            return None;
        }
        let mut possible = possible.into_iter();
        match error {
            Error::Refused { status, said, .. } => {
                let (said, possible): (_, Vec<_>) = (said.to_lowercase(), possible.collect());
                let may_guess = matches!(status, Some(400 | 422));
                let is_likely =
                    |it: &&Concession| may_guess && it.is_worth_a_guess(self.has_been_answered);
                let asked_for = possible.iter().find(|it| it.is_asked_for(&said));
                asked_for.or_else(|| possible.iter().find(is_likely)).cloned()
            }
            // A chat template that doesn't know a level makes llama.cpp itself fail.
            Error::Unavailable { said, .. } => possible.find(|it| {
                matches!(it, Concession::NoLevel(_) | Concession::NoEffort)
                    && it.is_asked_for(&said.to_lowercase())
            }),
            _ => None,
        }
    }

    fn retries_for(&self, error: &Error) -> u32 {
        let retries = self.timeouts.retries.unwrap_or(Timeouts::USUAL_RETRIES);
        match error {
            Error::Unreachable { .. } if !self.has_had_contact => {
                retries.min(MAX_RETRIES_BEFORE_CONTACT)
            }
            _ if error.is_transient() => retries,
            _ => 0,
        }
    }

    /// The error to report when no retry follows.
    fn last_word(&self, error: Error, attempts: u32) -> Error {
        match (error, self.model.max_tokens) {
            // No conversation is short enough for this.
            (Error::ContextOverflow { limit: Some(limit) }, Some(cap))
                if u64::from(cap) >= limit =>
            {
                let said = format!("a reply of {cap} tokens can't fit a context of {limit}");
                Error::Refused { status: None, said, fix: "lower max_tokens and max_tokens_pro" }
            }
            (error, _) if attempts > 1 && error.is_transient() => {
                Error::GaveUp { attempts, last: Box::new(error) }
            }
            (error, _) => error,
        }
    }
}

/// Assumes no cache hits, so that a budget errs on the safe side.
fn estimate(request: &Request<'_>, completion: &Completion) -> Tokens {
    let tools = request.tools.iter().map(|tool| {
        estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
    });
    let calls = completion.calls.iter().flat_map(|(call, _)| [&call.name, &call.arguments]);
    let written = calls.chain([&completion.content, &completion.reasoning]);
    Tokens {
        input: request.messages.iter().map(Message::estimated_tokens).chain(tools).sum(),
        output: written.map(|text| estimate_tokens(text)).sum(),
        ..Tokens::default()
    }
}
