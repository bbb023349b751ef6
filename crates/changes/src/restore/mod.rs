//! Undo and apply: plan every path first, then write all or nothing.

mod place;
mod plan;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::net_changes::Net;
use crate::path::RelPath;
use crate::store::blob::Pack;
use crate::store::lock::Locked;
use crate::store::log::{Direction, Merge, Record, Writer};
use crate::store::node::{self, Node};

/// How an undo or an apply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The tree is as asked. `files` are all that this concerns, relative to the tree, also on a
    /// repeat. `skipped` are ignored files that have changed again, and were left as they are.
    Merged { files: Vec<PathBuf>, skipped: Vec<Conflict> },
    /// Nothing was written.
    Conflict { conflicts: Vec<Conflict> },
}

/// A path at which the job's change and someone else's cannot both stand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Relative to the tree.
    pub path: PathBuf,
    /// A short clause, such as "the same lines were changed".
    pub reason: &'static str,
}

pub(crate) fn merge(
    tree: &Path,
    log_dir: &Path,
    nets: &[Net],
    direction: Direction,
) -> Result<Outcome> {
    let files = nets
        .iter()
        .filter(|net| net.change.is_listed())
        .filter(|net| direction == Direction::Apply || net.undone != net.change.after)
        .map(|net| net.change.path.to_path())
        .collect();
    if nets.is_empty() {
        return Ok(Outcome::Merged { files, skipped: Vec::new() });
    }
    let _tree_lock = lock_tree(tree)?;
    let writer = Writer::lock(log_dir)?;
    let plan::Plan { mut changes, conflicts, skipped } =
        plan::plan(tree, log_dir, nets, direction)?;
    if !conflicts.is_empty() {
        return Ok(Outcome::Conflict { conflicts });
    }
    if !changes.is_empty() {
        // With both sides in the log, a crash loses nothing and the opposite action can be exact.
        let pack = Pack::in_dir(log_dir);
        changes.iter_mut().try_for_each(|change| change.relocate(|blob| pack.keep(blob)))?;
        writer.append(&[Record::Merge(Merge { direction, changes: changes.clone() })])?;
        let by_products = changes.iter().filter(|change| change.quiet);
        let dates: Vec<_> = by_products.map(|change| place::date_for(tree, change)).collect();
        place::all_or_nothing(tree, &pack, &changes)?;
        dates.into_iter().flatten().for_each(place::backdate);
    }
    Ok(Outcome::Merged { files, skipped })
}

/// Gives each path the job's last state, whatever is in the way.
pub(crate) fn force(copy: &Path, pack: &Pack, nets: &[Net]) -> Result<()> {
    for change in nets.iter().rev().map(|net| &net.change).filter(|change| change.after.is_none()) {
        let path = change.path.under(copy);
        // A directory stays if the project has gained files in it since.
        let is_filled = node::is_real_dir(&path)
            && fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some());
        if node::is_reachable(copy, &change.path) && !is_filled {
            place::put(&path, pack, &None)?;
        }
    }
    for change in nets.iter().map(|net| &net.change).filter(|change| change.after.is_some()) {
        for dir in change
            .path
            .ancestors()
            .map(|dir: RelPath| dir.under(copy))
            .filter(|dir| !node::is_real_dir(dir))
        {
            place::put(&dir, pack, &Some(Node::Dir { mode: plan::NEW_DIR_MODE }))?;
        }
        let path = change.path.under(copy);
        if node::is_real_dir(&path) && !node::is_dir(&change.after) {
            fs::remove_dir_all(&path).doing("remove", &path)?;
        }
        place::put(&path, pack, &change.after)?;
    }
    Ok(())
}

/// Keeps merges from different logs into one tree apart, without leaving a file in it.
fn lock_tree(tree: &Path) -> Result<Option<Locked>> {
    if cfg!(unix) {
        // Some network file systems cannot lock a directory. There, the check before each write has
        // to do.
        return Ok(Locked::new(File::open(tree).doing("open", tree)?, tree).ok());
    }
    let name = crate::store::blob::Id::of(
        dunce::canonicalize(tree).doing("open", tree)?.as_os_str().as_encoded_bytes(),
    );
    Locked::open(&std::env::temp_dir().join(format!("reasonix-{name}.lock"))).map(Some)
}
