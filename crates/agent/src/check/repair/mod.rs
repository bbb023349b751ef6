//! The loop of checks and repairs, as a function from an event to the next action.
//!
//! It does no I/O: `work/task.rs` carries out each [`RepairAction`], and reports what came of it as an
//! [`RepairEvent`]. A job that fails a check, is repaired into something worse and gives up goes:
//!
//! ```text
//! Checked(a) -> Ask(Repair)    Answered(b) -> Check    Checked(b) -> Rewind
//! Rewound    -> Check          Checked(a)  -> End
//! ```

mod fault;
mod ladder;
#[cfg(test)]
mod tests;

use reasonix_evidence::{Grade, Rank};

pub(crate) use self::ladder::{Fault, Ladder, Remedy};
use super::report::JobEffect;

/// A tree that was checked.
#[derive(Clone, Debug)]
pub(crate) struct CheckedTree {
    /// Equal for two trees with the same files.
    pub(crate) tree: String,
    grade: Grade,
    rank: Rank,
    effect: JobEffect,
    fault: Fault,
}

impl CheckedTree {
    /// A tree with no changes, or a suspect one, is never worth going back to.
    fn is_better_than(&self, other: &Self) -> bool {
        let is_work = |it: &Self| it.effect == JobEffect::Changed && it.grade != Grade::Suspect;
        is_work(self)
            && other.effect != JobEffect::Reverted
            && (self.rank > other.rank || !is_work(other))
    }
}

/// How the model's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnEnd {
    Done,
    Blocked,
    /// The job ran out of money, time or turns.
    Stopped,
}

#[derive(Debug)]
pub(crate) enum RepairEvent {
    Checked(CheckedTree),
    /// The model was given the tree `before`, and left it as `after`.
    Answered {
        answer: TurnEnd,
        before: String,
        after: String,
    },
    /// False if someone else has since edited the same lines, so that nothing was written.
    Rewound(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RepairAction {
    Check,
    /// Asks about the [last](Repair::last) attempt.
    Ask(Remedy),
    /// Goes back to the tree of the [best](Repair::best) attempt.
    Rewind,
    /// `on` is the attempt whose report describes the tree, if any does.
    End {
        on: Option<usize>,
        answer: TurnEnd,
    },
}

pub(crate) struct Repair {
    ladder: Ladder,
    attempts: Vec<CheckedTree>,
    best: usize,
    /// The tree as it is now.
    tree: String,
    asked: Option<Remedy>,
    answer: TurnEnd,
    /// The next check is the last.
    is_ending: bool,
}

impl Repair {
    /// The first action is [`RepairAction::Check`].
    pub(crate) fn new(ladder: Ladder) -> Self {
        let (attempts, best, tree, asked, is_ending) = Default::default();
        Self { ladder, attempts, best, tree, asked, answer: TurnEnd::Done, is_ending }
    }

    /// What is left of the ladder, for another round after a review or an instruction.
    pub(crate) fn into_ladder(self) -> Ladder {
        self.ladder
    }

    /// Attempts are numbered from 0, in the order of their checks.
    pub(crate) fn last(&self) -> usize {
        self.attempts.len() - 1
    }

    pub(crate) fn best(&self) -> usize {
        self.best
    }

    /// Whether some attempt has fixed a test, and broken no more than it fixed.
    pub(crate) fn has_progress(&self) -> bool {
        self.attempts[self.best].rank.is_progress()
    }

    /// `must_stop` says that the job can start nothing more.
    pub(crate) fn step(&mut self, event: RepairEvent, must_stop: bool) -> RepairAction {
        match event {
            RepairEvent::Checked(attempt) => {
                self.tree.clone_from(&attempt.tree);
                let is_best =
                    self.attempts.get(self.best).is_none_or(|it| attempt.is_better_than(it));
                self.attempts.push(attempt);
                self.best = if is_best { self.last() } else { self.best };
                if self.is_ending { self.end(Some(self.last())) } else { self.go_on(must_stop) }
            }
            RepairEvent::Answered { answer, before, after } => {
                let has_changed = before != after;
                (self.answer, self.tree) = (answer, after);
                if !has_changed && self.asked.is_some_and(Remedy::may_be_declined) {
                    // The model kept its work as it was, or could not be asked. The last report
                    // still describes the tree.
                    self.answer = TurnEnd::Done;
                    return self.finish(must_stop);
                }
                let is_worth_checking = match answer {
                    // After a rewind the tree is the original again. If the stronger model then
                    // edits nothing, running `verify` would only repeat the baseline.
                    TurnEnd::Done => has_changed || before == self.attempts[self.last()].tree,
                    TurnEnd::Blocked => has_changed,
                    // A job that ran out of money or turns is checked once more only to decide
                    // whether to rewind to a better tree.
                    TurnEnd::Stopped => has_changed && self.has_progress() && !must_stop,
                };
                if is_worth_checking { RepairAction::Check } else { self.go_on(must_stop) }
            }
            RepairEvent::Rewound(true) => self.end_on_best(must_stop),
            RepairEvent::Rewound(false) => self.end_here(),
        }
    }

    fn go_on(&mut self, must_stop: bool) -> RepairAction {
        let CheckedTree { fault, rank, .. } = self.attempts[self.last()];
        let can_ask = self.answer == TurnEnd::Done && !must_stop;
        self.asked = can_ask.then(|| self.ladder.next(fault, rank)).flatten();
        self.asked.map_or_else(|| self.finish(must_stop), RepairAction::Ask)
    }

    fn finish(&mut self, must_stop: bool) -> RepairAction {
        let (last, best) = (&self.attempts[self.last()], &self.attempts[self.best]);
        let is_worse = if self.tree != last.tree {
            self.answer != TurnEnd::Stopped || self.has_progress()
        } else if last.grade == Grade::Suspect {
            // A suspect tree is rewound only to one that made progress. Otherwise the host would
            // see a plain failure, and never hear of the shortcut.
            self.has_progress()
        } else {
            best.is_better_than(last)
        };
        match is_worse {
            false => self.end_here(),
            true if self.tree == best.tree => self.end_on_best(must_stop),
            true => RepairAction::Rewind,
        }
    }

    fn end_on_best(&mut self, must_stop: bool) -> RepairAction {
        // `verify.exit` and its tail are those of the last run, which has to be on this tree.
        self.is_ending =
            self.attempts[self.last()].tree != self.attempts[self.best].tree && !must_stop;
        if self.is_ending { RepairAction::Check } else { self.end(Some(self.best)) }
    }

    fn end_here(&mut self) -> RepairAction {
        let is_checked = self.tree == self.attempts[self.last()].tree;
        self.is_ending = !is_checked && self.answer != TurnEnd::Stopped;
        if self.is_ending { RepairAction::Check } else { self.end(is_checked.then(|| self.last())) }
    }

    fn end(&self, on: Option<usize>) -> RepairAction {
        RepairAction::End { on, answer: self.answer }
    }
}
