//! Locks between processes, and the private files that they guard.

use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use reasonix_base::{create_private_dir, private_file};

use crate::error::{Context, Result};

/// An exclusive lock on an open file.
pub(crate) struct Locked(pub(crate) File);

impl Locked {
    /// Waits for the lock on `path`, which is created if need be.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::new(open_private(path)?, path)
    }

    pub(crate) fn new(file: File, path: &Path) -> Result<Self> {
        file.lock().doing("lock", path)?;
        Ok(Self(file))
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread is starting shares the
        // descriptor.
        let _ = self.0.unlock();
    }
}

/// Opens or creates a file that only the user can read, and its directory.
pub(crate) fn open_private(path: &Path) -> Result<File> {
    let mut options = private_file();
    options.read(true);
    options.open(path).or_else(|_| {
        path.parent().map_or(Ok(()), |dir| {
            create_private_dir(dir).map_err(|it| it.cause).doing("create", dir)
        })?;
        options.open(path).doing("open", path)
    })
}

/// What our mutexes guard is backed by files, so it stays usable after another thread's panic.
pub(crate) fn enter<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
