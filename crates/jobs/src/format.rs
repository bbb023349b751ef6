//! The version of stored files. Only [`FORMAT`] is read; `migrate` brings older jobs up to it.

use std::cmp::Ordering;
use std::path::Path;

use reasonix_base::FORMAT;
use serde::Deserialize;

use crate::error::{Error, Result};

/// The version that some JSON says it has. What has none is left for its parser to refuse.
pub(crate) fn version_of(json: &[u8]) -> u32 {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    serde_json::from_slice(json).map_or(FORMAT, |it: Versioned| it.version)
}

/// Refuses JSON that another release wrote, rather than misread it.
pub(crate) fn ensure_current(json: &[u8], path: &Path) -> Result<()> {
    let (version, path) = (version_of(json), || path.to_owned());
    match version.cmp(&FORMAT) {
        Ordering::Equal => Ok(()),
        Ordering::Less => Err(Error::Older { path: path() }),
        Ordering::Greater => Err(Error::Newer { path: path(), version }),
    }
}
