//! What a private copy is a copy of.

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
    header: Header,
    /// Tells this copy from an earlier one at the same path.
    #[serde(default)]
    pub(crate) id: u64,
    #[serde(with = "any_path")]
    pub(crate) project: PathBuf,
    pub(crate) shared: BTreeSet<RelPath>,
    /// Files are hard links to the project's mirror until they are written.
    #[serde(default)]
    pub(crate) is_linked: bool,
}

impl Origin {
    pub(crate) fn new(project: PathBuf, shared: BTreeSet<RelPath>, is_linked: bool) -> Self {
        Self { header: Header::CURRENT, id: unique(), project, shared, is_linked }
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
