//! Starting a job.

use anyhow::{Result, ensure};
use reasonix_api::{Reply, TaskRequest};
use reasonix_base::one_line;
use reasonix_config::Config;
use reasonix_control::Order;
use reasonix_jobs::{Rights, Spec, Tier, Work};

use super::terms::{
    checked_attempts, checked_checks, checked_examples, checked_files, checked_prompt,
    checked_verify, checked_write,
};
use super::{Directory, Service, Wait};

impl Service {
    pub fn start(&self, request: TaskRequest, wait: Option<Wait>) -> Result<Reply> {
        let directory = self.directory(request.cwd.as_deref())?;
        let config = self.config_for_job(&directory)?;
        self.start_in(directory, config, request, wait)
    }

    /// The same, where the caller has settled the directory and the configuration.
    pub fn start_in(
        &self,
        directory: Directory,
        config: Config,
        request: TaskRequest,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        ensure!(
            !request.prompt.trim().is_empty(),
            "prompt is required. Say what the job should do."
        );
        let prompt = checked_prompt("prompt", request.prompt, &config.settings.redactor())?;
        let (network, update_tests) = (request.network, request.update_tests);
        let rights = Rights { network, update_tests, ..Rights::default() };
        let write = checked_write(&request.write, &directory.cwd)?;
        // The config's check is for work on the code, not for a question about it.
        let default_verify = if request.read_only { None } else { config.verify.clone() };
        let max_cost = request.max_cost.unwrap_or(config.max_cost);
        let verify = checked_verify(request.verify.or(default_verify), &directory, &config)?;
        ensure!(
            !request.read_only || request.attempts.is_none_or(|attempts| attempts == 1),
            "A read_only job changes nothing that verify could choose by. Leave out attempts."
        );
        let examples = checked_examples(request.examples, &config)?;
        ensure!(
            !request.read_only || examples.is_empty(),
            "A read_only job changes nothing that examples could check. Leave them out."
        );
        let attempts =
            checked_attempts(request.attempts, verify.is_some() && !request.read_only, &config)?;
        let spec = Spec {
            work: if attempts > 1 { Work::Attempts(attempts) } else { Work::Task },
            applies_itself: attempts > 1 && !request.isolate,
            review: request.review,
            is_cap_chosen: request.max_cost.is_some(),
            tier: request.model.unwrap_or(Tier::Flash),
            verify,
            examples,
            checks: checked_checks(request.checks, &directory, &config)?,
            files: checked_files(request.files)?,
            rights: rights.narrowed(request.read_only, write),
            ..Spec::new(prompt, directory.project, directory.cwd, max_cost)
        };
        let spec = if request.isolate || attempts > 1 { spec.isolated() } else { spec };
        let summary = one_line(&spec.prompt, 80);
        let job = self.launch(Order::new(spec, config.settings.clone()), &config)?;
        self.reply(job, summary, wait)
    }
}
