//! Small operations on the state directory.

use std::fs;
use std::path::Path;
use std::time::Duration;

use reasonix_base::{Context, private_file, replace_private_file};
use serde::Serialize;

use crate::error::Result;

pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(replace_private_file(path, &serde_json::to_vec(value).doing("write", path)?)?)
}

/// Creates an empty file whose presence is the message.
pub(crate) fn mark(path: &Path) -> Result<()> {
    private_file().open(path).doing("create", path)?;
    Ok(())
}

/// The names in a directory, sorted. A directory that is missing or unreadable has none.
pub(crate) fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// The bytes of all files under a path, without following links.
pub(crate) fn size_of(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|it| size_of(&it.path())).sum()
        }
        Ok(found) => found.len(),
        Err(_) => 0,
    }
}

/// How long ago a path was modified.
pub(crate) fn age_of(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}
