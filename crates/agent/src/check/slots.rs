//! Keeps the checks of a batch, or of attempts, from running more at once than the machine has cores.
//! Tests that are starved of time fail, and a model would be paid to repair them.

use std::thread;
use std::time::Duration;

use reasonix_base::Lock;
use reasonix_control::Stop;
use reasonix_jobs::Origin;

use crate::process::job::Job;

const POLL: Duration = Duration::from_millis(5);

/// The right to run checks, until it is dropped.
pub(crate) struct Slot {
    locks: Vec<Lock>,
}

impl Slot {
    /// Waits for a free core.
    pub(crate) fn take(job: &Job) -> Result<Self, Stop> {
        Self::take_up_to(job, 1)
    }

    /// Waits until no other check runs, and keeps them all out.
    pub(crate) fn take_all(job: &Job) -> Result<Self, Stop> {
        Self::take_up_to(job, usize::MAX)
    }

    /// Releases this slot, then waits for all of them.
    pub(crate) fn widen(&mut self, job: &Job) -> Result<(), Stop> {
        self.locks.clear();
        *self = Self::take_all(job)?;
        Ok(())
    }

    fn take_up_to(job: &Job, wanted: usize) -> Result<Self, Stop> {
        let mut locks = Vec::new();
        if job.spec.work.members() == 0 && !matches!(job.spec.origin, Origin::Member { .. }) {
            return Ok(Self { locks });
        }
        // Checks that reach a local service, such as a test database, would all share it.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let slots = if job.settings.local_ports.is_empty() { cores } else { 1 };
        let dir = job.store.job(job.spec.root());
        // Only one caller collects slots at a time. Otherwise one that needs all of them could
        // starve.
        let _first_in_line = wait_for(job, || Ok(Lock::try_take(&dir.file("slots.lock"))?))?;
        while locks.len() < wanted.min(slots) {
            let each =
                || (0..slots).map(|it| Lock::try_take(&dir.file(&format!("slot-{it}.lock"))));
            locks.push(wait_for(job, || Ok(each().find_map(Result::transpose).transpose()?))?);
        }
        Ok(Self { locks })
    }
}

/// Tries for a lock until it is free, or the job has to stop.
pub(super) fn wait_for(
    job: &Job,
    attempt: impl Fn() -> Result<Option<Lock>, Stop>,
) -> Result<Lock, Stop> {
    loop {
        if let Some(lock) = attempt()? {
            return Ok(lock);
        }
        job.ensure_running()?;
        thread::sleep(POLL);
    }
}
