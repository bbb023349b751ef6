//! Why a path cannot be undone or applied.

use std::path::PathBuf;

use derive_more::Display;

use crate::path::RelPath;

/// A path at which the job's change and someone else's cannot both stand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Relative to the tree.
    pub path: PathBuf,
    pub reason: Reason,
}

impl Conflict {
    pub(crate) fn new(path: &RelPath, reason: Reason) -> Self {
        Self { path: path.to_path(), reason }
    }
}

/// What someone else did at a path. It is shown as a short clause.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    #[display("the same lines were changed")]
    SameLines,
    #[display("it was deleted")]
    Deleted,
    #[display("something else was created there")]
    Created,
    #[display("it was changed, and would have to be deleted")]
    ChangedButMustGo,
    #[display("it was replaced")]
    Replaced,
    #[display("a special file is in the way")]
    SpecialFile,
    #[display("a directory with other files in it is in the way")]
    FilledDirectory,
    #[display("a directory above it was replaced by a file or a symlink")]
    ParentReplaced,
    #[display("files in it were changed")]
    FolderChanged,
    /// On a disk that ignores case or Unicode form.
    #[display("a name that differs only in case or accents is in the way")]
    OtherSpelling,
    /// For an undo: the tree doesn't have the change, as on another branch or after a stash.
    #[display("the job's change is not in it now")]
    Missing,
    /// For a repeated apply: the lines that the job added are now somewhere else.
    #[display("the lines that the job added have been moved")]
    Moved,
    /// For a commit: the job's lines cannot be told apart from the user's uncommitted ones.
    #[display("the job's lines rest on work that is not committed")]
    Uncommitted,
    /// For a commit.
    #[display("git ignores it")]
    Ignored,
    /// For a commit.
    #[display("it belongs to a submodule or another repository")]
    InOtherRepository,
}
