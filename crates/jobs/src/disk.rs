//! Files and directories that only their owner can read.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use reasonix_access::private_file;
use serde::Serialize;

use crate::error::{During, Result};

/// Creates a directory, and any missing parents, for the user alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    reasonix_access::create_private_dir(path).during("create", path)
}

/// Replaces a file in one step, so that a reader sees the old bytes or the new, never a mix.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.as_file_mut().write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    };
    replace().during("write", path)
}

pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace_private_file(path, &serde_json::to_vec(value).during("write", path)?)
}

/// Creates an empty file whose presence is the message.
pub(crate) fn mark(path: &Path) -> Result<()> {
    private_file().open(path).map(drop).during("create", path)
}

/// The names in a directory, sorted. A directory that is missing or unreadable has none.
pub(crate) fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// Removes a tree, even where a tool has made its directories read-only, as Go does.
pub(crate) fn remove_tree(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        #[cfg(unix)]
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_up(path);
            fs::remove_dir_all(path).during("remove", path)
        }
        outcome => outcome.during("remove", path),
    }
}

#[cfg(unix)]
fn open_up(dir: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            open_up(&entry.path());
        }
    }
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
