//! Several independent attempts at one task, side by side. The tests choose between them.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use reasonix_base::in_parallel;
use reasonix_changes::ChangeLog;
use reasonix_control::Stop;
use reasonix_evidence::Proof;
use reasonix_jobs::{Ending, Event, LeftOut, Member, Record, Spec, Standing};

use super::crew::{Crew, ended_as};
use crate::check::baseline;
use crate::process::job::Job;
use crate::tree::copy;

pub(super) fn run(job: &Job, count: u32) -> Result<Ending, Stop> {
    let crew = Crew::of(job);
    let has_winner = AtomicBool::new(false);
    let attempt = |index: &usize| {
        let spec = Spec { baseline_of: Some(job.spec.id.clone()), ..crew.terms(None) };
        let ended = crew.run(*index, spec, &|| has_winner.load(Ordering::Relaxed));
        has_winner.fetch_or(ended.as_ref().is_ok_and(is_proven), Ordering::Relaxed);
        let member = match &ended {
            Ok(attempt) => ended_as(attempt, Standing::LeftOut(LeftOut::ItsOutcome)),
            Err(stop) => Member {
                standing: Standing::LeftOut(LeftOut::Error(stop.to_string())),
                ..Member::default()
            },
        };
        crew.note(*index, member).and(ended)
    };
    let source = copy::source(job)?;
    let indices: Vec<_> = (0..count as usize).collect();
    let ended = thread::scope(|scope| {
        scope.spawn(|| baseline::share(job, &source));
        let ended = in_parallel(&indices, attempt);
        // Attempts that all failed at once must not wait for the baseline.
        job.dismisser()();
        ended
    });

    let finished =
        ended.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref().ok()?)));
    let Some((index, best)) = finished.max_by_key(|(_, attempt)| merit(attempt)) else {
        return Err(ended.into_iter().find_map(Result::err).unwrap_or(Stop::CANCELLED));
    };
    let ending = adopt(job, best)?;
    crew.note(index, ended_as(best, Standing::Kept))?;
    Ok(ending)
}

fn is_proven(attempt: &Record) -> bool {
    attempt.proof() == Some(Proof::Proven)
}

/// Orders attempts, the best last. Between equals, and between two that are proven, the one that
/// ended first is better.
fn merit(attempt: &Record) -> impl Ord + use<> {
    let evidence = if is_proven(attempt) { None } else { attempt.rank() };
    let has_changes = attempt.ending().is_some_and(|ending| !ending.changes.is_empty());
    (is_proven(attempt), evidence, has_changes, Reverse(attempt.ended()))
}

/// Makes an attempt's changes, its checks and its report the leader's own.
fn adopt(job: &Job, attempt: &Record) -> Result<Ending, Stop> {
    let dir = job.store.job(attempt.id());
    ChangeLog::open(&job.dir.changes())?.absorb(&dir.changes())?;
    for entry in dir.events()? {
        let event = entry?.event;
        if matches!(
            event,
            Event::Verified { .. } | Event::Evidence(_) | Event::Reviewed(_) | Event::Remark(_)
        ) {
            job.emit(event)?;
        }
    }
    let ending =
        attempt.ending().ok_or_else(|| Stop::failed("An attempt could not be stopped."))?;
    Ok(Ending::new(ending.conclusion, ending.output.clone(), ending.error.clone()))
}
