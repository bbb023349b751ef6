//! Decides what each path must become, and writes nothing in the tree.

mod whole;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use reasonix_base::{Context, Spellings};

use super::conflict::{Conflict, Reason};
use super::{MergeResult, state_in};
use crate::diff::merge;
use crate::error::Result;
use crate::net_changes::Net;
use crate::parallel;
use crate::path::RelPath;
use crate::store::node::{self, as_file, is_dir};
use crate::store::{Blob, Change, Contents, FolderKind, Node, Pack, ToolFolder};
use crate::tree::Tree;

/// The mode of a missing parent that the job knew nothing about.
pub(super) const NEW_DIR_MODE: u32 = 0o755;

/// Whether changes go into a tree or out of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    In,
    Out,
}

pub(crate) struct Plan {
    /// From what is in the tree to what will be, in path order.
    pub(crate) writes: Vec<Change>,
    /// Listed files that are left out of `writes`.
    pub(crate) conflicts: Vec<Conflict>,
    /// Minor ones that are, and that a person may care about.
    pub(crate) skipped: Vec<Conflict>,
    /// In an undo: the old contents of minor files that don't come back, as something is in the way.
    pub(crate) unrestored: Vec<(RelPath, Blob)>,
}

impl Plan {
    /// Stores in `pack` those files that will be overwritten and that were too large to read.
    pub(crate) fn keep_overwritten(&mut self, tree: &Path, pack: &Pack) -> Result<()> {
        for Change { path, before, after, .. } in &mut self.writes {
            if let Some(Node::File { blob, .. }) = before
                && blob.is_hash_only()
                && after.as_ref().and_then(Node::blob) != Some(blob)
            {
                let path = path.under(tree);
                *blob = pack.add(Contents::read(&path, false).doing("read", &path)?)?;
            }
        }
        Ok(())
    }

    pub(crate) fn outcome(self, set_aside: Option<String>) -> MergeResult {
        let written = self.writes.iter().filter(|it| as_file(&it.before) != as_file(&it.after));
        let files: BTreeSet<_> =
            written.map(|it| it.folder.as_ref().map_or(&it.path, |folder| &folder.path)).collect();
        let files = files.into_iter().map(RelPath::to_path).collect();
        MergeResult::Merged { files, skipped: self.skipped, set_aside }
    }
}

