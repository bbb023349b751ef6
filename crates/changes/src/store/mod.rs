//! What is kept on disk for a job: a log of its changes, and the contents that the log refers to.

mod blob;
mod change;
pub(crate) mod clone;
pub(crate) mod log;
pub(crate) mod node;
mod pack;
pub(crate) mod record;
pub(crate) mod tail;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::SystemTime;

pub(crate) use blob::{Blob, Contents, Id, MAX_SMALL_BYTES};
pub(crate) use change::{Change, FolderKind, ToolFolder};
pub(crate) use node::Node;
pub(crate) use pack::Pack;
use reasonix_base::{Context, Lock, create_private_dir, private_file};

use crate::error::Result;

/// Opens or creates a file that only the user can read, and its directory.
pub(crate) fn open_private(path: &Path) -> Result<File> {
    let mut options = private_file();
    options.read(true);
    options.open(path).or_else(|_| {
        path.parent().map_or(Ok(()), create_private_dir)?;
        Ok(options.open(path).doing("open", path)?)
    })
}

/// Waits for the lock on a file that [`open_private`] opens.
pub(crate) fn lock_private(path: &Path) -> Result<Lock> {
    Ok(Lock::on(open_private(path)?, path)?)
}

/// A number that no other process or call will come up with.
pub(crate) fn unique() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
