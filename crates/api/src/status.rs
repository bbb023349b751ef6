//! The replies on jobs at work, and the list of the latest.

use std::path::PathBuf;

use reasonix_jobs::{JobId, Progress, Record, Status};
use reasonix_llm::Usage;
use serde::Serialize;

use super::review::ReviewReply;

/// The reply of `reasonix_get_status`.
#[derive(Serialize)]
pub struct StatusReply {
    #[serde(flatten)]
    pub state: StatusLine,
    pub elapsed_ms: u64,
    pub model: &'static str,
    #[serde(rename = "parentId")]
    pub parent_id: Option<JobId>,
    pub children: Option<Vec<StatusLine>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Serialize)]
pub struct StatusLine {
    pub job_id: JobId,
    pub status: Status,
    pub phase: &'static str,
    pub progress: Progress,
}

impl StatusLine {
    pub fn of(job: &Record) -> Self {
        let (job_id, progress) = (job.id().clone(), job.progress.clone());
        Self { job_id, status: job.status(), phase: job.phase(), progress }
    }
}

/// A job that outlasted a wait. It is short, as a host may be given it several times.
#[derive(Serialize)]
pub struct PendingReply {
    pub job_id: JobId,
    pub status: Status,
    pub phase: &'static str,
    pub progress: Progress,
    pub elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steered: bool,
    pub next: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub review: Option<reasonix_jobs::Review>,
}

impl PendingReply {
    pub fn of(job: &Record) -> Self {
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
pub struct JobList {
    pub jobs: Vec<ListedJob>,
}

/// One job in a list.
#[derive(Serialize)]
pub struct ListedJob {
    pub job_id: JobId,
    pub status: Status,
    pub phase: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<&'static str>,
    pub model: &'static str,
    pub summary: String,
    #[serde(rename = "createdAt")]
    pub created_at: String,
    pub elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// Only in a list of every project's jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    #[serde(skip)]
    pub record: Record,
}