/// Carries sets of changes, one after another, into or out of a picture of the tree.
pub(crate) struct Planner<'a> {
    tree: &'a Path,
    spellings: Spellings,
    /// Each path that has been looked at, from what is in the tree to what is planned so far.
    changes: BTreeMap<RelPath, Change>,
    conflicts: Vec<Conflict>,
    skipped: Vec<Conflict>,
    unrestored: Vec<(RelPath, Blob)>,
    /// Indivisible folders in which some path cannot be restored.
    spoiled: BTreeSet<ToolFolder>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(tree: &'a Path) -> Self {
        let (spellings, changes, conflicts, skipped, unrestored, spoiled) = Default::default();
        Self { tree, spellings, changes, conflicts, skipped, unrestored, spoiled }
    }

    /// Plans one set of changes on top of what is planned. Returns them as they turn out in this
    /// tree, each from the state without it to the state with it. Where the tree is as asked
    /// already, the two are equal.
    pub(crate) fn carry(&mut self, nets: &[Net], direction: Direction) -> Result<Vec<Change>> {
        let is_carried = |net: &&Net| direction == Direction::Out || !net.change.by_check;
        let nets: Vec<&Net> = nets.iter().filter(is_carried).collect();
        self.look_at(nets.iter().map(|net| &net.change))?;
        let mut carried = Vec::new();
        for net in nets {
            let job = &net.change;
            let current = self.changes[&job.path].after.clone();
            let target = self.target(net, &current, direction)?;
            if target.is_none() || net.undone != job.before {
                self.note_unrestored(job, &job.before);
            }
            let Some(target) = target else { continue };
            self.aim(job, target.clone());
            let (before, after) = match direction {
                Direction::In => (current, target),
                Direction::Out => (target, current),
            };
            let dated = job.dated.filter(|_| before == job.before);
            carried.push(Change { before, after, dated, ..job.clone() });
        }
        Ok(carried)
    }

    /// The listed files at which the tree is as if these changes had never been made.
    pub(crate) fn lacking(&mut self, nets: &[Net]) -> Result<BTreeSet<RelPath>> {
        let listed = nets.iter().filter(|it| it.change.is_listed() && it.undone != it.change.after);
        self.look_at(listed.clone().map(|net| &net.change))?;
        let mut lacking = BTreeSet::new();
        for Net { change, undone } in listed {
            let current = &self.changes[&change.path].after;
            let without = merge::carry(&change.after, current, undone)?;
            lacking
                .extend((without.clean && without.value == *current).then(|| change.path.clone()));
        }
        Ok(lacking)
    }

    /// Those of `nets` that would go in cleanly.
    pub(crate) fn without_conflicts(&mut self, nets: Vec<Net>) -> Result<Vec<Net>> {
        self.look_at(nets.iter().map(|net| &net.change))?;
        let mut clean = Vec::new();
        for net in nets {
            let Change { path, before, after, .. } = &net.change;
            clean.extend(
                merge::carry(before, &self.changes[path].after, after)?.clean.then_some(net),
            );
        }
        Ok(clean)
    }

    /// Plans to take back the writes of an operation that was killed, as far as it made them.
    pub(crate) fn take_back(&mut self, writes: &[Change]) -> Result<()> {
        self.look_at(writes.iter())?;
        for write in writes {
            let current = &self.changes[&write.path].after;
            // A swap of a file and a directory takes two calls, and a kill can fall between them.
            if current.is_none() && is_swap(write) {
                self.aim(write, write.before.clone());
            } else if let merge::Merged { value, clean: true } =
                merge::carry(&write.after, current, &write.before)?
            {
                self.aim(write, value);
            }
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Plan> {
        self.changes.retain(|_, change| change.before != change.after);
        self.spare_spoiled_folders();
        self.spare_filled_directories()?;
        self.provide_parents();
        self.spare_other_spellings();
        let Self { changes, mut conflicts, skipped, unrestored, .. } = self;
        let mut named = BTreeSet::new();
        conflicts.retain(|conflict| named.insert(conflict.path.clone()));
        Ok(Plan { writes: changes.into_values().collect(), conflicts, skipped, unrestored })
    }

    fn look_at<'c>(&mut self, changes: impl Iterator<Item = &'c Change>) -> Result<()> {
        let unseen = changes.filter(|change| !self.changes.contains_key(&change.path));
        let read = |change: &Change| {
            Ok((change.path.clone(), state_in(self.tree, change, &self.spellings)?))
        };
        for (path, state) in parallel::map(unseen.collect(), read)? {
            self.changes.insert(path.clone(), Change::new(path, state.clone(), state));
        }
        Ok(())
    }

    fn aim(&mut self, job: &Change, target: Option<Node>) {
        let Some(planned) = self.changes.get_mut(&job.path) else { return };
        if planned.after != target {
            *planned = Change {
                before: planned.before.take(),
                dated: job.dated.filter(|_| target == job.before),
                after: target,
                // What the job did decides whether a change is minor, whichever way it is made.
                quiet: job.is_minor(),
                ignored: false,
                by_check: false,
                ..job.clone()
            };
        }
    }

    /// What a path must become, or `None` if it is to be left alone.
    fn target(
        &mut self,
        Net { change: job, undone }: &Net,
        current: &Option<Node>,
        direction: Direction,
    ) -> Result<Option<Option<Node>>> {
        let (from, to) = match direction {
            Direction::Out => (&job.after, undone),
            Direction::In if current == undone => (undone, &job.after),
            Direction::In => (&job.before, &job.after),
        };
        // Two installs each rewrite the package manager's receipts. Neither is anyone's work.
        let is_install = direction == Direction::In
            && job.folder.as_ref().is_some_and(|it| it.kind == FolderKind::Dependencies);
        let merged = merge::carry(from, current, to)?;
        let target = match (merged.clean, is_dir(current), is_dir(to)) {
            (true, ..) => merged.value,
            // A directory's mode is not worth a conflict, nor is its being gone.
            (_, true, true) => return Ok(None),
            (_, false, true) if current.is_none() && is_dir(from) => return Ok(None),
            (_, true, false) if is_dir(from) => to.clone(),
            (_, false, true) if current.is_none() => to.clone(),
            (_, false, _) if is_install => to.clone(),
            _ => match self.union(job, from, current, direction)? {
                Some(union) => Some(union),
                None => {
                    self.refuse(job, reason(from, current, to));
                    return Ok(None);
                }
            },
        };
        let is_special_file = || {
            self.changes[&job.path].before.is_none()
                && node::is_literal(self.tree, &job.path, &self.spellings)
                && job.path.under(self.tree).symlink_metadata().is_ok()
        };
        if current.is_none() && target.is_some() && is_special_file() {
            self.refuse(job, Reason::SpecialFile);
            return Ok(None);
        }
        Ok(Some(target))
    }

    /// Both sides' lines, if the project's `.gitattributes` asks for that.
    fn union(
        &self,
        job: &Change,
        from: &Option<Node>,
        current: &Option<Node>,
        direction: Direction,
    ) -> Result<Option<Node>> {
        let is_wanted = direction == Direction::In
            && job.is_listed()
            && Tree::open(self.tree, &[])?.merges_by_union(&job.path);
        if is_wanted { merge::union(from, current, &job.after) } else { Ok(None) }
    }

    fn note_unrestored(&mut self, change: &Change, old: &Option<Node>) {
        let old = old.as_ref().and_then(Node::blob).filter(|old| !old.is_hash_only());
        let old = old.filter(|_| change.is_minor() && !change.is_part_of_whole());
        self.unrestored.extend(old.map(|old| (change.path.clone(), old.clone())));
    }

    fn refuse(&mut self, change: &Change, reason: Reason) {
        let conflict = Conflict::new(&change.path, reason);
        match &change.folder {
            Some(folder) if folder.kind.is_indivisible() => {
                self.spoiled.insert(folder.clone());
            }
            _ if !change.is_minor() => self.conflicts.push(conflict),
            _ if !change.is_artifact() => self.skipped.push(conflict),
            _ => {}
        }
    }
}

fn is_swap(change: &Change) -> bool {
    change.before.is_some()
        && change.after.is_some()
        && is_dir(&change.before) != is_dir(&change.after)
}

fn reason(from: &Option<Node>, current: &Option<Node>, to: &Option<Node>) -> Reason {
    match (from, current, to) {
        (_, None, _) => Reason::Deleted,
        (None, ..) => Reason::Created,
        (.., None) => Reason::ChangedButMustGo,
        (Some(Node::File { .. }), Some(Node::File { .. }), Some(Node::File { .. })) => {
            Reason::SameLines
        }
        _ => Reason::Replaced,
    }
}
