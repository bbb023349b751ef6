//! Each path is planned on its own. These passes then drop or add what the paths need of each other.

use std::collections::BTreeSet;

use super::{NEW_DIR_MODE, Planner};
use crate::error::Result;
use crate::path::RelPath;
use crate::restore::conflict::{Conflict, Reason};
use crate::restore::place::is_disposable;
use crate::store::node::{self, is_dir};
use crate::store::{Change, Node, ToolFolder};

impl Planner<'_> {
    /// Half an old `node_modules` in a new one, or half a repository, is worse than none.
    pub(super) fn spare_spoiled_folders(&mut self) {
        let spoiled = std::mem::take(&mut self.spoiled);
        self.changes.retain(|_, it| it.folder.as_ref().is_none_or(|it| !spoiled.contains(it)));
        let skip = |it: ToolFolder| Conflict::new(&it.path, Reason::FolderChanged);
        self.skipped.extend(spoiled.into_iter().map(skip));
    }

    /// A directory can only go if everything in it does.
    pub(super) fn spare_filled_directories(&mut self) -> Result<()> {
        let removals = self
            .changes
            .values()
            .rev()
            .filter(|change| is_dir(&change.before) && !is_dir(&change.after));
        for change in removals.cloned().collect::<Vec<_>>() {
            let goes = |path: &RelPath| {
                self.changes
                    .get(path)
                    .map_or_else(|| is_disposable(path.name()), |inner| inner.after.is_none())
            };
            if !node::children(self.tree, &change.path)?.iter().all(goes) {
                self.changes.remove(&change.path);
                if change.after.is_some() {
                    self.give_up(&change, Reason::FilledDirectory);
                }
            }
        }
        Ok(())
    }

    /// Whatever is written needs real directories above it: never a symlink, which could lead
    /// anywhere.
    pub(super) fn provide_parents(&mut self) {
        for change in self
            .changes
            .values()
            .filter(|change| change.after.is_some())
            .cloned()
            .collect::<Vec<_>>()
        {
            let mut is_on_disk = true;
            for dir in change.path.ancestors() {
                let place = dir.under(self.tree);
                let is_listed = is_on_disk && self.spellings.other_spelling(&place).is_none();
                let found = is_listed.then(|| place.symlink_metadata().ok()).flatten();
                is_on_disk = found.as_ref().is_some_and(|metadata| metadata.is_dir());
                match self.changes.get(&dir) {
                    Some(parent) if is_dir(&parent.after) => {}
                    None if is_on_disk => {}
                    None if found.is_none() => {
                        self.changes.insert(
                            dir.clone(),
                            Change::new(dir, None, Some(Node::Dir { mode: NEW_DIR_MODE })),
                        );
                    }
                    _ => {
                        self.changes.remove(&change.path);
                        self.give_up(&change, Reason::ParentReplaced);
                        break;
                    }
                }
            }
        }
    }

    /// On a disk that ignores case, `utils` can only be made if `Utils` goes. If that stays, so does
    /// all that is in it, or a rename would be carried out as far as its deletions.
    pub(super) fn spare_other_spellings(&mut self) {
        let (mut blocked, mut staying) = (BTreeSet::new(), BTreeSet::new());
        for Change { path, .. } in self.changes.values().filter(|it| it.before.is_none()) {
            let other = path.as_listed(self.tree, &self.spellings);
            let is_in_the_way = other != *path
                && other.parent() == path.parent()
                && node::is_reachable(self.tree, path)
                && self.changes.get(&other).is_none_or(|it| it.after.is_some());
            if is_in_the_way {
                blocked.insert(path.clone());
                staying.insert(other);
            }
        }
        if blocked.is_empty() {
            return;
        }
        let is_within = |path: &RelPath, tops: &BTreeSet<RelPath>| {
            tops.contains(path) || path.ancestors().any(|dir| tops.contains(&dir))
        };
        self.changes.retain(|path, _| !is_within(path, &staying));
        let refused = self.changes.extract_if(.., |path, _| is_within(path, &blocked));
        for (_, change) in refused.collect::<Vec<_>>() {
            self.give_up(&change, Reason::OtherSpelling);
        }
    }

    fn give_up(&mut self, write: &Change, reason: Reason) {
        self.note_unrestored(write, &write.after);
        self.refuse(write, reason);
    }
}
