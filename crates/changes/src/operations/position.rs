//! Whether a patch is applied, according to the log.

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::path::RelPath;

/// Whether a job's changes are applied, according to both the log and the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the user's tree.
    Applied,
    /// Only some are applied: the rest were undone by path or by task id, or an operation was
    /// killed.
    Partly,
    /// Made in a private copy, and not yet applied.
    Held,
    Undone,
}

impl Placement {
    /// Whether there is anything to undo in the project.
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
    /// For an applied patch: the paths that are not applied.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub except: BTreeSet<RelPath>,
    /// An undo found part of it missing from the tree. It may be gone, or return with a branch
    /// switch or `git stash pop`, so the files must be checked each time.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_doubtful: bool,
}

impl Position {
    /// A position with no excepted paths.
    pub fn of(side: Side) -> Self {
        Self { side, except: BTreeSet::new(), is_doubtful: false }
    }

    pub(super) fn has(&self, path: &RelPath) -> bool {
        self.side == Side::In && !self.except.contains(path)
    }
}
