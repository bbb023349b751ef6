//! Decides what each path must become, and writes nothing in the tree.

use std::collections::BTreeMap;
use std::path::Path;

use super::Conflict;
use super::place::is_disposable;
use crate::diff::merge;
use crate::error::Result;
use crate::net_changes::Net;
use crate::path::RelPath;
use crate::store::blob::Pack;
use crate::store::log::{self, Change, Direction, Record};
use crate::store::node::{self, Node, is_dir};

/// The mode of a missing parent that the job knew nothing about.
pub(super) const NEW_DIR_MODE: u32 = 0o755;

pub(super) struct Plan {
    /// In path order.
    pub(super) changes: Vec<Change>,
    /// With any, no change may be made.
    pub(super) conflicts: Vec<Conflict>,
    pub(super) skipped: Vec<Conflict>,
}

pub(super) fn plan(
    tree: &Path,
    log_dir: &Path,
    nets: &[Net],
    direction: Direction,
) -> Result<Plan> {
    let mut planner = Planner {
        tree,
        pack: Pack::in_dir(log_dir),
        changes: BTreeMap::new(),
        conflicts: Vec::new(),
        skipped: Vec::new(),
    };
    let earlier = earlier_merges(log_dir)?;
    for net in nets {
        planner.consider(net, direction, earlier.get(&net.change.path))?;
    }
    planner.spare_filled_directories()?;
    planner.provide_parents();
    let Planner { changes, conflicts, skipped, .. } = planner;
    Ok(Plan { changes: changes.into_values().collect(), conflicts, skipped })
}

/// What the last undo or apply since the job's last step set out to do to each path.
fn earlier_merges(log_dir: &Path) -> Result<BTreeMap<RelPath, (Direction, Change)>> {
    let mut earlier = BTreeMap::new();
    log::read(log_dir, |record| {
        match record {
            Record::Merge(merge) => {
                earlier.extend(
                    merge
                        .changes
                        .into_iter()
                        .map(|change| (change.path.clone(), (merge.direction, change))),
                );
            }
            Record::Step(step) => {
                step.changes.iter().for_each(|change| drop(earlier.remove(&change.path)))
            }
            Record::Begin(_) => {}
        }
        Ok(())
    })?;
    Ok(earlier)
}

struct Planner<'a> {
    tree: &'a Path,
    pack: Pack,
    changes: BTreeMap<RelPath, Change>,
    conflicts: Vec<Conflict>,
    skipped: Vec<Conflict>,
}

impl Planner<'_> {
    fn consider(
        &mut self,
        net: &Net,
        direction: Direction,
        earlier: Option<&(Direction, Change)>,
    ) -> Result<()> {
        let Net { change: job, undone, .. } = net;
        let path = job.path.under(self.tree);
        let is_reachable = node::is_reachable(self.tree, &job.path);
        let known = [&job.before, &job.after].into_iter().flatten().filter_map(Node::blob);
        let current = match is_reachable {
            true => Node::read(&path, |contents| {
                match known.clone().find(|blob| **blob == contents.blob) {
                    Some(blob) => Ok(blob.clone()),
                    None => self.pack.add(contents),
                }
            })?,
            false => None,
        };
        let (from, to) = match direction {
            Direction::Undo => (&job.after, undone),
            // After an undo, the tree has the version that undo left.
            Direction::Apply if earlier.is_some() || current == *undone => (undone, &job.after),
            Direction::Apply => (&job.before, &job.after),
        };
        let target = match earlier {
            // A swap of a file and a directory takes two operations, and a crash can fall between
            // them.
            Some((was, merged))
                if current == merged.after || (current.is_none() && is_swap(merged)) =>
            {
                if *was == direction { merged.after.clone() } else { merged.before.clone() }
            }
            Some((was, merged)) if *was != direction && current == merged.before => current.clone(),
            _ => {
                let merged = merge::states(&self.pack, from, &current, to)?;
                match (merged.clean, is_dir(&current), is_dir(to)) {
                    (true, ..) => merged.value,
                    // A directory's mode is not worth a conflict, nor is its being gone.
                    (_, true, true) => return Ok(()),
                    (_, false, true) if current.is_none() && is_dir(from) => return Ok(()),
                    (_, true, false) if is_dir(from) => to.clone(),
                    (_, false, true) if current.is_none() => to.clone(),
                    _ => {
                        self.refuse(job, reason(from, &current, to));
                        return Ok(());
                    }
                }
            }
        };
        if current.is_none() && target.is_some() && is_reachable && path.symlink_metadata().is_ok()
        {
            self.refuse(job, "a special file is in the way");
        } else if target != current {
            let change =
                Change { quiet: job.quiet, ..Change::new(job.path.clone(), current, target) };
            self.changes.insert(job.path.clone(), change);
        }
        Ok(())
    }

    /// A directory can only go if everything in it does.
    fn spare_filled_directories(&mut self) -> Result<()> {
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
                    self.refuse(&change, "a directory with other files in it is in the way");
                }
            }
        }
        Ok(())
    }

    /// Whatever is written needs real directories above it: never a symlink, which could lead
    /// anywhere.
    fn provide_parents(&mut self) {
        for change in self
            .changes
            .values()
            .filter(|change| change.after.is_some())
            .cloned()
            .collect::<Vec<_>>()
        {
            let mut is_on_disk = true;
            for dir in change.path.ancestors() {
                let found =
                    is_on_disk.then(|| dir.under(self.tree).symlink_metadata().ok()).flatten();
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
                        self.refuse(
                            &change,
                            "a directory above it was replaced by a file or a symlink",
                        );
                        break;
                    }
                }
            }
        }
    }

    fn refuse(&mut self, change: &Change, reason: &'static str) {
        let conflict = Conflict { path: change.path.to_path(), reason };
        if !change.quiet {
            self.conflicts.push(conflict);
        } else if change.is_unlisted_edit() {
            self.skipped.push(conflict);
        }
    }
}

fn is_swap(change: &Change) -> bool {
    change.before.is_some()
        && change.after.is_some()
        && is_dir(&change.before) != is_dir(&change.after)
}

fn reason(from: &Option<Node>, current: &Option<Node>, to: &Option<Node>) -> &'static str {
    match (from, current, to) {
        (_, None, _) => "it was deleted",
        (None, ..) => "something else was created there",
        (.., None) => "it was changed, and would have to be deleted",
        (Some(Node::File { .. }), Some(Node::File { .. }), Some(Node::File { .. })) => {
            "the same lines were changed"
        }
        _ => "it was replaced",
    }
}
