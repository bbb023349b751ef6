//! Handing a job to a worker, and the reply to the call that did so.

use anyhow::{Context, Result};
use reasonix_api::{Reply, Started};
use reasonix_base::enter;
use reasonix_config::Config;
use reasonix_control::Order;
use reasonix_jobs::{Record, Remark, RemarkKind, Status};

use super::{Directory, Service, Wait};

impl Service {
    /// The configuration in a directory, if a job can run under it.
    pub fn config_for_job(&self, directory: &Directory) -> Result<Config> {
        let config =
            self.sources.load_in(&directory.project, &[&directory.cwd, &self.directory])?;
        config.ensure_trusted()?;
        Ok(config)
    }

    pub(super) fn launch(&self, mut order: Order, config: &Config) -> Result<Record> {
        config.ensure_key_for(order.spec.tier)?;
        let id = order.spec.id.clone();
        self.add_caller(&mut order, config);
        let tethers = if config.cancel_on_host_exit { self.tethers.as_ref() } else { None };
        order.tethered = tethers.is_some();
        let of_config = config.warnings.iter().cloned().map(RemarkKind::Text);
        order.remarks.splice(0..0, of_config.map(Remark::warning));
        let tether = reasonix_control::launch(self.store(), &order)?;
        self.follow_for_caller(&order.spec);
        tracing::info!("Started {id} in {}", order.spec.cwd.display());
        if let Some(tethers) = tethers {
            let mut tethers = enter(tethers);
            tethers.retain(|(id, _)| self.store().job(id).is_alive());
            tethers.push((id.clone(), tether));
        }
        self.read(&id, None)?.with_context(|| format!("Job {id} was removed as it started."))
    }

    /// With a wait, the job's result or its status; without, a receipt that has this `summary`.
    pub(super) fn reply(&self, job: Record, summary: String, wait: Option<Wait>) -> Result<Reply> {
        if wait.is_some() {
            return self.result(job, wait);
        }
        Ok(Reply::Started(Started {
            status: Status::Queued,
            model: job.tier.name(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            summary,
            warnings: job.warnings(),
            job_id: job.spec.id,
        }))
    }
}
