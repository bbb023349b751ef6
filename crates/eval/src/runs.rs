//! Runs each task under each setting, within the budget, and goes on where an earlier eval stopped.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use reasonix_api::{ResumeRequest, TaskRequest};
use reasonix_jobs::{Halt, JobId, Outcome, Placement, Record};
use reasonix_service::{Service, Wait};
use reasonix_ui::follow::follow;
use reasonix_ui::terminal::is_screen;

use super::account::{self, Account};
use super::archive::{self, Archive, Bucket};
use super::lab::{Interrupted, Lab};
use super::progress;
use super::score::score;
use super::select::Task;
use super::setting::Setting;

const FRAMING: &str = "The text above is a commit's message. Make the change that it describes, \
                       with tests for it unless they exist.";

/// The evaluation's budget is spent.
#[derive(Debug, thiserror::Error)]
#[error("--max-cost is spent")]
pub(super) struct BudgetSpent;

/// One task under one setting.
pub(super) struct Pairing<'a> {
    pub(super) task: &'a Task,
    pub(super) setting: &'a Setting,
    pub(super) account: Account,
    show_tests: bool,
    key: String,
}

impl<'a> Pairing<'a> {
    /// Reads what earlier evaluations did. Their jobs must have ended.
    pub(super) fn open(
        lab: &Lab,
        task: &'a Task,
        setting: &'a Setting,
        show_tests: bool,
    ) -> Result<Self> {
        let (commit, sides) = (&task.case.commit.id, &lab.sides);
        let key =
            archive::key(&(commit, &sides.verify, &sides.subdirectory, show_tests, &setting.key))?;
        let account = lab.archive.read(Bucket::Runs, &key)?.unwrap_or_default();
        Ok(Self { task, setting, account, show_tests, key })
    }

    /// The last job, unless it has been cleaned up.
    fn latest_job(&self, lab: &Lab) -> Result<Option<Record>> {
        self.account.latest_job().map_or(Ok(None), |id| lab.service.read(id, None))
    }

    fn save(&self, lab: &Lab) -> Result<()> {
        lab.archive.write(Bucket::Runs, &self.key, &self.account)
    }

    /// Takes the run to its end and scores it. `budget` is what the evaluation may still spend.
    pub(super) fn finish(&mut self, lab: &mut Lab, budget: f64) -> Result<()> {
        let job = match self.latest_job(lab)? {
            Some(job) if self.has_had_its_chance(&job) && halt(&job) != Some(Halt::Failed) => job,
            earlier => self.work(lab, earlier, budget)?,
        };
        let (run, diff) = score(lab, self.task, self.setting, &self.account, &job)?;
        (self.account.run, self.account.diff) = (Some(run), diff);
        self.save(lab)
    }

    /// Takes back the score of a run that ended on an error, so that the next eval goes on with it.
    pub(super) fn reopen_if_failed(&mut self, lab: &Lab) -> Result<()> {
        if self.latest_job(lab)?.is_some_and(|job| halt(&job) == Some(Halt::Failed)) {
            self.account.run = None;
            self.save(lab)?;
        }
        Ok(())
    }

    /// Whether the job's result is final. One that was cancelled, that crashed, or that ran out of
    /// the evaluation's budget rather than its own is resumed instead.
    fn has_had_its_chance(&self, job: &Record) -> bool {
        match halt(job) {
            Some(Halt::Cancelled | Halt::Orphaned) => false,
            Some(Halt::Budget) => job.spec.max_cost >= self.allowance(Some(job.id())),
            _ => true,
        }
    }

    /// What the setting's own cap leaves for one job, after the run's other jobs.
    fn allowance(&self, job: Option<&JobId>) -> f64 {
        // Whole millionths of a dollar, so that the amount is the same after it has been stored.
        ((self.setting.config.max_cost - self.account.spent_besides(job)) * 1e6).round().max(1.0)
            / 1e6
    }

