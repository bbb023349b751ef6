//! File locks. The kernel frees one when its holder dies, however that happens.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::io::{Context, Result};
use crate::private::private_file;

/// A lock, held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock.
    pub fn take(path: &Path) -> Result<Self> {
        Self::on(private_file().read(true).open(path).doing("create", path)?, path)
    }

    /// Waits for the lock on a file that is open already.
    pub fn on(file: File, path: &Path) -> Result<Self> {
        file.lock().doing("lock", path)?;
        Ok(Self(file))
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.0
    }

    /// Waits until the lock is free or shared, and shares it.
    pub fn share(path: &Path) -> Result<Self> {
        let file = private_file().read(true).open(path).doing("create", path)?;
        file.lock_shared().doing("lock", path)?;
        Ok(Self(file))
    }

    /// Takes the lock if it is free.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = private_file().open(path).doing("create", path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).doing("lock", path),
        }
    }

    /// Whether someone holds the lock. The probe is shared, so probes don't see each other.
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file isn't enough. If another thread has just forked a child, that child
        // holds the lock too until it calls `exec`.
        let _ = self.0.unlock();
    }
}

/// Locks a mutex even after another thread panicked with it: a job that hit a bug must still be
/// able to record its end.
pub fn enter<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
