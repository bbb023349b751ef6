//! What a result says of a job's attempts or tasks, and what an undo or an apply does to them.

use anyhow::{Result, ensure};
use reasonix_base::{count, one_line};
use reasonix_jobs::{Conclusion, LeftOut, Member, Origin, Placement, Record, Standing, Work};

use super::Service;
use crate::api::{AttemptLine, TaskLine, evidence};

const MAX_NAMES_SHOWN: usize = 3;
const MAX_TROUBLE_CHARS: usize = 400;

impl Service {
    pub(super) fn attempt_lines(&self, job: &Record) -> Vec<AttemptLine> {
        let Work::Attempts(_) = job.spec.work else { return Vec::new() };
        let line = |member: &Member| {
            let attempt = self.job_of(member);
            AttemptLine {
                job_id: member.job.clone(),
                outcome: outcome_of(member),
                proof: member.proof,
                cost_usd: attempt.and_then(|attempt| self.usage(&attempt)?.cost_usd),
                kept: member.standing == Standing::Kept,
            }
        };
        job.members.iter().map(line).collect()
    }

    pub(super) fn task_lines(&self, job: &Record) -> Vec<TaskLine> {
        let Work::Batch(_) = job.spec.work else { return Vec::new() };
        let line = |member: &Member| TaskLine {
            job_id: member.job.clone(),
            outcome: outcome_of(member),
            proof: member.proof,
            summary: task_summary(member, self.job_of(member).as_ref()),
            landed: member.standing == Standing::Kept,
        };
        job.members.iter().map(line).collect()
    }

    fn job_of(&self, member: &Member) -> Option<Record> {
        self.read(member.job.as_ref()?, None).ok()?
    }

    /// The members that are in the project although their leader is not, the last first.
    pub(super) fn applied_alone(&self, leader: &Record) -> Vec<Record> {
        if leader.placement == Placement::Applied {
            return Vec::new();
        }
        let members = leader.members.iter().rev().filter_map(|member| self.job_of(member));
        members.filter(|member| member.placement == Placement::Applied).collect()
    }

    /// The job whose conversation stands for this one's: itself, or its best attempt.
    pub(super) fn speaker_for(&self, job: &Record) -> Record {
        let kept = job.kept_attempt().and_then(|id| self.read(id, None).ok()?);
        kept.unwrap_or_else(|| job.clone())
    }

    /// A member's leader, which may still land it or send it back until it has ended.
    pub(super) fn ensure_leader_ended(&self, job: &Record) -> Result<Option<Record>> {
        let Origin::Member { parent, .. } = &job.spec.origin else { return Ok(None) };
        let leader = self.read(parent, None)?;
        ensure!(
            leader.as_ref().is_none_or(|leader| leader.ending().is_some()),
            "Job {} is part of {parent}, which is still at work. Wait for that or cancel it first.",
            job.id()
        );
        Ok(leader)
    }

    /// A kept member's changes are its leader's too, so while those are held they move together.
    pub(super) fn ensure_movable_alone(&self, job: &Record) -> Result<()> {
        let Some(leader) = self.ensure_leader_ended(job)? else { return Ok(()) };
        let (id, leader_id) = (job.id(), leader.id());
        let is_kept = leader.kept_members().any(|kept| kept == id);
        ensure!(
            !is_kept || leader.placement != Placement::Held,
            "Job {id} is part of {leader_id}, which is not in the project yet. Apply or undo that first."
        );
        Ok(())
    }
}

/// A member with no conclusion was cut off with its leader.
fn outcome_of(member: &Member) -> &'static str {
    member.conclusion.map_or("incomplete", Conclusion::outcome)
}

/// A few words for a task that landed, and for any other, what the host has to act on.
fn task_summary(member: &Member, task: Option<&Record>) -> String {
    let facts = task.and_then(|task| Some(evidence::headline(task, task.ending()?)));
    let facts = facts.unwrap_or_default();
    let trouble = match &member.standing {
        Standing::Kept if member.conclusion == Some(Conclusion::VerifyFailed) => {
            "It landed, but its check fails on the tree that the batch left.".into()
        }
        Standing::Kept if task.is_some_and(|task| task.placement == Placement::Undone) => {
            format!("{facts}. Since undone.")
        }
        // As when the task changed nothing, which landing would otherwise hide.
        Standing::Kept if member.conclusion == Some(Conclusion::Unverified) => {
            match task.and_then(|task| task.warnings().into_iter().next()) {
                Some(warning) => format!("{facts}. {warning}"),
                None => facts,
            }
        }
        Standing::Kept => return facts,
        Standing::Waiting => "Not started.".into(),
        Standing::Working => "The batch stopped before this task landed.".into(),
        Standing::Landing => {
            "The batch stopped while it wrote this task. Resume it to finish.".into()
        }
        Standing::LeftOut(LeftOut::WaitsFor(index)) => {
            format!("Not started: it waits for task {}.", index + 1)
        }
        Standing::LeftOut(LeftOut::Conflicts(files)) => {
            format!("It still conflicts with the tree in {}.", some_of(files))
        }
        Standing::LeftOut(LeftOut::FailsMerged { command, tests }) if tests.is_empty() => {
            format!("On the merged tree this fails: {command}")
        }
        Standing::LeftOut(LeftOut::FailsMerged { tests, .. }) => {
            format!(
                "On the merged tree it breaks {}: {}.",
                count(tests.len(), "test"),
                some_of(tests)
            )
        }
        Standing::LeftOut(LeftOut::Error(error)) => error.clone(),
        Standing::LeftOut(LeftOut::ItsOutcome) => {
            task.map(|task| why_left_out(task, &facts)).unwrap_or_default()
        }
    };
    one_line(&trouble, MAX_TROUBLE_CHARS)
}

fn why_left_out(task: &Record, facts: &str) -> String {
    let Some(ending) = task.ending() else { return "Its worker could not be stopped.".into() };
    let suspicion = task.suspicions().next().map(ToString::to_string);
    match ending.conclusion {
        Conclusion::Blocked => ending.output.clone(),
        Conclusion::VerifyFailed => format!("{facts}. {}", task.verification.tail),
        _ => suspicion.or(ending.error.clone()).unwrap_or_else(|| "It was cancelled.".into()),
    }
}

fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MAX_NAMES_SHOWN)].join(", ");
    match names.len().saturating_sub(MAX_NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
