//! The beginning and the end of each step: a file tool's call, a command or a check.

use std::path::{Path, PathBuf};

use reasonix_base::{Lock, enter};
use reasonix_sandbox::{Progress, View};

use super::in_flight::InFlight;
use super::keep::Effect;
use super::ledger::Ledger;
use super::open_files::OpenFiles;
use super::{State, Tracker, tool};
use crate::error::{Error, Result};
use crate::file_change::ChangeKind;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::node;
use crate::store::record::{Author, Intent, Step};
use crate::store::{Change, unique};
use crate::tree;

pub(super) enum OpenStep {
    /// Holds the tree's lock, so that no other job's tool writes between our two looks at a file.
    Tool {
        _lock: Option<Lock>,
    },
    Watched,
    /// Without a watch: a command of a job in place, or a check that could destroy too much in the tree.
    InShadow,
    /// Without a watch: a check, or a command in a private copy.
    InTree,
}

/// Why a change that a command made in the shadow did not reach the project.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotCarried {
    #[error("someone else changed it while the command ran, and their version stays")]
    Conflict,
    #[error("it is a repository or too large to copy, so commands may only read it")]
    OnlyLinked,
    #[error("{0}")]
    Failed(String),
}

/// What one step did.
#[derive(Debug, Default)]
pub struct StepReport {
    /// The files that it changed for the job, relative to the tree and in order. By-products are
    /// left out.
    pub files: Vec<(ChangeKind, PathBuf)>,
    pub not_carried: Vec<(PathBuf, NotCarried)>,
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

    /// Begins a step in which a command may change anything. It must run in [`Self::view`], if there
    /// is one, and after an error not at all.
    pub fn before_command(&self) -> Result<()> {
        self.begin_command(Author::Command)
    }

    /// Begins a step for a command that checks the job's work. What it does to the job's own files
    /// is the job's. What else it leaves is not, but undo restores what it destroys. It too must run
    /// in [`Self::view`].
    pub fn before_check(&self) -> Result<()> {
        self.begin_command(Author::Check)
    }

    /// Calls `run`, which runs a command in some other copy of the project. Without a sandbox that
    /// command can reach the project too, and what it replaces there is set aside. Such calls may
    /// overlap, but this tracker must take no steps.
    pub fn during_command_elsewhere<T>(&self, run: impl FnOnce() -> T) -> Result<T> {
        let in_reach = self.in_reach_of_commands();
        if in_reach.is_empty() {
            return Ok(run());
        }
        let mut state = self.state();
        if state.ledger.unseen.is_none() {
            self.back_up(in_reach, state.ledger.allowance())?;
            state.ledger.begin_unseen(None, enter(&self.backup).as_ref())?;
        }
        state.running_elsewhere += 1;
        drop(state);
        let ran = run();
        let state = &mut *self.state();
        state.running_elsewhere -= 1;
        if state.running_elsewhere == 0 {
            state.ledger.end_unseen(enter(&self.backup).as_ref())?;
            self.wrap_up(&mut state.ledger)?;
        }
        Ok(ran)
    }

    /// Ends the step, if one is open, and logs what it changed. After an error the step stays open.
    pub fn after_step(&self) -> Result<StepReport> {
        self.end_step(&mut self.state())
    }

    /// Ends the step of a check. Where it is unclear who changed a file in the project, `repeat`
    /// is asked to run the check once more, in the given view.
    pub fn after_check(&self, mut repeat: impl FnMut(View)) -> Result<StepReport> {
        self.end_step_with(&mut self.state(), &mut repeat)
    }

    /// Ends the step of a file tool that wrote nothing after all. Any change is someone else's.
    pub fn cancel_step(&self) -> Result<()> {
        let mut state = self.state();
        state.ledger.withdraw_tool()?;
        state.watch.packages = Default::default();
        self.end_step(&mut state).map(drop)
    }

