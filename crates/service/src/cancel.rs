//! Cancelling a job.

use anyhow::{Context, Result};
use reasonix_api::Cancelled;
use reasonix_jobs::{Record, Status};

use super::Service;

impl Service {
    pub fn cancel(&self, job: Record) -> Result<Cancelled> {
        let was_live = job.result().is_none();
        let job = reasonix_control::cancel(self.store(), job)?;
        if was_live && job.status() == Status::Cancelled {
            // This reply says all that there is to know of its end.
            self.store().job(job.id()).mark_delivered();
        }
        let stuck =
            || format!("Job {} has been told to stop, but its worker cannot be killed.", job.id());
        Ok(Cancelled {
            changes: job.result().with_context(stuck)?.change_lines(),
            status: job.status(),
            terminated_after_ms: job.elapsed_ms(),
            job_id: job.spec.id,
        })
    }
}
