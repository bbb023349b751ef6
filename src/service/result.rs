//! The result of a job: the model's claim, beside what we measured.

use anyhow::{Result, bail};
use reasonix_base::count;
use reasonix_evidence::Proof;
use reasonix_jobs::{Ending, Origin, Placement, Record, Review, Standing, Work, in_millis};
use reasonix_llm::Usage;

use super::{Service, Wait};
use crate::api::evidence::{self, EvidenceReply, VerifyReply};
use crate::api::{JobResult, Pending, Reply, ReviewReply, SecondOpinion};
use crate::wording::dollars;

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
        let (usage, placement) = (self.usage(job), self.placement(job));
        let mut warnings = job.warnings();
        let diff = (!ending.changes.is_empty()).then(|| self.diff(job)).transpose();
        let diff = diff.unwrap_or_else(|error| {
            warnings.push(format!("The diff cannot be read: {error:#}"));
            None
        });
        let (verify, speaker) = (job.spec.verify.clone(), self.speaker_for(job));
        let mut result = JobResult {
            job_id: job.id().clone(),
            status: job.status(),
            outcome: ending.conclusion.outcome(),
            phase: job.phase(),
            model: speaker.tier.name(),
            model_id: speaker.model_id.clone(),
            cwd: job.spec.cwd.clone(),
            evidence: EvidenceReply::of(job),
            elapsed_ms: job.elapsed_ms(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            summary: summary(job, ending, usage, placement),
            warnings,
            output: ending.output.clone(),
            verdict: ReviewReply::verdict_of(job),
            review: job.review.clone().map(|Review { verdict, reason, findings, .. }| {
                SecondOpinion { verdict, reason, findings }
            }),
            attempts: self.attempt_lines(job),
            tasks: self.task_lines(job),
            last_command: if verify.is_some() { None } else { job.last_command.clone() },
            verify: verify.map(|command| VerifyReply { command, ran: job.verification.clone() }),
            changes: ending.change_lines(),
            diff: diff.unwrap_or_default(),
            usage,
            touched_files: ending.touched.clone(),
            messages_count: speaker.progress.messages_count,
            estimated_tokens: match job.spec.origin {
                Origin::Legacy { estimated_tokens, .. } => estimated_tokens,
                _ => usage.map_or(0, |usage| usage.input + usage.output),
            },
            can_resume: can_resume(job),
            error: ending.error.clone(),
            completed_at: job.ended().map(in_millis),
            record: job.clone(),
            placement,
        };
        result.fit_one_line_fix(|context_lines| self.diff_with_context(job, context_lines).ok());
        result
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
        _ => job.spec.work != Work::Review || job.progress.messages_count > 0,
    }
}

/// One line of facts, none of them the model's.
fn summary(job: &Record, ending: &Ending, usage: Option<Usage>, placement: Placement) -> String {
    let files = count(ending.touched.len(), "file");
    let Some(usage) = usage else {
        return format!("A job of the original server, which says that it touched {files}.");
    };
    let bill = format!("{}, {}", count(usage.requests, "request"), dollars(usage.cost_usd));
    if let Some(review) = &ending.review {
        let reviewed = if review.reviewed { "Reviewed" } else { "Not fully reviewed" };
        return format!("{reviewed}; {}; {bill}.", count(review.findings.len(), "finding"));
    }
    let changed = match placement {
        _ if job.has_changed_only_ignored() => "Changed only ignored files".into(),
        _ if ending.changes.is_empty() => "No changes".into(),
        Placement::Applied => format!("Changed {files}"),
        Placement::Partly => format!("Changed {files}, of which only a part is in the project now"),
        Placement::Held => format!("Changed {files} in a private copy, not yet applied"),
        Placement::Undone => format!("Changed {files}, since undone"),
    };
    if let Work::Batch(plan) = &job.spec.work {
        let (landed, tasks) = (job.kept_members().count(), count(plan.tasks.len(), "task"));
        let proven = job
            .members
            .iter()
            .filter(|it| it.standing == Standing::Kept && it.proof == Some(Proof::Proven));
        return format!(
            "Landed {landed} of {tasks}, {} proven. {changed}; {bill}.",
            proven.count()
        );
    }
    evidence::summary(job, ending, &changed, &bill)
}
