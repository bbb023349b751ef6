//! Steps that a job takes with whole sets of changes: going back to an earlier state of its own,
//! and landing another job's work.

use serde::{Deserialize, Serialize};

use super::Tracker;
use super::ledger::Ledger;
use crate::change_log::ChangeLog;
use crate::change_set::ChangeSet;
use crate::error::Result;
use crate::net_changes;
use crate::restore::{Merger, OnConflict, Outcome};
use crate::store::record::{Author, Direction, Intent};
use crate::store::{Change, Pack, log};

/// A moment in a job's changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint(u64);

impl Checkpoint {
    /// Before all changes in the log, those of resumed jobs included.
    pub const START: Self = Self(0);
}

impl Tracker {
    /// The present moment, to [`rewind`](Self::rewind) to later.
    pub fn checkpoint(&self) -> Checkpoint {
        let ledger = &mut self.state().ledger;
        ledger.history.pin();
        Checkpoint(ledger.last_end)
    }

    /// Takes back what the job did after `checkpoint`, as a step of its own, so a later checkpoint
    /// can still be returned to. Others' edits are kept; on a conflict with one, nothing is written.
    pub fn rewind(&self, checkpoint: &Checkpoint) -> Result<Outcome> {
        self.end_step(&mut self.state())?;
        let mut steps = log::steps(&self.log_dir)?;
        steps.retain(|step| step.at > checkpoint.0);
        let nets = net_changes::fold(&Pack::in_dir(&self.log_dir), steps)?.nets;
        let merger = Merger::new(&self.tree.root, &self.log_dir, &nets, Direction::Undo);
        self.merge_as_step(Merger { is_recorded: false, ..merger }, None)
    }

    /// Applies another job's changes to this tree, as a step of this job. It is safe to repeat after
    /// a kill. With [`OnConflict::LeaveOut`], files that conflict are named in `skipped`.
    pub fn land(&self, changes: &ChangeSet, on_conflict: OnConflict) -> Result<Outcome> {
        self.end_step(&mut self.state())?;
        let merger = Merger { on_conflict, ..changes.merger(&self.tree.root, Direction::Apply) };
        let source = Pack::in_dir(merger.log_dir);
        let log = ChangeLog::open(merger.log_dir)?;
        let outcome = self.merge_as_step(merger, Some(&source))?;
        if matches!(outcome, Outcome::Merged { .. }) && !self.tree.is_copy() {
            log.mark_finished()?;
        }
        Ok(outcome)
    }

    /// `source` has the contents that the merge refers to, unless our own pack does.
    fn merge_as_step(&self, merger: Merger, source: Option<&Pack>) -> Result<Outcome> {
        let outcome = merger.run_between(
            &mut |changes| {
                let mut state = self.state();
                let intended = state.ledger.intend_merge(changes, source);
                if intended.is_err() {
                    let _ = state.ledger.withdraw_tool();
                }
                self.wake_background();
                intended
            },
            &mut || {
                let ledger = &mut self.state().ledger;
                ledger.settle(ledger.pending_for_tool())
            },
        );
        self.wrap_up(&mut self.state().ledger).and(outcome)
    }
}

impl Ledger {
    fn intend_merge(&mut self, changes: &[Change], source: Option<&Pack>) -> Result<()> {
        let open = changes.iter().map(|it| &it.path).filter(|it| self.pending.contains_key(it));
        self.settle(open.cloned().collect())?;
        for change in changes {
            let mut change = Change { after: None, ..change.clone() };
            if let Some(source) = source {
                change.relocate(|blob| self.pack.import(source, blob))?;
            }
            self.reopen(Intent { change, by: Author::Tool, ..Intent::default() })?;
        }
        self.log.sync()?;
        self.heartbeat();
        Ok(())
    }
}
