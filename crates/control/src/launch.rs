//! Starts a worker: the same binary, detached, which reads its order and its key from a pipe.

use std::io::{self, BufRead, BufReader, Write};
use std::process::ChildStdin;

use reasonix_jobs::{JobDir, Store};
use reasonix_sandbox::{Detached, spawn_detached};

use crate::Order;

/// The hidden first argument that makes the binary a worker.
pub const WORKER_MODE: &str = "__worker";

/// The worker's one line on stdout: the job exists now, or why it doesn't.
pub type Acknowledgement = Result<(), String>;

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
