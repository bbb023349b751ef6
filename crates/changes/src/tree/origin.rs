//! The record of where a private copy came from.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, if_present};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::path::{RelPath, any_path};
use crate::store::log::{self, Header};
use crate::store::unique;

/// Kept beside a copy, out of the job's reach, so that a tracker treats the copy as it would the
/// project.
#[derive(Serialize, Deserialize)]
pub(crate) struct Origin {
    #[serde(flatten)]
    pub(crate) header: Header,
    /// Distinguishes this copy from an earlier one at the same path.
    #[serde(default)]
    pub(crate) id: u64,
    #[serde(with = "any_path")]
    pub(crate) project: PathBuf,
    pub(crate) shared: BTreeSet<RelPath>,
    /// The `shared` folders are shown by overlays, whose upper layers are the copy's own folders.
    #[serde(default)]
    pub(crate) is_overlaid: bool,
    /// Files in tool folders have had the project's path rewritten to the copy's.
    #[serde(default)]
    pub(crate) is_relocated: bool,
    /// When the project was copied, in nanoseconds since 1970. A copy of a copy inherits it.
    #[serde(default)]
    pub(crate) since: u64,
}

impl Origin {
    pub(crate) fn new(project: PathBuf, shared: BTreeSet<RelPath>) -> Self {
        let (is_overlaid, is_relocated, since) = Default::default();
        Self {
            header: Header::CURRENT,
            id: unique(),
            project,
            shared,
            is_overlaid,
            is_relocated,
            since,
        }
    }

    /// Where `tree` was copied from, if it is a private copy.
    pub(crate) fn of(tree: &Path) -> Result<Option<Self>> {
        let path = Self::path(tree);
        let Some(json) = if_present(fs::read(&path)).doing("read", &path)? else { return Ok(None) };
        Header::check(&json, &path)?;
        log::parse(&json, &path)
    }

    pub(crate) fn save(&self, copy: &Path) -> Result<()> {
        let path = Self::path(copy);
        let json = serde_json::to_vec(self).doing("write", &path)?;
        Ok(fs::write(&path, json).doing("write", &path)?)
    }

    pub(crate) fn path(copy: &Path) -> PathBuf {
        copy.with_added_extension("reasonix-origin")
    }
}
