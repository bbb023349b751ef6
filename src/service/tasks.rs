//! Starting, resuming, steering and cancelling jobs.

use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reasonix_agent::{Order, Work};
use reasonix_base::one_line;
use reasonix_jobs::{JobId, Mode, Origin, Placement, Record, Rights, Spec, Tier};
use reasonix_workspace::WriteScope;
use serde::Serialize;

use super::outcome::can_resume;
use super::place::Place;
use super::status::Pending;
use super::{JobResult, Service, Wait};
use crate::config::Config;

const LONGEST_PROMPT: usize = 1 << 20;
const LONGEST_COMMAND: usize = 64 << 10;
const MOST_ENTRIES: usize = 1000;

/// The terms of a new job: the tool's arguments, and the flags of `reasonix run`.
#[derive(Debug, clap::Args)]
pub(crate) struct TaskOptions {
    /// A command that checks the work: run before the job and after each attempt. Exit 0 passes
    #[arg(long, value_name = "COMMAND")]
    pub(crate) verify: Option<String>,
    /// The tier: flash (the default) or pro
    #[arg(long, short, value_name = "TIER")]
    pub(crate) model: Option<Tier>,
    /// Where the job works [default: the current directory]
    #[arg(long, value_name = "DIR")]
    pub(crate) cwd: Option<String>,
    /// Let the job change nothing
    #[arg(long)]
    pub(crate) read_only: bool,
    /// A glob that the job may change; repeat for more
    #[arg(long, value_name = "GLOB")]
    pub(crate) write: Vec<String>,
    /// A file to put in the first message, as PATH or PATH:FROM-TO; repeat for more
    #[arg(long, visible_alias = "file", value_name = "PATH")]
    pub(crate) files: Vec<String>,
    /// Work in a private copy until `reasonix apply`
    #[arg(long)]
    pub(crate) isolate: bool,
    /// Let commands reach the network and this machine's services
    #[arg(long)]
    pub(crate) network: bool,
    /// The most to spend, children included
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

/// What changes when a job goes on. Whatever is left out is inherited.
#[derive(Debug, Default, clap::Args)]
pub(crate) struct ResumeRequest {
    /// What to do next [default: continue]
    #[arg(value_name = "TEXT")]
    pub(crate) instruction: Option<String>,
    /// Another tier: flash or pro
    #[arg(long, short, value_name = "TIER")]
    pub(crate) model: Option<Tier>,
    /// Another command to check the work
    #[arg(long, value_name = "COMMAND")]
    pub(crate) verify: Option<String>,
    /// Let commands reach the network, or with =false stop them
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) network: Option<bool>,
    /// The most that the new job may spend
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("give US dollars as a positive number, such as 0.25")
}

/// The answer to a call that may or may not have seen the job's end.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Started(Started),
    Pending(Pending),
    Ended(Box<JobResult>),
}

/// A job that was started or steered, and not waited for.
#[derive(Serialize)]
pub(crate) struct Started {
    pub(crate) job_id: JobId,
    status: &'static str,
    model: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) steered: bool,
    summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

/// A job after a request to cancel it.
#[derive(Serialize)]
pub(crate) struct Cancelled {
    pub(crate) job_id: JobId,
    pub(crate) status: &'static str,
    terminated_after_ms: u64,
    pub(crate) changes: Vec<String>,
}

impl Service {
    pub(crate) fn start(
        &self,
        prompt: String,
        options: TaskOptions,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        ensure!(!prompt.trim().is_empty(), "prompt is required. Say what the job should do.");
        ensure_size("prompt", &prompt, LONGEST_PROMPT)?;
        for (name, list) in [("write", &options.write), ("files", &options.files)] {
            ensure!(
                list.len() <= MOST_ENTRIES,
                "{name} has over {MOST_ENTRIES} entries. Pass fewer."
            );
            ensure_size(name, &list.concat(), LONGEST_COMMAND)?;
        }
        let place = self.place(options.cwd.as_deref())?;
        let config = self.config_for_job(&place)?;
        let redactor = config.settings.redactor();

        let write = options.write.iter().map(|glob| relative_glob(glob, &place)).collect();
        let rights = Rights { network: options.network, ..Rights::default() };
        let rights = rights.narrowed(options.read_only, write);
        WriteScope::new(&rights.write).context("write has a bad glob")?;
        // The config's check is for work on the code, not for a question about it.
        let standing = config.verify.clone().filter(|_| !options.read_only);
        let verify = checked_verify(options.verify.or(standing), &config)?;
        let max_cost = options.max_cost.unwrap_or(config.max_cost);
        let spec = Spec {
            tier: options.model.unwrap_or(Tier::Flash),
            verify,
            files: options.files,
            rights,
            isolate: options.isolate,
            ..Spec::new(redactor.apply(prompt), place.project, place.cwd, max_cost)
        };
        let summary = one_line(&spec.prompt, 80);
        let job = self.launch(spec, config, Work::Task)?;
        self.reply(job, summary, false, wait)
    }

