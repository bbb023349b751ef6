//! Going on from an ended job, and steering a running one.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use reasonix_api::{Reply, ResumeRequest};
use reasonix_base::{Hint, one_line};
use reasonix_config::Config;
use reasonix_control::Order;
use reasonix_jobs::{AboutJob, Origin, Placement, Record, Remark, Spec, Tree, Work};

use super::result::can_resume;
use super::terms::{
    checked_checks, checked_examples, checked_prompt, checked_verify, checked_write,
};
use super::{Directory, Service, Wait};

impl Service {
    /// Goes on from an ended job in a new one, or steers one that is still at work.
    pub fn resume(
        &self,
        job: Record,
        mut request: ResumeRequest,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        // Steering needs no key, which may be in the environment of the host's server alone.
        let redactor = self.sources.redactor(&job.spec.project, &job.spec.cwd);
        let instruction = request.instruction.take().filter(|text| !text.trim().is_empty());
        request.instruction = instruction
            .map(|text| checked_prompt("instruction", text, redactor.keys()))
            .transpose()?;

        if job.result().is_none() && self.steer(&job, request.instruction.as_deref())? {
            let (status, summary) =
                (job.status(), request.instruction.as_deref().unwrap_or_default());
            let mut reply = self.reply(job, one_line(summary, 80), wait)?;
            reply.mark_steered(status);
            reply.warnings().extend(unapplied_terms(&request));
            return Ok(reply);
        }
        // If steering failed, the job has closed its inbox and is about to end, so we wait for
        // that.
        let job =
            self.wait_for(job, Wait { limit: Duration::from_secs(30), observer: &mut |_| true })?;
        ensure!(job.result().is_some(), "Job {} is finishing. Resume it in a moment.", job.id());
        let config = self.config_for_job(&self.directory(job.spec.cwd.to_str())?)?;
        self.resume_under(config, job, request, wait)
    }

    /// Goes on from an ended job, where the caller has settled the configuration.
    pub fn resume_under(
        &self,
        config: Config,
        job: Record,
        request: ResumeRequest,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        ensure!(
            can_resume(&job),
            "Job {} has no history to go on from. Start a new one.",
            job.id()
        );
        self.ensure_leader_ended(&job)?;
        let instruction =
            request.instruction.unwrap_or_else(|| "Continue from where you stopped.".into());
        let summary = one_line(&instruction, 80);
        let mut spec = job.spec.derive(Origin::Resume { from: job.id().clone(), instruction });
        self.settle_kind_and_tree(&job, &mut spec);
        let speaker = self.speaker_for(&job);
        // Stay on the tier and effort that the job ended on, where its conversation is cached.
        spec.tier = request.model.unwrap_or(speaker.tier);
        spec.effort = if spec.tier == speaker.tier { speaker.effort } else { None };
        let directory = Directory { project: spec.project.clone(), cwd: spec.cwd.clone() };
        spec.verify = checked_verify(request.verify, &directory, &config)?.or(spec.verify);
        if !request.examples.is_empty() {
            ensure!(
                !matches!(spec.work, Work::Batch(_)),
                "Job {} is a batch, whose tasks have their own examples. Resume one task's job instead.",
                job.id()
            );
            spec.examples = checked_examples(request.examples, &config)?;
        }
        if !request.checks.is_empty() {
            spec.checks = checked_checks(request.checks, &directory, &config)?;
        }
        if !request.write.is_empty() {
            ensure!(
                spec.work != Work::Review,
                "Job {} is a review, which has no tools to write with. Start a task instead.",
                job.id()
            );
            spec.rights.write = vec![checked_write(&request.write, &spec.cwd)?];
            // When a read-only job is resumed with the right to write, it gets the config's
            // `verify`, like any job that edits.
            if std::mem::take(&mut spec.rights.read_only) && spec.verify.is_none() {
                spec.verify = checked_verify(config.verify.clone(), &directory, &config)?;
            }
        }
        ensure!(
            !spec.rights.read_only || spec.examples.is_empty(),
            "Job {} is read-only, so examples have nothing to check. Pass write too.",
            job.id()
        );
        spec.rights.update_tests = request.update_tests.unwrap_or(spec.rights.update_tests);
        spec.rights.network = request.network.unwrap_or(spec.rights.network);
        // A member's cap was its whole batch's.
        let has_no_cap = job.is_legacy() || matches!(job.spec.origin, Origin::Member { .. });
        let inherited = if has_no_cap { config.max_cost } else { spec.max_cost };
        spec.max_cost = request.max_cost.unwrap_or(inherited);
        spec.is_cap_chosen |= request.max_cost.is_some();

        let mut order = Order::new(spec, config.settings.clone());
        let no_verdict = (job.spec.work == Work::Review).then_some(AboutJob::ResumedReview);
        let cautions = no_verdict.into_iter().chain(self.rival_of_resume(&job));
        order.remarks.extend(cautions.map(Remark::warning));
        self.reply(self.launch(order, &config)?, summary, wait)
    }

    /// A job with attempts is resumed as a plain task, from its best attempt. A resumed member's
    /// result is applied to the project unless the host asked for isolation. If its changes are
    /// already there, it works in place.
    fn settle_kind_and_tree(&self, job: &Record, spec: &mut Spec) {
        if let Work::Attempts(_) = spec.work {
            spec.work = Work::Task;
        }
        if let Origin::Member { root, .. } = &job.spec.origin {
            let root = self.read(root, None).ok().flatten();
            spec.applies_itself =
                root.is_some_and(|root| root.spec.applies_itself || !root.spec.is_isolated());
        }
        if spec.applies_itself && self.placement(job).is_in_project() {
            (spec.tree, spec.applies_itself) = (Tree::Project, false);
        } else if spec.is_isolated() {
            spec.tree = Tree::CopyOf(spec.id.clone());
        }
    }

    /// An earlier resume of the same job. Hosts often pass the first id again instead of the
    /// latest, which forks the work.
    fn rival_of_resume(&self, job: &Record) -> Option<AboutJob> {
        let later = self.roots(Some(&job.spec.project)).take_while(|it| it.id() > job.id());
        let mut resumes = later.filter(|later| later.spec.resumed_from() == Some(job.id()));
        let rival = resumes.find(|resume| self.placement(resume) != Placement::Undone)?;
        let (is_running, rival) = (rival.result().is_none(), rival.spec.id);
        Some(if is_running {
            AboutJob::RivalRuns { rival }
        } else {
            AboutJob::RivalEnded { rival }
        })
    }

    /// Returns false if the job takes no more instructions.
    fn steer(&self, job: &Record, instruction: Option<&str>) -> Result<bool> {
        let id = job.id();
        ensure!(
            job.spec.work != Work::Review,
            "Job {id} is a review, which cannot be steered. Wait for it."
        );
        let Some(instruction) = instruction else {
            bail!(
                Hint::Steer(id.to_string()).because(format!("Job {id} is still {}.", job.status()))
            );
        };
        Ok(self.store().job(id).inbox().post(instruction)?)
    }
}

fn unapplied_terms(request: &ResumeRequest) -> Option<String> {
    let ResumeRequest {
        model,
        verify,
        network,
        max_cost,
        update_tests,
        write,
        examples,
        checks,
        instruction: _,
    } = request;
    let any = model.is_some()
        || verify.is_some()
        || *network == Some(true)
        || max_cost.is_some()
        || *update_tests == Some(true)
        || [write, examples, checks].iter().any(|list| !list.is_empty());
    any.then(|| "A running job keeps its model, checks, examples, permissions and spending limit. To change them, cancel and resume it.".into())
}
