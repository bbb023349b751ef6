//! All that was paid for one task under one setting, as the ledger keeps it.

use anyhow::Result;
use jiff::Timestamp;
use reasonix_jobs::{JobId, Record};
use reasonix_llm::Usage;
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Shelf};
use super::report::Run;
use crate::service::Service;

const LAST_START: &str = "last-start";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Account {
    /// Each goes on from the one before.
    jobs: Vec<Paid>,
    /// `None` until the last job has been scored.
    pub(super) run: Option<Run>,
    pub(super) diff: String,
}

#[derive(Serialize, Deserialize)]
struct Paid {
    id: JobId,
    usage: Usage,
    elapsed_ms: u64,
}

impl Account {
    pub(super) fn latest_job(&self) -> Option<&JobId> {
        self.jobs.last().map(|job| &job.id)
    }

    pub(super) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        self.jobs.iter().for_each(|job| usage += job.usage);
        usage
    }

    /// Dollars, as far as prices are known, for all jobs but the one named.
    pub(super) fn spent_besides(&self, job: Option<&JobId>) -> f64 {
        let others = self.jobs.iter().filter(|paid| Some(&paid.id) != job);
        others.filter_map(|paid| paid.usage.cost_usd).sum()
    }

    pub(super) fn elapsed_ms(&self) -> u64 {
        self.jobs.iter().map(|job| job.elapsed_ms).sum()
    }

    /// Adds an ended job, unless it is there.
    pub(super) fn enter(&mut self, service: &Service, job: &Record) {
        if self.latest_job() != Some(job.id()) {
            let usage = service.usage(job).unwrap_or_default();
            self.jobs.push(Paid { id: job.id().clone(), usage, elapsed_ms: job.elapsed_ms() });
        }
    }
}

/// Whose job was started last. It is written first, so no kill can leave a job without an account.
#[derive(Serialize, Deserialize)]
struct Start {
    account: String,
    at: Timestamp,
}

pub(super) fn note_start(ledger: &Ledger, account: &str) -> Result<()> {
    ledger.write(Shelf::Runs, LAST_START, &Start { account: account.into(), at: Timestamp::now() })
}

/// Enters the replica's latest job in the account that it was started for.
pub(super) fn enter_last_start(ledger: &Ledger, service: &Service, job: &Record) -> Result<()> {
    let start: Option<Start> = ledger.read(Shelf::Runs, LAST_START)?;
    let Some(start) = start.filter(|start| start.at <= job.spec.created) else { return Ok(()) };
    let mut account: Account = ledger.read(Shelf::Runs, &start.account)?.unwrap_or_default();
    account.enter(service, job);
    ledger.write(Shelf::Runs, &start.account, &account)
}