    fn begin_command(&self, author: Author) -> Result<()> {
        self.end_step(&mut self.state())?;
        if author == Author::Check {
            let mut state = self.state();
            self.carry_background(&mut state)?;
            state.may_have_background = false;
        }
        if author == Author::Check && self.tree.is_copy() {
            let written: Vec<_> =
                self.state().ledger.history.listed().map(|it| it.path.clone()).collect();
            crate::copy::outdate_builds(&self.tree, &written)?;
        }
        self.refresh(&mut enter(&self.shadow))?;
        let is_in_project =
            author == Author::Check && !self.tree.is_copy() && self.back_up_for_check()?;
        let step = match *self.shadow_place {
            None => OpenStep::Watched,
            Some(_) if is_in_project || self.tree.is_copy() => OpenStep::InTree,
            Some(_) => OpenStep::InShadow,
        };
        let in_reach = self.in_reach_of_commands();
        let is_unseen = is_in_project || !in_reach.is_empty();
        if !is_in_project {
            let allowance = self.state().ledger.allowance();
            self.back_up(in_reach, allowance)?;
        }
        let mut state = self.state();
        if is_unseen {
            let (shadow, backup) = (enter(&self.shadow), enter(&self.backup));
            state
                .ledger
                .begin_unseen(shadow.as_ref().filter(|_| is_in_project), backup.as_ref())?;
        }
        state.may_have_background |= matches!(step, OpenStep::InShadow);
        (state.watch.author, state.step) = (author, Some(step));
        Ok(())
    }

    /// Backs up what an unwatched check could destroy in the project. Returns whether it did so.
    /// If that is too much, the check runs in the shadow, where the sandbox lets it only read that data.
    fn back_up_for_check(&self) -> Result<bool> {
        let (allowance, checks_in_shadow) = {
            let state = self.state();
            (state.ledger.allowance(), state.checks_in_shadow)
        };
        let Some(place) = self.shadow_place.as_ref().filter(|_| !checks_in_shadow) else {
            return Ok(false);
        };
        let at_risk = enter(&self.shadow).iter().flat_map(|it| it.at_risk(place)).collect();
        match self.back_up(at_risk, allowance) {
            Err(Error::TooBigToBackUp { most, .. }) if place.holds_commands => {
                let mut state = self.state();
                state.checks_in_shadow = true;
                let note = Note::CheckedInShadow(RelPath::from_path(&most).into());
                state.ledger.note(vec![note]).map(|()| false)
            }
            backed_up => backed_up.map(|()| true),
        }
    }

    pub(super) fn end_step(&self, state: &mut State) -> Result<StepReport> {
        self.end_step_with(state, &mut drop)
    }

    fn end_step_with(&self, state: &mut State, repeat: &mut dyn FnMut(View)) -> Result<StepReport> {
        let State { ledger, watch, step, .. } = state;
        match step {
            None => return Ok(StepReport::default()),
            Some(OpenStep::Tool { .. }) => ledger.settle(ledger.pending_for_tool())?,
            Some(OpenStep::Watched) => ledger.settle_commands(&mut watch.in_flight)?,
            Some(OpenStep::InShadow) => {
                ledger.end_unseen(enter(&self.backup).as_ref())?;
                enter(&self.shadow).iter_mut().try_for_each(|it| state.carry_over(it))?;
            }
            Some(OpenStep::InTree) => {
                let (mut shadow, backup) = (enter(&self.shadow), enter(&self.backup));
                shadow
                    .iter_mut()
                    .try_for_each(|it| state.log_in_tree(it, backup.as_ref(), repeat))?;
            }
        }
        let State { ledger, watch, step, refusal, not_carried, .. } = state;
        (*step, *refusal, watch.author) = (None, None, Author::Command);
        watch.links.forget_names();
        watch.spellings = Default::default();
        ledger.log_if_eventful(watch.packages.take_step(&self.tree))?;
        Ok(StepReport { not_carried: std::mem::take(not_carried), ..self.wrap_up(ledger)? })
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
        Ok(StepReport { files: files.collect(), not_carried: Vec::new() })
    }

    /// Carries over what background processes have written in the shadow since the last command.
    pub(super) fn carry_background(&self, state: &mut State) -> Result<()> {
        if state.may_have_background && state.step.is_none() {
            state.step = Some(OpenStep::InShadow);
            self.end_step(state)?;
        }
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
