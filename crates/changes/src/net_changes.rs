//! Folds a job's steps into one change for each path.

use std::collections::{BTreeMap, BTreeSet};

use crate::diff::merge;
use crate::error::Result;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::node::is_dir;
use crate::store::record::Step;
use crate::store::{Change, FolderKind, Node};

/// The job's net change to one path.
#[derive(Clone, Debug)]
pub(crate) struct Net {
    /// `before` includes other people's edits between the job's steps, where they can be separated
    /// from the job's.
    pub(crate) change: Change,
    /// The state that undo restores. It differs from `change.before` when someone edited the job's
    /// own lines between two steps, since undo must keep their version of those lines.
    pub(crate) undone: Option<Node>,
}

impl Net {
    pub(crate) fn new(change: Change) -> Self {
        Self { undone: change.before.clone(), change }
    }

    /// Whether undo keeps someone else's version of the job's work.
    pub(crate) fn is_reworked(&self) -> bool {
        self.change.is_listed() && self.undone != self.change.before
    }

    fn has_effect(&self) -> bool {
        self.change.before != self.change.after || self.undone != self.change.after
    }

    /// Adds a change that was made on top of this one.
    fn extend(&mut self, next: Change) -> Result<()> {
        if next.by_check && !self.has_effect() {
            *self = Self::new(next);
            return Ok(());
        }
        // Each change made by a check starts from the user's version, not from what an earlier
        // check left.
        let is_restart = self.change.by_check && self.change.before == next.before;
        let Self { change, undone } = self;
        // A mode-only change may have stored just a hash. Take the contents from the later change.
        for state in [&mut change.before, &mut change.after, &mut *undone] {
            if let (Some(Node::File { blob, .. }), Some(Node::File { blob: kept, .. })) =
                (state, &next.before)
                && blob.is_hash_only()
                && blob == kept
            {
                blob.clone_from(kept);
            }
        }
        let is_new_dir = is_dir(&next.before) && is_dir(&change.after) && !is_dir(&change.before);
        if next.before != change.after && !is_new_dir && !is_restart {
            let factored = merge::states(&change.after, &next.before, &change.before)?;
            // A build artifact that was rebuilt between steps is not an edit to preserve.
            let is_rebuilt = change.before.is_none() && next.is_regenerable();
            if *undone != change.before && !is_rebuilt {
                *undone = merge::states(&change.after, &next.before, undone)?.value;
            } else if !is_rebuilt {
                undone.clone_from(&factored.value);
            }
            if factored.clean {
                (change.before, change.dated) = (factored.value, None);
            }
        }
        change.follow_with(&next);
        Ok(())
    }

    /// Adds a change that may have been made concurrently with this one, such as another task's.
    fn combine(&mut self, next: Self) -> Result<()> {
        let (Change { before, after, .. }, mut next) = (&self.change, next.change);
        let merged = merge::carry(&next.before, after, &next.after)?;
        let is_built_on_this = || {
            let with_this = merge::carry(before, &next.before, after);
            with_this.map(|it| it.clean && it.value == next.before)
        };
        if merged.clean {
            (next.before, next.after) = (after.clone(), merged.value);
        } else if !is_built_on_this()?
            && let Some(union) = merge::union(&next.before, after, &next.after)?
        {
            (next.before, next.after) = (after.clone(), Some(union));
        }
        self.extend(next)
    }
}

/// The net effect of some steps.
#[derive(Debug, Default)]
pub(crate) struct Folded {
    /// In path order.
    pub(crate) nets: Vec<Net>,
    pub(crate) notes: BTreeSet<Note>,
    pub(crate) patched: BTreeSet<RelPath>,
}

/// `steps` are in the order in which they ended.
pub(crate) fn fold(steps: Vec<Step>) -> Result<Folded> {
    let (mut nets, mut all) = (BTreeMap::<RelPath, Net>::new(), Folded::default());
    for step in steps {
        all.notes.extend(step.notes);
        all.patched.extend(step.patched);
        for change in step.changes {
            match nets.get_mut(&change.path) {
                Some(net) => net.extend(change)?,
                None => drop(nets.insert(change.path.clone(), Net::new(change))),
            }
        }
    }
    // If a folder such as `node_modules` has writes that undo cannot revert, restoring the rest
    // would mix old and new packages.
    let is_overtaken = |change: &Change| {
        let folder = change.folder.as_ref();
        let whole =
            folder.filter(|it| matches!(it.kind, FolderKind::Dependencies | FolderKind::Build));
        whole.is_some_and(|folder| all.notes.contains(&folder.written()))
    };
    let nets = nets.into_values().filter(|net| net.has_effect() && !is_overtaken(&net.change));
    Ok(Folded { nets: nets.collect(), ..all })
}

/// What the tasks of a batch did together. `parts` are in the order in which the tasks began.
pub(crate) fn combine(parts: impl IntoIterator<Item = Folded>) -> Result<Folded> {
    let (mut nets, mut all) = (BTreeMap::<RelPath, Net>::new(), Folded::default());
    for part in parts {
        all.notes.extend(part.notes);
        all.patched.extend(part.patched);
        for next in part.nets {
            match nets.get_mut(&next.change.path) {
                Some(net) => net.combine(next)?,
                None => drop(nets.insert(next.change.path.clone(), next)),
            }
        }
    }
    Ok(Folded { nets: nets.into_values().filter(Net::has_effect).collect(), ..all })
}
