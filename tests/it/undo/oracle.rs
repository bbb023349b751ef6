//! What the sequence test expects. Each worker turns on one switch, a line that is its own, so a
//! tree is the set of switches that are on, and so is a job's diff.

use std::collections::{BTreeMap, BTreeSet};

pub(super) type Switches = BTreeSet<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Held,
    In,
    /// It landed where the user had already made the change, which stays theirs.
    ByHand,
    /// By the job with this id.
    Undone {
        by: usize,
    },
}

/// Where we last put each switch's patch. The tree may differ, after the user's own moves.
#[derive(Debug, Default)]
pub(super) struct Oracle(BTreeMap<usize, Place>);

impl Oracle {
    /// A job has ended with these changes, which it says are in the project or not. Returns the
    /// tree that must follow.
    pub(super) fn ended(
        &mut self,
        changes: &Switches,
        is_in_project: bool,
        tree: &Switches,
    ) -> Switches {
        let mut tree = tree.clone();
        for switch in changes {
            let place = self.0.entry(*switch).or_insert(Place::Held);
            if is_in_project && !matches!(place, Place::In | Place::ByHand) {
                *place = if tree.insert(*switch) { Place::In } else { Place::ByHand };
            }
        }
        tree
    }

    /// Those of a job's changes that a resume of it must still have.
    pub(super) fn inherited(&self, changes: &Switches, tree: &Switches) -> Switches {
        let is_live = |switch: &usize| match self.0[switch] {
            Place::Held => true,
            Place::In | Place::ByHand => tree.contains(switch),
            Place::Undone { .. } => false,
        };
        changes.iter().copied().filter(is_live).collect()
    }

    /// Only what we put in comes out. What is missing from the tree stays ours, as it may come back.
    pub(super) fn undo(&mut self, by: usize, changes: &Switches, tree: &Switches) -> Switches {
        let mut tree = tree.clone();
        for (switch, place) in self.0.iter_mut().filter(|(switch, _)| changes.contains(switch)) {
            if matches!(place, Place::Held | Place::ByHand)
                || (*place == Place::In && tree.remove(switch))
            {
                *place = Place::Undone { by };
            }
        }
        tree
    }

    pub(super) fn apply(&mut self, changes: &Switches, tree: &Switches) -> Switches {
        self.0.extend(changes.iter().map(|switch| (*switch, Place::In)));
        tree | changes
    }

    /// The job that last undid a switch, unless it has been applied since.
    pub(super) fn undone_by(&self, switch: usize) -> Option<usize> {
        let Some(Place::Undone { by }) = self.0.get(&switch) else { return None };
        Some(*by)
    }

    pub(super) fn known(&self) -> Vec<usize> {
        self.0.keys().copied().collect()
    }
}
