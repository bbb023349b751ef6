//! What a result says of a job's attempts or tasks, and what an undo or an apply does to them.

use anyhow::{Result, ensure};
use reasonix_api::some_of;
use reasonix_api::{AttemptLine, TaskLine, evidence};
use reasonix_base::{count, one_line};
use reasonix_changes::Side;
use reasonix_jobs::{
    JobId, LeftOut, Member, MemberState, Origin, Outcome, Placement, PlannedTask, Record,
    RemarkKind, Work,
};

use super::Service;

const MAX_TROUBLE_CHARS: usize = 400;
const MAX_TITLE_CHARS: usize = 50;
/// The batch's own list has more.
const MAX_TASK_RANGES: usize = 10;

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
                kept: member.state == MemberState::Kept,
            }
        };
        job.members.iter().map(line).collect()
    }

    pub(super) fn task_lines(&self, job: &Record) -> Vec<TaskLine> {
        let Work::Batch(plan) = &job.spec.work else { return Vec::new() };
        let is_undone = |task: &Record| self.placement(task) == Placement::Undone;
        let line = |(member, planned): (&Member, &PlannedTask)| {
            let task = self.job_of(member);
            let unchecked = task.as_ref().map_or(&[][..], |task| &task.evidence.unchecked);
            TaskLine {
                job_id: member.job.clone(),
                title: one_line(&planned.prompt, MAX_TITLE_CHARS),
                outcome: outcome_of(member),
                proof: member.proof,
                unchecked: evidence::ranges(unchecked, MAX_TASK_RANGES),
                summary: task_summary(member, task.as_ref(), &is_undone),
                landed: member.state == MemberState::Kept,
            }
        };
        job.members.iter().zip(&plan.tasks).map(line).collect()
    }

    /// The tasks of a batch that landed.
    pub(super) fn landed_tasks(&self, job: &Record) -> Vec<Record> {
        let Work::Batch(_) = job.spec.work else { return Vec::new() };
        job.kept_members().filter_map(|id| self.read(id, None).ok()?).collect()
    }

    fn job_of(&self, member: &Member) -> Option<Record> {
        self.read(member.job.as_ref()?, None).ok()?
    }

    /// The members that are in the project although their leader is not, the last first.
    pub(super) fn applied_alone(&self, leader: &Record) -> Vec<Record> {
        if leader.members.is_empty() || self.placement(leader).is_in_project() {
            return Vec::new();
        }
        let members = leader.members.iter().rev().filter_map(|member| self.job_of(member));
        members.filter(|member| self.placement(member).is_in_project()).collect()
    }

    /// Names what is in the project and was built on a job: a resume of it, or a task of its batch
    /// that began once it had landed.
    pub(super) fn built_on(&self, job: &Record) -> Result<Option<String>> {
        let (store, log) = (self.store(), self.store().log(&job.spec.project));
        let is_in = |later: &Record| {
            log.position(&store.patch(&later.spec)).is_ok_and(|it| it.side == Side::In)
                && later.result().is_some_and(|result| !result.changes.is_empty())
        };
        let mut names = Vec::new();
        for later in self.jobs_since(job) {
            let is_resume = later.base.iter().any(|base| base.job == *job.id());
            if is_resume && is_in(&later) && store.patch(&later.spec).has_changes()? {
                names.push(later.id().to_string());
            }
            let tasks = store.tasks(&later)?;
            let is_a_task =
                tasks.iter().flat_map(|it| &it.stack).any(|it| it.id == job.id().as_str());
            for task in tasks.iter().filter(|it| is_a_task && is_in(&it.job)) {
                let name = format!("task {} ({})", task.index + 1, task.job.id());
                if Some(task.job.spec.created) > job.ended() && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok((!names.is_empty()).then(|| some_of(&names)))
    }

    /// The project's other top-level jobs, from the latest back to the one that `job` belongs to.
    fn jobs_since(&self, job: &Record) -> impl Iterator<Item = Record> {
        let ids = self.store().ids(Some(&job.spec.project)).into_iter();
        let ids = ids.take_while(|id| id >= job.spec.root()).filter(|id| id != job.id());
        ids.filter_map(|id| self.store().job(&id).record().ok()?)
            .filter(|it| it.spec.parent().is_none())
    }

    /// The job whose conversation is shown or resumed for this one: itself, or its best attempt.
    pub(super) fn speaker_for(&self, job: &Record) -> Record {
        let kept = job.kept_attempt().and_then(|id| self.read(id, None).ok()?);
        kept.unwrap_or_else(|| job.clone())
    }

    /// A member's leader, which may still land it or send it back until it has ended.
    pub(super) fn ensure_leader_ended(&self, job: &Record) -> Result<Option<Record>> {
        let Origin::Member { parent, .. } = &job.spec.origin else { return Ok(None) };
        let leader = self.read(parent, None)?;
        ensure!(
            leader.as_ref().is_none_or(|leader| leader.result().is_some()),
            "Job {} is part of {parent}, which is still at work. Wait for that or cancel it first.",
            job.id()
        );
        Ok(leader)
    }

    /// Refuses to apply or undo a member alone while a held job has the same changes: the leader
    /// that kept it, or a resume of its batch that finished its task.
    pub(super) fn ensure_movable_alone(&self, job: &Record) -> Result<()> {
        if self.ensure_leader_ended(job)?.is_none() {
            return Ok(());
        }
        let id = job.id();
        let is_held = |it: &Record| self.placement(it) == Placement::Held;
        let continues_it = |kept: &JobId| {
            let kept = self.read(kept, None).ok().flatten();
            kept.is_some_and(|it| it.base.iter().any(|base| base.job == *id)) && is_held(job)
        };
        for leader in self.jobs_since(job) {
            let has_it = leader.kept_members().any(|kept| kept == id || continues_it(kept));
            ensure!(
                !has_it || !is_held(&leader),
                "Job {id} is part of {}, which is not in the project yet. Apply or undo that first.",
                leader.id()
            );
        }
        Ok(())
    }
}

/// A member with no outcome was cut off when its leader ended.
fn outcome_of(member: &Member) -> &'static str {
    member.outcome.map_or("incomplete", Outcome::name)
}

