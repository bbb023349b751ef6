//! Tells the caller of each write that a job's processes are about to make.

use std::path::Path;

use crate::syscall::Syscall;

/// Is told of each write in the tree that commands work on, while the writing process waits.
///
/// It is called from the sandbox's own threads, for background processes too.
pub trait Observer: Send + Sync {
    /// An error refuses the write, and is shown with the command's output.
    ///
    /// Once it is allowed, the write happens at any time until `call` returns, or fails for a
    /// reason of its own.
    fn before(&self, write: Write<'_>, call: Syscall) -> Result<(), String>;
}

/// A change that is about to happen. Paths are relative to the tree, and lead through no symlink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write<'a> {
    /// A file, directory or link is made where nothing is.
    Create(&'a Path),
    /// A file is truncated, opened for writing, or given another name by a hard link. Its bytes
    /// can then change at any time, with no further notice, for as long as the process lives.
    Modify(&'a Path),
    /// The permissions of a file or directory change.
    Chmod(&'a Path),
    /// A file, a link or an empty directory is removed.
    Remove(&'a Path),
    /// A file or a whole directory moves, and replaces what is at `to`. An end outside the tree is
    /// `None`. Swapping two names is told as two moves, both before either happens.
    Rename {
        /// Where it is.
        from: Option<&'a Path>,
        /// Where it goes.
        to: Option<&'a Path>,
    },
}
