//! Decides what each path must become, and writes nothing in the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::conflict::{Conflict, Reason};
use super::place::is_disposable;
use crate::diff::merge;
use crate::error::Result;
use crate::net_changes::Net;
use crate::parallel;
use crate::path::RelPath;
use crate::store::node::{self, is_dir};
use crate::store::record::Direction;
use crate::store::{Change, Node, Pack, ToolFolder};

/// The mode of a missing parent that the job knew nothing about.
pub(super) const NEW_DIR_MODE: u32 = 0o755;

pub(super) struct Plan {
    /// In path order.
    pub(super) changes: Vec<Change>,
    /// Listed files that are left out of `changes`.
    pub(super) conflicts: Vec<Conflict>,
    /// Minor ones that are, and that a person may care about.
    pub(super) skipped: Vec<Conflict>,
}

/// What the last undo or apply since the job's last step set out to do to each path.
pub(super) type EarlierMerges = BTreeMap<RelPath, (Direction, Change)>;

pub(super) fn plan(
    tree: &Path,
    pack: &Pack,
    nets: &[Net],
    direction: Direction,
    earlier: &EarlierMerges,
) -> Result<Plan> {
    let (changes, conflicts, skipped, spoiled) = Default::default();
    let mut planner = Planner { tree, pack, changes, conflicts, skipped, spoiled };
    let read = |net| Ok((net, current_state(tree, pack, net)?));
    let mut states = parallel::map(nets.iter().collect(), read)?;
    states.sort_by(|(a, _), (b, _)| a.change.path.cmp(&b.change.path));
    for (net, current) in states {
        planner.consider(net, current, direction, earlier.get(&net.change.path))?;
    }
    planner.spare_spoiled_folders();
    planner.spare_filled_directories()?;
    planner.provide_parents();
    let Planner { changes, conflicts, skipped, .. } = planner;
    Ok(Plan { changes: changes.into_values().collect(), conflicts, skipped })
}

/// What is at a path now. Contents that the log lacks are added to it, as they may be overwritten.
fn current_state(tree: &Path, pack: &Pack, Net { change: job, .. }: &Net) -> Result<Option<Node>> {
    if !node::is_reachable(tree, &job.path) {
        return Ok(None);
    }
    Node::read(&job.path.under(tree), |contents| {
        let known = job.blobs().find(|blob| **blob == contents.blob);
        known.cloned().map_or_else(|| pack.add(contents), Ok)
    })
}

struct Planner<'a> {
    tree: &'a Path,
    pack: &'a Pack,
    changes: BTreeMap<RelPath, Change>,
    conflicts: Vec<Conflict>,
    skipped: Vec<Conflict>,
    /// Indivisible folders in which some path cannot be restored.
    spoiled: BTreeSet<ToolFolder>,
}

impl Planner<'_> {
    fn consider(
        &mut self,
        net: &Net,
        current: Option<Node>,
        direction: Direction,
        earlier: Option<&(Direction, Change)>,
    ) -> Result<()> {
        let Net { change: job, undone, .. } = net;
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
                let merged = merge::carry(self.pack, from, &current, to)?;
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
        let is_taken = || {
            node::is_reachable(self.tree, &job.path)
                && job.path.under(self.tree).symlink_metadata().is_ok()
        };
        if current.is_none() && target.is_some() && is_taken() {
            self.refuse(job, Reason::SpecialFile);
        } else if target != current {
            let dated = job.dated.filter(|_| target == job.before);
            let change = Change { before: current, after: target, dated, ..job.clone() };
            // What the job did decides whether a change is minor, whichever way it is made.
            self.changes.insert(
                job.path.clone(),
                Change { quiet: job.is_minor(), ignored: false, ..change },
            );
        }
        Ok(())
    }

    /// Half an old `node_modules` in a new one, or half a repository, is worse than none.
    fn spare_spoiled_folders(&mut self) {
        let spoiled = std::mem::take(&mut self.spoiled);
        self.changes.retain(|_, it| it.folder.as_ref().is_none_or(|it| !spoiled.contains(it)));
        let skip =
            |it: ToolFolder| Conflict { path: it.path.to_path(), reason: Reason::FolderChanged };
        self.skipped.extend(spoiled.into_iter().map(skip));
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
                    self.refuse(&change, Reason::FilledDirectory);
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
                        self.refuse(&change, Reason::ParentReplaced);
                        break;
                    }
                }
            }
        }
    }

    fn refuse(&mut self, change: &Change, reason: Reason) {
        let conflict = Conflict { path: change.path.to_path(), reason };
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