    /// Goes on from an ended job in a new one, or steers one that is still at work.
    pub(crate) fn resume(
        &self,
        job: Record,
        request: ResumeRequest,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        ensure_size(
            "instruction",
            request.instruction.as_deref().unwrap_or_default(),
            LONGEST_PROMPT,
        )?;
        // Steering needs no key, which may be in the environment of the host's server alone.
        let redactor = self.sources.redactor(&job.spec.project);
        let instruction = request.instruction.clone().filter(|text| !text.trim().is_empty());
        let instruction = instruction.map(|text| redactor.apply(text));

        if job.ending().is_none() && self.steer(&job, instruction.as_deref())? {
            let summary = one_line(&instruction.unwrap_or_default(), 80);
            let mut reply = self.reply(job, summary, true, wait)?;
            reply.warnings().extend(unapplied_terms(&request));
            return Ok(reply);
        }
        // A job whose inbox is closed is only measuring its changes.
        let job =
            self.wait_for(job, Wait { limit: Duration::from_secs(30), observer: &mut |_| true })?;
        ensure!(job.ending().is_some(), "Job {} is finishing. Resume it in a moment.", job.id());
        ensure!(
            can_resume(&job),
            "Job {} has no history to go on from. Start a new one.",
            job.id()
        );

        let mut config = self.config_for_job(&self.place(job.spec.cwd.to_str())?)?;
        if job.spec.mode == Mode::Review {
            let caution = "A resumed review gives no verdict. For one, run the review again.";
            config.warnings.push(caution.into());
        }
        config.warnings.extend(self.rival_of_resume(&job));
        let instruction = instruction.unwrap_or_else(|| "Continue from where you stopped.".into());
        let summary = one_line(&instruction, 80);
        let mut spec = job.spec.derive(Origin::Resume { from: job.id().clone(), instruction });
        // The tier and effort that it ended on have its conversation in their cache.
        spec.tier = request.model.unwrap_or(job.tier);
        spec.effort = job.effort.filter(|_| spec.tier == job.tier);
        spec.verify = checked_verify(request.verify, &config)?.or(spec.verify);
        spec.rights.network = request.network.unwrap_or(spec.rights.network);
        let inherited = if job.is_legacy() { config.max_cost } else { spec.max_cost };
        spec.max_cost = request.max_cost.unwrap_or(inherited);
        let resumed = self.launch(spec, config, Work::Task)?;
        self.reply(resumed, summary, false, wait)
    }

    /// A host may pass the id that it first knew the work by.
    fn rival_of_resume(&self, job: &Record) -> Option<String> {
        let later = self.roots(Some(&job.spec.project)).take_while(|it| it.id() > job.id());
        let mut kept = later.filter(|later| later.placement != Placement::Undone);
        let rival = kept.find(|kept| kept.spec.resumed_from() == Some(job.id()))?;
        let advice = match rival.ending() {
            None => "already goes on from the same job. Cancel one of the two, and steer the other",
            Some(_) => {
                "went on from the same job, and this one neither knows nor undoes its work. Resume the latest id"
            }
        };
        Some(format!("{} {advice}.", rival.id()))
    }

    /// Returns false if the job takes no more instructions.
    fn steer(&self, job: &Record, instruction: Option<&str>) -> Result<bool> {
        let id = job.id();
        ensure!(
            job.spec.mode != Mode::Review,
            "Job {id} is a review, which cannot be steered. Wait for it."
        );
        let Some(instruction) = instruction else {
            bail!(
                "Job {id} is still {}. Pass an instruction to steer it, or wait for it.",
                job.status()
            );
        };
        Ok(self.store().job(id).inbox().post(instruction)?)
    }

