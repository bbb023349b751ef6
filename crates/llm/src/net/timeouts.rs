//! How long to wait for a provider, and how often to try again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// On a CPU a long prompt takes minutes, and Ollama is silent while it writes a whole call.
pub(crate) const SELF_HOSTED_SLOWNESS: u32 = 5;

/// Deadlines and retries. Only the model's own output meets a deadline: keep-alives don't.
/// A self-hosted model gets five times as long for both deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Patience {
    /// From sending a request to the first token.
    #[serde(rename = "first_token_timeout_ms", with = "milliseconds")]
    pub first_token: Duration,
    /// From one token to the next.
    #[serde(rename = "idle_timeout_ms", with = "milliseconds")]
    pub idle: Duration,
    /// Attempts after the first.
    #[serde(rename = "max_retries")]
    pub retries: u32,
    /// The pause before the first retry. Each later one is twice as long, up to 30 seconds.
    #[serde(rename = "retry_delay_ms", with = "milliseconds")]
    pub first_backoff: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            first_token: Duration::from_secs(120),
            idle: Duration::from_secs(120),
            retries: 5,
            first_backoff: Duration::from_millis(500),
        }
    }
}

impl Patience {
    /// The same, for a model that is this many times slower.
    pub(crate) fn stretched(self, factor: u32) -> Self {
        // Any clock can add this without overflow.
        const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);
        let stretch = |limit: Duration| limit.saturating_mul(factor).min(FOREVER);
        Self { first_token: stretch(self.first_token), idle: stretch(self.idle), ..self }
    }

    /// The pause before retry number `retry`, counted from 1.
    pub(crate) fn backoff(&self, retry: u32, retry_after: Option<Duration>) -> Duration {
        let doubled = self.first_backoff.saturating_mul(2u32.saturating_pow(retry - 1));
        let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        // Jitter keeps workers that were refused together from returning together.
        doubled.min(LONGEST_BACKOFF).max(asked).mul_f64(1.0 + fastrand::f64() / 10.0)
    }
}

mod milliseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(time.as_millis().try_into().unwrap_or(u64::MAX))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_millis)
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
            let delay = Patience::default().backoff(retry, asked.map(Duration::from_secs));
            assert!((seconds..=seconds * 1.1).contains(&delay.as_secs_f64()), "{delay:?}");
        }
    }
}
