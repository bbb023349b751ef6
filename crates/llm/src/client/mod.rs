//! One request for the model's next turn, through deadlines and retries, with its bill.

mod account;
mod attempt;
mod notice;
mod retry;

use jiff::Timestamp;

pub use account::{Balance, Funds, ModelInfo};
pub use notice::RequestNotice;

use self::attempt::RequestAttempt;
use self::retry::{Contact, Retries};
use crate::billing::{Bill, estimate};
use crate::conversation::ModelRequest;
use crate::error::Error;
use crate::model::Model;
use crate::net::Timeouts;
use crate::net::transport::{self, Transport};
use crate::protocol::{
    Completion, Concession, Concessions, Decoder, RequestDraft, RequestTarget, WireRequest,
};
use crate::reply::{self, ModelReply};

/// A reply that must be shorter than this has no room for reasoning and a call.
const MIN_REPLY_TOKENS: u64 = 1024;
/// After this many turns in a row in which the provider refused our signed reasoning, we stop
/// sending it.
const MAX_VOIDINGS_IN_A_ROW: u32 = 3;

/// A client for one model. It keeps its connection, and what it learns, between requests.
pub struct Client {
    model: Model,
    target: RequestTarget,
    transport: Transport,
    timeouts: Timeouts,
    concessions: Concessions,
    contact: Contact,
    has_been_answered: bool,
    voidings_in_a_row: u32,
}

