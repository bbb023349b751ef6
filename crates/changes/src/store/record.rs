//! The lines of a job's log. Times are nanoseconds since 1970.

use std::ops::Not;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Change;
use crate::note::Note;
use crate::path::RelPath;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Intent(Intent),
    Begin(Begin),
    Step(Step),
}

/// Written before the job may change a path, with what is there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Intent {
    /// Names this intent to the [`Step`] that settles it.
    pub(crate) number: u64,
    /// Its `after` is still unknown.
    pub(crate) change: Change,
    #[serde(default, skip_serializing_if = "Author::is_command")]
    pub(crate) by: Author,
    /// Any change to the contents is someone else's.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) mode_only: bool,
    /// Something is moved here from outside the tree, and whatever is in it comes along.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) arrives: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Author {
    #[default]
    Command,
    /// A file tool, or a rewind.
    Tool,
    /// A command that checks the job's work, and is no part of it.
    Check,
}

impl Author {
    fn is_command(&self) -> bool {
        *self == Self::Command
    }
}

/// The start of a command that can write in the project unseen. The [`Step`] with the same id ends it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Begin {
    pub(crate) id: u64,
    /// When the copies last matched the project. The worker may die, and leave only those.
    #[serde(default)]
    pub(crate) at: u64,
    /// For a check in the project. Formats 1 and 2 have no copy at all.
    pub(crate) shadow: Option<CopyAtStart>,
    pub(crate) backup: Option<CopyAtStart>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CopyAtStart {
    pub(crate) root: PathBuf,
    /// What a shadow only links to, or what a backup covers.
    pub(crate) paths: Vec<RelPath>,
}

/// Changes that have been made.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Step {
    pub(crate) id: u64,
    pub(crate) at: u64,
    pub(crate) changes: Vec<Change>,
    /// The intents that are over, whether or not they came to anything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) settles: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<Note>,
    /// The files of installed packages that were changed, and not by a package manager.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) patched: Vec<RelPath>,
}

impl Step {
    pub(crate) fn is_eventful(&self) -> bool {
        !(self.changes.is_empty() && self.notes.is_empty() && self.patched.is_empty())
    }
}
