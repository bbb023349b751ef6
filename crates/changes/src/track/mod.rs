//! Brackets a running job's steps, and logs what each one changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use crate::activity::{Busy, Marker};
use crate::change_log::{self, ChangeLog};
use crate::change_set::ChangeSet;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::step::{Ending, Latest, Site, write};
use crate::store::lock::enter;
use crate::store::log::{self, Action, Begin, Change, Record, Step, Writer};
use crate::store::node::{Node, nanos};

/// How long a file tool may take, and how long a command may outlast its timeout while it is being
/// ended.
const GRACE: Duration = Duration::from_secs(10);

/// Measures one job's changes to one tree. Steps come one at a time; everything else may be called
/// from any thread.
pub struct Tracker {
    site: Site,
    /// Names this tracker's files in the cache.
    owner: u64,
    /// How far the trace of other jobs went when this one began.
    trace_start: u64,
    closed: AtomicBool,
    /// Whether the first snapshot exists. Held while a snapshot is taken outside a step.
    warm: Mutex<bool>,
    steps: Mutex<Steps>,
    touched: Mutex<BTreeSet<RelPath>>,
}

#[derive(Default)]
struct Steps {
    open: Option<(Begin, Marker)>,
    latest: Latest,
    last_end: u64,
}

impl Tracker {
    /// Prepares to track `tree`, a project root or a private copy, without reading it.
    pub fn open(tree: &Path, cache_dir: &Path, log_dir: &Path) -> Result<Self> {
        ChangeLog::open(log_dir)?.recover(tree, cache_dir)?;
        let site = Site::new(tree, cache_dir, log_dir)?;
        let tracker = Self {
            owner: unique(),
            trace_start: site.activity.offset(),
            site,
            closed: AtomicBool::new(false),
            warm: Mutex::new(false),
            steps: Mutex::default(),
            touched: Mutex::default(),
        };
        log::read(log_dir, |record| {
            tracker.remember_record(&mut enter(&tracker.steps), &record);
            Ok(())
        })?;
        Ok(tracker)
    }

    /// Takes the first snapshot, which reads every file that no earlier job has. Only commands wait
    /// for it.
    pub fn warm_up(&self) -> Result<()> {
        let mut warm = enter(&self.warm);
        if *warm { Ok(()) } else { self.take_snapshot(&mut warm) }
    }

    /// Begins a step in which a file tool creates, changes or deletes these absolute paths, and
    /// no others. Their old bytes are on disk when this returns; after an error, the tool
    /// must not run.
    pub fn before_write(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let mut steps = self.between_steps()?;
        let targets = write::targets(&self.site, paths)?;
        let marker = self.site.activity.announce(self.owner, &Busy::Writing(targets.clone()))?;
        let before = write::capture(&self.site, &targets, |path| steps.latest.get(path))?;
        self.log_begin(&mut steps, Action::Write { targets, before }, Duration::ZERO, marker)
    }

    /// Begins a step in which a command may change anything. After an error, the command must not
    /// run.
    pub fn before_command(&self, timeout: Duration) -> Result<()> {
        self.begin_command(timeout, false)
    }

    /// Begins a step for a command that checks the job's work. What it leaves is not listed, and
    /// what it overwrites or deletes is set aside and reported.
    pub fn before_check(&self, timeout: Duration) -> Result<()> {
        self.begin_command(timeout, true)
    }

    fn begin_command(&self, timeout: Duration, is_check: bool) -> Result<()> {
        self.warm_up()?;
        let mut steps = self.between_steps()?;
        let marker = self.site.activity.announce(self.owner, &Busy::Running)?;
        let trace_offset = self.site.activity.offset();
        let overlapped =
            self.site.activity.others(self.owner).iter().any(|busy| matches!(busy, Busy::Running));
        self.take_snapshot(&mut enter(&self.warm))?;
        self.log_begin(
            &mut steps,
            Action::Command { trace_offset, overlapped, is_check },
            timeout,
            marker,
        )
    }

    /// Ends the step, if one is open, and logs what it changed. After an error the step stays open.
    pub fn after_step(&self) -> Result<()> {
        self.between_steps().map(drop)
    }

