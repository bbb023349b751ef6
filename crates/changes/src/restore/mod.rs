//! Undo and apply: plan every path first, then write all or nothing.

mod conflict;
mod place;
mod plan;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use conflict::{Conflict, Reason};
use plan::{EarlierMerges, Plan};
use reasonix_base::Context;

use crate::copy::Exposed;
use crate::diff::merge;
use crate::error::Result;
use crate::net_changes::Net;
use crate::path::{RelPath, resolve};
use crate::store::log::{self, Appender};
use crate::store::node::{self, as_file, now};
use crate::store::record::{Direction, Merge, Record};
use crate::store::{Blob, Change, Node, Pack, open_private};
use crate::tree::{self, Origin};

/// A file in a log's directory, made before an undo or an apply writes in the project.
pub(crate) const UNFINISHED: &str = "unfinished";

/// How an undo or an apply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The tree is as asked, apart from `skipped`.
    Merged {
        /// All that this concerns, relative to the tree, also on a repeat. A tool's folder stands for
        /// what is in it.
        files: Vec<PathBuf>,
        /// What has changed again and was left as it is: ignored files or, with
        /// [`OnConflict::LeaveOut`], any.
        skipped: Vec<Conflict>,
        /// A folder with the overwritten versions of files that someone else may have changed.
        set_aside: Option<String>,
    },
    /// Nothing was written.
    Conflict { conflicts: Vec<Conflict> },
}

impl Outcome {
    /// There was nothing to write.
    pub fn nothing() -> Self {
        Self::Merged { files: Vec::new(), skipped: Vec::new(), set_aside: None }
    }
}

/// What to do when some file conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    /// Write nothing.
    Refuse,
    /// Write the other files.
    LeaveOut,
}

/// An undo or an apply that is about to be made.
pub(crate) struct Merger<'a> {
    pub(crate) tree: &'a Path,
    pub(crate) log_dir: &'a Path,
    pub(crate) nets: &'a [Net],
    pub(crate) direction: Direction,
    pub(crate) on_conflict: OnConflict,
    /// Whether it is logged as a merge, so that a repeat or the opposite action can be exact.
    pub(crate) is_recorded: bool,
}

impl<'a> Merger<'a> {
    pub(crate) fn new(
        tree: &'a Path,
        log_dir: &'a Path,
        nets: &'a [Net],
        direction: Direction,
    ) -> Self {
        Self { tree, log_dir, nets, direction, on_conflict: OnConflict::Refuse, is_recorded: true }
    }

    pub(crate) fn run(&self) -> Result<Outcome> {
        self.run_between(&mut |_| Ok(()), &mut || Ok(()))
    }

