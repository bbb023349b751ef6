//! What we remember of a host's sessions. The server and each hook are separate processes, so they
//! leave each other notes as small files.
//!
//! Everything still works without a note, so a failure to write one is ignored.

mod cache;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reasonix_base::{create_private_dir, private_file, remove_tree, replace_private_file};
use reasonix_jobs::{Caller, JobId, Store, fingerprint};
use serde::{Deserialize, Serialize};

pub use self::cache::{CacheWatch, sleep_until_wake_up};

/// How long the notes of a silent session are kept.
const MAX_IDLE_TIME: Duration = Duration::from_hours(7 * 24);

/// Where a call comes from.
#[derive(Default, Serialize, Deserialize)]
pub struct CallSite {
    pub caller: Caller,
    /// For a subagent's call, the log of its own context.
    pub subagent_log: Option<PathBuf>,
}

/// The notes on all sessions.
pub struct Sessions {
    folder: PathBuf,
}

/// The notes on one session.
pub struct SessionNotes {
    folder: PathBuf,
}

impl Sessions {
    pub fn of(store: &Store) -> Self {
        Self { folder: store.path().join("sessions") }
    }

    pub fn session(&self, id: &str) -> SessionNotes {
        SessionNotes { folder: self.folder.join(fingerprint(id.as_bytes())) }
    }

    /// Leaves the server what a hook knows of a call that is about to be made.
    pub fn note_call(&self, call: &str, site: &CallSite) {
        write(&self.call_file(call), &serde_json::to_vec(site).unwrap_or_default());
    }

    pub fn take_call(&self, call: &str) -> Option<CallSite> {
        let note = fs::read(self.call_file(call)).ok()?;
        let _ = fs::remove_file(self.call_file(call));
        serde_json::from_slice(&note).ok()
    }

    fn call_file(&self, call: &str) -> PathBuf {
        self.folder.join(format!("call-{}", fingerprint(call.as_bytes())))
    }

    /// Removes the notes of sessions that have ended, and of calls that were never made.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let idle = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
            if idle.is_some_and(|idle| idle > MAX_IDLE_TIME) {
                let _ = remove_tree(&entry.path());
            }
        }
    }
}

impl SessionNotes {
    /// Notes that the person is still to be told how this job ends.
    pub fn follow(&self, job: &JobId) {
        write(&self.folder.join(job.as_str()), b"");
    }

    /// Takes that note away. Of two hooks that try at once, only one gets `true`.
    pub fn unfollow(&self, job: &JobId) -> bool {
        fs::remove_file(self.folder.join(job.as_str())).is_ok()
    }

    /// Oldest first.
    pub fn followed(&self) -> Vec<JobId> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut jobs: Vec<JobId> =
            names.filter(|name| !name.starts_with('.')).flat_map(|name| name.parse()).collect();
        jobs.sort();
        jobs
    }

    /// Notes a fact. Returns whether it is new.
    pub fn set(&self, fact: &str) -> bool {
        let file = self.folder.join(format!(".{fact}"));
        create_private_dir(&self.folder).is_ok()
            && private_file().create_new(true).open(file).is_ok()
    }

    pub fn has(&self, fact: &str) -> bool {
        self.folder.join(format!(".{fact}")).exists()
    }
}

pub fn write(file: &Path, bytes: &[u8]) {
    let _ = create_private_dir(file.parent().unwrap_or(file))
        .and_then(|()| replace_private_file(file, bytes));
}
