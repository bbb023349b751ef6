//! Sends rejected work back to its own worker, on the merged tree, until it lands or has had its
//! rounds.

use std::sync::atomic::Ordering;

use reasonix_base::enter;
use reasonix_control::Stop;
use reasonix_jobs::{JobResult, Outcome, Record, Work};

use super::{Candidate, LandingTarget, MergeQueue, Rejection};
use crate::check::Checked;
use crate::process::job::Job;

/// How a member's work came out of the queue.
pub(in crate::work) enum Landed {
    Yes,
    /// Its last worker didn't end well enough to be tried.
    NotTried,
    Rejected(Rejection),
}

impl MergeQueue<'_> {
    /// Lands the member with this index, or gives up, and returns its last worker. `work(None)`
    /// runs the first worker, and `work(Some((earlier, message)))` a follow-up.
    pub(in crate::work) fn work_until_landed(
        &self,
        index: usize,
        work: impl Fn(Option<(&Record, String)>) -> Result<Record, Stop>,
    ) -> Result<(Record, Landed), Stop> {
        let ended = self.go_rounds(index, work);
        self.follow(index, None);
        self.turns.release(index);
        ended
    }

    fn go_rounds(
        &self,
        index: usize,
        work: impl Fn(Option<(&Record, String)>) -> Result<Record, Stop>,
    ) -> Result<(Record, Landed), Stop> {
        let is_batch = matches!(self.job.spec.work, Work::Batch(_));
        let mut rounds_left = self.job.settings.repair_rounds;
        let mut landings_before = self.landings.load(Ordering::SeqCst);
        let mut worker = work(None)?;
        while may_land(&worker) && (is_batch || is_verified(&worker)) {
            let candidate = Candidate::of(self.job, &worker)?;
            let files: Vec<_> =
                candidate.changes.files().iter().map(|it| it.path.clone()).collect();
            if self.turns.is_contested(index, &files) {
                self.follow(index, None);
                self.turns.wait_for(&files);
            }
            let Some(rejection) = self.land(index, candidate)? else {
                return Ok((worker, Landed::Yes));
            };
            let has_lost_a_race = self.landings.load(Ordering::SeqCst) != landings_before;
            match &rejection {
                // For a single job, a conflict means that the user is editing those lines. They
                // decide what to do with the result.
                Rejection::Conflicts(_) if !is_batch => {
                    return Ok((worker, Landed::Rejected(rejection)));
                }
                Rejection::Conflicts(_) if has_lost_a_race => {}
                _ if rounds_left == 0 => return Ok((worker, Landed::Rejected(rejection))),
                _ => rounds_left -= 1,
            }
            if let Rejection::Conflicts(files) = &rejection {
                self.turns.reserve(index, files);
            }
            self.job.ensure_running()?;
            landings_before = self.landings.load(Ordering::SeqCst);
            worker = work(Some((&worker, rejection.for_worker())))?;
        }
        Ok((worker, Landed::NotTried))
    }

    /// Lowers a single job's outcome if its work didn't land, or can't be shown to pass in the
    /// project.
    pub(in crate::work) fn conclude(
        &self,
        landed: &Landed,
        result: &mut JobResult,
    ) -> Result<(), Stop> {
        // If a check fails without naming any test, as with a broken build, it may hide failures
        // that the job caused.
        let is_blind = |(it, _): &(Checked, _)| !it.run.passes() && it.run.ran() == 0;
        match landed {
            Landed::Rejected(rejection) => return rejection.tell(self.job, result),
            Landed::Yes if enter(&self.trial).known.values().any(is_blind) => {
                result.outcome = Outcome::Unverified;
            }
            Landed::Yes | Landed::NotTried => {}
        }
        Ok(())
    }
}

/// Lands the job's own work, for a resume that is to end in the project.
pub(in crate::work) fn land_alone(job: &Job, result: &mut JobResult) -> Result<(), Stop> {
    job.act("Applying the result".into())?;
    let target = LandingTarget::of(job);
    let queue = MergeQueue::new(job, &target);
    let rejection = queue.land(0, Candidate::of(job, &job.writer.record())?)?;
    queue.conclude(&rejection.map_or(Landed::Yes, Landed::Rejected), result)
}

pub(in crate::work) fn may_land(worker: &Record) -> bool {
    let outcome = worker.result().map(|result| result.outcome);
    matches!(outcome, Some(Outcome::Verified | Outcome::Unverified))
}

fn is_verified(worker: &Record) -> bool {
    worker.result().is_some_and(|result| result.outcome == Outcome::Verified)
}
