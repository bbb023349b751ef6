//! Undo and apply: plan every path first, then write all or nothing.

mod conflict;
mod place;
mod plan;

use std::fs;
use std::path::{Path, PathBuf};

pub use conflict::{Conflict, Reason};
pub(crate) use place::{all_or_nothing, put, remove_drafts};
pub(crate) use plan::{Direction, Plan, Planner};
use reasonix_base::{Context, Spellings};

use crate::error::Result;
use crate::path::RelPath;
use crate::store::{Blob, Change, Node, node, unique};
use crate::tree::DRAFT_PREFIX;

/// How an undo or an apply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeResult {
    /// The tree is as asked, apart from `skipped`.
    Merged {
        /// What was written, relative to the tree. A tool's folder stands for what is in it.
        files: Vec<PathBuf>,
        /// What was left as it is, and why.
        skipped: Vec<Conflict>,
        /// A folder with the versions that an undo overwrote although they may be someone else's, and
        /// with the old ones that it could not put back.
        set_aside: Option<String>,
    },
    /// Nothing was written.
    Conflict { conflicts: Vec<Conflict> },
}

/// What to do when some file conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    /// Write nothing.
    Refuse,
    /// Write the other files.
    LeaveOut,
    /// Write the job's version of it.
    Overwrite,
}

/// Writes a blob as a plain file that a person can get at, under its path in `dir`.
pub(crate) fn set_aside(dir: &Path, path: &RelPath, blob: &Blob) -> Result<()> {
    let path = path.under(dir);
    reasonix_base::create_private_dir(path.parent().unwrap_or(dir))?;
    reasonix_base::remove_tree(&path)?;
    blob.write_new(&path, &path).map(drop)
}

/// What `tree` has at the path of `change`, with its contents if they could be merged.
pub(crate) fn state_in(
    tree: &Path,
    change: &Change,
    spellings: &Spellings,
) -> Result<Option<Node>> {
    if !node::is_literal(tree, &change.path, spellings) {
        return Ok(None);
    }
    let path = change.path.under(tree);
    Node::read(&path, |contents| {
        let is_mergeable = contents.is_large() && contents.blob.len <= crate::diff::MAX_BYTES;
        match change.blobs().find(|blob| **blob == contents.blob && !blob.is_hash_only()) {
            Some(known) => Ok(known.clone()),
            None if is_mergeable => Ok(Blob::holding(fs::read(&path).doing("read", &path)?)),
            None => Ok(contents.blob),
        }
    })
}

/// Gives each path of a private copy a state, whatever is in the way. `states` are in path order.
pub(crate) fn force(copy: &Path, states: &[(&RelPath, Option<Node>)]) -> Result<()> {
    let spellings = Spellings::default();
    for (path, _) in states.iter().rev().filter(|(_, state)| state.is_none()) {
        let place = path.under(copy);
        // A directory stays if the project has gained files in it since.
        let is_filled = node::is_real_dir(&place)
            && fs::read_dir(&place).is_ok_and(|mut entries| entries.next().is_some());
        if node::is_literal(copy, path, &spellings) && !is_filled {
            place::put(&place, &None)?;
        }
    }
    for (path, state) in states.iter().filter(|(_, state)| state.is_some()) {
        for dir in path.ancestors().map(|dir| dir.under(copy)) {
            take_name(&dir, &spellings)?;
            if !node::is_real_dir(&dir) {
                place::put(&dir, &Some(Node::Dir { mode: plan::NEW_DIR_MODE }))?;
            }
        }
        let place = path.under(copy);
        take_name(&place, &spellings)?;
        if node::is_real_dir(&place) && !node::is_dir(state) {
            reasonix_base::remove_tree(&place)?;
        }
        place::put(&place, state)?;
    }
    Ok(())
}

/// Renames what `place` finds under another spelling, so that deleting that spelling later spares it.
fn take_name(place: &Path, spellings: &Spellings) -> Result<()> {
    if spellings.other_spelling(place).is_some() {
        // To Linux, a rename between two spellings of one file is nothing to do.
        let draft = place.with_file_name(format!("{DRAFT_PREFIX}{:016x}", unique()));
        fs::rename(place, &draft)
            .and_then(|()| fs::rename(&draft, place))
            .doing("rename", place)?;
        spellings.note_new(place);
    }
    Ok(())
}