impl Client {
    /// Reads the proxy variables, and connects to nothing yet.
    pub fn new(model: Model, timeouts: Timeouts) -> Self {
        let mut target = RequestTarget::new(&model.endpoint, &model.id, model.protocol.name());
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
            contact: Contact::None,
            has_been_answered: false,
            voidings_in_a_row: 0,
        }
    }

    /// Whether a model is known to have answered at this endpoint. Only then is an outage waited
    /// out: a wrong address should fail soon.
    pub fn is_known_to_work(&self) -> bool {
        self.contact == Contact::Worked
    }

    /// Says that the endpoint has answered another client.
    pub fn assume_it_works(&mut self) {
        self.contact = Contact::Worked;
    }

    /// Asks for the model's next turn. Nothing of a failed attempt reaches the reply.
    ///
    /// `stop` is asked before each attempt and about every 15 ms while waiting.
    pub fn complete(
        &mut self,
        request: &ModelRequest<'_>,
        stop: &dyn Fn() -> bool,
        notify: &mut dyn FnMut(RequestNotice),
    ) -> Result<ModelReply, Error> {
        if self.model.lacks_key() {
            return Err(Error::KeyMissing { endpoint: self.model.endpoint.to_string() });
        }
        let mut retries = Retries::new(self.timeouts);
        while !stop() {
            let draft = RequestDraft::new(&self.target, *request, &self.concessions);
            let mut written = self.model.protocol.wire().write(draft);
            let (possible, max_tokens) =
                (std::mem::take(&mut written.possible), written.max_tokens);
            let mut had_begun = false;
            let attempted = self.attempt(request, written, stop, &mut |notice| {
                had_begun |= matches!(notice, RequestNotice::Billed(_));
                notify(notice);
            });
            let error = match attempted {
                Ok(completion) => return Ok(reply::interpret(self.accept(completion), request)),
                Err(_) if stop() => break,
                Err(error) => error,
            };
            if let Some(tokens) = self.shorter_reply_for(&error, max_tokens) {
                self.target.allowed_tokens = Some(tokens);
            } else if let Some(concession) = self.concession_for(&error, possible) {
                if concession == Concession::NoReasoningWithTools {
                    notify(RequestNotice::ReasoningOff);
                }
                self.concessions.insert(concession);
            } else {
                let (delay, notice) =
                    retries.after(self.explained(error), had_begun, self.contact)?;
                notify(notice);
                transport::pause(delay, stop)?;
            }
        }
        Err(Error::Stopped)
    }

    /// Sends a request once, and reports what that cost.
    fn attempt(
        &mut self,
        request: &ModelRequest<'_>,
        written: WireRequest,
        stop: &dyn Fn() -> bool,
        notify: &mut dyn FnMut(RequestNotice),
    ) -> Result<Completion, Error> {
        let (endpoint, wire) = (&self.model.endpoint, self.model.protocol.wire());
        let (started, mut decoder) = (Timestamp::now(), Decoder::new(wire.reader()));
        let url = endpoint.url(&wire.root(endpoint), wire.route());
        let headers = [wire.headers(endpoint), written.headers].concat();
        let exchange = self.transport.send(url, headers, Some(written.json))?;
        let (timeouts, contact) = (self.timeouts, &mut self.contact);
        let mut attempt = RequestAttempt { endpoint, timeouts, stop, notify, contact };
        let broke = attempt.read(&exchange, &mut decoder).err();
        let (mut completion, mut outcome) = decoder.finish(endpoint, broke);
        // The provider rejected the model's tool call but gave us its text, from which we may
        // recover the call. If not, the model is asked again.
        if let Err(Error::CallRefused { text }) = outcome {
            (completion.content, completion.calls) = (text, Vec::new());
            (completion.finish_reason, outcome) = (Some("tool_calls".into()), Ok(()));
        }
        if outcome.is_ok() || completion.has_begun() {
            let has_ended = completion.finish_reason.is_some() || completion.failure.is_some();
            let reported = completion.usage.filter(|_| has_ended && !completion.is_usage_partial);
            let tokens = reported.unwrap_or_else(|| estimate(request, &completion));
            let bill = self.model.bill(completion.model.as_deref(), tokens, started);
            notify(RequestNotice::Billed(Bill { estimated: reported.is_none(), ..bill }));
            self.contact = Contact::Worked;
        }
        outcome.map(|()| completion)
    }

    /// Marks a complete reply with the model that made it, and with whether earlier signed
    /// reasoning was left out.
    fn accept(&mut self, mut completion: Completion) -> Completion {
        self.has_been_answered = true;
        let voids_earlier = self.concessions.contains(&Concession::NoOpaque);
        self.voidings_in_a_row = if voids_earlier { self.voidings_in_a_row + 1 } else { 0 };
        if self.voidings_in_a_row < MAX_VOIDINGS_IN_A_ROW {
            self.concessions.remove(&Concession::NoOpaque);
        }
        completion.opaque.voids_earlier = voids_earlier;
        completion.opaque.author = Some(self.target.author.clone());
        completion
    }

    /// A lower `max_tokens` that may get the request past this error. Providers reserve the full
    /// `max_tokens` against the balance or the rate limit before the model writes anything.
    fn shorter_reply_for(&self, error: &Error, sent: Option<u64>) -> Option<u32> {
        let tokens = match *error {
            // Ask for 90% of what is affordable, as the balance will be a little lower at the next
            // request.
            Error::NoBalance { affordable, .. } => affordable? / 10 * 9,
            Error::OverRateLimit { limit, requested, .. } if sent? <= requested => limit / 4,
            _ => return None,
        };
        let mut earlier = sent.into_iter().chain(self.target.allowed_tokens.map(u64::from));
        let is_new = earlier.all(|earlier| tokens < earlier);
        u32::try_from(tokens).ok().filter(|_| is_new && tokens >= MIN_REPLY_TOKENS)
    }

    /// The way to write the request differently that may get it past this error.
    fn concession_for(&self, error: &Error, possible: Concessions) -> Option<Concession> {
        // DeepSeek accepts every field that we send, so no concession would help.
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

    /// If `max_tokens` alone fills the context, compacting can't help, so the error says to lower
    /// it.
    fn explained(&self, error: Error) -> Error {
        match (error, self.model.max_tokens) {
            (Error::ContextOverflow { limit: Some(limit) }, Some(cap))
                if u64::from(cap) >= limit =>
            {
                let said = format!("a reply of {cap} tokens can't fit a context of {limit}");
                Error::Refused { status: None, said, fix: "lower max_tokens and max_tokens_pro" }
            }
            (error, _) => error,
        }
    }
}
