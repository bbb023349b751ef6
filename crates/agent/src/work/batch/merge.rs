//! The merge queue. It takes one finished task at a time, tests it together with what has landed
//! and with the user's own edits, and only then writes it.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard};

use reasonix_base::{Lock, enter};
use reasonix_changes::{ChangeLog, ChangeSet, Conflict, OnConflict, Outcome, display_path};
use reasonix_control::Stop;
use reasonix_evidence::newly_failing;
use reasonix_jobs::{Event, LeftOut, Placement, Record, Tree};

use crate::check::{Checked, Throwaway};
use crate::process::job::Job;
use crate::tree::Worktree;

/// Why a task cannot land as it is.
pub(super) struct Rejection {
    pub(super) reason: LeftOut,
    /// The same, for the task's worker.
    pub(super) message: String,
}

pub(super) struct MergeQueue<'a> {
    job: &'a Job,
    worktree: &'a Worktree,
    /// Whoever holds this is at the head of the queue.
    landed: Mutex<Landed>,
}

/// What is known of the batch's tree as it stands.
#[derive(Default)]
struct Landed {
    /// The batch's own check. `None` until it has run, or if there is none.
    suite: Option<Checked>,
    /// The commands that have passed since the last task landed.
    passed: HashSet<String>,
}

impl<'a> MergeQueue<'a> {
    pub(super) fn new(job: &'a Job, worktree: &'a Worktree) -> Self {
        Self { job, worktree, landed: Mutex::default() }
    }

    /// Runs the batch's check while the first tasks work. A failure shows when a task needs it.
    pub(super) fn prepare(&self) {
        drop(self.enter());
    }

    fn enter(&self) -> Result<MutexGuard<'_, Landed>, Stop> {
        let mut landed = enter(&self.landed);
        self.job.ensure_running()?;
        if let (None, Some(command)) = (&landed.suite, &self.job.spec.verify) {
            let before = self.copy()?.check(self.job, command);
            self.job.ensure_running()?;
            self.job.emit(Event::Baseline { exit: before.run.exit })?;
            landed.suite = Some(before);
        }
        Ok(landed)
    }

    fn copy(&self) -> Result<Throwaway, Stop> {
        Throwaway::of(self.job, &self.worktree.root)
    }

    /// Lands a task, or says why it cannot.
    pub(super) fn land(
        &self,
        task: &Record,
        own_check: Option<&str>,
        before_writing: &dyn Fn() -> Result<(), Stop>,
    ) -> Result<Option<Rejection>, Stop> {
        let mut landed = self.enter()?;
        let batch_check = self.job.spec.verify.as_deref();
        let mut merged = Landed::default();
        if own_check.or(batch_check).is_some() {
            let copy = self.copy()?;
            if let Outcome::Conflict { conflicts } = self.changes_of(task)?.apply(copy.root())? {
                return Ok(Some(self.conflict(&conflicts)));
            }
            // The task's own check goes first, as it is usually the quicker one.
            let second = if batch_check == own_check { None } else { batch_check };
            for command in own_check.into_iter().chain(second) {
                let earlier = if Some(command) == own_check { None } else { landed.suite.as_ref() };
                let checked = self.check(&copy, command, earlier)?;
                if !holds(&checked, earlier) {
                    return Ok(Some(failure(command, &checked, earlier)));
                }
                merged.passed.extend(checked.run.passes().then(|| command.to_owned()));
                if Some(command) == batch_check {
                    merged.suite = Some(checked);
                }
            }
        }
        self.job.ensure_running()?;
        before_writing()?;
        let conflicts = self.write(task)?;
        if !conflicts.is_empty() {
            return Ok(Some(self.conflict(&conflicts)));
        }
        if let Some(suite) = &merged.suite {
            self.job.emit(Event::Verified { exit: suite.run.exit, tail: suite.tail.clone() })?;
        }
        *landed = merged;
        Ok(None)
    }

    /// Writes a task's changes as a step of the batch, so that one undo covers all tasks. With any
    /// conflict nothing is written.
    pub(super) fn write(&self, task: &Record) -> Result<Vec<Conflict>, Stop> {
        // A task that starts now must not copy half of this one.
        let _no_copies = Lock::take(&self.job.dir.file("tree.lock"))?;
        self.job.writer.sync()?;
        if let Outcome::Conflict { conflicts } =
            self.worktree.tracker.land(&self.changes_of(task)?, OnConflict::Refuse)?
        {
            return Ok(conflicts);
        }
        self.worktree.note_touched(self.job)?;
        if self.job.spec.tree == Tree::Project {
            reasonix_control::place(&self.job.store, task.id(), Placement::Applied)?;
        }
        Ok(Vec::new())
    }

    /// Those of `commands` that fail on the batch's tree as it stands.
    pub(super) fn failing_now<'c>(
        &self,
        commands: impl Iterator<Item = &'c str>,
    ) -> Result<Vec<&'c str>, Stop> {
        let landed = enter(&self.landed);
        let unknown: BTreeSet<_> = commands.filter(|it| !landed.passed.contains(*it)).collect();
        let mut failing = Vec::new();
        if !unknown.is_empty() {
            self.job.emit(Event::Verifying)?;
            let copy = self.copy()?;
            for command in unknown {
                if !self.check(&copy, command, None)?.run.passes() {
                    failing.push(command);
                }
            }
        }
        Ok(failing)
    }

    /// A test that fails only now and then must not cost a repair, so a failure is run once more.
    fn check(
        &self,
        copy: &Throwaway,
        command: &str,
        earlier: Option<&Checked>,
    ) -> Result<Checked, Stop> {
        let mut checked = copy.check(self.job, command);
        if !holds(&checked, earlier) {
            checked = copy.check(self.job, command);
        }
        self.job.ensure_running().map(|()| checked)
    }

    fn changes_of(&self, task: &Record) -> Result<ChangeSet, Stop> {
        Ok(ChangeLog::open(&self.job.store.job(task.id()).changes())?.net()?)
    }

    fn conflict(&self, conflicts: &[Conflict]) -> Rejection {
        let cwd = self.job.spec.subdirectory();
        let files = conflicts.iter().map(|conflict| display_path(&conflict.path, cwd)).collect();
        let message = "Other work has landed in the project since you began, and your change \
            conflicts with it. You are now on the merged tree. Make your task work there, and keep \
            the other work.";
        Rejection { reason: LeftOut::Conflicts(files), message: message.into() }
    }
}

/// Whether a run passes, or fails no worse than an `earlier` one.
fn holds(checked: &Checked, earlier: Option<&Checked>) -> bool {
    let is_no_worse = |earlier: &Checked| {
        !earlier.run.passes() && newly_failing(&earlier.run, &checked.run).is_empty()
    };
    checked.run.passes() || earlier.is_some_and(is_no_worse)
}

fn failure(command: &str, checked: &Checked, earlier: Option<&Checked>) -> Rejection {
    // Output that names no tests counts as one test, whose id is the command.
    let mut tests =
        earlier.map(|earlier| newly_failing(&earlier.run, &checked.run)).unwrap_or_default();
    tests.retain(|id| id != command);
    let named = if tests.is_empty() {
        String::new()
    } else {
        format!(" These are new failures: {}.", tests.join(", "))
    };
    let message = format!(
        "Your change was merged with the other work in the project, and a check fails there.{named} \
         You are now on the merged tree. Make both work, and don't take the other work back.\n\n\
         {}",
        checked.for_model
    );
    Rejection { reason: LeftOut::FailsMerged { command: command.into(), tests }, message }
}