/// A few words for a task that landed, and for any other, what the host has to act on.
fn task_summary(
    member: &Member,
    task: Option<&Record>,
    is_undone: &dyn Fn(&Record) -> bool,
) -> String {
    let facts = task.and_then(|task| Some(evidence::headline(task, task.result()?)));
    let facts = facts.unwrap_or_default();
    let trouble = match &member.state {
        MemberState::Kept if member.outcome == Some(Outcome::VerifyFailed) => {
            "It landed, but its check fails on the tree that the batch left.".into()
        }
        MemberState::Kept if task.is_some_and(is_undone) => {
            format!("{facts}. Since undone.")
        }
        MemberState::Kept if member.outcome != task.and_then(|it| Some(it.result()?.outcome)) => {
            "It landed, but the last check could not vouch for it. See the warnings.".into()
        }
        // Shows why a landed task is unverified, as when it changed nothing. "Landed" alone would
        // hide that. A warning on the sandbox may be in every task, so it is the last choice.
        MemberState::Kept if member.outcome == Some(Outcome::Unverified) => {
            let remarks = task.iter().flat_map(|task| &task.remarks);
            match remarks.min_by_key(|it| matches!(it.kind, RemarkKind::Sandbox(_))) {
                Some(warning) => format!("{facts}. {warning}"),
                None => facts,
            }
        }
        MemberState::Kept => return facts,
        MemberState::Waiting => "Not started.".into(),
        MemberState::Working => "The batch stopped before this task landed.".into(),
        MemberState::LeftOut(LeftOut::WaitsFor(index)) => {
            format!("Not started: it waits for task {}.", index + 1)
        }
        MemberState::LeftOut(LeftOut::Conflicts(files)) => {
            format!("It still conflicts with the tree in {}.", some_of(files))
        }
        MemberState::LeftOut(LeftOut::FailsMerged { command, tests }) if tests.is_empty() => {
            format!("On the merged tree this fails: {command}")
        }
        MemberState::LeftOut(LeftOut::FailsMerged { tests, .. }) => {
            format!(
                "On the merged tree it breaks {}: {}.",
                count(tests.len(), "test"),
                some_of(tests)
            )
        }
        MemberState::LeftOut(LeftOut::Error(error)) => error.clone(),
        MemberState::LeftOut(LeftOut::ItsOutcome) => {
            task.map(|task| why_left_out(task, &facts)).unwrap_or_default()
        }
    };
    one_line(&trouble, MAX_TROUBLE_CHARS)
}

fn why_left_out(task: &Record, facts: &str) -> String {
    let Some(result) = task.result() else { return "Its worker could not be stopped.".into() };
    let suspicion = task.suspicions().next().map(ToString::to_string);
    match result.outcome {
        Outcome::Blocked => result.output.clone(),
        Outcome::VerifyFailed if task.evidence.other_failures() > 0 => {
            let failed = task.evidence.examples.iter().flat_map(|it| it.failed.first());
            format!(
                "{}: {}",
                evidence::caveats(task).join(". "),
                failed.cloned().collect::<String>()
            )
        }
        Outcome::VerifyFailed => {
            let cause = task.missed_copy().map(|remark| format!("{remark} "));
            format!("{facts}. {}{}", cause.unwrap_or_default(), task.verification.tail)
        }
        _ => suspicion.or(result.error.clone()).unwrap_or_else(|| "It was cancelled.".into()),
    }
}
