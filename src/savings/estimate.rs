//! The model behind every figure that is called estimated. `docs/reference/savings.md` says what it gets wrong.

use jiff::Timestamp;
use reasonix_llm::{Price, Prices};
use reasonix_transcripts::HostRequest;

use super::jobs::{Job, JobUse, Successes};

/// The share of jobs that we take to succeed, for a user who has run none.
pub(super) const ASSUMED_SUCCESS_RATE: f64 = 0.7;
/// The assumption weighs as much as this many jobs, so that one job doesn't make it 0% or 100%.
const WEIGHT_OF_ASSUMPTION: f64 = 2.0;

/// What the host writes to start a job, reads in our reply, and writes to the person after that.
const BRIEF_TOKENS: f64 = 600.0;
const REPLY_TOKENS: f64 = 500.0;
const ANSWER_TOKENS: f64 = 200.0;
/// A worker writes this many times as much as a host, as it thinks aloud.
const WORKER_OUTPUT_FACTOR: f64 = 3.0;
/// A worker's instructions and tools, which a host wouldn't have had to read.
const WORKER_PROMPT_TOKENS: f64 = 2500.0;

/// DeepSeek's flash at peak hours, for a worker whose model has no price.
const DEFAULT_WORKER_MODEL: &str = "deepseek-flash";
/// A Wednesday at ten in Beijing.
const A_PEAK_HOUR: Timestamp = Timestamp::constant(1_796_781_600, 0);

pub(super) struct Estimator<'a> {
    prices: &'a Prices,
    worker: Option<Price>,
    pub(super) success_rate: f64,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(prices: &'a Prices, worker_model: &str, successes: &Successes) -> Self {
        let models = [worker_model, DEFAULT_WORKER_MODEL];
        let worker = models.into_iter().find_map(|model| prices.of(model, A_PEAK_HOUR));
        let Successes { jobs, eval } = successes;
        let succeeded = f64::from(jobs.succeeded + eval.succeeded);
        let success_rate = (succeeded + WEIGHT_OF_ASSUMPTION * ASSUMED_SUCCESS_RATE)
            / (f64::from(jobs.total + eval.total) + WEIGHT_OF_ASSUMPTION);
        Self { prices, worker, success_rate }
    }

    /// What a request paid extra because the context of the one before had left the cache.
    pub(super) fn miss(&self, before: &HostRequest, request: &HostRequest) -> Option<f64> {
        let shared = before.tokens.input.min(request.tokens.input);
        // It is a miss if under half of the shared context was cached. A context that shrank was
        // compacted, and was never in the cache.
        let is_miss = request.tokens.cached < shared / 2
            && request.tokens.input >= before.tokens.input
            && request.model == before.model;
        let rates = request.rates(self.prices).filter(|_| is_miss)?;
        Some(rates.miss((shared - request.tokens.cached) as f64))
    }

    /// What a request paid extra for the part of its context that wasn't in the cache.
    pub(super) fn cold_start(&self, request: &HostRequest) -> Option<f64> {
        let rates = request.rates(self.prices)?;
        Some(rates.miss(request.tokens.cache_write as f64))
    }

    /// What the host would have paid to do a job's work, on the context of its request `at_hand`.
    /// It makes the worker's requests but the closing one, and reads what the worker read.
    pub(super) fn by_the_host(&self, job: &Job, at_hand: &HostRequest) -> f64 {
        let rates = at_hand.rates(self.prices).filter(|_| job.result == JobUse::Kept);
        let Some(rates) = rates.filter(|_| job.usage.requests > 0) else { return 0.0 };
        let (usage, attempts) = (&job.usage, f64::from(job.attempts.max(1)));
        let requests = (usage.requests as f64 / attempts - 1.0).max(1.0);
        // A context grows evenly, so on average it holds half of what is read in the end.
        let mean_read =
            (usage.input as f64 / usage.requests as f64 - WORKER_PROMPT_TOKENS).max(0.0);
        requests * (at_hand.tokens.input as f64 + mean_read) * rates.cached
            + 2.0 * mean_read * rates.write
            + usage.output as f64 / attempts / WORKER_OUTPUT_FACTOR * rates.output
    }

    /// What a turn that cost the host `cost` would have cost, handed over at its first request.
    /// When the job fails, the host does the whole turn after all.
    pub(super) fn delegated(&self, requests: &[HostRequest], cost: f64) -> Option<f64> {
        let first = requests.iter().find(|request| !request.is_subagents)?;
        let (rates, context) = (first.rates(self.prices)?, first.tokens.input as f64);
        let start =
            first.cost(self.prices)? + (BRIEF_TOKENS - first.tokens.output as f64) * rates.output;
        let end = context * rates.cached
            + (BRIEF_TOKENS + REPLY_TOKENS) * rates.write
            + ANSWER_TOKENS * rates.output;
        // The job is taken to last as long as the turn did.
        let time = requests.iter().map(|request| request.at).max()?.duration_since(first.at);
        let wake_ups =
            first.cache.wake_up_interval().map_or(0.0, |it| time.div_duration_f64(it).floor());
        let waiting = (wake_ups * rates.wake_up(context)).min(2.0 * rates.miss(context));
        Some(start + end + waiting + self.by_a_worker(requests)? + (1.0 - self.success_rate) * cost)
    }

    /// The same requests on the same contexts, with a cache that starts empty.
    fn by_a_worker(&self, requests: &[HostRequest]) -> Option<f64> {
        let price = self.worker?;
        let costs = requests.iter().enumerate().map(|(index, HostRequest { tokens, .. })| {
            let cached = if index == 0 { 0 } else { tokens.cached };
            price.cost(tokens.input, cached, (tokens.output as f64 * WORKER_OUTPUT_FACTOR) as u64)
        });
        Some(costs.sum())
    }
}
