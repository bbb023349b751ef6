//! File locks. The kernel frees one when its holder dies, however that happens.

use std::fs::{File, TryLockError};
use std::path::Path;

use reasonix_access::private_file;

use crate::error::{During, Result};

/// A lock, held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock.
    pub fn take(path: &Path) -> Result<Self> {
        let file = private_file().open(path).during("create", path)?;
        file.lock().during("lock", path)?;
        Ok(Self(file))
    }

    /// Waits until the lock is free or shared, and shares it.
    pub(crate) fn share(path: &Path) -> Result<Self> {
        let file = private_file().read(true).open(path).during("create", path)?;
        file.lock_shared().during("lock", path)?;
        Ok(Self(file))
    }

    /// Takes the lock if it is free.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = private_file().open(path).during("create", path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).during("lock", path),
        }
    }

    /// Whether someone holds the lock. The probe is shared, so probes don't see each other.
    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone leaves it held by any child that another thread has forked but not yet run.
        let _ = self.0.unlock();
    }
}
