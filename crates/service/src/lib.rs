//! Everything that a host or a person can ask for, with a file for each verb.

mod auto_verify;
mod batch;
mod caller;
mod cancel;
mod commit;
mod cost;
mod directory;
mod find;
mod launch;
mod members;
mod reading;
mod result;
mod resume;
mod review;
pub mod sessions;
pub mod setup;
mod show;
mod start;
mod status;
mod subject;
mod terms;
mod transcript;
mod undo;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use reasonix_config::Sources;
use reasonix_control::Tether;
use reasonix_jobs::spending::{LedgerEntry, LedgerItem};
use reasonix_jobs::{Caller, JobId, Placement, Record, Store};

pub use self::cost::{CostReport, CostRow};
pub use self::directory::{CallTarget, Directory, host_directory};
pub use self::status::describe_progress;
pub use self::subject::{Subject, git_output};
pub use self::terms::checked_verify;
pub use self::transcript::{Speaker, Transcript, TranscriptEntry};

/// Sees a job's state many times a second during a wait, and returns whether to go on waiting.
pub type WaitObserver<'a> = &'a mut dyn FnMut(&Record) -> bool;

/// How a caller waits for a job. The end of a wait never ends the job.
pub struct Wait<'a> {
    pub limit: Duration,
    pub observer: WaitObserver<'a>,
}

type Tethers = Mutex<Vec<(JobId, Tether)>>;

/// The jobs of one user, seen from one directory. Making one reads nothing.
#[derive(Clone)]
pub struct Service {
    pub sources: Sources,
    /// Where a job works unless it is told otherwise.
    directory: PathBuf,
    /// The jobs that end when this process does. `None` where the process is no host's server.
    tethers: Option<Arc<Tethers>>,
    /// The host's session and call that we are answering.
    caller: Option<Caller>,
}

impl Service {
    /// A service for a command, whose jobs always outlive it.
    pub fn new(sources: Sources, directory: PathBuf) -> Self {
        Self { sources, directory, tethers: None, caller: None }
    }

    /// The same, for a server, where `on_host_exit` decides.
    pub fn for_host(self) -> Self {
        Self { tethers: Some(Arc::default()), ..self }
    }

    pub fn store(&self) -> &Store {
        &self.sources.store
    }

    /// A job as it is now.
    pub fn read(&self, id: &JobId, project: Option<&Path>) -> Result<Option<Record>> {
        let (store, job) = (self.store(), reasonix_control::settle(self.store(), id, project)?);
        match job.as_ref().zip(project) {
            Some((job, project)) if store.has_moved_to(job, project) => {
                store.follow_move(project)?;
                Ok(store.job(id).record()?)
            }
            _ => Ok(job),
        }
    }

    /// Where a job's changes are. If the log can't be read, they count as partly applied.
    pub fn placement(&self, job: &Record) -> Placement {
        self.store().placement(job).unwrap_or(Placement::Partly)
    }

    /// The jobs that hosts and people started, newest first. One that can't be read is skipped.
    pub fn roots<'a>(&'a self, project: Option<&'a Path>) -> impl Iterator<Item = Record> + 'a {
        let ids = self.store().ids(project).into_iter();
        let jobs = ids.filter_map(move |id| self.read(&id, project).ok()?);
        jobs.filter(|job| job.spec.parent().is_none())
    }

    pub fn wait_for(&self, job: Record, Wait { limit, observer }: Wait) -> Result<Record> {
        let start = Instant::now();
        let mut goes_on = |job: &Record| start.elapsed() < limit && observer(job);
        Ok(reasonix_control::wait(self.store(), job, &mut goes_on)?)
    }

    /// Counts what a host had to read, which is the dearest part of a job.
    pub fn count_returned(&self, bytes: usize) {
        let item = LedgerItem::Returned { bytes: bytes as u64 };
        if let Err(error) =
            self.store().account(&LedgerEntry::new(Timestamp::now(), self.project(), None, item))
        {
            tracing::warn!("{error}");
        }
    }
}
