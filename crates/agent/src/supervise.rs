//! What any process can do to any job: read it truthfully, wait for it and cancel it.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use reasonix_jobs::{Halt, JobDir, JobId, Record, Result, Store, Writer, replace_private_file};
use reasonix_llm::Usage;
use reasonix_sandbox::ProcessId;

use crate::ending;
use crate::launch::last_words;
use crate::stop::Stop;

/// How long a worker has to stop by itself. Its commands get less, so only a frozen one needs it all.
const GRACE: Duration = Duration::from_millis(2500);

const WORKER_FILE: &str = "worker.json";

/// Notes which process to kill if this one doesn't answer a cancel.
pub(crate) fn note_worker(dir: &JobDir) -> Result<()> {
    let worker = serde_json::json!(ProcessId::current()).to_string();
    replace_private_file(&dir.file(WORKER_FILE), worker.as_bytes())
}

/// Reads a job. If its worker has died, this ends it first, so no reader sees a dead job as live.
pub fn settle(store: &Store, id: &JobId, project: Option<&Path>) -> Result<Option<Record>> {
    match store.record(id, project)? {
        Some(record) if record.ending().is_none() && !store.job(id).is_alive() => {
            adopt(store, id).map(Some)
        }
        found => Ok(found),
    }
}

fn adopt(store: &Store, id: &JobId) -> Result<Record> {
    let writer = Writer::amend(store, id)?;
    // The worker may have ended since we looked, or another reader may have got here first.
    if writer.record().ending().is_some() {
        writer.publish()?;
        return Ok(writer.record());
    }
    let dir = store.job(id);
    let stop = if dir.inbox().is_cancelled() {
        Stop::CANCELLED
    } else {
        let error =
            format!("The worker process died. Resume the job to go on. {}", last_words(&dir));
        Stop::new(Halt::Orphaned, error.trim_end())
    };
    ending::record(store, &writer, stop.into_ending(String::new()));
    Ok(writer.record())
}

/// Waits until the job has ended or `goes_on`, which sees each state, returns false.
pub fn wait(
    store: &Store,
    mut record: Record,
    goes_on: &mut dyn FnMut(&Record) -> bool,
) -> Result<Record> {
    let dir = store.job(record.id());
    while record.ending().is_none() && goes_on(&record) {
        // The lock is cheap to probe and is freed at the end, so the record is read less often.
        wait_for_exit(&dir, Duration::from_millis(40));
        match settle(store, record.id(), None)? {
            Some(latest) => record = latest,
            None => break,
        }
    }
    Ok(record)
}

fn wait_for_exit(dir: &JobDir, longest: Duration) {
    let start = Instant::now();
    while dir.is_alive() && start.elapsed() < longest {
        thread::sleep(Duration::from_millis(4));
    }
}

/// Ends a job and all below it, and returns how it ended. A job that has ended stays as it is.
pub fn cancel(store: &Store, record: Record) -> Result<Record> {
    if record.ending().is_some() {
        return Ok(record);
    }
    let tree = || {
        let jobs = [record.clone()].into_iter().chain(store.descendants(&record));
        jobs.filter(|job| job.ending().is_none()).map(|job| store.job(job.id())).collect::<Vec<_>>()
    };
    // All are told at once, so that the time to stop doesn't grow with the depth.
    let told = tree().iter().try_for_each(|dir| dir.inbox().cancel());
    let dir = store.job(record.id());
    if told.is_ok() {
        wait_for_exit(&dir, GRACE);
    }
    if dir.is_alive() {
        tree().iter().for_each(kill);
        wait_for_exit(&dir, GRACE);
    }
    Ok(settle(store, record.id(), None)?.unwrap_or(record))
}

fn kill(dir: &JobDir) {
    let noted = fs::read(dir.file(WORKER_FILE)).unwrap_or_default();
    if let Ok(worker) = serde_json::from_slice::<ProcessId>(&noted) {
        // A failure shows as a job that is still running.
        let _ = worker.kill();
    }
}

/// What a job and all below it have used.
pub fn tree_usage(store: &Store, record: &Record) -> Usage {
    let mut usage = record.usage;
    store.descendants(record).iter().for_each(|job| usage += job.usage);
    usage
}
