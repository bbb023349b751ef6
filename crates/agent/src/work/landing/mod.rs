//! The one way in for work that was done in a private copy: attempts, the tasks of a batch, and a
//! resume of either.
//!
//! Finished work joins the [`MergeQueue`]. The thread at its head takes all the work that is
//! waiting, and [tests](trial) it on a copy of the tree as it is now, the user's own edits
//! included. Only then is it written to the [`LandingTarget`]. Rejected work goes [back to its
//! worker](rounds).

mod candidate;
mod further;
mod last_check;
mod rejection;
mod rounds;
mod target;
mod trial;
mod turns;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use reasonix_base::enter;
use reasonix_control::Stop;
use reasonix_jobs::{JobId, JobState, Record, Stage};

use self::candidate::Candidate;
pub(super) use self::rejection::Rejection;
pub(super) use self::rounds::{Landed, land_alone, may_land};
pub(super) use self::target::LandingTarget;
use self::trial::MergeTrial;
use self::turns::Turns;
use crate::process::job::Job;

/// The least that the head of the queue waits for another task whose check is under way. It waits
/// longer where checks are slow.
const MIN_WAIT_FOR_OTHERS: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

pub(super) struct MergeQueue<'a> {
    job: &'a Job,
    waiting: Mutex<Waiting>,
    /// Whoever holds this is at the head of the queue.
    trial: Mutex<MergeTrial<'a>>,
    turns: Turns,
    /// How many have landed.
    landings: AtomicUsize,
}

#[derive(Default)]
struct Waiting {
    candidates: Vec<Candidate>,
    /// The members whose workers are running their own checks, and so are about to join.
    expected: HashSet<usize>,
    decisions: HashMap<JobId, Result<Option<Rejection>, Stop>>,
}

impl<'a> MergeQueue<'a> {
    pub(super) fn new(job: &'a Job, target: &'a LandingTarget<'a>) -> Self {
        let (waiting, turns, landings) = Default::default();
        Self { job, waiting, trial: Mutex::new(MergeTrial::new(job, target)), turns, landings }
    }

    /// Hears how the worker of a member is getting on. `None` says that it has no worker now.
    pub(super) fn follow(&self, index: usize, worker: Option<&Record>) {
        let expected = &mut enter(&self.waiting).expected;
        match worker.map(|worker| &worker.state) {
            Some(JobState::Running { stage: Stage::Verifying, .. }) => expected.insert(index),
            _ => expected.remove(&index),
        };
    }

    /// Lands the work of the member with this index, or says why it cannot.
    fn land(&self, index: usize, candidate: Candidate) -> Result<Option<Rejection>, Stop> {
        let id = candidate.id.clone();
        enter(&self.waiting).candidates.push(candidate);
        self.follow(index, None);
        let mut trial = enter(&self.trial);
        if !enter(&self.waiting).decisions.contains_key(&id) {
            self.gather(trial.longest_run());
            let mut group = std::mem::take(&mut enter(&self.waiting).candidates);
            group.sort_by(|a, b| a.id.cmp(&b.id));
            let mut decisions = HashMap::new();
            let ended = trial.land(&group.iter().collect::<Vec<_>>(), &mut decisions);
            self.landings
                .fetch_add(decisions.values().filter(|it| it.is_none()).count(), Ordering::SeqCst);
            for Candidate { id, .. } in group {
                let decision = decisions
                    .remove(&id)
                    .ok_or_else(|| ended.clone().err().unwrap_or(Stop::CANCELLED));
                enter(&self.waiting).decisions.insert(id, decision);
            }
        }
        enter(&self.waiting).decisions.remove(&id).unwrap_or(Err(Stop::CANCELLED))
    }

    /// Waits for the tasks that are about to join, so that one run of the checks serves them all.
    fn gather(&self, longest_run: Duration) {
        let (mut seen, mut since) = (0, Instant::now());
        while since.elapsed() < MIN_WAIT_FOR_OTHERS + 4 * longest_run && !self.job.must_stop() {
            let waiting = enter(&self.waiting);
            if waiting.expected.is_empty() {
                return;
            }
            if std::mem::replace(&mut seen, waiting.candidates.len()) != seen {
                since = Instant::now();
            }
            drop(waiting);
            thread::sleep(POLL);
        }
    }

    /// Runs the batch's own check while the first tasks work. They share the run.
    pub(super) fn prepare(&self) -> Result<(), Stop> {
        enter(&self.trial).measure_baseline()
    }
}
