//! Why a command could not be run at all.

use std::io;
use std::path::{Path, PathBuf};

/// The result of setting up or using a sandbox.
pub type Result<T> = std::result::Result<T, Error>;

/// A command did not run. A command that ran and failed is an [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `sandbox = "required"` on a system that has no sandbox.
    #[error(
        "the config says sandbox = \"required\", but {0}. \
         Use Linux 5.13 or later with Landlock, or macOS, or set sandbox = \"auto\" to run commands unconfined"
    )]
    Required(String),
    /// A read-only job on a system that cannot stop a command from writing.
    #[error(
        "this job is read-only and cannot run commands here: {0}. Use the file tools, or a job without read_only"
    )]
    ReadOnly(String),
    /// The command itself is unusable.
    #[error("cannot run the command: {0}")]
    BadCommand(String),
    /// The helper failed before or while it ran the command.
    #[error("the sandbox could not run the command: {0}")]
    Helper(String),
    /// A file operation failed.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// What it was done to.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
}

/// Adds the action and the path to an I/O error.
pub(crate) trait Context<T> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}
