//! Rewinding a job's changes to a checkpoint.

use serde::{Deserialize, Serialize};

use super::Tracker;
use super::ledger::Ledger;
use crate::copy::Exposed;
use crate::error::Result;
use crate::restore::{Direction, MergeResult, Planner, all_or_nothing};
use crate::store::Change;
use crate::store::record::{Author, Intent};
use crate::{net_changes, tree};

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

    /// Reverts what the job did after `checkpoint`. The revert is logged as a new step, so later
    /// checkpoints stay usable. Other people's edits are kept; on a conflict with one, nothing is
    /// written.
    pub fn rewind(&self, checkpoint: &Checkpoint) -> Result<MergeResult> {
        self.end_step(&mut self.state())?;
        let mut steps = self.steps()?;
        steps.retain(|step| step.at > checkpoint.0);
        let mut nets = net_changes::fold(steps)?.nets;
        // The next check builds again, and undo still has the user's own version.
        nets.retain(|net| !(net.change.by_check && net.change.is_regenerable()));
        let _lock = tree::lock(&self.tree.root)?;
        let exposed = Exposed::open(&self.tree.root, nets.iter().map(|net| &net.change))?;
        let mut planner = Planner::new(&self.tree.root);
        planner.carry(&nets, Direction::Out)?;
        let mut plan = planner.finish()?;
        if !plan.conflicts.is_empty() {
            return Ok(MergeResult::Conflict { conflicts: plan.conflicts });
        }
        let ledger = &mut self.state().ledger;
        plan.keep_overwritten(&self.tree.root, &ledger.pack)?;
        let written = match ledger.intend_all(&plan.writes) {
            Ok(()) => all_or_nothing(&self.tree.root, &plan.writes)
                .and(ledger.settle(ledger.pending_for_tool())),
            Err(error) => ledger.withdraw_tool().and(Err(error)),
        };
        self.wrap_up(ledger).and(written).and(exposed.close()).map(|()| plan.outcome(None))
    }
}

impl Ledger {
    fn intend_all(&mut self, changes: &[Change]) -> Result<()> {
        let open = changes.iter().map(|it| &it.path).filter(|it| self.pending.contains_key(it));
        self.settle(open.cloned().collect())?;
        for change in changes {
            let change = Change { after: None, ..change.clone() };
            self.reopen(Intent { change, by: Author::Tool, ..Intent::default() })?;
        }
        self.log.sync()?;
        self.heartbeat();
        Ok(())
    }
}
