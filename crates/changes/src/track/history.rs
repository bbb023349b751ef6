//! The job's net change to each path so far, kept in memory for the next step.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::path::RelPath;
use crate::store::{Blob, Change, Id, Node};

#[derive(Default)]
pub(super) struct History {
    /// Each path's change from the first state that the job saw to the last that it wrote.
    own: BTreeMap<RelPath, Change>,
    /// The same, for paths that only checks have changed. `after` has no contents.
    leftovers: HashMap<RelPath, Change>,
    /// Paths whose latest version may be discarded, since no checkpoint or other log refers to it.
    replaceable: HashSet<RelPath>,
    /// A reference count for each large blob.
    uses: HashMap<Id, u32>,
}

impl History {
    pub(super) fn get(&self, path: &RelPath) -> Option<&Change> {
        self.own.get(path)
    }

    pub(super) fn has_changed(&self, path: &RelPath) -> bool {
        self.own.get(path).is_some_and(|own| own.before != own.after)
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = &Change> {
        self.own.values().filter(|change| change.is_listed())
    }

    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for Change { path, after, .. } in self.listed() {
            let mode = if let Some(Node::File { mode, .. }) = after { *mode } else { 0 };
            (path, mode, after.as_ref().and_then(Node::blob).map(|it| it.id)).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Clears the changes, so that they can all be [recalled](Self::recall) again.
    pub(super) fn forget_changes(&mut self) {
        self.own.clear();
    }

    /// Notes a change that was read from a log.
    pub(super) fn recall(&mut self, change: &Change) {
        self.replaceable.remove(&change.path);
        change.blobs().for_each(|blob| self.hold(blob));
        fold_into(&mut self.own, change);
    }

    /// Adds a change that was just logged. Returns the id of a large intermediate version that this
    /// path no longer needs.
    pub(super) fn add(&mut self, change: &Change) -> Option<Id> {
        let previous = self.own.get(&change.path).and_then(|own| own.after.clone());
        let is_continued = self.replaceable.contains(&change.path) && previous == change.before;
        self.leftovers.remove(&change.path);
        self.recall(change);
        self.replaceable.insert(change.path.clone());
        let between = previous.as_ref()?.blob()?;
        if !is_continued || between.at != Blob::LARGE {
            return None;
        }
        // It was held as the earlier change's `after`, and as this one's `before`.
        self.release(between);
        self.release(between);
        Some(between.id)
    }

    pub(super) fn needs(&self, large: Id) -> bool {
        self.uses.get(&large) != Some(&0)
    }

    /// The large blobs that were kept for writes which came to nothing.
    pub(super) fn unneeded(&self) -> impl Iterator<Item = Id> {
        self.uses.keys().copied().filter(|id| !self.needs(*id))
    }

    /// Prevents the current version of every path from being discarded.
    pub(super) fn pin(&mut self) {
        self.replaceable.clear();
    }

    pub(super) fn hold(&mut self, blob: &Blob) {
        if blob.at == Blob::LARGE {
            *self.uses.entry(blob.id).or_default() += 1;
        }
    }

    pub(super) fn release(&mut self, blob: &Blob) {
        if let (Blob::LARGE, Some(uses)) = (blob.at, self.uses.get_mut(&blob.id)) {
            *uses = uses.saturating_sub(1);
        }
    }

    /// The change that checks made to `path`, if the path is still in the state that they left.
    pub(super) fn leftover(&self, path: &RelPath, state: &Option<Node>) -> Option<&Change> {
        self.leftovers.get(path).filter(|left| left.after == *state)
    }

    /// Makes `change` start from what the user had, if it starts from what checks left. Returns
    /// whether it did.
    pub(super) fn start_before_checks(&self, change: &mut Change) -> bool {
        let Some(left) = self.leftover(&change.path, &change.before) else { return false };
        (change.before, change.dated) = (left.before.clone(), left.dated);
        true
    }

    pub(super) fn has_written(&self, path: &RelPath) -> bool {
        self.own.contains_key(path) || self.leftovers.contains_key(path)
    }

    pub(super) fn is_leftover(&self, path: &RelPath, blob: &Blob) -> bool {
        self.leftovers.get(path).and_then(|left| left.after.as_ref()?.blob()) == Some(blob)
    }

    pub(super) fn leave(&mut self, mut change: Change) {
        if !self.start_before_checks(&mut change) {
            match change.before.as_ref().and_then(Node::blob) {
                // Only its mode changed, so its contents are still to be kept.
                Some(old) if old.is_hash_only() => return,
                old => old.into_iter().for_each(|old| self.hold(old)),
            }
        }
        // It may be the user's save, which the next write must keep like any file of theirs.
        if change.uncertain && change.after.is_some() {
            self.leftovers.remove(&change.path);
            return;
        }
        if let Some(Node::File { blob, .. } | Node::Link { blob }) = &mut change.after {
            *blob = blob.hash_only();
        }
        self.leftovers.insert(change.path.clone(), change);
    }
}

/// Folds `change` into the entry for its path.
pub(super) fn fold_into(changes: &mut BTreeMap<RelPath, Change>, change: &Change) {
    match changes.get_mut(&change.path) {
        Some(earlier) => earlier.follow_with(change),
        None => drop(changes.insert(change.path.clone(), change.clone())),
    }
}
