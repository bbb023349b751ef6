//! How long to wait for a provider, and how often to try again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const MAX_BACKOFF_TIME: Duration = Duration::from_secs(30);

/// Deadlines and retries. A self-hosted model gets five times as long for both deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeouts {
    /// From sending a request to the first token.
    pub first_token: Duration,
    /// From one token to the next. Keep-alives are no tokens.
    pub idle: Duration,
    /// Attempts after the first, whatever went wrong. With `None`, a fault gets five, while a rate
    /// limit or an outage is waited out for `longest_wait`.
    pub retries: Option<u32>,
    /// From a request's first failure to its last attempt, unless `retries` is set.
    pub longest_wait: Duration,
    /// The pause before the first retry. Each later one is twice as long, up to 30 seconds.
    pub first_backoff: Duration,
    /// The longest pause between attempts, whatever the provider asks for.
    pub longest_pause: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            first_token: Duration::from_secs(120),
            idle: Duration::from_secs(120),
            retries: None,
            longest_wait: Duration::from_mins(10),
            first_backoff: Duration::from_millis(500),
            longest_pause: Duration::from_secs(60),
        }
    }
}

impl Timeouts {
    /// How often a fault is retried, unless the user says.
    pub(crate) const USUAL_RETRIES: u32 = 5;

    /// The same, for a caller that keeps a person waiting: a few quick retries, whatever the fault.
    pub fn without_waiting(self) -> Self {
        let retries = self.retries.unwrap_or(Self::USUAL_RETRIES).min(3);
        Self { retries: Some(retries), longest_pause: Duration::from_secs(2), ..self }
    }

    pub(crate) fn waits_out_limits(&self) -> bool {
        self.retries.is_none()
    }

    /// The same, for a model that may be silent for minutes while it works. On a CPU a long prompt
    /// takes that long, and some servers send nothing of reasoning, or of a call until it is whole.
    pub(crate) fn stretched(self) -> Self {
        // Any clock can add this without overflow.
        const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);
        let stretch = |limit: Duration| limit.saturating_mul(5).min(FOREVER);
        Self { first_token: stretch(self.first_token), idle: stretch(self.idle), ..self }
    }

    /// The pause before retry number `retry`, counted from 1.
    pub(crate) fn backoff(&self, retry: u32, retry_after: Option<Duration>) -> Duration {
        let doubled = self.first_backoff.saturating_mul(2u32.saturating_pow(retry - 1));
        let asked = retry_after.unwrap_or_default();
        // Jitter keeps workers that were refused together from returning together.
        doubled
            .min(MAX_BACKOFF_TIME)
            .max(asked)
            .min(self.longest_pause)
            .mul_f64(1.0 + fastrand::f64() / 10.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_and_heeds_retry_after_within_bounds() {
        for (retry, asked, seconds) in [
            (1, None, 0.5),
            (3, None, 2.0),
            (u32::MAX, None, 30.0),
            (1, Some(7), 7.0),
            (3, Some(0), 2.0),
            (1, Some(86_400), 60.0),
        ] {
            let delay = Timeouts::default().backoff(retry, asked.map(Duration::from_secs));
            assert!((seconds..=seconds * 1.1).contains(&delay.as_secs_f64()), "{delay:?}");
        }
    }
}
