//! Fits a wait to the host's prompt cache.
//!
//! A provider drops a cached prompt after some minutes without a request, and the host's next
//! request then pays for its whole context again. One short request in time is much cheaper. If the
//! host is blocked in our call, we cause that request by ending the wait early. If Claude Code has
//! moved the call to the background, a hook wakes it.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reasonix_llm::Prices;
use reasonix_transcripts::last_request;

use super::CallSite;

/// How long to wait before reading the host's log. By then it has its latest request, and most
/// quick calls have returned.
const TIME_TO_LOG: SignedDuration = SignedDuration::from_secs(1);
/// A reply may go on for this long after the call in it has begun.
const REST_OF_REPLY: SignedDuration = SignedDuration::from_secs(30);
/// If the log gives no reason to wake the host, it may just be behind, so we look again after this
/// long.
const TIME_TO_LOOK_AGAIN: SignedDuration = SignedDuration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// When to wake a host that has waited for a job `since` then. A host that has made a request
/// after `idle_from` has gone on to other things, and is not ours to wake.
fn wake_up_time(
    log: &Path,
    idle_from: Timestamp,
    since: Timestamp,
    prices: &Prices,
) -> Option<Timestamp> {
    last_request(log).filter(|request| request.at <= idle_from)?.next_wake_up(since, prices)
}

/// Says when a call's wait should end, for the sake of the caller's cache.
pub struct CacheWatch {
    log: Option<PathBuf>,
    idle_from: Timestamp,
    next_look: Timestamp,
}

impl CacheWatch {
    pub fn for_call(site: &CallSite) -> Self {
        let log = site.subagent_log.clone().or_else(|| site.caller.transcript.clone());
        let now = Timestamp::now();
        Self { log, idle_from: now + REST_OF_REPLY, next_look: now + TIME_TO_LOG }
    }

    /// Whether the host should make a request now. `prices` is `None` if the user wants no wake-ups.
    pub fn is_due(&mut self, since: Timestamp, prices: impl Fn() -> Option<Prices>) -> bool {
        let now = Timestamp::now();
        let Some(log) = self.log.as_ref().filter(|_| now >= self.next_look) else { return false };
        let due = prices().and_then(|prices| wake_up_time(log, self.idle_from, since, &prices));
        self.next_look = due.unwrap_or(now + TIME_TO_LOOK_AGAIN);
        self.next_look <= now
    }
}

/// Returns `true` when a host whose turn has just ended should be woken, or `false` once it is
/// clear that it won't have to be.
pub fn sleep_until_wake_up(
    log: &Path,
    since: Timestamp,
    prices: &Prices,
    is_waiting: impl Fn() -> bool,
) -> bool {
    let idle_from = Timestamp::now();
    let mut next_look = idle_from + TIME_TO_LOG;
    while is_waiting() {
        if Timestamp::now() >= next_look {
            match wake_up_time(log, idle_from, since, prices) {
                Some(due) if due > Timestamp::now() => next_look = due,
                due => return due.is_some(),
            }
        }
        thread::sleep(POLL_INTERVAL);
    }
    false
}
