//! A request to the host's model, what it cost, and what keeping its prompt in the cache is worth.

use std::ops::AddAssign;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use reasonix_llm::Prices;
use serde::Serialize;

/// Anthropic's price for input that enters the one-hour cache, as a multiple of plain input.
const HOUR_WRITE_FACTOR: f64 = 2.0;

/// What a wake-up adds to the context, and what the host writes in answer.
const WAKE_UP_INPUT_TOKENS: f64 = 300.0;
const WAKE_UP_OUTPUT_TOKENS: f64 = 100.0;

/// One request, as the host logged it.
#[derive(Clone, Debug, PartialEq)]
pub struct HostRequest {
    /// The same in every log that has a copy of it.
    pub id: u64,
    pub at: Timestamp,
    pub model: Arc<str>,
    pub tokens: TokenCounts,
    pub cache: CacheLife,
    /// Whether a subagent made it, with a context of its own.
    pub is_subagents: bool,
    /// Whether the reply called one of the host's own tools, such as a read or an edit.
    pub does_own_work: bool,
}

/// Token counts, of one request or of many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TokenCounts {
    /// The whole prompt, `cached` and `cache_write` included.
    pub input: u64,
    pub cached: u64,
    /// Written to either cache.
    pub cache_write: u64,
    /// The part of `cache_write` that went to the one-hour cache.
    pub cache_write_1h: u64,
    pub output: u64,
}

impl AddAssign for TokenCounts {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.cache_write_1h = self.cache_write_1h.saturating_add(other.cache_write_1h);
        self.output = self.output.saturating_add(other.output);
    }
}

/// How long a provider keeps a prompt after its last use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheLife {
    /// Claude Code with an API key.
    FiveMinutes,
    /// Codex.
    HalfAnHour,
    /// Claude Code on a subscription.
    OneHour,
}

impl CacheLife {
    pub fn duration(self) -> SignedDuration {
        SignedDuration::from_mins(match self {
            Self::FiveMinutes => 5,
            Self::HalfAnHour => 30,
            Self::OneHour => 60,
        })
    }

    /// The time between wake-ups. The five-minute cache was measured to hit 99% of the time after
    /// up to four minutes. `None` for the one-hour cache, which outlasts nearly every job.
    pub fn wake_up_interval(self) -> Option<SignedDuration> {
        (self != Self::OneHour).then(|| self.duration() * 4 / 5)
    }
}

/// US dollars for one token, at one request's model, size and cache.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub cached: f64,
    /// For new input, which enters the cache.
    pub write: f64,
    pub output: f64,
}

impl Rates {
    /// One more request on a context of this size, which only keeps it in the cache.
    pub fn wake_up(&self, context: f64) -> f64 {
        context * self.cached
            + WAKE_UP_INPUT_TOKENS * self.write
            + WAKE_UP_OUTPUT_TOKENS * self.output
    }

    /// What a request pays extra when a context of this size has left the cache.
    pub fn miss(&self, context: f64) -> f64 {
        context * (self.write - self.cached)
    }
}

impl HostRequest {
    /// US dollars at list price, or `None` for a model that has none.
    pub fn cost(&self, prices: &Prices) -> Option<f64> {
        let TokenCounts { input, cached, cache_write, cache_write_1h, output } = self.tokens;
        let price = prices.for_prompt(&self.model, input, self.at)?;
        let short_fee = price.cache_write.map_or(0.0, |write| write - price.input);
        let fees = cache_write.saturating_sub(cache_write_1h) as f64 * short_fee
            + cache_write_1h as f64 * price.input * (HOUR_WRITE_FACTOR - 1.0);
        Some(price.cost(input, cached, output) + fees / 1e6)
    }

    pub fn rates(&self, prices: &Prices) -> Option<Rates> {
        let price = prices.for_prompt(&self.model, self.tokens.input, self.at)?;
        let write = match self.cache {
            CacheLife::OneHour => price.input * HOUR_WRITE_FACTOR,
            _ => price.cache_write.unwrap_or(price.input),
        };
        Some(Rates { cached: price.cached / 1e6, write: write / 1e6, output: price.output / 1e6 })
    }

    /// When to wake a host whose latest request this is, and which has waited for a job `since`
    /// then. `None` if the cache is lost already, or not worth one more wake-up.
    ///
    /// Nobody knows how long the job will take. So we stop waking the host once the wake-ups
    /// together would cost as much as one cache miss. The wait then never costs more than twice
    /// what the best choice would have.
    pub fn next_wake_up(&self, since: Timestamp, prices: &Prices) -> Option<Timestamp> {
        let (interval, rates) = (self.cache.wake_up_interval()?, self.rates(prices)?);
        let due = self.at.checked_add(interval).ok()?;
        let wake_ups = due.duration_since(since).div_duration_f64(interval).round().max(1.0);
        let context = self.tokens.input as f64;
        let is_warm = Timestamp::now().duration_since(self.at) < self.cache.duration();
        (is_warm && wake_ups * rates.wake_up(context) < rates.miss(context)).then_some(due)
    }
}
