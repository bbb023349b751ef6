//! Why a path cannot be undone or applied.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A path at which the job's change and someone else's cannot both stand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    /// Relative to the tree.
    #[serde(with = "crate::path::any_path")]
    pub path: PathBuf,
    pub reason: Reason,
}

/// What someone else did at a path. It is shown as a short clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
        })
    }
}
