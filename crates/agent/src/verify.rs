//! The host's check, run by us. The model has no say in its result.

use std::sync::OnceLock;
use std::time::Duration;

use reasonix_jobs::{Event, Spec, Store, Verification};

use crate::job::Job;
use crate::shell::{Finished, Shell};
use crate::site::Site;
use crate::stop::Stop;
use crate::{Settings, one_line};

/// What shells exit with for a program that is missing.
const NOT_FOUND: i32 = 127;
const NOT_EXECUTABLE: i32 = 126;

/// What a run of `verify` showed.
#[derive(Clone)]
pub(crate) enum Check {
    Passed,
    /// The command, its output and its exit code, for the model.
    Failed(String),
    /// It never got as far as checking, for a reason that no change to the code will cure.
    CannotRun(String),
}

/// Runs a job's `verify`.
pub(crate) struct Verifier<'a> {
    job: &'a Job,
    site: &'a Site,
    command: &'a str,
    /// Whether the command could run before the job changed anything.
    baseline: OnceLock<Result<bool, Stop>>,
}

impl<'a> Verifier<'a> {
    pub(crate) fn new(job: &'a Job, site: &'a Site, command: &'a str) -> Self {
        Self { job, site, command, baseline: OnceLock::new() }
    }

    /// Runs the check on the untouched tree, or waits for the thread that is doing so.
    pub(crate) fn await_baseline(&self) -> Result<bool, Stop> {
        let run = || {
            let Ok(finished) = self.run()? else { return Ok(false) };
            if !self.job.must_stop() {
                self.job.emit(Event::Baseline { exit: finished.exit() })?;
            }
            Ok(obstacle(self.command, &finished).is_none())
        };
        self.baseline.get_or_init(run).clone()
    }

    /// Runs the check after an attempt.
    pub(crate) fn check(&self) -> Result<Check, Stop> {
        self.job.emit(Event::Verifying)?;
        let ran_before = self.await_baseline()?;
        self.job.ensure_running()?;
        let ran = self.run()?;
        self.job.ensure_running()?;
        let finished = match ran {
            Ok(finished) => finished,
            Err(refusal) => {
                self.job.emit(Event::Verified { exit: NOT_EXECUTABLE, tail: refusal.clone() })?;
                return Ok(Check::CannotRun(refusal));
            }
        };
        let redact = |text| self.job.redactor.apply(text);
        self.job
            .emit(Event::Verified { exit: finished.exit(), tail: redact(finished.for_host()) })?;
        Ok(match obstacle(self.command, &finished) {
            _ if finished.exit() == 0 => Check::Passed,
            // If it ran before, then the job broke it, and can repair it.
            Some(obstacle) if !ran_before => Check::CannotRun(obstacle),
            _ => Check::Failed(redact(format!("$ {}\n{}", self.command, finished.for_model()))),
        })
    }

    fn run(&self) -> Result<Result<Finished, String>, Stop> {
        self.site.run(self.job, self.command, self.job.settings.verify_timeout)
    }
}

/// Runs `verify` once in the real tree, for a job that has ended.
pub fn verify_in_project(
    store: &Store,
    spec: &Spec,
    settings: &Settings,
    command: &str,
    timeout: Duration,
    stop: &dyn Fn() -> bool,
) -> Result<Verification, Box<dyn std::error::Error + Send + Sync>> {
    let scratch = tempfile::tempdir_in(store.job(&spec.id).path())?;
    let shell = Shell::new(store, spec, settings, scratch.path(), None)?;
    let finished = shell.run(command, timeout.min(settings.verify_timeout), stop)?;
    let tail = settings.redactor().apply(finished.for_host());
    Ok(Verification { exit: Some(finished.exit()), exit_before: None, attempts: 1, tail })
}

/// Why the command failed without checking anything, if it did.
fn obstacle(command: &str, finished: &Finished) -> Option<String> {
    if finished.exit() == 0 {
        return None;
    }
    let output = finished.for_host();
    let is_missing = matches!(finished.exit(), NOT_FOUND | NOT_EXECUTABLE)
        || is_missing_runner(command, &output);
    let missing = || {
        let said = one_line(output.lines().next_back().unwrap_or_default(), 200);
        format!("{said}. Install what is missing or correct verify, then resume the job")
    };
    finished.output.hint.clone().or_else(|| is_missing.then(missing))
}

/// Programs that exit with an ordinary code when what they were told to run isn't there.
fn is_missing_runner(command: &str, output: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    let mut modules = words.windows(2).filter(|pair| pair[0] == "-m").map(|pair| pair[1]);
    let is_short = output.lines().count() <= 3;
    modules.any(|module| output.ends_with(&format!(": No module named {module}")))
        || output.contains("error: no such command: `")
        || (is_short && output.contains("syntax error") && output.contains("-c: line "))
}
