//! The replies to a start, a resume and a request for a result.

use std::path::PathBuf;

use reasonix_evidence::Proof;
use reasonix_jobs::{Conclusion, Finding, JobId, Placement, Ran, Record, Review, Status, Verdict};
use reasonix_llm::Usage;
use serde::Serialize;

use super::evidence::{EvidenceReply, VerifyReply};
use super::status::Pending;

/// The answer to a call that may or may not have seen the job's end.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Started(Started),
    Pending(Pending),
    Ended(Box<JobResult>),
}

impl Reply {
    /// Says that the call gave a running job an instruction, rather than start one.
    pub(crate) fn mark_steered(&mut self, status: Status) {
        match self {
            Self::Started(started) => (started.steered, started.status) = (true, status),
            Self::Pending(pending) => pending.steered = true,
            Self::Ended(result) => result.steered = true,
        }
    }

    pub(crate) fn warnings(&mut self) -> &mut Vec<String> {
        match self {
            Self::Started(started) => &mut started.warnings,
            Self::Pending(pending) => &mut pending.warnings,
            Self::Ended(result) => &mut result.warnings,
        }
    }
}

/// A job that was started or steered, and not waited for.
#[derive(Serialize)]
pub(crate) struct Started {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) model: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) steered: bool,
    pub(crate) summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

/// A job after a request to cancel it.
#[derive(Serialize)]
pub(crate) struct Cancelled {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) terminated_after_ms: u64,
    pub(crate) changes: Vec<String>,
}

/// The reply of `reasonix_get_result`. The fields in camel case are the original's.
#[derive(Serialize)]
pub(crate) struct JobResult {
    pub(crate) job_id: JobId,
    pub(crate) status: Status,
    pub(crate) outcome: &'static str,
    pub(crate) phase: &'static str,
    pub(crate) model: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model_id: Option<String>,
    pub(crate) cwd: PathBuf,
    pub(crate) elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) steered: bool,
    pub(crate) summary: String,
    #[serde(flatten)]
    pub(crate) evidence: EvidenceReply,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    pub(crate) output: String,
    /// A review job's own result.
    #[serde(flatten)]
    pub(crate) verdict: Option<Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) review: Option<SecondOpinion>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) attempts: Vec<AttemptLine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tasks: Vec<TaskLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verify: Option<VerifyReply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_command: Option<Ran>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<Usage>,
    #[serde(rename = "touchedFiles")]
    pub(crate) touched_files: Vec<String>,
    #[serde(rename = "messagesCount")]
    pub(crate) messages_count: u64,
    #[serde(rename = "estimatedTokens")]
    pub(crate) estimated_tokens: u64,
    #[serde(rename = "canResume")]
    pub(crate) can_resume: bool,
    pub(crate) error: Option<String>,
    #[serde(rename = "completedAt")]
    pub(crate) completed_at: Option<String>,
    #[serde(skip)]
    pub(crate) record: Record,
    #[serde(skip)]
    pub(crate) placement: Placement,
}

/// What the reviewer said of a job that had `review`.
#[derive(Serialize)]
pub(crate) struct SecondOpinion {
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    pub(crate) findings: Vec<Finding>,
}

/// One of a job's attempts.
#[derive(Serialize)]
pub(crate) struct AttemptLine {
    pub(crate) job_id: Option<JobId>,
    pub(crate) outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proof: Option<Proof>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) kept: bool,
}

/// One of a batch's tasks. It has no id if it never started.
#[derive(Serialize)]
pub(crate) struct TaskLine {
    pub(crate) job_id: Option<JobId>,
    pub(crate) title: String,
    pub(crate) outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proof: Option<Proof>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unchecked: Vec<String>,
    pub(crate) summary: String,
    pub(crate) landed: bool,
}

impl JobResult {
    /// Whether a script may go on as if the work were done.
    pub(crate) fn is_success(&self) -> bool {
        let conclusion = self.record.ending().map(|ending| ending.conclusion);
        // A result that should be in the project, and isn't, leaves the work undone there.
        let is_withheld = self.record.spec.applies_itself && self.placement == Placement::Held;
        matches!(conclusion, Some(Conclusion::Verified | Conclusion::Unverified))
            && !is_withheld
            && self.verdict.as_ref().is_none_or(|review| review.verdict == Verdict::Allow)
    }
}

/// A part of a long text. Offsets count bytes.
#[derive(Serialize)]
pub(crate) struct Page {
    pub(crate) job_id: JobId,
    pub(crate) text: String,
    pub(crate) next_offset: Option<usize>,
}
