//! Everything that a host or a person can ask for. The MCP server and the CLI are thin layers on it.

mod changes;
mod cost;
mod fit;
mod outcome;
mod place;
mod review;
mod setup;
mod status;
mod subject;
mod tasks;
mod transcript;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use reasonix_agent::Tether;
use reasonix_base::one_line;
use reasonix_jobs::spending::{Item, Line};
use reasonix_jobs::{JobId, Record, Store};

pub(crate) use self::changes::{Move, MoveReply, Text};
pub(crate) use self::cost::{CostReport, CostRow};
pub(crate) use self::fit::to_json;
pub(crate) use self::outcome::{JobResult, VerifyReply};
pub(crate) use self::review::{ReviewReply, ReviewRequest};
pub(crate) use self::setup::SetupReport;
pub(crate) use self::status::describe_progress;
pub(crate) use self::subject::Subject;
pub(crate) use self::tasks::{Cancelled, Reply, ResumeRequest, TaskOptions};
pub(crate) use self::transcript::{Entry, Speaker, Transcript};
use crate::config::Sources;

const NO_JOBS: &str = "This project has no jobs. Try `reasonix run`.";

/// Sees a job's state many times a second during a wait, and returns whether to go on waiting.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(&Record) -> bool;

/// How a caller waits for a job. The end of a wait never ends the job.
pub(crate) struct Wait<'a> {
    pub(crate) limit: Duration,
    pub(crate) observer: Observer<'a>,
}

/// The jobs of one user, seen from one directory. Making one reads nothing.
pub(crate) struct Service {
    pub(crate) sources: Sources,
    /// Where a job works unless it is told otherwise.
    directory: PathBuf,
    /// The jobs that end when this process does. `None` where the process is no host's server.
    tethers: Option<Mutex<Vec<(JobId, Tether)>>>,
}

impl Service {
    /// A service for a command, whose jobs always outlive it.
    pub(crate) fn new(sources: Sources, directory: PathBuf) -> Self {
        Self { sources, directory, tethers: None }
    }

    /// The same, for a server, where `on_host_exit` decides.
    pub(crate) fn for_host(self) -> Self {
        Self { tethers: Some(Mutex::default()), ..self }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.sources.store
    }

    /// The job with exactly this id, from any project.
    pub(crate) fn find(&self, id: &str) -> Result<Record> {
        let found = match id.parse() {
            Ok(id) => self.read(&id, self.project().as_deref())?,
            Err(_) => None,
        };
        found.ok_or_else(|| {
            let id = one_line(id, 80);
            anyhow!("Unknown job {id:?}. reasonix_get_status without job_id lists the latest jobs.")
        })
    }

    /// The job that a person means by an id, the start of one, or `last`.
    pub(crate) fn find_loosely(&self, typed: &str) -> Result<Record> {
        let project = self.project();
        if typed == "last" {
            let latest = self.roots(project.as_deref()).next();
            return latest.ok_or_else(|| anyhow!(NO_JOBS));
        }
        let mut ids = [self.store().ids(None), self.store().ids(project.as_deref())].concat();
        ids.retain(|id| {
            let bare = id.as_str().strip_prefix("task-").unwrap_or_default();
            !typed.is_empty() && (id.as_str().starts_with(typed) || bare.starts_with(typed))
        });
        ids.sort_unstable();
        ids.dedup();
        match ids.as_slice() {
            [] => bail!("Unknown job {:?}. `reasonix jobs` lists them.", one_line(typed, 80)),
            [only] => self.find(only.as_str()),
            many => bail!("{} jobs start with {typed:?}. Type more of the id.", many.len()),
        }
    }

    /// The same, where a review cannot be meant by `last`: the gate starts them unasked.
    pub(crate) fn find_work(&self, typed: &str) -> Result<Record> {
        if typed != "last" {
            return self.find_loosely(typed);
        }
        let latest = self.roots(self.project().as_deref()).find(|job| !job.spec.is_review());
        latest.ok_or_else(|| anyhow!(NO_JOBS))
    }

    /// A job as it is now.
    pub(crate) fn read(&self, id: &JobId, project: Option<&Path>) -> Result<Option<Record>> {
        Ok(reasonix_agent::settle(self.store(), id, project)?)
    }

    /// The jobs that hosts and people started, newest first. One that can't be read is skipped.
    pub(crate) fn roots<'a>(
        &'a self,
        project: Option<&'a Path>,
    ) -> impl Iterator<Item = Record> + 'a {
        let ids = self.store().ids(project).into_iter();
        let jobs = ids.filter_map(move |id| self.read(&id, project).ok()?);
        jobs.filter(|job| job.spec.parent().is_none())
    }

    fn wait_for(&self, job: Record, Wait { limit, observer }: Wait) -> Result<Record> {
        let start = Instant::now();
        let mut goes_on = |job: &Record| start.elapsed() < limit && observer(job);
        Ok(reasonix_agent::wait(self.store(), job, &mut goes_on)?)
    }

    /// Counts what a host had to read, which is the dearest part of a job.
    pub(crate) fn count_returned(&self, bytes: usize) {
        let item = Item::Returned { bytes: bytes as u64 };
        if let Err(error) =
            self.store().account(&Line::new(Timestamp::now(), self.project(), None, item))
        {
            tracing::warn!("{error}");
        }
    }
}
