//! Where a patch is, by the log.

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::path::RelPath;

/// Where a job's changes are, by the log and the tree together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the user's tree.
    Applied,
    /// Some are: the others were undone by their paths or their task's id, or a kill cut in.
    Partly,
    /// Made in a private copy, and not yet applied.
    Held,
    Undone,
}

impl Placement {
    /// Whether there is anything to take out of the project.
    pub fn is_in_project(self) -> bool {
        matches!(self, Self::Applied | Self::Partly)
    }
}

/// Whether a patch is in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Held,
    In,
    Undone,
    /// It was undone while it was held, so it has never been in the project.
    Discarded,
}

/// Where an operation left a patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub side: Side,
    /// Of a patch that is in: the paths that are not.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub except: BTreeSet<RelPath>,
    /// An undo found some of it missing from the tree. It may be gone for good, or come back with a
    /// branch or a stash, so only the tree can say where it is.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_doubtful: bool,
}

impl Position {
    /// A patch that is wholly on one side.
    pub fn of(side: Side) -> Self {
        Self { side, except: BTreeSet::new(), is_doubtful: false }
    }

    pub(super) fn has(&self, path: &RelPath) -> bool {
        self.side == Side::In && !self.except.contains(path)
    }
}
