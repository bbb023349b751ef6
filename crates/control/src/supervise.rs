//! What any process can do to any job: read it truthfully, wait for it and cancel it.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use reasonix_base::replace_private_file;
use reasonix_jobs::{Halt, JobDir, JobId, JobWriter, Record, Result, Store};
use reasonix_llm::Usage;
use reasonix_sandbox::ProcessId;

use crate::deadline;
use crate::ending::{measure_again, record_result};
use crate::launch::last_words;
use crate::stop::Stop;

/// How long a worker has to stop by itself before it is killed. It gives its commands less than
/// this, so only a frozen worker takes it all.
const GRACE: Duration = Duration::from_millis(2000);

/// How long to wait for a dead worker's commands to end. They need a moment, unless the helper
/// process that should kill them is frozen too.
const MAX_COMMAND_END_TIME: Duration = Duration::from_secs(10);

const WORKER_FILE: &str = "worker.json";
const FROZEN_FILE: &str = "frozen";

/// Notes which process to kill if this one doesn't answer a cancel.
pub fn note_worker(dir: &JobDir) -> Result<()> {
    let worker = serde_json::json!(ProcessId::current()).to_string();
    Ok(replace_private_file(&dir.file(WORKER_FILE), worker.as_bytes())?)
}

/// Reads a job. If its worker has died, this ends it first, so no reader sees a dead job as live.
pub fn settle(store: &Store, id: &JobId, project: Option<&Path>) -> Result<Option<Record>> {
    let dir = store.job(id);
    let found = store.record(id, project)?;
    if found.as_ref().is_some_and(|record| record.result().is_none()) {
        kill_if_frozen(&dir);
    }
    match found {
        Some(record) if record.result().is_none() && !dir.is_alive() => adopt(store, id).map(Some),
        Some(record) if dir.is_unmeasured() && !dir.is_alive() => {
            // If measuring fails again, the record keeps its warning that the changes are
            // incomplete.
            Ok(Some(measure_again(store, id).unwrap_or(record)))
        }
        found => Ok(found),
    }
}

/// Kills a worker whose time is up and that shows no sign of life.
fn kill_if_frozen(dir: &JobDir) {
    let is_overdue = || deadline::has_lapsed(dir) && dir.is_alive();
    // The machine may only just have woken up.
    wait_while(is_overdue, GRACE);
    if is_overdue() {
        let _ = replace_private_file(&dir.file(FROZEN_FILE), b"");
        kill(dir);
        wait_for_exit(dir, GRACE);
    }
}

fn adopt(store: &Store, id: &JobId) -> Result<Record> {
    let writer = JobWriter::amend(store, id)?;
    // The worker may have ended since we looked, or another reader may have got here first.
    if writer.record().result().is_some() {
        // On a full disk the record stays behind the journal, and each reader comes here.
        let _ = writer.publish();
        return Ok(writer.record());
    }
    let dir = store.job(id);
    let stop = if dir.inbox().is_cancelled() {
        Stop::CANCELLED
    } else if dir.file(FROZEN_FILE).exists() {
        Stop::new(
            Halt::Timeout,
            "The worker froze, and was killed at its time limit. Resume the job.",
        )
    } else {
        writer.backdate();
        let error =
            format!("The worker process died. Resume the job to go on. {}", last_words(&dir));
        Stop::new(Halt::Orphaned, error.trim_end())
    };
    wait_for_commands(&dir);
    record_result(store, &writer, stop.into_result(String::new()));
    Ok(writer.record())
}

/// Waits until the job has ended or `goes_on`, which sees each state, returns false.
pub fn wait(
    store: &Store,
    mut record: Record,
    goes_on: &mut dyn FnMut(&Record) -> bool,
) -> Result<Record> {
    let dir = store.job(record.id());
    while record.result().is_none() && goes_on(&record) {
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
    wait_while(|| dir.is_alive(), longest);
}

/// A dead worker's commands are given a moment to end, in which they can still write.
fn wait_for_commands(dir: &JobDir) {
    wait_while(|| dir.has_commands(), MAX_COMMAND_END_TIME);
}

fn wait_while(holds: impl Fn() -> bool, longest: Duration) {
    let start = Instant::now();
    while holds() && start.elapsed() < longest {
        thread::sleep(Duration::from_millis(4));
    }
}

/// Ends a job and all below it, and returns how it ended. A job that has ended stays as it is.
pub fn cancel(store: &Store, record: Record) -> Result<Record> {
    // A worker that was dead already was not cancelled.
    let record = settle(store, record.id(), None)?.unwrap_or(record);
    if record.result().is_some() {
        return Ok(record);
    }
    let dir = store.job(record.id());
    // Read afresh each time, as children may have started since.
    let tree = || {
        let root = dir.record().ok().flatten().unwrap_or_else(|| record.clone());
        let below = store.descendants(&root);
        let jobs = [root].into_iter().chain(below);
        let live = jobs.filter(|job| job.result().is_none()).map(|job| store.job(job.id()));
        live.filter(JobDir::is_alive).collect::<Vec<_>>()
    };
    // All are told at once, so that the time to stop doesn't grow with the depth.
    let tell = || tree().iter().try_for_each(|dir| dir.inbox().cancel());
    let told = tell();
    if told.is_ok() {
        wait_for_exit(&dir, GRACE);
    }
    if dir.is_alive() {
        let _ = tell();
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
