//! The result of a job: the model's claim, beside what we measured.

use anyhow::{Result, bail};
use reasonix_api::evidence::{self, EvidenceReply, VerifyReply};
use reasonix_api::{PendingReply, Reply, ResultReply, ReviewReply, SecondOpinion};
use reasonix_base::dollars;
use reasonix_base::{Hint, count};
use reasonix_evidence::{Proof, sides};
use reasonix_jobs::{
    JobResult, Member, MemberState, Outcome, Placement, Record, Review, Work, in_millis,
};
use reasonix_llm::Usage;

use super::reading::OrderedDiff;
use super::{Service, Wait};

/// If a host may accept the result unread, the reply has only the files of the diff that fit in
/// this many bytes.
const MAX_UNREAD_DIFF_BYTES: usize = 2000;

impl Service {
    /// A job's result, or its status if it outlasts the wait.
    pub fn result(&self, job: Record, wait: Option<Wait>) -> Result<Reply> {
        let job = match wait {
            Some(wait) => self.wait_for(job, wait)?,
            None => ensure_ended(job)?,
        };
        Ok(match job.result() {
            Some(result) => Reply::Ended(Box::new(self.describe(&job, result))),
            None => Reply::Pending(PendingReply::of(&job)),
        })
    }

    fn describe(&self, job: &Record, result: &JobResult) -> ResultReply {
        self.store().job(job.id()).mark_delivered();
        let job = &self.with_tasks_evidence(job.clone());
        let (usage, placement) = (self.usage(job), self.placement(job));
        let mut warnings = job.warnings();
        let mut evidence = EvidenceReply::of(job);
        let diff = (!result.changes.is_empty())
            .then(|| self.diff_for_reply(job, &mut evidence))
            .transpose();
        let diff = diff.unwrap_or_else(|error| {
            warnings.push(format!("The diff cannot be read: {error:#}"));
            None
        });
        let (verify, speaker) = (job.spec.verify.clone(), self.speaker_for(job));
        ResultReply {
            job_id: job.id().clone(),
            status: job.status(),
            outcome: result.outcome.name(),
            phase: job.phase(),
            model: speaker.tier.name(),
            model_id: speaker.model_id.clone(),
            cwd: job.spec.cwd.clone(),
            evidence,
            elapsed_ms: job.elapsed_ms(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            summary: summary(job, result, usage, placement, &self.landed_tasks(job)),
            warnings,
            output: result.output.clone(),
            verdict: ReviewReply::verdict_of(job),
            review: job.review.clone().map(|Review { verdict, reason, findings, .. }| {
                SecondOpinion { verdict, reason, findings }
            }),
            attempts: self.attempt_lines(job),
            tasks: self.task_lines(job),
            last_command: if verify.is_some() { None } else { job.last_command.clone() },
            verify: verify.map(|command| VerifyReply { command, ran: job.verification.clone() }),
            changes: result.change_lines(),
            diff: diff.unwrap_or_default(),
            usage,
            touched_files: result.touched.clone(),
            messages_count: speaker.progress.messages_count,
            estimated_tokens: (usage.map(|it| it.input + it.output).or(job.originals_estimate))
                .unwrap_or_default(),
            can_resume: can_resume(job),
            error: result.error.clone(),
            completed_at: job.ended().map(in_millis),
            record: job.clone(),
            placement,
        }
    }

    /// The part of the diff that is worth a host's bytes. `more` says where the rest starts.
    fn diff_for_reply(&self, job: &Record, evidence: &mut EvidenceReply) -> Result<String> {
        let OrderedDiff { written: mut shown, generated } =
            self.reading(job, &job.evidence.unchecked)?;
        let whole = shown.len() + generated.len();
        if evidence.may_be_accepted_unread() && shown.len() > MAX_UNREAD_DIFF_BYTES {
            let start = &shown[..shown.floor_char_boundary(MAX_UNREAD_DIFF_BYTES)];
            shown.truncate(start.rfind("\ndiff --git ").map_or(0, |end| end + 1));
        }
        if shown.len() < whole {
            evidence.more.extend([("diff".into(), whole), ("diff_offset".into(), shown.len())]);
        }
        Ok(shown)
    }
}

pub(super) fn ensure_ended(job: Record) -> Result<Record> {
    if job.result().is_none() {
        let cause = format!("Job {} is still {}.", job.id(), job.status());
        bail!(Hint::WaitFor(job.id().to_string()).because(cause));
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
    job.spec.work != Work::Review || job.progress.messages_count > 0
}

/// One line of facts, none of them the model's.
fn summary(
    job: &Record,
    result: &JobResult,
    usage: Option<Usage>,
    placement: Placement,
    landed: &[Record],
) -> String {
    let files = count(result.touched.len(), "file");
    let Some(usage) = usage else {
        return format!("A job of the original server, which says that it touched {files}.");
    };
    let bill = format!("{}, {}", count(usage.requests, "request"), dollars(usage.cost_usd));
    if let Some(review) = &result.review {
        let reviewed = if review.reviewed { "Reviewed" } else { "Not fully reviewed" };
        return format!("{reviewed}; {}; {bill}.", count(review.findings.len(), "finding"));
    }
    let changed = match placement {
        _ if job.has_changed_only_ignored() => "Changed only ignored files".into(),
        _ if result.changes.is_empty() => "No changes".into(),
        Placement::Applied => format!("Changed {files}"),
        Placement::Partly => format!("Changed {files}, of which only a part is in the project now"),
        Placement::Held => format!("Changed {files} in a private copy, not yet applied"),
        Placement::Undone => format!("Changed {files}, since undone"),
    };
    if let Work::Batch(_) = job.spec.work {
        return batch_summary(job, result, landed, &changed, &bill);
    }
    evidence::summary(job, result, &changed, &bill)
}

/// Such as `Landed 3 of 3 tasks, 2 proven, 1 changed only docs. Changed 5 files; verify passes...`.
fn batch_summary(
    job: &Record,
    result: &JobResult,
    landed: &[Record],
    changed: &str,
    bill: &str,
) -> String {
    let is_proven = |it: &&Member| it.state == MemberState::Kept && it.proof == Some(Proof::Proven);
    let is_docs = |task: &&Record| {
        let files = task.result().map_or(&[][..], |result| &result.touched);
        !files.is_empty()
            && files.iter().all(|path| sides::is_prose(path))
            && task.proof() != Some(Proof::Proven)
    };
    let docs = match landed.iter().filter(is_docs).count() {
        0 => String::new(),
        tasks => format!(", {tasks} changed only docs"),
    };
    let (all, proven) =
        (count(job.members.len(), "task"), job.members.iter().filter(is_proven).count());
    let tasks = format!("Landed {} of {all}, {proven} proven{docs}", job.kept_members().count());
    let verify = match job.verification.exit {
        // A batch that was stopped has made no last check.
        _ if matches!(result.outcome, Outcome::Incomplete(_)) => String::new(),
        None => String::new(),
        Some(0) if result.outcome.is_completed() => "verify passes at the end; ".into(),
        Some(exit) => format!("verify exits {exit} at the end; "),
    };
    let facts = format!("{changed}; {verify}{bill}.");
    [vec![tasks], evidence::caveats(job), vec![facts]].concat().join(". ")
}
