//! The replies to a start, a resume and a request for a result.

use std::path::PathBuf;

use reasonix_evidence::Proof;
use reasonix_jobs::{Finding, JobId, Outcome, Placement, Ran, Record, Review, Status, Verdict};
use reasonix_llm::Usage;
use serde::Serialize;

use super::evidence::{EvidenceReply, VerifyReply};
use super::status::PendingReply;

/// The answer to a call that may or may not have seen the job's end.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Reply {
    Started(Started),
    Pending(PendingReply),
    Ended(Box<ResultReply>),
}

impl Reply {
    /// Says that the call gave a running job an instruction, rather than start one.
    pub fn mark_steered(&mut self, status: Status) {
        match self {
            Self::Started(started) => (started.steered, started.status) = (true, status),
            Self::Pending(pending) => pending.steered = true,
            Self::Ended(result) => result.steered = true,
        }
    }

    pub fn warnings(&mut self) -> &mut Vec<String> {
        match self {
            Self::Started(started) => &mut started.warnings,
            Self::Pending(pending) => &mut pending.warnings,
            Self::Ended(result) => &mut result.warnings,
        }
    }
}

/// A job that was started or steered, and not waited for.
#[derive(Serialize)]
pub struct Started {
    pub job_id: JobId,
    pub status: Status,
    pub model: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steered: bool,
    pub summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A job after a request to cancel it.
#[derive(Serialize)]
pub struct Cancelled {
    pub job_id: JobId,
    pub status: Status,
    pub terminated_after_ms: u64,
    pub changes: Vec<String>,
}

/// The reply of `reasonix_get_result`. The fields in camel case are the original's.
#[derive(Serialize)]
pub struct ResultReply {
    pub job_id: JobId,
    pub status: Status,
    pub outcome: &'static str,
    pub phase: &'static str,
    pub model: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<String>,
    pub cwd: PathBuf,
    pub elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steered: bool,
    pub summary: String,
    #[serde(flatten)]
    pub evidence: EvidenceReply,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub output: String,
    /// A review job's own result.
    #[serde(flatten)]
    pub verdict: Option<Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<SecondOpinion>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<AttemptLine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<VerifyReply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_command: Option<Ran>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(rename = "touchedFiles")]
    pub touched_files: Vec<String>,
    #[serde(rename = "messagesCount")]
    pub messages_count: u64,
    #[serde(rename = "estimatedTokens")]
    pub estimated_tokens: u64,
    #[serde(rename = "canResume")]
    pub can_resume: bool,
    pub error: Option<String>,
    #[serde(rename = "completedAt")]
    pub completed_at: Option<String>,
    #[serde(skip)]
    pub record: Record,
    #[serde(skip)]
    pub placement: Placement,
}

/// What the reviewer said of a job that had `review`.
#[derive(Serialize)]
pub struct SecondOpinion {
    pub verdict: Verdict,
    pub reason: String,
    pub findings: Vec<Finding>,
}

/// One of a job's attempts.
#[derive(Serialize)]
pub struct AttemptLine {
    pub job_id: Option<JobId>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    pub cost_usd: Option<f64>,
    pub kept: bool,
}

/// One of a batch's tasks. It has no id if it never started.
#[derive(Serialize)]
pub struct TaskLine {
    pub job_id: Option<JobId>,
    pub title: String,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
    pub summary: String,
    pub landed: bool,
}

impl ResultReply {
    /// Whether a script may go on as if the work were done.
    pub fn is_success(&self) -> bool {
        let outcome = self.record.result().map(|result| result.outcome);
        // A result that should be in the project, and isn't, leaves the work undone there.
        let is_withheld = self.record.spec.applies_itself && self.placement == Placement::Held;
        matches!(outcome, Some(Outcome::Verified | Outcome::Unverified))
            && !is_withheld
            && self.verdict.as_ref().is_none_or(|review| review.verdict == Verdict::Allow)
    }
}

/// A part of a long text. Offsets count bytes.
#[derive(Serialize)]
pub struct Page {
    pub job_id: JobId,
    pub text: String,
    pub next_offset: Option<usize>,
}
