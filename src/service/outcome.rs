//! The result of a job: the model's claim, beside what we measured.

use anyhow::{Result, bail};
use reasonix_base::count;
use reasonix_jobs::{
    Conclusion, Ending, JobId, Mode, Origin, Placement, Ran, Record, Review, Verdict, Verification,
    in_millis,
};
use reasonix_llm::Usage;
use serde::Serialize;

use super::status::Pending;
use super::{Reply, ReviewReply, Service, Wait};
use crate::wording::dollars;

/// The reply of `reasonix_get_result`. The fields in camel case are the original's.
#[derive(Serialize)]
pub(crate) struct JobResult {
    job_id: JobId,
    status: &'static str,
    outcome: &'static str,
    phase: &'static str,
    model: &'static str,
    elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) steered: bool,
    pub(crate) summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    pub(crate) output: String,
    #[serde(flatten)]
    pub(crate) review: Option<Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verify: Option<VerifyReply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_command: Option<Ran>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<Usage>,
    #[serde(rename = "touchedFiles")]
    touched_files: Vec<String>,
    #[serde(rename = "messagesCount")]
    messages_count: u64,
    #[serde(rename = "estimatedTokens")]
    estimated_tokens: u64,
    #[serde(rename = "canResume")]
    pub(crate) can_resume: bool,
    pub(crate) error: Option<String>,
    #[serde(rename = "completedAt")]
    completed_at: Option<String>,
    #[serde(skip)]
    pub(crate) record: Record,
}

impl JobResult {
    /// Whether a script may go on as if the work were done.
    pub(crate) fn is_success(&self) -> bool {
        let conclusion = self.record.ending().map(|ending| ending.conclusion);
        matches!(conclusion, Some(Conclusion::Verified | Conclusion::Unverified))
            && self.review.as_ref().is_none_or(|review| review.verdict == Verdict::Allow)
    }
}

/// What `verify` said. `exit` is null if it never ran after an attempt.
#[derive(Serialize)]
pub(crate) struct VerifyReply {
    pub(crate) command: String,
    #[serde(flatten)]
    pub(crate) ran: Verification,
}

impl Service {
    /// A job's result, or its status if it outlasts the wait.
    pub(crate) fn result(&self, job: Record, wait: Option<Wait>) -> Result<Reply> {
        let job = match wait {
            Some(wait) => self.wait_for(job, wait)?,
            None => ensure_ended(job)?,
        };
        Ok(match job.ending() {
            Some(ending) => Reply::Ended(Box::new(self.describe(&job, ending))),
            None => Reply::Pending(Pending::of(&job)),
        })
    }

    fn describe(&self, job: &Record, ending: &Ending) -> JobResult {
        self.store().job(job.id()).mark_delivered();
        let usage = self.usage(job);
        let mut warnings = [&job.suspicions[..], &job.warnings].concat();
        let diff = (!ending.changes.is_empty()).then(|| self.diff(job)).transpose();
        let diff = diff.unwrap_or_else(|error| {
            warnings.push(format!("The diff cannot be read: {error:#}"));
            None
        });
        let verify = job.spec.verify.clone();
        JobResult {
            job_id: job.id().clone(),
            status: job.status(),
            outcome: ending.conclusion.outcome(),
            phase: job.phase(),
            model: job.tier.name(),
            elapsed_ms: job.elapsed_ms(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            summary: summary(job, ending, usage),
            warnings,
            output: ending.output.clone(),
            review: ReviewReply::verdict_of(job),
            last_command: job.last_command.clone().filter(|_| verify.is_none()),
            verify: verify.map(|command| VerifyReply { command, ran: job.verification.clone() }),
            changes: ending.changes.clone(),
            diff: diff.unwrap_or_default(),
            usage,
            touched_files: ending.touched.clone(),
            messages_count: job.progress.messages_count,
            estimated_tokens: match job.spec.origin {
                Origin::Legacy { estimated_tokens, .. } => estimated_tokens,
                _ => usage.map_or(0, |usage| usage.input + usage.output),
            },
            can_resume: can_resume(job),
            error: ending.error.clone(),
            completed_at: job.ended().map(in_millis),
            record: job.clone(),
        }
    }
}

pub(super) fn ensure_ended(job: Record) -> Result<Record> {
    if job.ending().is_none() {
        bail!("Job {} is still {}. Call reasonix_get_result with wait.", job.id(), job.status());
    }
    Ok(job)
}

pub(super) fn ensure_is_work(job: &Record) -> Result<()> {
    let id = job.id();
    anyhow::ensure!(
        !job.spec.is_review(),
        "Job {id} is a review, which changes nothing. Name the job that made the changes."
    );
    Ok(())
}

/// A task can always start again from its prompt. A review needs the diff that it was shown.
pub(super) fn can_resume(job: &Record) -> bool {
    match job.spec.origin {
        Origin::Legacy { has_history, .. } => has_history,
        _ => job.spec.mode != Mode::Review || job.progress.messages_count > 0,
    }
}

/// One line of facts, none of them the model's.
fn summary(job: &Record, ending: &Ending, usage: Option<Usage>) -> String {
    let files = count(ending.touched.len(), "file");
    let Some(usage) = usage else {
        return format!("A job of the original server, which says that it touched {files}.");
    };
    let bill = format!("{}, {}", count(usage.requests, "request"), dollars(usage.cost_usd));
    if let Some(review) = &ending.review {
        let reviewed = if review.reviewed { "Reviewed" } else { "Not fully reviewed" };
        return format!("{reviewed}; {}; {bill}.", count(review.findings.len(), "finding"));
    }
    let changed = match job.placement {
        _ if ending.changes.is_empty() => "No changes".into(),
        Placement::Applied => format!("Changed {files}"),
        Placement::Held => format!("Changed {files} in a private copy, not yet applied"),
        Placement::Undone => format!("Changed {files}, since undone"),
    };
    let Verification { exit, attempts, .. } = job.verification;
    let checked = match exit {
        None if job.spec.verify.is_none() => "no verify".into(),
        None => "verify not run".into(),
        Some(0) if !ending.conclusion.is_completed() => "verify passed earlier".into(),
        Some(0) if attempts == 1 => "verify passed".into(),
        Some(0) => format!("verify passed on attempt {attempts}"),
        Some(exit) => format!("verify exited {exit} after {}", count(attempts, "attempt")),
    };
    format!("{changed}; {checked}; {bill}.")
}
