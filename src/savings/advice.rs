//! The one or two things that would save this user most.

use reasonix_config::Config;

use super::jobs::JobUse;
use super::report::{Advice, Delegation};

const MAX_ADVICE: usize = 2;
/// Less is not worth a change of habit.
const MIN_SAVING_USD: f64 = 0.01;
/// A prompt this short, such as "do it", means little without the conversation.
const SHORT_PROMPT_CHARS: usize = 200;

/// The dollars that each change of habit would have saved.
#[derive(Default)]
pub(super) struct Leads {
    after_short_prompts: f64,
    after_long_prompts: f64,
    misses_while_waiting: f64,
    lost_jobs: f64,
    small_jobs: f64,
    /// Cache misses after the person was away.
    pub(super) pauses: f64,
}

impl Leads {
    pub(super) fn add_candidate(&mut self, prompt: &str, saving: f64) {
        let is_short = prompt.chars().nth(SHORT_PROMPT_CHARS).is_none();
        *if is_short { &mut self.after_short_prompts } else { &mut self.after_long_prompts } +=
            saving;
    }

    pub(super) fn add_delegation(&mut self, turn: &Delegation, misses: f64) {
        self.misses_while_waiting += misses;
        let loss = (-turn.estimated_saved_usd() - misses).max(0.0);
        let all_kept = turn.jobs.iter().all(|job| job.result == JobUse::Kept);
        *if all_kept { &mut self.small_jobs } else { &mut self.lost_jobs } += loss;
    }

    pub(super) fn best(&self, config: &Config) -> Vec<Advice> {
        let needs_conversation = self.after_short_prompts > self.after_long_prompts;
        let delegate = if needs_conversation && !config.shares_conversation() {
            "Run `reasonix register --share-conversation`, then type /reasonix-run do it where you \
             would type \"do it\"."
        } else {
            "Start long coding tasks with /reasonix-run TASK, and hand over approved plans."
        };
        let keep_cache = if config.keep_host_cache {
            "The host lost its cache while it waited for jobs. Run `reasonix register` again, for \
             the hook that wakes it."
        } else {
            "Turn keep_host_cache on: the host lost its cache while it waited for jobs."
        };
        let all = [
            (delegate, self.after_short_prompts + self.after_long_prompts),
            (keep_cache, self.misses_while_waiting),
            (
                "Jobs that were not kept cost you money. Give each a `verify`; `reasonix eval` shows what this worker can do.",
                self.lost_jobs,
            ),
            (
                "Leave tasks of under five steps to the host: delegating them cost more than it saved.",
                self.small_jobs,
            ),
            (
                "After a pause the host pays for its whole context again. Start new work with /clear, or /compact before you leave.",
                self.pauses,
            ),
        ];
        let worthwhile = all.into_iter().filter(|(_, saving)| *saving >= MIN_SAVING_USD);
        let mut advice: Vec<_> = worthwhile
            .map(|(action, estimated_saving_usd)| Advice { action, estimated_saving_usd })
            .collect();
        advice.sort_by(|a, b| b.estimated_saving_usd.total_cmp(&a.estimated_saving_usd));
        advice.truncate(MAX_ADVICE);
        advice
    }
}