    /// Calls `before` with the planned changes and `after` once they are made or taken back, while
    /// other jobs are kept out of the tree.
    pub(crate) fn run_between(
        &self,
        before: &mut dyn FnMut(&[Change]) -> Result<()>,
        after: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Outcome> {
        if self.nets.is_empty() {
            return Ok(Outcome::nothing());
        }
        let _locks = (log::lock(self.log_dir)?, tree::lock(self.tree)?);
        let copy = Origin::of(&resolve(self.tree))?.map(|origin| origin.id);
        let earlier = self.earlier_merges(copy)?;
        let pack = Pack::in_dir(self.log_dir);
        let exposed = Exposed::open(self.tree, self.nets.iter().map(|net| &net.change))?;
        let Plan { mut changes, conflicts, mut skipped } =
            plan::plan(self.tree, &pack, self.nets, self.direction, &earlier)?;
        if self.on_conflict == OnConflict::Refuse && !conflicts.is_empty() {
            return Ok(Outcome::Conflict { conflicts });
        }
        skipped.extend(conflicts);
        place::remove_drafts(self.tree, earlier.keys());
        let (files, mut set_aside) = (self.files(&changes, &earlier, &skipped), None);
        if !changes.is_empty() {
            pack.keep_all(&mut changes)?;
            let at = now();
            set_aside = self.set_aside_doubtful(&changes, at)?;
            if self.is_recorded {
                // With both sides in the log, a crash loses nothing.
                let merge = Merge { direction: self.direction, at, copy, changes: changes.clone() };
                if copy.is_none() {
                    open_private(&self.log_dir.join(UNFINISHED))?;
                }
                let mut log = Appender::new(self.log_dir);
                log.append(&Record::Merge(merge))?;
                log.sync()?;
            }
            before(&changes)?;
            place::all_or_nothing(self.tree, &pack, &changes).and(after())?;
        }
        exposed.close()?;
        Ok(Outcome::Merged { files, skipped, set_aside })
    }

    fn earlier_merges(&self, copy: Option<u64>) -> Result<EarlierMerges> {
        let mut earlier = EarlierMerges::new();
        if self.is_recorded {
            log::read(self.log_dir, |record| match record {
                Record::Merge(Merge { direction, changes, copy: into, .. }) if into == copy => {
                    earlier
                        .extend(changes.into_iter().map(|it| (it.path.clone(), (direction, it))));
                }
                Record::Step(step) => {
                    step.changes.iter().for_each(|it| drop(earlier.remove(&it.path)))
                }
                _ => {}
            })?;
        }
        Ok(earlier)
    }

    /// The job's listed files, and any other that this or an earlier try writes.
    fn files(
        &self,
        changes: &[Change],
        earlier: &EarlierMerges,
        skipped: &[Conflict],
    ) -> Vec<PathBuf> {
        let is_moved =
            |net: &&Net| self.direction == Direction::Apply || net.undone != net.change.after;
        let listed =
            self.nets.iter().filter(is_moved).map(|net| &net.change).filter(|it| it.is_listed());
        let tried = earlier.values().filter(|(was, _)| *was == self.direction).map(|(_, it)| it);
        let written =
            changes.iter().chain(tried).filter(|it| as_file(&it.before) != as_file(&it.after));
        let name = |it: &Change| it.folder.as_ref().map_or(&it.path, |folder| &folder.path).clone();
        let mut files: BTreeSet<RelPath> = listed.chain(written).map(name).collect();
        for conflict in skipped {
            files.remove(&RelPath::from_path(&conflict.path));
        }
        files.iter().map(RelPath::to_path).collect()
    }

    fn set_aside_doubtful(&self, changes: &[Change], id: u64) -> Result<Option<String>> {
        let mut dir = None;
        for change in changes.iter().filter(|it| it.uncertain && it.folder.is_none()) {
            if let (Direction::Undo, Some(Node::File { blob, .. })) =
                (self.direction, &change.before)
            {
                dir = Some(set_aside(self.log_dir, id, &change.path, blob)?);
            }
        }
        Ok(dir)
    }
}

/// Writes a blob of the log as a plain file that a person can get at, and returns the folder in
/// which it has its path.
pub(crate) fn set_aside(log_dir: &Path, id: u64, path: &RelPath, blob: &Blob) -> Result<String> {
    let dir = log_dir.join("earlier").join(format!("{id:016x}"));
    let path = path.under(&dir);
    let mut file = open_private(&path)?;
    file.set_len(0).doing("write", &path)?;
    Pack::in_dir(log_dir).write_out(blob, &mut file, &path)?;
    Ok(dir.display().to_string())
}

/// What `change` would make of the file in `tree`, and whether it merges cleanly. Nothing is stored.
pub(crate) fn preview(
    tree: &Path,
    pack: &Pack,
    change: &Change,
) -> Result<(Option<Node>, merge::Merged<Option<Node>>)> {
    let mut current = None;
    if node::is_reachable(tree, &change.path) {
        let path = change.path.under(tree);
        current = Node::read(&path, |contents| {
            let is_mergeable = contents.is_large() && contents.blob.len <= crate::diff::MAX_BYTES;
            match change.blobs().find(|blob| **blob == contents.blob) {
                Some(known) => Ok(known.clone()),
                None if is_mergeable => Ok(Blob::holding(fs::read(&path).doing("read", &path)?)),
                None => Ok(contents.blob),
            }
        })?;
    }
    let merged = merge::carry(pack, &change.before, &current, &change.after)?;
    Ok((current, merged))
}

/// Gives each path of a private copy a state, whatever is in the way. `states` are in path order.
pub(crate) fn force(copy: &Path, pack: &Pack, states: &[(&RelPath, Option<Node>)]) -> Result<()> {
    for (path, _) in states.iter().rev().filter(|(_, state)| state.is_none()) {
        let place = path.under(copy);
        // A directory stays if the project has gained files in it since.
        let is_filled = node::is_real_dir(&place)
            && fs::read_dir(&place).is_ok_and(|mut entries| entries.next().is_some());
        if node::is_reachable(copy, path) && !is_filled {
            place::put(&place, pack, &None)?;
        }
    }
    for (path, state) in states.iter().filter(|(_, state)| state.is_some()) {
        for dir in path.ancestors().map(|dir| dir.under(copy)).filter(|dir| !node::is_real_dir(dir))
        {
            place::put(&dir, pack, &Some(Node::Dir { mode: plan::NEW_DIR_MODE }))?;
        }
        let place = path.under(copy);
        if node::is_real_dir(&place) && !node::is_dir(state) {
            reasonix_base::remove_tree(&place)?;
        }
        place::put(&place, pack, state)?;
    }
    Ok(())
}
