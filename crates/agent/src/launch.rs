//! Starts a worker: the same binary, detached, which reads its order and its key from a pipe.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::ChildStdin;

use reasonix_jobs::{JobDir, Spec, Store};
use reasonix_sandbox::{Detached, spawn_detached};
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::review::Material;

/// The hidden first argument that makes the binary a worker.
pub(crate) const WORKER_MODE: &str = "__worker";

/// The worker's one line on stdout: the job exists now, or why it doesn't.
pub(crate) type Acknowledgement = Result<(), String>;

/// All that a worker needs to know.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub spec: Spec,
    pub settings: Settings,
    pub work: Work,
    /// What the host should be told along with the result.
    pub warnings: Vec<String>,
    /// Cancel the job when its [`Tether`] is dropped, or the process that holds it dies.
    pub tethered: bool,
    /// For a child of an isolated job: the directories that the copy shares with the project.
    pub(crate) shared: Vec<PathBuf>,
}

/// What kind of work a job is.
#[derive(Serialize, Deserialize)]
pub enum Work {
    Task,
    Review(Material),
}

impl Order {
    /// An order for a job that outlives whoever starts it.
    pub fn new(spec: Spec, settings: Settings, work: Work) -> Self {
        Self { spec, settings, work, warnings: Vec::new(), tethered: false, shared: Vec::new() }
    }
}

/// The pipe to a worker. The kernel closes it when we die, however that happens.
pub struct Tether {
    _pipe: ChildStdin,
}

/// No job was started.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error(transparent)]
    Store(#[from] reasonix_jobs::Error),
    #[error("Cannot start a worker process: {0}")]
    Spawn(#[from] io::Error),
    #[error("The worker process died as it started. {0}")]
    Died(String),
    #[error("{0}")]
    Refused(String),
}

/// Starts a job. Once this returns, the job is on disk and its worker holds its lock.
pub fn launch(store: &Store, order: &Order) -> Result<Tether, LaunchError> {
    let dir = store.job(&order.spec.id);
    let log = dir.create()?;
    let handed = spawn_detached(&[WORKER_MODE], log).map_err(LaunchError::Spawn);
    handed.and_then(|worker| hand_over(worker, store, order, &dir)).inspect_err(|_| {
        // A worker that died just after it published the job has left an orphan, to be resumed.
        if matches!(dir.record(), Ok(None)) {
            let _ = dir.remove();
        }
    })
}

fn hand_over(
    Detached { mut stdin, stdout }: Detached,
    store: &Store,
    order: &Order,
    dir: &JobDir,
) -> Result<Tether, LaunchError> {
    let mut line = serde_json::to_vec(&(store.path(), order)).map_err(io::Error::from)?;
    line.push(b'\n');
    let mut answer = String::new();
    // A broken pipe means that the worker is dead, which its silence says as well.
    let _ = stdin.write_all(&line).and_then(|()| BufReader::new(stdout).read_line(&mut answer));
    match serde_json::from_str::<Acknowledgement>(&answer) {
        Ok(Ok(())) => Ok(Tether { _pipe: stdin }),
        Ok(Err(refusal)) => Err(LaunchError::Refused(refusal)),
        Err(_) => Err(LaunchError::Died(last_words(dir))),
    }
}

/// The start of what a dead worker wrote to stderr.
pub(crate) fn last_words(dir: &JobDir) -> String {
    reasonix_base::one_line(&std::fs::read_to_string(dir.worker_log()).unwrap_or_default(), 300)
}
