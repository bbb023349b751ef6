//! The replies on jobs at work, and the list of the latest.

use std::path::PathBuf;

use reasonix_jobs::{JobId, Progress, Record, Status};
use reasonix_llm::Usage;
use serde::Serialize;

use super::review::ReviewReply;

/// The reply of `reasonix_get_status`.
#[derive(Serialize)]
pub(crate) struct StatusReply {
    #[serde(flatten)]
    pub(crate) state: State,
    pub(crate) elapsed_ms: u64,
    pub(crate) model: &'static str,
    #[serde(rename = "parentId")]
    pub(crate) parent_id: Option<JobId>,
    pub(crate) children: Option<Vec<State>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<Usage>,
}

#[derive(Serialize)]
pub(crate) struct State {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) phase: &'static str,
    pub(crate) progress: Progress,
}

impl State {
    pub(crate) fn of(job: &Record) -> Self {
        let (job_id, progress) = (job.id().clone(), job.progress.clone());
        Self { job_id, status: job.status(), phase: job.phase(), progress }
    }
}

/// A job that outlasted a wait. It is short, as a host may be given it several times.
#[derive(Serialize)]
pub(crate) struct Pending {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) phase: &'static str,
    pub(crate) progress: Progress,
    pub(crate) elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) steered: bool,
    pub(crate) next: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    #[serde(flatten)]
    pub(crate) review: Option<reasonix_jobs::Review>,
}

impl Pending {
    pub(crate) fn of(job: &Record) -> Self {
        let mut progress = job.progress.clone();
        progress.touched_files.truncate(10);
        Self {
            job_id: job.id().clone(),
            status: job.status(),
            phase: job.phase(),
            progress,
            elapsed_ms: job.elapsed_ms(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            next: "Call reasonix_get_result with wait.",
            warnings: Vec::new(),
            review: ReviewReply::verdict_of(job),
        }
    }
}

/// The latest jobs, newest first.
#[derive(Serialize)]
pub(crate) struct Jobs {
    pub(crate) jobs: Vec<Listed>,
}

/// One job in a list.
#[derive(Serialize)]
pub(crate) struct Listed {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) phase: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<&'static str>,
    pub(crate) model: &'static str,
    pub(crate) summary: String,
    #[serde(rename = "createdAt")]
    pub(crate) created_at: String,
    pub(crate) elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cost_usd: Option<f64>,
    /// Only in a list of every project's jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) record: Record,
}
