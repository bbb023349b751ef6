//! The lines of a job's log. Times are nanoseconds since 1970.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{Change, ToolFolder};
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
    /// Formats 1 and 2 have none.
    pub(crate) shadow: Option<ShadowAtStart>,
}

/// Where the project's old bytes are, should the worker die during the command.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ShadowAtStart {
    pub(crate) root: String,
    /// When the shadow last matched the project.
    pub(crate) at: u64,
    /// The paths of which it has no copy.
    pub(crate) linked: Vec<RelPath>,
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
    pub(crate) facts: Vec<Fact>,
}

impl Step {
    pub(crate) fn is_eventful(&self) -> bool {
        !(self.changes.is_empty() && self.facts.is_empty())
    }
}

/// Something that a job did, other than a change that can be undone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    /// Something was written in this folder without a copy.
    Wrote(ToolFolder),
    /// A package manager was at work in this folder.
    Installed { folder: RelPath, in_copy: bool },
    /// A file of an installed package was changed, and not by a package manager.
    Patched(RelPath),
    /// This changed, and no copy could be made.
    Unkept(RelPath),
    /// A check overwrote or deleted this.
    ChangedByCheck(RelPath),
    /// Someone changed this after the worker died, so the job's share in it is unknown.
    ChangedAfterDeath(RelPath),
    /// This changed during a command, and either the command or someone else changed it.
    Unattributed(RelPath),
    /// The old version of `path`, which undo does not restore, is in the folder `dir`.
    SetAside { path: RelPath, dir: String },
    /// A write was refused, since the old bytes could not be kept.
    Refused { cause: String },
    /// The worker died in a command, and what that command wrote cannot be found out.
    Unmeasured,
}