    /// The same, for a command's step. Where commands of several jobs overlap, a changed file goes
    /// to the job whose `script` names it.
    pub fn after_command(&self, script: &str) -> Result<()> {
        self.end_step(script).map(drop)
    }

    /// The files that any step has changed so far, relative to the tree and in order. Reads nothing
    /// from disk.
    pub fn touched(&self) -> Vec<PathBuf> {
        enter(&self.touched).iter().map(RelPath::to_path).collect()
    }

    /// Takes in the finished steps of another log that this one lacks: a child's, or those of a
    /// resumed job.
    pub fn absorb(&self, other_log_dir: &Path) -> Result<()> {
        let mut steps = enter(&self.steps);
        let records = change_log::absorb(&self.site.log_dir, other_log_dir)?;
        records.iter().for_each(|record| self.remember_record(&mut steps, record));
        Ok(())
    }

    /// The net changes of the steps that have ended.
    pub fn net(&self) -> Result<ChangeSet> {
        ChangeSet::read(&self.site.log_dir)
    }

    /// Whether another job has edited this tree since the tracker was opened. Steps that were
    /// absorbed don't count.
    pub fn others_edited(&self) -> Result<bool> {
        let mut foreign: BTreeSet<u64> = self
            .site
            .activity
            .since(self.trace_start)
            .filter(|trace| trace.edited)
            .map(|trace| trace.step)
            .collect();
        log::read(&self.site.log_dir, |record| {
            if let Record::Step(step) = record {
                foreign.remove(&step.id);
            }
            Ok(())
        })?;
        Ok(!foreign.is_empty())
    }

    /// Says that no further command will run: a snapshot in progress stops with [`Error::Closed`],
    /// and the snapshot's space is freed. An open step can still be ended. Never waits.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        if self.steps.try_lock().is_ok_and(|steps| steps.open.is_none()) {
            self.site.snapshots.discard(self.owner);
        }
    }

    fn take_snapshot(&self, warm: &mut bool) -> Result<()> {
        if self.closed.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        let touched = enter(&self.touched).clone();
        self.site.snapshots.refresh(self.owner, !*warm, touched, &self.closed)?;
        *warm = true;
        Ok(())
    }

    /// Ends any open step, and holds off other threads.
    fn between_steps(&self) -> Result<MutexGuard<'_, Steps>> {
        self.end_step("")
    }

    fn end_step(&self, script: &str) -> Result<MutexGuard<'_, Steps>> {
        let mut steps = enter(&self.steps);
        if let Some((begin, _)) = &steps.open {
            let step = self.site.finish(
                &Writer::lock(&self.site.log_dir)?,
                begin,
                Ending::Seen,
                script,
                &steps.latest,
            )?;
            steps.open = None;
            self.remember(&mut steps, &step);
        }
        Ok(steps)
    }

    fn log_begin(
        &self,
        steps: &mut Steps,
        action: Action,
        timeout: Duration,
        marker: Marker,
    ) -> Result<()> {
        let deadline =
            SystemTime::now().checked_add(timeout.min(Duration::from_secs(1 << 30)) + GRACE);
        let deadline = deadline.map_or(u64::MAX, nanos);
        let begin =
            Begin { id: unique(), owner: self.owner, follows: steps.last_end, deadline, action };
        Writer::lock(&self.site.log_dir)?.append(&[Record::Begin(begin.clone())])?;
        steps.open = Some((begin, marker));
        Ok(())
    }

    fn remember_record(&self, steps: &mut Steps, record: &Record) {
        if let Record::Step(step) = record {
            self.remember(steps, step);
        }
    }

    fn remember(&self, steps: &mut Steps, step: &Step) {
        steps.last_end = steps.last_end.max(step.at);
        let listed = step.changes.iter().filter(|change| change.is_listed());
        enter(&self.touched).extend(listed.map(|change| change.path.clone()));
        let contents = |change: &Change| {
            let last = change.after.as_ref().or(change.before.as_ref());
            Some((change.path.clone(), last.and_then(Node::blob)?.clone()))
        };
        steps.latest.extend(step.changes.iter().filter_map(contents));
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.close();
    }
}

/// A number that no other process or call will come up with.
fn unique() -> u64 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
