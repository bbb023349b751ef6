//! What can go wrong, in words that give the cause and the fix.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to measure, restore or collect changes.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// A stored file is not what was written.
    #[error("{} is damaged: {detail}", path.display())]
    Damaged { path: PathBuf, detail: String },
    /// A stored file is in a later format.
    #[error("{} has format version {version}, which is newer than this program; upgrade reasonix", path.display())]
    Newer { path: PathBuf, version: u32 },
    /// A write was announced for a path that the tracked tree does not contain.
    #[error("{} is outside {}, so a change to it could not be undone", path.display(), tree.display())]
    Outside { path: PathBuf, tree: PathBuf },
    /// A write was announced by a relative path.
    #[error("cannot track a write to {}: the path must be absolute", .0.display())]
    Relative(PathBuf),
    /// Someone wrote a file between the planning of a merge and its execution.
    #[error("{} changed during the merge; try again", .0.display())]
    Raced(PathBuf),
    /// A merge failed, and so did taking it back.
    #[error(
        "{cause}; taking back the files already written failed too ({rollback}). Nothing is lost: fix the cause and repeat the action"
    )]
    HalfDone { cause: Box<Error>, rollback: Box<Error> },
    /// Git is missing, or failed.
    #[error("{0}")]
    Git(String),
    /// The tracker was closed while it took a snapshot.
    #[error("the snapshot was abandoned because the job is ending")]
    Closed,
}

/// Adds the action and the path to an I/O error.
pub(crate) trait Context<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}

/// Turns "nothing is there" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
