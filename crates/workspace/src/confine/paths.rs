//! Operations on paths that need no job.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use reasonix_base::Spellings;
use unicode_normalization::UnicodeNormalization;

/// Resolves as much of a path as exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    // Most secrets are missing, and one `stat` says so more cheaply than resolving each part.
    let resolved = path.exists().then(|| dunce::canonicalize(path).ok()).flatten();
    resolved.unwrap_or_else(|| canonical_parent(path))
}

/// As [`canonical`], but a link at the end is kept.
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

/// The text with its accents composed. macOS stores `é` as two characters, and models type one.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// The name that the directory lists for `path`, if that is another: one that the disk takes for the
/// same or, for a path that doesn't exist, one that differs only in how accents are stored.
pub(crate) fn stored_name(path: &Path, spellings: &Spellings) -> Option<OsString> {
    spellings.other_spelling(path).or_else(|| {
        let name = path.file_name()?.to_str().filter(|name| !name.is_ascii())?;
        let wanted = path.symlink_metadata().is_err().then(|| composed(name))?;
        let mut names = path.parent()?.read_dir().ok()?.flatten().map(|entry| entry.file_name());
        names.find(|name| name.to_str().is_some_and(|name| composed(name) == wanted))
    })
}
