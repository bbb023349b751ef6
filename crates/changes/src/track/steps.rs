//! The beginning and the end of each step: a file tool's call, a command or a check.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reasonix_base::{Lock, enter};
use reasonix_sandbox::Progress;

use super::in_flight::InFlight;
use super::keep::Effect;
use super::ledger::Ledger;
use super::open_files::OpenFiles;
use super::{State, Tracker, tool};
use crate::error::Result;
use crate::file_change::ChangeKind;
use crate::path::RelPath;
use crate::store::node::{self, now};
use crate::store::record::{Author, Begin, Intent, Record, Step};
use crate::store::{Change, unique};
use crate::tree;

/// How long a command may outlast its timeout while it is being ended.
const GRACE: Duration = Duration::from_secs(10);
/// How far a file's time can lag behind the clock.
const CLOCK_LAG_NANOS: u64 = 10_000_000;

pub(super) enum OpenStep {
    /// Holds the tree's lock, so that no other job's tool writes between our two looks at a file.
    Tool {
        _lock: Option<Lock>,
    },
    Watched,
    Unwatched {
        id: u64,
        author: Author,
    },
}

/// What one step did.
#[derive(Debug, Default)]
pub struct StepReport {
    /// The files that it changed for the job, relative to the tree and in order. By-products are
    /// left out.
    pub files: Vec<(ChangeKind, PathBuf)>,
}

impl Tracker {
    /// Begins a step in which a file tool creates, changes or deletes these absolute paths, and no
    /// others. Their old bytes are on disk when this returns; after an error, the tool must not run.
    pub fn before_write(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        self.end_step(&mut self.state())?;
        let targets = tool::targets(&self.tree, paths)?;
        let lock = tree::lock(&self.tree.root)?;
        let mut state = self.state();
        if let Err(error) = state.ledger.intend_for_tool(&targets) {
            let _ = state.ledger.withdraw_tool();
            return Err(error);
        }
        for path in &targets {
            let is_new = node::stamp_at(&path.under(&self.tree.root)) == 0;
            state.watch.packages.note(
                &self.tree,
                path,
                if is_new { Effect::Create } else { Effect::Modify },
            );
        }
        state.step = Some(OpenStep::Tool { _lock: lock });
        self.wake_background();
        Ok(())
    }

    /// Begins a step in which a command may change anything. After an error, the command must not
    /// run.
    pub fn before_command(&self, timeout: Duration) -> Result<()> {
        self.begin_command(timeout, Author::Command)
    }

    /// Begins a step for a command that checks the job's work. What it does to the job's own files
    /// is the job's. What else it leaves is not, but undo restores what it destroys.
    pub fn before_check(&self, timeout: Duration) -> Result<()> {
        self.begin_command(timeout, Author::Check)
    }

    /// Ends the step, if one is open, and logs what it changed. After an error the step stays open.
    pub fn after_step(&self) -> Result<StepReport> {
        self.end_step(&mut self.state())
    }

    /// Ends the step of a file tool that wrote nothing after all. Any change is someone else's.
    pub fn cancel_step(&self) -> Result<()> {
        let mut state = self.state();
        state.ledger.withdraw_tool()?;
        state.watch.packages = Default::default();
        self.end_step(&mut state).map(drop)
    }

    fn begin_command(&self, timeout: Duration, author: Author) -> Result<()> {
        self.end_step(&mut self.state())?;
        if author == Author::Check && self.tree.is_copy() {
            let written: Vec<_> =
                self.state().ledger.history.listed().map(|it| it.path.clone()).collect();
            crate::copy::outdate_builds(&self.tree, &written)?;
        }
        if *self.is_watched {
            let mut state = self.state();
            (state.watch.author, state.step) = (author, Some(OpenStep::Watched));
            return Ok(());
        }
        self.take_snapshot(&mut enter(&self.has_snapshot))?;
        let mut state = self.state();
        if author == Author::Check {
            self.search_packages(&mut state)?;
        } else {
            state.packages_unsearched_since.get_or_insert(now() - CLOCK_LAG_NANOS);
        }
        let time_allowed = u64::try_from(timeout.saturating_add(GRACE).as_nanos());
        let deadline = time_allowed.map_or(u64::MAX, |nanos| now().saturating_add(nanos));
        let (id, is_check) = (unique(), author == Author::Check);
        state.ledger.be_present()?;
        let log = &mut state.ledger.log;
        log.append(&Record::Begin(Begin { id, owner: self.owner, deadline, is_check }))?;
        state.step = Some(OpenStep::Unwatched { id, author });
        state.ledger.log.sync()
    }

