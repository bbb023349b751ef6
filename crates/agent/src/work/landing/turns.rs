//! Tasks that conflict take turns.
//!
//! If six tasks each add a line to one changelog and all resolve their conflict at once, five
//! conflict again. So a task that is sent back reserves its files until it has landed, and other
//! tasks that changed those files wait.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use reasonix_base::enter;

#[derive(Default)]
pub(super) struct Turns {
    /// The index of the member that has reserved each file.
    reserved: Mutex<HashMap<PathBuf, usize>>,
    freed: Condvar,
}

impl Turns {
    /// Whether the member with this index has to wait before it lands `files`. One whose turn it
    /// is never does, so two cannot wait for each other.
    pub(super) fn is_contested(&self, index: usize, files: &[PathBuf]) -> bool {
        let reserved = enter(&self.reserved);
        !reserved.values().any(|holder| *holder == index)
            && files.iter().any(|file| reserved.contains_key(file))
    }

    /// Waits until nobody has reserved any of `files`.
    pub(super) fn wait_for(&self, files: &[PathBuf]) {
        drop(self.when_free(files));
    }

    /// Waits for the turn of the member with this index, and makes `files` its own.
    pub(super) fn reserve(&self, index: usize, files: &[PathBuf]) {
        self.release(index);
        self.when_free(files).extend(files.iter().map(|file| (file.clone(), index)));
    }

    pub(super) fn release(&self, index: usize) {
        enter(&self.reserved).retain(|_, holder| *holder != index);
        self.freed.notify_all();
    }

    fn when_free(&self, files: &[PathBuf]) -> MutexGuard<'_, HashMap<PathBuf, usize>> {
        let is_taken =
            |reserved: &mut HashMap<_, _>| files.iter().any(|it| reserved.contains_key(it));
        self.freed
            .wait_while(enter(&self.reserved), is_taken)
            .unwrap_or_else(PoisonError::into_inner)
    }
}
