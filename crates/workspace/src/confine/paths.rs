//! Operations on paths that need no job.

use std::path::{Path, PathBuf};

/// Resolves as much of a path as exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    // Most secrets are missing, and one `stat` says so more cheaply than resolving each part.
    let resolved = path.exists().then(|| dunce::canonicalize(path).ok()).flatten();
    resolved.unwrap_or_else(|| canonical_parent(path))
}

pub(crate) fn canonical_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => canonical(parent).join(name),
        _ => path.to_owned(),
    }
}

pub(crate) fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    path.strip_prefix(from).ok().map(|rest| to.iter().chain(rest).collect())
}

pub(crate) fn with_slashes(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}
