//! Why a command could not be run at all.

use std::path::PathBuf;

use reasonix_base::IoError;

/// The result of setting up or using a sandbox.
pub type Result<T> = std::result::Result<T, Error>;

/// A command did not run. A command that ran and failed is an [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system has no sandbox, and the user hasn't agreed to do without.
    #[error(
        "nothing can confine commands here, so none is run: {0}. To run them with your own access \
         to files and the network, set sandbox = \"off\" in your config, as `reasonix setup` offers to in a terminal"
    )]
    NoSandbox(String),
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
    /// The session's directory was removed. Running the command elsewhere could harm the wrong files.
    #[error(
        "the shell's directory, {}, is gone, so the command did not run. The next one starts in the job's own directory",
        .0.display()
    )]
    DirectoryGone(PathBuf),
    /// A `hide` glob cannot be parsed.
    #[error("`hide` in the config is not valid: {0}")]
    BadGlob(String),
    /// A file operation failed.
    #[error(transparent)]
    Io(#[from] IoError),
}