    /// Starts a job, or resumes the earlier one, and returns it once its result is final.
    fn work(&mut self, lab: &mut Lab, earlier: Option<Record>, budget: f64) -> Result<Record> {
        if budget <= 0.0 {
            bail!(BudgetSpent);
        }
        let service = lab.service;
        // A job that never got a reply has nothing to go on from.
        let earlier = earlier.filter(|_| self.account.usage().requests > 0);
        // Only work that was applied is laid out again. Held work, such as that of unfinished
        // attempts, comes back by itself in the resume's private copy.
        let in_place = earlier.as_ref().filter(|job| service.placement(job) == Placement::Applied);
        let work = in_place.map(|job| service.change_set(job)).transpose()?;
        lab.replica.lay_task(&self.task.case, self.show_tests, work.as_ref())?;
        lab.interrupt.check()?;
        let config = lab.replica.confine(&self.setting.config);
        // With nothing spent and no budget, the config's own cap applies, which may spare a local model.
        let has_own_cap = budget.is_finite() || self.account.spent_besides(None) > 0.0;
        let max_cost = has_own_cap.then(|| self.allowance(None).min(budget));

        account::note_start(&lab.archive, &self.key)?;
        match earlier {
            Some(job) => {
                let request = ResumeRequest { max_cost, ..ResumeRequest::default() };
                service.resume_under(config, job, request, None)?
            }
            None => {
                let request = TaskRequest {
                    prompt: format!("{}\n\n{FRAMING}", self.task.case.commit.message),
                    verify: Some(lab.replica.verify()),
                    // The commit may change what old tests expect, and the worker cannot know.
                    update_tests: !self.show_tests,
                    max_cost,
                    ..TaskRequest::default()
                };
                service.start_in(lab.replica.directory(), config, request, None)?
            }
        };
        let project = lab.replica.directory().project;
        let job =
            service.roots(Some(&project)).next().context("The job vanished as it started.")?;
        let job = wait_for_end(service, job, &|| lab.interrupt.has_come())?;
        self.account.enter(service, &job);
        self.save(lab)?;
        let error = job.result().and_then(|result| result.error.clone()).unwrap_or_default();
        match halt(&job) {
            Some(Halt::Failed) if self.account.usage().requests == 0 => bail!(NoReply(error)),
            _ if self.has_had_its_chance(&job) => Ok(job),
            Some(Halt::Budget) => bail!(BudgetSpent),
            Some(Halt::Orphaned) => bail!("the worker of job {} died", job.id()),
            _ => bail!(Interrupted),
        }
    }
}

/// A job failed before the model's first reply, so the fault is not the model's.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct NoReply(String);

fn halt(job: &Record) -> Option<Halt> {
    match job.result()?.outcome {
        Outcome::Incomplete(halt) => Some(halt),
        _ => None,
    }
}

/// Waits for the job that a killed evaluation left in the replica, if there is one, and enters it.
pub(super) fn take_over(
    service: &Service,
    archive: &Archive,
    replica: &Path,
    stop: &dyn Fn() -> bool,
) -> Result<()> {
    let Some(job) = service.roots(Some(replica)).next() else { return Ok(()) };
    if job.result().is_none() {
        progress::detail(format!("Waiting for {}, which an earlier eval started", job.id()));
    }
    account::enter_last_start(archive, service, &wait_for_end(service, job, stop)?)
}

/// Shows a job's progress until its worker is gone. `stop` cancels it.
fn wait_for_end(service: &Service, job: Record, stop: &dyn Fn() -> bool) -> Result<Record> {
    let id = job.id().clone();
    // Only a terminal can show each step and then erase it.
    let quiet = !is_screen(&std::io::stderr());
    let (job, _) = follow(service, None, quiet, |wait| {
        let observer = &mut |job: &Record| (wait.observer)(job) && !stop();
        service.wait_for(job, Wait { limit: wait.limit, observer })
    })?;
    if job.result().is_none() {
        service.cancel(job)?;
    }
    // The worker tidies its cache after the job's end, and the next tree replaces that cache.
    while service.store().job(&id).is_alive() {
        thread::sleep(Duration::from_millis(5));
    }
    service.read(&id, None)?.with_context(|| format!("Job {id} was removed."))
}
