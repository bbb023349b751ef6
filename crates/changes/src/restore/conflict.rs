//! Why a path cannot be undone or applied.

use std::fmt;
use std::path::PathBuf;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    SameLines,
    Deleted,
    Created,
    ChangedButMustGo,
    Replaced,
    SpecialFile,
    FilledDirectory,
    ParentReplaced,
    FolderChanged,
    /// On a disk that ignores case or Unicode form.
    OtherSpelling,
    /// For an undo: the tree doesn't have the change, as on another branch or after a stash.
    Missing,
    /// For a repeated apply: the lines that the job added are now somewhere else.
    Moved,
    /// For a commit: the job's lines cannot be told apart from the user's uncommitted ones.
    Uncommitted,
    /// For a commit.
    Ignored,
    /// For a commit.
    InOtherRepository,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::SameLines => "the same lines were changed",
            Self::Deleted => "it was deleted",
            Self::Created => "something else was created there",
            Self::ChangedButMustGo => "it was changed, and would have to be deleted",
            Self::Replaced => "it was replaced",
            Self::SpecialFile => "a special file is in the way",
            Self::FilledDirectory => "a directory with other files in it is in the way",
            Self::ParentReplaced => "a directory above it was replaced by a file or a symlink",
            Self::FolderChanged => "files in it were changed",
            Self::OtherSpelling => "a name that differs only in case or accents is in the way",
            Self::Missing => "the job's change is not in it now",
            Self::Moved => "the lines that the job added have been moved",
            Self::Uncommitted => "the job's lines rest on work that is not committed",
            Self::Ignored => "git ignores it",
            Self::InOtherRepository => "it belongs to a submodule or another repository",
        })
    }
}
