//! Scores a job's work with the commit's own tests.

use anyhow::{Context, Result};
use reasonix_jobs::{Halt, Outcome, Record};

use super::account::Account;
use super::lab::Lab;
use super::report::Run;
use super::select::Task;
use super::setting::Setting;

const MAX_MISSED_TESTS: usize = 20;
const MAX_DIFF_BYTES: usize = 256 << 10;

/// The run that an ended job makes, and its diff.
pub(super) fn score(
    lab: &mut Lab,
    task: &Task,
    setting: &Setting,
    account: &Account,
    job: &Record,
) -> Result<(Run, String)> {
    let result = job.result().context("The job has not ended.")?;
    let mut missed = missed_tests(lab, task, job)?;
    missed.truncate(MAX_MISSED_TESTS);
    let mut diff = setting.config.settings.redactor().apply(lab.service.diff(job)?);
    diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));

    let usage = account.usage();
    let has_failed = result.outcome == Outcome::Incomplete(Halt::Failed);
    let run = Run {
        setting: setting.name.clone(),
        job_id: job.id().clone(),
        solved: missed.is_empty(),
        outcome: result.outcome.name().into(),
        proof: job.proof(),
        cost_usd: usage.cost_usd,
        usage,
        elapsed_ms: account.elapsed_ms(),
        missed,
        error: if has_failed { result.error.clone() } else { None },
        diff: String::new(),
    };
    Ok((run, diff))
}

fn missed_tests(lab: &mut Lab, Task { case, check }: &Task, job: &Record) -> Result<Vec<String>> {
    let work = lab.service.change_set(job)?;
    if work.is_empty() {
        return Ok(check.failing.clone());
    }
    lab.replica.lay_solution(case, Some(&work))?;
    let mut missed = check.standard.missed(&lab.run_suite()?);
    // If the task's own tests pass, the others get a second chance, in case they are flaky.
    if !missed.is_empty() && !check.failing.iter().any(|test| missed.contains(test)) {
        missed = check.standard.missed(&lab.run_suite()?);
    }
    Ok(missed.into_iter().collect())
}
