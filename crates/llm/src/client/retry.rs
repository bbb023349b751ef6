//! Whether a failed request is sent again, and when. That depends on why it failed.

use std::time::{Duration, Instant};

use super::notice::RequestNotice;
use crate::error::Error;
use crate::net::Timeouts;

/// An address that has never answered is more likely wrong than down.
const MAX_RETRIES_BEFORE_CONTACT: u32 = 2;

/// The best response that an endpoint has given so far. It decides how long a failure is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contact {
    None,
    /// It has sent something, if only an error.
    Responded,
    /// A model has answered there, so the settings are right and an outage will pass.
    Worked,
}

/// The failures of one request.
pub(super) struct Retries {
    timeouts: Timeouts,
    attempts: u32,
    /// The failures that count against `retries`. Rate limits and outages that are waited out
    /// don't.
    faults: u32,
    /// When the provider began to fail without the model having written anything since.
    failing_since: Option<Instant>,
}

impl Retries {
    pub(super) fn new(timeouts: Timeouts) -> Self {
        Self { timeouts, attempts: 0, faults: 0, failing_since: None }
    }

    /// The pause before the next attempt and what to tell of it, or the error to give up with.
    /// `had_begun` says that the model was writing, so that the attempt was paid for.
    pub(super) fn after(
        &mut self,
        error: Error,
        had_begun: bool,
        contact: Contact,
    ) -> Result<(Duration, RequestNotice), Error> {
        self.attempts += 1;
        let (attempts, may_wait) = (self.attempts, self.timeouts.waits_out_limits());
        let waits_for = match &error {
            Error::RateLimited { said, .. } => Some(format!("it is limiting requests ({said})")),
            _ if error.is_outage() && contact == Contact::Worked && !had_begun => {
                Some("it is down or out of reach".to_owned())
            }
            _ => None,
        };
        if !may_wait || had_begun || waits_for.is_none() {
            self.faults += 1;
            if self.faults > self.allowed(&error, contact) {
                let was_retried = attempts > 1 && error.is_transient();
                return Err(if was_retried {
                    Error::GaveUp { attempts, last: Box::new(error) }
                } else {
                    error
                });
            }
        }
        let delay = self.timeouts.backoff(attempts, error.retry_after());
        self.failing_since.take_if(|_| had_begun);
        let waited = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let limit = self.timeouts.longest_wait;
        let ahead = delay.max(error.retry_after().unwrap_or_default());
        if may_wait && waited.saturating_add(ahead) > limit {
            return Err(Error::WaitedOut { limit, attempts, last: Box::new(error) });
        }
        let notice = match waits_for {
            Some(cause) => RequestNotice::Waiting { cause, delay },
            None => RequestNotice::Retrying { cause: error.to_string(), delay },
        };
        Ok((delay, notice))
    }

    fn allowed(&self, error: &Error, contact: Contact) -> u32 {
        let retries = self.timeouts.retries.unwrap_or(Timeouts::USUAL_RETRIES);
        match error {
            Error::Unreachable { .. } if contact == Contact::None => {
                retries.min(MAX_RETRIES_BEFORE_CONTACT)
            }
            _ if error.is_transient() => retries,
            _ => 0,
        }
    }
}
