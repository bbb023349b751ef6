//! I/O errors that say what was being done, and to which file.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(crate) type Result<T> = std::result::Result<T, IoError>;

/// A file operation failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct IoError {
    /// A verb, such as `read`.
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

impl From<IoError> for io::Error {
    fn from(error: IoError) -> Self {
        Self::new(error.cause.kind(), error)
    }
}

/// Adds the action and the path to an I/O error.
pub trait Context<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| IoError { action, path: path.as_ref().into(), cause: cause.into() })
    }
}

/// Turns "nothing is there" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
