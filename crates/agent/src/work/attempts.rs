//! Several independent attempts at one task, side by side. The tests choose between them.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_base::in_parallel;
use reasonix_control::Stop;
use reasonix_evidence::Proof;
use reasonix_jobs::{Event, JobResult, LeftOut, Member, MemberState, Record};

use super::landing::{LandingTarget, MergeQueue};
use super::pool::{MemberPool, ended_as};
use crate::process::job::Job;

/// The best attempt lands as the one task of a batch would, unless the job is to stay in its copy.
pub(super) fn run(job: &Job, count: u32) -> Result<JobResult, Stop> {
    let pool = MemberPool::of(job);
    let (index, best) = race(&pool, count)?;
    adopt(job, &pool, index, &best)?;
    if !job.spec.applies_itself {
        return result_of(&best);
    }
    let target = LandingTarget::of(job);
    let queue = MergeQueue::new(job, &target);
    let (last, landed) = queue.work_until_landed(index, |follows| {
        let Some(follows) = follows else { return Ok(best.clone()) };
        let repaired = pool.run(index, pool.terms(Some(follows)), &|_| false)?;
        adopt(job, &pool, index, &repaired).map(|()| repaired)
    })?;
    let mut result = result_of(&last)?;
    queue.conclude(&landed, &mut result)?;
    Ok(result)
}

/// Returns the best attempt, and its index.
fn race(pool: &MemberPool, count: u32) -> Result<(usize, Record), Stop> {
    let has_winner = AtomicBool::new(false);
    let attempt = |index: &usize| {
        let ended = pool.run(*index, pool.terms(None), &|_| has_winner.load(Ordering::Relaxed));
        has_winner.fetch_or(ended.as_ref().is_ok_and(is_proven), Ordering::Relaxed);
        let member = match &ended {
            Ok(attempt) => ended_as(attempt, MemberState::LeftOut(LeftOut::ItsOutcome)),
            Err(stop) => Member {
                state: MemberState::LeftOut(LeftOut::Error(stop.to_string())),
                ..Member::default()
            },
        };
        pool.note(*index, member).and(ended)
    };
    let ended = in_parallel(&(0..count as usize).collect::<Vec<_>>(), attempt);
    let finished =
        ended.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref().ok()?)));
    match finished.max_by_key(|(_, attempt)| merit(attempt)) {
        Some((index, best)) => Ok((index, best.clone())),
        None => Err(ended.into_iter().find_map(Result::err).unwrap_or(Stop::CANCELLED)),
    }
}

fn is_proven(attempt: &Record) -> bool {
    attempt.proof() == Some(Proof::Proven)
}

/// Orders attempts, the best last. Between equals, and between two that are proven, the one that
/// ended first is better.
fn merit(attempt: &Record) -> impl Ord + use<> {
    let evidence = if is_proven(attempt) { None } else { attempt.rank() };
    let has_changes = attempt.result().is_some_and(|result| !result.changes.is_empty());
    (is_proven(attempt), evidence, has_changes, Reverse(attempt.ended()))
}

/// Makes an attempt's changes, its checks and its report the leader's own.
fn adopt(job: &Job, pool: &MemberPool, index: usize, attempt: &Record) -> Result<(), Stop> {
    for entry in job.store.job(attempt.id()).events()? {
        let event = entry?.event;
        if matches!(
            event,
            Event::Baseline { .. }
                | Event::Verified { .. }
                | Event::Evidence(_)
                | Event::Reviewed(_)
                | Event::Remark(_)
        ) {
            job.emit(event)?;
        }
    }
    pool.note(index, ended_as(attempt, MemberState::Kept))
}

fn result_of(attempt: &Record) -> Result<JobResult, Stop> {
    let result =
        attempt.result().ok_or_else(|| Stop::failed("An attempt could not be stopped."))?;
    let JobResult { outcome, output, error, cause, .. } = result.clone();
    Ok(JobResult { cause, ..JobResult::new(outcome, output, error) })
}
