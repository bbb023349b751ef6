//! What `savings` found, as data. `--json` prints it, and the table and the page are made of it.
//! A name that starts with `estimated` is modelled, and all else is measured.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use reasonix_base::{count, one_line};
use reasonix_transcripts::{Gaps, TokenCounts};
use reasonix_ui::units::bytes;
use serde::Serialize;

use super::estimate::ASSUMED_SUCCESS_RATE;
use super::jobs::{Job, Successes};

const MAX_PROMPT_CHARS: usize = 300;

/// The fewest requests of each class of turn.
pub(super) const TURN_LENGTHS: [u64; 6] = [1, 3, 5, 10, 20, 50];

#[derive(Default, Serialize)]
pub(super) struct Report {
    /// `None` for every project.
    pub(super) project: Option<PathBuf>,
    pub(super) days: u16,
    pub(super) prices_as_of: &'static str,
    pub(super) spent: Spent,
    pub(super) delegated: Delegated,
    pub(super) could_delegate: CouldDelegate,
    /// Jobs from a terminal or another host, which are in none of the other figures.
    pub(super) other_jobs: OtherJobs,
    pub(super) advice: Vec<Advice>,
    pub(super) unreadable: Gaps,
}

/// The hosts' own requests, at list price.
#[derive(Default, Serialize)]
pub(super) struct Spent {
    pub(super) sessions: u64,
    #[serde(flatten)]
    pub(super) total: Sum,
    /// Their requests and tokens are counted, and their cost is left out.
    pub(super) unpriced_models: Vec<String>,
    pub(super) by_model: BTreeMap<String, Sum>,
    pub(super) by_day: BTreeMap<Date, Split>,
    /// By the fewest requests of the class.
    pub(super) by_turn_length: BTreeMap<u64, Split>,
}

#[derive(Default, Serialize)]
pub(super) struct Sum {
    pub(super) requests: u64,
    #[serde(flatten)]
    pub(super) tokens: TokenCounts,
    pub(super) cost_usd: f64,
}

impl Sum {
    pub(super) fn add(&mut self, tokens: TokenCounts, cost: f64) {
        self.requests += 1;
        self.tokens += tokens;
        self.cost_usd += cost;
    }
}

/// Some turns' cost, and the parts of it in turns that delegated and in those that could have.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Split {
    pub(super) turns: u64,
    pub(super) cost_usd: f64,
    pub(super) delegated_usd: f64,
    pub(super) could_delegate_usd: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Delegated {
    pub(super) jobs: u64,
    /// Those that were not kept, and so are a loss.
    pub(super) lost_jobs: u64,
    pub(super) host_requests: u64,
    pub(super) host_usd: f64,
    pub(super) worker_usd: f64,
    /// Jobs whose worker has no price.
    pub(super) unpriced_jobs: u64,
    pub(super) estimated_alone_usd: f64,
    /// Negative for a loss.
    pub(super) estimated_saved_usd: f64,
    /// Newest first.
    pub(super) turns: Vec<Delegation>,
}

/// A turn that started jobs, or one job of `/reasonix-run`.
#[derive(Serialize)]
pub(super) struct Delegation {
    #[serde(flatten)]
    pub(super) prompt: Prompt,
    pub(super) jobs: Vec<Job>,
    pub(super) host_requests: u64,
    pub(super) host_usd: f64,
    pub(super) cache_misses: u64,
    pub(super) worker_usd: f64,
    pub(super) estimated_alone_usd: f64,
}

impl Delegation {
    pub(super) fn estimated_saved_usd(&self) -> f64 {
        self.estimated_alone_usd - self.host_usd - self.worker_usd
    }
}

#[derive(Serialize)]
pub(super) struct Prompt {
    pub(super) at: Timestamp,
    pub(super) session: Option<String>,
    #[serde(rename = "prompt")]
    pub(super) text: String,
    /// Where the session ran, which says whose secrets the text may hold.
    #[serde(skip)]
    pub(super) directory: Option<PathBuf>,
}

#[derive(Default, Serialize)]
pub(super) struct CouldDelegate {
    pub(super) turns: u64,
    pub(super) cost_usd: f64,
    pub(super) estimated_usd: f64,
    pub(super) estimated_success_rate: f64,
    pub(super) successes: Successes,
    /// The first few, by what they cost.
    pub(super) dearest: Vec<Candidate>,
}

