//! A whole plan in one job. Its tasks run side by side, and land through the merge queue.

mod conclusion;
mod task;

use std::sync::mpsc;
use std::thread;

use reasonix_changes::{OnConflict, Outcome, Placement};
use reasonix_control::Stop;
use reasonix_jobs::{Conclusion, Ending, LeftOut, Member, Plan, Standing, TaskChanges};

use self::task::Tasks;
use super::crew::{Crew, ended_as};
use super::landing::{MergeQueue, Target};
use crate::process::job::Job;
use crate::tree::copy;

pub(super) fn run(job: &Job, plan: &Plan) -> Result<Ending, Stop> {
    if job.spec.is_isolated() {
        copy::make(job, &job.store.tree_of(&job.spec))?;
    }
    let (crew, target) = (Crew::of(job), Target::of(job));
    let queue = MergeQueue::new(job, &target);
    let tasks = Tasks { job, plan, crew: &crew, queue: &queue };
    let earlier = take_over(&tasks)?;
    let ended = thread::scope(|scope| {
        // If this fails, so does the run that a task needs, and that is reported.
        scope.spawn(|| queue.prepare());
        let ended = schedule(&tasks, &earlier).and_then(|()| check_at_end(&tasks));
        // A batch whose tasks all failed at once must not wait for its baseline.
        job.dismisser()();
        ended
    });
    Ok(conclusion::of(job, plan, ended))
}

/// For a resumed batch: notes what has landed already, and returns where each task stood.
fn take_over(Tasks { job, crew, .. }: &Tasks) -> Result<Vec<Member>, Stop> {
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
                matches!(changes.merge_into(&copy, OnConflict::Refuse)?, Outcome::Merged { .. })
            }
            Placement::Held | Placement::Undone => false,
        };
        crew.note(index, ended_as(&task, if is_in { Standing::Kept } else { Standing::Waiting }))?;
    }
    Ok(job.writer.record().members)
}

/// Runs each task once all that it waits for have landed, and returns when none can run.
fn schedule(tasks: &Tasks, earlier: &[Member]) -> Result<(), Stop> {
    let Tasks { job, plan, crew, .. } = tasks;
    let mut standings: Vec<_> =
        job.writer.record().members.into_iter().map(|it| it.standing).collect();
    let (sender, ended) = mpsc::channel();
    let (mut running, mut halted) = (0, Ok(()));
    thread::scope(|scope| {
        loop {
            let is_ready = |index: &usize| {
                standings[*index] == Standing::Waiting
                    && plan.tasks[*index].after.iter().all(|it| standings[*it] == Standing::Kept)
            };
            let has_room = halted.is_ok() && running < job.settings.max_parallel_jobs;
            match (0..standings.len()).find(is_ready) {
                Some(index) if has_room => {
                    halted = job.ensure_running().and_then(|()| job.ensure_budget());
                    if halted.is_ok() {
                        (standings[index], running) = (Standing::Working, running + 1);
                        let sender = sender.clone();
                        scope
                            .spawn(move || sender.send((index, tasks.run(index, &earlier[index]))));
                    }
                }
                _ if running == 0 => return,
                _ => {
                    let Ok((index, member)) = ended.recv() else { return };
                    (standings[index], running) = (member.standing.clone(), running - 1);
                    halted = halted.clone().and(crew.note(index, member));
                }
            }
        }
    });
    halted.and_then(|()| job.ensure_running())?;
    for (index, task) in plan.tasks.iter().enumerate() {
        let missing = task.after.iter().find(|it| standings[**it] != Standing::Kept);
        if let (Standing::Waiting, Some(missing)) = (&standings[index], missing) {
            let standing = Standing::LeftOut(LeftOut::WaitsFor(*missing));
            let conclusion = Some(Conclusion::Blocked);
            crew.note(
                index,
                Member { standing, conclusion, proof: None, ..earlier[index].clone() },
            )?;
        }
    }
    Ok(())
}

/// Returns whether the batch's own `verify` has got worse.
fn check_at_end(Tasks { job, crew, queue, .. }: &Tasks) -> Result<bool, Stop> {
    let batch = job.writer.record();
    let mut landed = job.store.tasks(&batch)?;
    landed.retain(|task| batch.members[task.index].standing == Standing::Kept);
    if landed.is_empty() {
        return Ok(false);
    }
    let findings = queue.check_at_end(&landed)?;
    for (index, conclusion) in findings.tasks {
        let conclusion = Some(conclusion);
        crew.note(index, Member { conclusion, proof: None, ..batch.members[index].clone() })?;
    }
    Ok(findings.is_worse)
}
