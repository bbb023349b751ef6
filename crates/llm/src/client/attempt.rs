//! One attempt: reads a response to its end, or to a deadline.

use std::time::{Duration, Instant};

use super::notice::RequestNotice;
use super::retry::Contact;
use crate::error::Error;
use crate::net::transport::{Exchange, TransportEvent};
use crate::net::{Endpoint, Timeouts, rejection};
use crate::protocol::Decoder;

/// How long the usage may lag behind the finish reason, or an error's body behind its status.
const MAX_TRAILER_TIME: Duration = Duration::from_secs(5);
/// How long to wait for a finished body to end, which frees its connection for the next request.
const MAX_DRAIN_TIME: Duration = Duration::from_millis(50);
/// DeepSeek gives up on a queued request after 15 minutes. Past that, nobody is going to answer.
const MAX_QUEUE_TIME: Duration = Duration::from_mins(16);
/// Some servers send a keep-alive at once. Only one that comes later than this means that the
/// request is queued.
const MIN_QUEUE_TIME: Duration = Duration::from_secs(1);
const MAX_ERROR_BYTES: usize = 64 * 1024;

pub(super) struct RequestAttempt<'a> {
    pub endpoint: &'a Endpoint,
    pub timeouts: Timeouts,
    pub stop: &'a dyn Fn() -> bool,
    pub notify: &'a mut dyn FnMut(RequestNotice),
    pub contact: &'a mut Contact,
}

impl RequestAttempt<'_> {
    /// Feeds the response to `decoder`. Its error is why the body didn't simply end.
    pub(super) fn read(&mut self, exchange: &Exchange, decoder: &mut Decoder) -> Result<(), Error> {
        let sent = Instant::now();
        let (mut last_progress, mut is_queued) = (sent, false);
        while !decoder.completion.is_over {
            let before = progress(decoder);
            let (waited, setting) = self.deadline(decoder);
            match exchange.next(last_progress + waited, self.stop)? {
                TransportEvent::Head(head) => {
                    *self.contact = Contact::Responded.max(*self.contact);
                    if !head.is_success() {
                        let deadline = Instant::now() + self.timeouts.idle.min(MAX_TRAILER_TIME);
                        let report = exchange.rest(MAX_ERROR_BYTES, deadline, self.stop);
                        return Err(rejection::of_response(self.endpoint, &head, &report));
                    }
                    continue;
                }
                TransportEvent::Bytes(bytes) => decoder.feed(&bytes)?,
                TransportEvent::End => return Ok(()),
                TransportEvent::DeadlinePassed => return Err(Error::TimedOut { waited, setting }),
            }
            if progress(decoder) != before {
                last_progress = Instant::now();
                if before == (0, false) {
                    (self.notify)(RequestNotice::Begun);
                }
            } else if before == (0, false) {
                // Bytes that hold nothing of the model's, before it has begun, are keep-alives.
                if self.timeouts.waits_out_limits() && sent.elapsed() < MAX_QUEUE_TIME {
                    last_progress = Instant::now();
                }
                if !is_queued && sent.elapsed() > MIN_QUEUE_TIME && decoder.has_kept_alive {
                    is_queued = true;
                    (self.notify)(RequestNotice::Queued);
                }
            }
        }
        exchange.rest(MAX_ERROR_BYTES, Instant::now() + MAX_DRAIN_TIME, self.stop);
        Ok(())
    }

    /// How long the model may now be silent, and the setting that says so.
    fn deadline(&self, decoder: &Decoder) -> (Duration, &'static str) {
        let Timeouts { first_token, idle, .. } = self.timeouts;
        match progress(decoder) {
            (_, true) => (idle.min(MAX_TRAILER_TIME), "idle_timeout_ms"),
            (0, _) => (first_token, "first_token_timeout_ms"),
            _ if decoder.completion.is_working_unseen => {
                (self.timeouts.stretched().idle, "idle_timeout_ms")
            }
            _ => (idle, "idle_timeout_ms"),
        }
    }
}

/// How much the model has produced, and whether it has finished.
fn progress(decoder: &Decoder) -> (usize, bool) {
    (decoder.completion.size, decoder.completion.finish_reason.is_some())
}