    pub(crate) fn cancel(&self, job: Record) -> Result<Cancelled> {
        let was_live = job.ending().is_none();
        let job = reasonix_agent::cancel(self.store(), job)?;
        if was_live && job.status() == "cancelled" {
            // This reply says all that there is to know of its end.
            self.store().job(job.id()).mark_delivered();
        }
        let stuck =
            || format!("Job {} has been told to stop, but its worker cannot be killed.", job.id());
        Ok(Cancelled {
            changes: job.ending().with_context(stuck)?.changes.clone(),
            status: job.status(),
            terminated_after_ms: job.elapsed_ms(),
            job_id: job.spec.id,
        })
    }

    pub(super) fn config_for_job(&self, place: &Place) -> Result<Config> {
        let config = self.sources.load(Some(&place.project))?;
        config.ensure_trusted()?;
        config.ensure_key()?;
        Ok(config)
    }

    pub(super) fn launch(&self, spec: Spec, config: Config, work: Work) -> Result<Record> {
        let id = spec.id.clone();
        let tethers = self.tethers.as_ref().filter(|_| config.cancel_on_host_exit);
        let mut order = Order::new(spec, config.settings, work);
        (order.warnings, order.tethered) = (config.warnings, tethers.is_some());
        let tether = reasonix_agent::launch(self.store(), &order)?;
        tracing::info!("Started {id} in {}", order.spec.cwd.display());
        if let Some(tethers) = tethers {
            let mut tethers = tethers.lock().unwrap_or_else(PoisonError::into_inner);
            tethers.retain(|(id, _)| self.store().job(id).is_alive());
            tethers.push((id.clone(), tether));
        }
        self.read(&id, None)?.with_context(|| format!("Job {id} was removed as it started."))
    }

    fn reply(
        &self,
        job: Record,
        summary: String,
        steered: bool,
        wait: Option<Wait>,
    ) -> Result<Reply> {
        if wait.is_some() {
            let mut reply = self.result(job, wait)?;
            match &mut reply {
                Reply::Pending(pending) => pending.steered = steered,
                Reply::Ended(result) => result.steered = steered,
                Reply::Started(_) => {}
            }
            return Ok(reply);
        }
        Ok(Reply::Started(Started {
            status: if steered { job.status() } else { "queued" },
            model: job.tier.name(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered,
            summary,
            warnings: job.warnings,
            job_id: job.spec.id,
        }))
    }
}

impl Reply {
    fn warnings(&mut self) -> &mut Vec<String> {
        match self {
            Self::Started(started) => &mut started.warnings,
            Self::Pending(pending) => &mut pending.warnings,
            Self::Ended(result) => &mut result.warnings,
        }
    }
}

fn ensure_size(name: &str, text: &str, most: usize) -> Result<()> {
    let (size, most_kib) = (text.len(), most >> 10);
    ensure!(
        size <= most,
        "{name} is {size} bytes, over the limit of {most_kib} KiB. Put long text in a file and name that."
    );
    Ok(())
}

fn checked_verify(command: Option<String>, config: &Config) -> Result<Option<String>> {
    let Some(command) = command.filter(|command| !command.trim().is_empty()) else {
        return Ok(None);
    };
    ensure_size("verify", &command, LONGEST_COMMAND)?;
    ensure!(
        !command.contains('\0'),
        "verify holds a NUL character, which no shell takes. Remove it."
    );
    Ok(Some(config.settings.redactor().apply(command)))
}

/// Hosts like absolute paths, and globs are relative to the job's directory.
fn relative_glob(glob: &str, place: &Place) -> String {
    let path = std::path::Path::new(glob);
    // The host may know the directory by a link.
    let is_cwd = |dir: &&std::path::Path| {
        dir.is_absolute() && dunce::canonicalize(dir).is_ok_and(|real| real == place.cwd)
    };
    let inside =
        path.ancestors().find(is_cwd).and_then(|cwd| path.strip_prefix(cwd).ok()?.to_str());
    match inside {
        None => glob.into(),
        Some("") => "**".into(),
        // Without a slash it would match at any depth.
        Some(name) if !name.contains('/') && name.contains(['*', '?', '[', '{']) => {
            format!("./{name}")
        }
        Some(inside) => inside.into(),
    }
}

fn unapplied_terms(request: &ResumeRequest) -> Option<String> {
    let ResumeRequest { model, verify, network, max_cost, instruction: _ } = request;
    let any = model.is_some() || verify.is_some() || *network == Some(true) || max_cost.is_some();
    any.then(|| "A running job keeps its model, verify, network and max_cost. To change them, cancel and resume it.".into())
}
