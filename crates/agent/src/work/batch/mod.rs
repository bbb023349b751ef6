//! A whole plan in one job. Its tasks run side by side, and land through the merge queue.

mod summary;
mod task;

use std::sync::mpsc;
use std::thread;

use reasonix_changes::{MergeResult, OnConflict, Placement};
use reasonix_control::Stop;
use reasonix_jobs::{JobResult, LeftOut, Member, MemberState, Outcome, Plan, TaskChanges};

use self::task::Tasks;
use super::landing::{LandingTarget, MergeQueue};
use super::pool::{MemberPool, ended_as};
use crate::process::job::Job;
use crate::tree::copy;

pub(super) fn run(job: &Job, plan: &Plan) -> Result<JobResult, Stop> {
    if job.spec.is_isolated() {
        copy::make(job, &job.store.tree_of(&job.spec))?;
    }
    let (pool, target) = (MemberPool::of(job), LandingTarget::of(job));
    let queue = MergeQueue::new(job, &target);
    let tasks = Tasks { job, plan, pool: &pool, queue: &queue };
    let earlier = take_over(&tasks)?;
    let ended = thread::scope(|scope| {
        // An error is ignored here, since the first task that needs this run fails the same way and
        // reports it.
        scope.spawn(|| queue.prepare());
        let ended = schedule(&tasks, &earlier).and_then(|()| check_at_end(&tasks));
        // A batch whose tasks all failed at once must not wait for its baseline.
        job.dismisser()();
        ended
    });
    Ok(summary::of(job, plan, ended))
}

/// For a resumed batch: records which tasks have landed already, and returns each task's state.
fn take_over(Tasks { job, pool, .. }: &Tasks) -> Result<Vec<Member>, Stop> {
    let Some(from) = job.spec.resumed_from() else { return Ok(job.writer.record().members) };
    let previous = job.store.job(from).record()?.ok_or_else(|| {
        Stop::failed(format!("The batch {from} has been removed. Start a new one."))
    })?;
    for TaskChanges { index, job: task, stack, has_landed, .. } in job.store.tasks(&previous)? {
        job.store.log(&job.spec.project).recover(&[stack])?;
        let is_in = match job.store.placement(&task)? {
            Placement::Applied | Placement::Partly => true,
            Placement::Held if has_landed && job.spec.is_isolated() => {
                let (changes, copy) = (job.store.changes(&task)?, job.store.tree_of(&job.spec));
                matches!(changes.merge_into(&copy, OnConflict::Refuse)?, MergeResult::Merged { .. })
            }
            Placement::Held | Placement::Undone => false,
        };
        pool.note(
            index,
            ended_as(&task, if is_in { MemberState::Kept } else { MemberState::Waiting }),
        )?;
    }
    Ok(job.writer.record().members)
}

/// Runs each task once all that it waits for have landed, and returns when none can run.
fn schedule(tasks: &Tasks, earlier: &[Member]) -> Result<(), Stop> {
    let Tasks { job, plan, pool, .. } = tasks;
    let mut states: Vec<_> = job.writer.record().members.into_iter().map(|it| it.state).collect();
    let (sender, ended) = mpsc::channel();
    let (mut running, mut halted) = (0, Ok(()));
    thread::scope(|scope| {
        loop {
            let is_ready = |index: &usize| {
                states[*index] == MemberState::Waiting
                    && plan.tasks[*index].after.iter().all(|it| states[*it] == MemberState::Kept)
            };
            let has_room = halted.is_ok() && running < job.settings.max_parallel_jobs;
            match (0..states.len()).find(is_ready) {
                Some(index) if has_room => {
                    halted = job.ensure_running().and_then(|()| job.ensure_budget());
                    if halted.is_ok() {
                        (states[index], running) = (MemberState::Working, running + 1);
                        let sender = sender.clone();
                        scope
                            .spawn(move || sender.send((index, tasks.run(index, &earlier[index]))));
                    }
                }
                _ if running == 0 => return,
                _ => {
                    let Ok((index, member)) = ended.recv() else { return };
                    (states[index], running) = (member.state.clone(), running - 1);
                    halted = halted.clone().and(pool.note(index, member));
                }
            }
        }
    });
    halted.and_then(|()| job.ensure_running())?;
    for (index, task) in plan.tasks.iter().enumerate() {
        let missing = task.after.iter().find(|it| states[**it] != MemberState::Kept);
        if let (MemberState::Waiting, Some(missing)) = (&states[index], missing) {
            let state = MemberState::LeftOut(LeftOut::WaitsFor(*missing));
            let outcome = Some(Outcome::Blocked);
            pool.note(index, Member { state, outcome, proof: None, ..earlier[index].clone() })?;
        }
    }
    Ok(())
}

/// Returns whether the batch's own `verify` has got worse.
fn check_at_end(Tasks { job, pool, queue, .. }: &Tasks) -> Result<bool, Stop> {
    let batch = job.writer.record();
    let mut landed = job.store.tasks(&batch)?;
    landed.retain(|task| batch.members[task.index].state == MemberState::Kept);
    if landed.is_empty() {
        return Ok(false);
    }
    let findings = queue.check_at_end(&landed)?;
    for (index, outcome) in findings.tasks {
        let outcome = Some(outcome);
        pool.note(index, Member { outcome, proof: None, ..batch.members[index].clone() })?;
    }
    Ok(findings.is_worse)
}
