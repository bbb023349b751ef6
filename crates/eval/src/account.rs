//! All that was paid for one task under one setting.

use anyhow::Result;
use jiff::Timestamp;
use reasonix_jobs::{JobId, Record};
use reasonix_llm::Usage;
use reasonix_service::Service;
use serde::{Deserialize, Serialize};

use super::archive::{Archive, Bucket};
use super::report::Run;

const LAST_START: &str = "last-start";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Account {
    /// Each job resumes the one before.
    jobs: Vec<Paid>,
    /// `None` until the last job has been scored.
    pub(super) run: Option<Run>,
    pub(super) diff: String,
}

#[derive(Serialize, Deserialize)]
struct Paid {
    id: JobId,
    usage: Usage,
    /// What it took from its budget, which is known also where its cost isn't.
    #[serde(default)]
    counted_usd: f64,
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

    /// Dollars, at a stand-in price where none is known, for all jobs but the one named.
    pub(super) fn spent_besides(&self, job: Option<&JobId>) -> f64 {
        let others = self.jobs.iter().filter(|paid| Some(&paid.id) != job);
        others.map(|paid| paid.usage.cost_usd.unwrap_or(paid.counted_usd)).sum()
    }

    pub(super) fn elapsed_ms(&self) -> u64 {
        self.jobs.iter().map(|job| job.elapsed_ms).sum()
    }

    /// Adds an ended job, unless it is there.
    pub(super) fn enter(&mut self, service: &Service, job: &Record) {
        if self.latest_job() != Some(job.id()) {
            let usage = service.usage(job).unwrap_or_default();
            let children = service.store().descendants(job);
            let counted_usd = children.iter().chain([job]).map(|job| job.known_cost).sum();
            let (id, elapsed_ms) = (job.id().clone(), job.elapsed_ms());
            self.jobs.push(Paid { id, usage, counted_usd, elapsed_ms });
        }
    }
}

/// The account for which a job was last started. It is written before the job starts, so after a
/// kill the next `eval` can still charge that job to it.
#[derive(Serialize, Deserialize)]
struct LastStart {
    account: String,
    at: Timestamp,
}

pub(super) fn note_start(archive: &Archive, account: &str) -> Result<()> {
    archive.write(
        Bucket::Runs,
        LAST_START,
        &LastStart { account: account.into(), at: Timestamp::now() },
    )
}

/// Enters the replica's latest job in the account that it was started for.
pub(super) fn enter_last_start(archive: &Archive, service: &Service, job: &Record) -> Result<()> {
    let start: Option<LastStart> = archive.read(Bucket::Runs, LAST_START)?;
    let Some(start) = start.filter(|start| start.at <= job.spec.created) else { return Ok(()) };
    let mut account: Account = archive.read(Bucket::Runs, &start.account)?.unwrap_or_default();
    account.enter(service, job);
    archive.write(Bucket::Runs, &start.account, &account)
}
