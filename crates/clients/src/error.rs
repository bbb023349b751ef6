//! Failures of a whole operation. One client's failure goes in the report instead.

use std::path::PathBuf;

use reasonix_base::IoError;

/// The result of an operation of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, with the fix where there is one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage.
    #[error("unknown client {0:?}; the clients are {names}", names = crate::client_names().join(", "))]
    UnknownClient(String),
    /// Clients start the server from any directory, and their config files hold only Unicode.
    #[error("cannot register {0:?}: the command must be an absolute path in valid Unicode")]
    BadCommand(PathBuf),
    /// Our record of earlier registrations is unusable.
    #[error("cannot use {}: {cause}", path.display())]
    Receipts {
        /// The record.
        path: PathBuf,
        /// The cause and the fix.
        cause: String,
    },
    /// A file operation failed.
    #[error(transparent)]
    Io(#[from] IoError),
}
