//! A whole plan in one job. Its tasks run side by side, and land one at a time.

mod conclusion;
mod merge;
mod task;

use std::sync::mpsc;
use std::thread;

use reasonix_control::Stop;
use reasonix_jobs::{
    Conclusion, Ending, LeftOut, Member, Origin, Placement, Plan, Record, Standing,
};

use self::merge::MergeQueue;
use self::task::Tasks;
use super::crew::{Crew, ended_as};
use crate::process::job::Job;
use crate::tree::Worktree;

pub(super) fn run(job: &Job, worktree: &Worktree, plan: &Plan) -> Result<Ending, Stop> {
    let (crew, queue) = (Crew::of(job), MergeQueue::new(job, worktree));
    let tasks = Tasks { job, plan, crew: &crew, queue: &queue };
    let earlier = take_over(&tasks)?;
    let halted = thread::scope(|scope| {
        scope.spawn(|| queue.prepare());
        let halted = schedule(&tasks, &earlier).and_then(|()| recheck(&tasks)).err();
        // A batch whose tasks all failed at once must not wait for its baseline.
        job.dismisser()();
        halted
    });
    Ok(conclusion::of(job, plan, halted))
}

/// For a resumed batch: notes what has landed already, and returns where each task stood.
fn take_over(tasks: &Tasks) -> Result<Vec<Member>, Stop> {
    let Tasks { job, crew, queue, .. } = tasks;
    let Origin::Resume { from, .. } = &job.spec.origin else {
        return Ok(job.writer.record().members);
    };
    let previous = job.store.job(from).record()?.ok_or_else(|| {
        Stop::failed(format!("The batch {from} has been removed. Start a new one."))
    })?;
    let is_in_project = !job.spec.is_isolated() && previous.placement != Placement::Undone;
    let resumes = if is_in_project { resumes_since(job, &previous) } else { Vec::new() };
    for (index, member) in previous.members.iter().enumerate() {
        let task = tasks.record_of(member)?;
        let mended = task.as_ref().and_then(|task| applied_resume(task, &resumes));
        if member.standing != Standing::Kept
            && let Some(mended) = mended
        {
            crew.note(index, ended_as(mended, Standing::Kept))?;
            continue;
        }
        let placement = task.as_ref().map_or(previous.placement, |task| task.placement);
        let is_undone = [previous.placement, placement].contains(&Placement::Undone);
        let has_landed = match (&member.standing, &task) {
            _ if is_undone => false,
            (Standing::Kept, _) => true,
            // It passed on this very tree, and writing the rest of it does no harm.
            (Standing::Landing, Some(task)) => queue.write(task)?.is_empty(),
            // The host applied it by its id.
            (_, task) => task.is_some() && placement == Placement::Applied,
        };
        let standing = if has_landed { Standing::Kept } else { Standing::Waiting };
        crew.note(index, Member { standing, ..member.clone() })?;
    }
    Ok(previous.members)
}

/// The project's resumed jobs since the first task of `previous`, the oldest first.
fn resumes_since(batch: &Job, previous: &Record) -> Vec<Record> {
    let Some(first) = previous.members.iter().filter_map(|member| member.job.as_ref()).min() else {
        return Vec::new();
    };
    let ids = batch.store.ids(Some(&batch.spec.project));
    let later = ids.iter().rev().filter(|id| *id > first);
    let jobs = later.filter_map(|id| batch.store.job(id).record().ok()?);
    jobs.filter(|job| job.spec.resumed_from().is_some()).collect()
}

/// The job with which the host finished a task by its id. Its verdict and report are the task's now.
fn applied_resume<'a>(task: &Record, resumes: &'a [Record]) -> Option<&'a Record> {
    let (mut chain, mut applied) = (vec![task.id()], None);
    for job in resumes {
        if job.spec.resumed_from().is_some_and(|from| chain.contains(&from)) {
            chain.push(job.id());
            if job.spec.is_isolated() && job.placement == Placement::Applied {
                applied = Some(job);
            }
        }
    }
    applied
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

/// A task can break the check of one that landed before it, so those run once more at the end.
fn recheck(tasks: &Tasks) -> Result<(), Stop> {
    let Tasks { job, plan, crew, queue } = tasks;
    let members = job.writer.record().members;
    let landed = members.iter().zip(&plan.tasks).enumerate().filter(|(_, (member, _))| {
        member.standing == Standing::Kept && member.conclusion == Some(Conclusion::Verified)
    });
    let checks: Vec<_> =
        landed.filter_map(|(index, (_, task))| Some((index, task.verify.as_deref()?))).collect();
    let failing = queue.failing_now(checks.iter().map(|(_, command)| *command))?;
    for (index, _) in checks.iter().filter(|(_, command)| failing.contains(command)) {
        let conclusion = Some(Conclusion::VerifyFailed);
        crew.note(*index, Member { conclusion, proof: None, ..members[*index].clone() })?;
    }
    Ok(())
}
