use std::io;

use crate::Excerpt;

/// The result of a workspace operation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation was refused or failed. Paths are as the caller may see them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: String, cause: io::Error },
    #[error("{0} does not exist")]
    NotFound(String),
    #[error("{0} already exists; choose another name, or delete it first")]
    Exists(String),
    #[error("{0} is a directory, not a file")]
    IsDirectory(String),
    #[error("{0} is not a directory")]
    NotDirectory(String),
    #[error("{0} is not empty; set recursive to delete what it holds")]
    NotEmpty(String),
    #[error("{0} is a pipe, socket or device, not a regular file")]
    Special(String),
    #[error("{0} is a binary file, and can't be read or changed as text")]
    Binary(String),
    #[error("{0} is off limits: it may hold credentials or private state")]
    Secret(String),
    #[error("this job is read-only, so it can't change {0}")]
    ReadOnlyJob(String),
    #[error("{0} is marked read-only, so it was left as it is")]
    ReadOnlyFile(String),
    #[error("{0} lies outside the project, and only files inside it can be changed")]
    Outside(String),
    #[error("{0} is shared with the original project, and can't be changed from an isolated job")]
    Shared(String),
    #[error(
        "the working directory itself can't be replaced, moved or deleted; name something inside it"
    )]
    Root,
    #[error("{path} can't be changed: {name} is protected")]
    Protected { path: String, name: String },
    #[error("{path} is not among the files that this job may change ({allowed})")]
    OutOfScope { path: String, allowed: String },
    #[error("{0} can't be put inside itself")]
    IntoItself(String),
    #[error("{path} is too large to {action}: the limit is {limit}")]
    TooLarge { path: String, action: &'static str, limit: &'static str },
    #[error(
        "this change would leave {0} no valid notebook; edit the text of a cell, as it is shown"
    )]
    BrokenNotebook(String),
    #[error(
        "{0} was changed by something else during this call; nothing was written, so try again"
    )]
    Raced(String),
    #[error(
        "{path} is encoded as {encoding}, which can't hold {character:?}; use an escape or another character"
    )]
    Unencodable { path: String, encoding: &'static str, character: char },
    #[error(
        "{0} has bytes that are not valid text (shown as \u{fffd}), which this change would corrupt; edit around them"
    )]
    Undecodable(String),
    #[error("the search text for {0} is empty; give the existing text to replace")]
    EmptySearch(String),
    #[error("the search text was not found in {path}")]
    NoMatch { path: String, nearest: Option<Excerpt> },
    #[error("the search text matches {count} places in {path}")]
    Ambiguous { path: String, count: usize, lines: Vec<usize> },
    /// Every edit of a list that failed, with its index.
    #[error("{} of the edits failed", .0.len())]
    InEdits(Vec<(usize, Error)>),
    #[error("{cause}; what was done so far remains, in: {}", paths.join(", "))]
    Partial { cause: Box<Error>, paths: Vec<String> },
    #[error("nothing was changed, because the old contents could not be saved for undo: {0}")]
    NotSaved(io::Error),
    #[error("bad pattern {pattern:?}: {reason}")]
    Pattern { pattern: String, reason: String },
}

impl Error {
    /// Whether the project's disk had no room for the change.
    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        match self {
            Self::Io { cause, .. } => matches!(cause.kind(), StorageFull | QuotaExceeded),
            Self::Partial { cause, .. } => cause.is_disk_full(),
            _ => false,
        }
    }

    /// For `map_err`: names the action and the path.
    pub(crate) fn io<'a>(
        action: &'static str,
        path: &'a str,
    ) -> impl Fn(io::Error) -> Self + Copy + 'a {
        move |cause| match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound(path.to_owned()),
            _ => Self::Io { action, path: path.to_owned(), cause },
        }
    }

    pub(crate) fn pattern(pattern: &str, reason: impl ToString) -> Self {
        Self::Pattern { pattern: pattern.to_owned(), reason: reason.to_string() }
    }
}