/// A turn that would have been cheaper delegated.
#[derive(Serialize)]
pub(super) struct Candidate {
    #[serde(flatten)]
    pub(super) prompt: Prompt,
    pub(super) requests: u64,
    pub(super) cost_usd: f64,
    pub(super) estimated_usd: f64,
}

#[derive(Default, Serialize)]
pub(super) struct OtherJobs {
    pub(super) jobs: u64,
    pub(super) worker_usd: f64,
}

#[derive(Serialize)]
pub(super) struct Advice {
    pub(super) action: &'static str,
    pub(super) estimated_saving_usd: f64,
}

impl Report {
    /// Redacts each prompt and only then shortens it, as half of a secret would not be recognised.
    pub(super) fn redact_prompts(
        &mut self,
        mut redact: impl FnMut(Option<&Path>, String) -> String,
    ) {
        let delegated = self.delegated.turns.iter_mut().map(|turn| &mut turn.prompt);
        for prompt in
            delegated.chain(self.could_delegate.dearest.iter_mut().map(|it| &mut it.prompt))
        {
            let text = redact(prompt.directory.as_deref(), std::mem::take(&mut prompt.text));
            prompt.text = one_line(&text, MAX_PROMPT_CHARS);
        }
    }

    pub(super) fn subject(&self) -> String {
        let name = self.project.as_ref().and_then(|project| project.file_name());
        name.map_or("All projects".into(), |name| name.to_string_lossy().into())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spent.total.requests == 0 && self.delegated.turns.is_empty()
    }

    /// What to say in place of figures.
    pub(super) fn why_empty(&self) -> String {
        let (place, all) = match self.project {
            Some(_) => (" in this project", ", and --all counts every project"),
            None => ("", ""),
        };
        format!(
            "No session of Claude Code or Codex was found{place} in the last {}. --days looks \
             further back{all}.",
            count(self.days, "day")
        )
    }

    pub(super) fn note_on_prices(&self) -> String {
        format!("List prices of {}. A subscriber pays in quota, not in dollars.", self.prices_as_of)
    }

    pub(super) fn note_on_success(&self) -> String {
        let CouldDelegate { successes, estimated_success_rate: rate, .. } = self.could_delegate;
        let own = [(successes.jobs, "your jobs"), (successes.eval, "your eval")];
        let own = own.iter().filter(|(trials, _)| trials.total > 0);
        let own: Vec<_> =
            own.map(|(it, source)| format!("{source}, {} of {}", it.succeeded, it.total)).collect();
        if own.is_empty() {
            let percent = ASSUMED_SUCCESS_RATE * 100.0;
            return format!(
                "We assume that {percent:.0}% of jobs succeed. `reasonix eval` measures it."
            );
        }
        format!("We take {:.0}% of jobs to succeed, from {}.", rate * 100.0, own.join(" and "))
    }

    /// Where the figures are less than the whole truth.
    pub(super) fn gaps(&self) -> Vec<String> {
        let Gaps { files, lines, bytes: size } = self.unreadable;
        let (unpriced, other) = (&self.spent.unpriced_models, &self.other_jobs);
        let models = one_line(&unpriced.join(", "), 200);
        let workers = self.delegated.unpriced_jobs;
        [
            (
                unpriced.len() as u64,
                format!("No price is known for {models}: that cost is left out."),
            ),
            (
                workers,
                format!(
                    "The worker of {} has no price: that cost is left out.",
                    count(workers, "job")
                ),
            ),
            (
                other.jobs,
                format!(
                    "Left out: {} in no host's log ({}).",
                    count(other.jobs, "job"),
                    money(other.worker_usd)
                ),
            ),
            (lines, format!("{} ({}) could not be read.", count(lines, "line"), bytes(size))),
            (files, format!("{} could not be read at all.", count(files, "log"))),
        ]
        .into_iter()
        .filter_map(|(number, text)| (number > 0).then_some(text))
        .collect()
    }
}

/// An amount in cents, or with more places if it is below one.
pub(super) fn money(dollars: f64) -> String {
    let (sign, amount) = (if dollars < 0.0 { "-" } else { "" }, dollars.abs());
    let places = if amount > 0.0 && amount < 0.01 { 4 } else { 2 };
    format!("{sign}${amount:.places$}")
}
