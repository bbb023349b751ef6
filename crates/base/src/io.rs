//! I/O errors that say what was being done, and to which file.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

/// How long [`when_free`] waits for another program to close a file.
const MAX_BUSY_TIME: Duration = Duration::from_secs(5);

// Error codes of Windows.
const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const LOCK_VIOLATION: i32 = 33;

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

/// Whether we lack the right to a file or, on Windows, another program has locked it, as Visual
/// Studio does with its index for as long as a project is open.
pub fn is_off_limits(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied
        || (cfg!(windows)
            && matches!(error.raw_os_error(), Some(SHARING_VIOLATION | LOCK_VIOLATION)))
}

/// Replaces or reads a file that others use too. Windows refuses to replace a file that a reader or
/// a virus scanner has open, and to open one that is being replaced, so this tries again for a while.
pub fn when_free<T>(mut operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_busy = |error: &io::Error| {
        cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
    };
    let started = Instant::now();
    loop {
        match operation() {
            Err(error) if is_busy(&error) && started.elapsed() < MAX_BUSY_TIME => {
                thread::sleep(Duration::from_millis(1) + started.elapsed() / 10);
            }
            outcome => return outcome,
        }
    }
}
