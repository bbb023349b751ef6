//! What can go wrong with stored jobs.

use std::io;
use std::path::PathBuf;

use reasonix_base::IoError;

/// The result of reading or writing a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A stored job could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot {} {}: {}.{}", .0.action, .0.path.display(), .0.cause, remedy(&.0.cause))]
    Io(IoError),
    #[error("{} is damaged at line {line}: {cause}. Start a new job instead.", path.display())]
    Damaged { path: PathBuf, line: u64, cause: String },
    #[error("{} has format {version}, from a newer reasonix. Upgrade to read it.", path.display())]
    Newer { path: PathBuf, version: u32 },
    #[error(
        "{} belongs to a job that an older reasonix is still at work on. It can be read once that has ended.",
        path.display()
    )]
    Older { path: PathBuf },
    #[error(transparent)]
    Changes(#[from] reasonix_changes::Error),
}

impl From<IoError> for Error {
    fn from(error: IoError) -> Self {
        Self::Io(error)
    }
}

impl Error {
    /// Whether the file or directory was not there.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.cause.kind() == io::ErrorKind::NotFound)
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded => {
            " The disk is full: free some space (`reasonix gc` may help), then try again."
        }
        PermissionDenied | ReadOnlyFilesystem => {
            " Make it writable, or set XDG_STATE_HOME to a directory that is."
        }
        _ => "",
    }
}