    pub(super) fn end_step(&self, state: &mut State) -> Result<StepReport> {
        let State { ledger, watch, step, refusal, .. } = state;
        match step {
            None => return Ok(StepReport::default()),
            Some(OpenStep::Tool { .. }) => ledger.settle(ledger.pending_for_tool())?,
            Some(OpenStep::Watched) => ledger.settle_commands(&mut watch.in_flight)?,
            Some(OpenStep::Unwatched { id, author }) => {
                let step = Step { id: *id, ..Step::default() };
                ledger.measure(&self.snapshots, self.owner, step, *author, u64::MAX)?;
            }
        }
        (*step, *refusal, watch.author) = (None, None, Author::Command);
        watch.links.forget_names();
        watch.spellings = Default::default();
        ledger.note(watch.packages.take_facts(&self.tree))?;
        self.wrap_up(ledger)
    }

    pub(super) fn wrap_up(&self, ledger: &mut Ledger) -> Result<StepReport> {
        ledger.log.sync()?;
        ledger.leave_if_idle();
        ledger.step_id = unique();
        if let Some(step) = ledger.untold_edit.take() {
            self.neighbours.note_edit(step);
        }
        let changes = std::mem::take(&mut ledger.this_step).into_values().filter(Change::is_listed);
        let files = changes.map(|change| (ChangeKind::of(&change), change.path.to_path()));
        Ok(StepReport { files: files.collect() })
    }

    /// Snapshots don't enter folders of packages, and to search them after each command would be
    /// slow. So they are searched when the answer is needed.
    pub(super) fn search_packages(&self, state: &mut State) -> Result<()> {
        let Some(since) = state.packages_unsearched_since else { return Ok(()) };
        let packages = &mut state.watch.packages;
        packages.search(&self.tree, &self.snapshots.dependency_folders(self.owner), since);
        state.ledger.note(packages.take_facts(&self.tree))?;
        state.packages_unsearched_since = None;
        Ok(())
    }
}

impl Ledger {
    /// Settles all that commands have written. Where a process is left running, a path stays open
    /// while its call is under way, and gets a new intent while its file is open.
    fn settle_commands(&mut self, in_flight: &mut InFlight) -> Result<()> {
        let unreturned = in_flight.unreturned();
        let is_over = |path: &&RelPath| unreturned.get(&path.key()) != Some(&Progress::UnderWay);
        let paths: Vec<RelPath> = self.pending.keys().filter(is_over).cloned().collect();
        if paths.is_empty() {
            return Ok(());
        }
        let open_files = OpenFiles::scan().unwrap_or_default();
        let is_open = |path: &&RelPath| {
            open_files.has_processes
                && path
                    .under(&self.tree.root)
                    .symlink_metadata()
                    .is_ok_and(|it| open_files.holds(&it))
        };
        let unfinished: Vec<_> =
            paths.iter().filter(is_open).map(|path| self.pending[path].intent.clone()).collect();
        self.settle(paths)?;
        for Intent { change: Change { path, quiet, ignored, folder, .. }, by, .. } in unfinished {
            let change = Change { quiet, ignored, folder, ..Change::new(path, None, None) };
            // The write was allowed already, so there is nothing left to refuse.
            let _ = self.intend(Intent { change, by, ..Intent::default() }, Effect::Modify);
        }
        Ok(())
    }

    /// Closes a file tool's intents as if nothing had changed.
    pub(super) fn withdraw_tool(&mut self) -> Result<()> {
        let paths: Vec<RelPath> = self.pending_for_tool();
        if paths.is_empty() {
            return Ok(());
        }
        let logged = self.commit(Step { id: unique(), ..Step::default() }, Vec::new(), &paths);
        self.pending.retain(|_, open| open.intent.by != Author::Tool);
        self.leave_if_idle();
        logged
    }
}
