//! The host's check, run by us. The model has no say in its result.

pub(crate) mod citations;
pub(crate) mod installed;
mod judge;
pub(crate) mod suspicion;

pub(crate) use judge::judge;

use std::sync::OnceLock;
use std::time::Duration;

use reasonix_base::one_line;
use reasonix_changes::Tracker;
use reasonix_control::{Settings, Stop};
use reasonix_jobs::{Event, Spec, Store, Verification};
use reasonix_sandbox::Exit;

use crate::process::job::Job;
use crate::tree::Worktree;
use crate::tree::shell::{Finished, Shell};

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
    worktree: &'a Worktree,
    command: &'a str,
    /// The exit code of a command that could not do its work before the job changed anything.
    baseline: OnceLock<Result<Option<i32>, Stop>>,
}

impl<'a> Verifier<'a> {
    pub(crate) fn new(job: &'a Job, worktree: &'a Worktree, command: &'a str) -> Self {
        Self { job, worktree, command, baseline: OnceLock::new() }
    }

    /// Runs the check on the untouched tree, or waits for the thread that is doing so.
    pub(crate) fn await_baseline(&self) -> Result<Option<i32>, Stop> {
        let run = || {
            let Ok(finished) = self.run()? else { return Ok(Some(NOT_EXECUTABLE)) };
            if !self.job.must_stop() {
                self.job.emit(Event::Baseline { exit: finished.exit() })?;
            }
            Ok(obstacle(self.command, &finished).map(|_| finished.exit()))
        };
        self.baseline.get_or_init(run).clone()
    }

    /// Holds a change back until the baseline is in.
    pub(crate) fn before_change(&self) -> Result<(), Stop> {
        if self.baseline.get().is_none() {
            self.job.act("Waiting for verify's first run".into())?;
        }
        self.await_baseline().map(drop)
    }

    /// Runs the check after an attempt.
    pub(crate) fn check(&self) -> Result<Check, Stop> {
        self.job.emit(Event::Verifying)?;
        let obstructed_before = self.await_baseline()?;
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
            // If it ran before, or fails in a new way, that is the job's doing, and can be repaired.
            Some(obstacle) if obstructed_before == Some(finished.exit()) => {
                Check::CannotRun(obstacle)
            }
            _ => Check::Failed(redact(format!("$ {}\n{}", self.command, finished.for_model()))),
        })
    }

    fn run(&self) -> Result<Result<Finished, String>, Stop> {
        let Self { job, worktree, .. } = self;
        let timeout = job.settings.verify_timeout;
        if !job.spec.rights.read_only {
            worktree.tracker.before_check(timeout)?;
        }
        let ran = worktree.run(job, self.command, timeout);
        worktree.tracker.after_command(self.command)?;
        ran
    }
}

/// Runs `verify` once in the real tree, for a job that has ended. Also returns the warnings on
/// what it overwrote or deleted.
pub fn verify_in_project(
    store: &Store,
    spec: &Spec,
    settings: &Settings,
    command: &str,
    timeout: Duration,
    stop: &dyn Fn() -> bool,
) -> Result<(Verification, Vec<String>), Box<dyn std::error::Error + Send + Sync>> {
    let _cache = store.hold_cache(&spec.project)?;
    let scratch = tempfile::tempdir_in(store.job(&spec.id).path())?;
    let shell = Shell::new(store, spec, settings, scratch.path(), None)?;
    let timeout = timeout.min(settings.verify_timeout);
    // A log of its own, so that the job's stays as it ended. What is set aside stays in it.
    let log = tempfile::Builder::new().prefix("check-").tempdir_in(store.job(&spec.id).path())?;
    let tracker = Tracker::open(&spec.project, &store.snapshot_cache(&spec.project), &log.keep())?;
    tracker.before_check(timeout)?;
    let finished = shell.run(command, timeout, stop);
    tracker.after_command(command)?;
    let finished = finished?;
    let hint = finished.output.hint.iter().map(|hint| format!("\n{hint}"));
    let tail = settings.redactor().apply(finished.for_host() + &hint.collect::<String>());
    let ran = Verification { exit: Some(finished.exit()), exit_before: None, attempts: 1, tail };
    Ok((ran, tracker.net()?.uncovered().to_vec()))
}

/// Why the command failed without checking anything, if it did.
fn obstacle(command: &str, finished: &Finished) -> Option<String> {
    if finished.exit() == 0 {
        return None;
    }
    if finished.output.exit == Exit::TimedOut {
        return Some(
            "it timed out before the job and after it. Pass a command that ends by itself, or \
             raise verify_timeout_ms, then resume the job"
                .into(),
        );
    }
    let output = finished.for_host();
    let is_missing = matches!(finished.exit(), NOT_FOUND | NOT_EXECUTABLE)
        || is_missing_runner(command, &output);
    let missing = || {
        let telling = output.lines().find(|line| is_missing_runner(command, line));
        let said = one_line(telling.or(output.lines().next_back()).unwrap_or_default(), 200);
        let said = said.trim_end_matches('.');
        format!("{said}. Install what is missing or correct verify, then resume the job")
    };
    finished.output.hint.clone().or_else(|| is_missing.then(missing))
}

/// Programs that exit with an ordinary code when what they were told to run isn't there.
fn is_missing_runner(command: &str, output: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    let mut modules = words.windows(2).filter(|pair| pair[0] == "-m").map(|pair| pair[1]);
    let is_short = output.lines().count() <= 3;
    let names_operand = |line: &str| {
        let is_unopened = ["cannot open ", "can't open file ", "No rule to make target "];
        let quoted = line.split([' ', ':', '\'']).filter(|word| !word.is_empty());
        let mut names = quoted.filter_map(|word| word.rsplit('/').next());
        is_unopened.iter().any(|phrase| line.contains(phrase))
            && !line.contains("needed by")
            && names.any(|name| words.iter().skip(1).any(|it| it.rsplit('/').next() == Some(name)))
    };
    modules.any(|module| output.ends_with(&format!(": No module named {module}")))
        || output.contains("error: no such command: `")
        || output.contains("Missing script: \"")
        || (output.lines().count() == 1 && names_operand(output))
        || (is_short && output.contains("syntax error") && output.contains("-c: line "))
}

#[cfg(test)]
mod tests {
    use super::is_missing_runner;

    #[test]
    fn a_runner_that_is_not_there_is_told_from_a_test_that_fails() {
        for (command, output) in [
            ("python -m pytest", "/usr/bin/python: No module named pytest"),
            ("sh chek.sh", "sh: 0: cannot open chek.sh: No such file"),
            ("python t/a.py", "python: can't open file '/p/t/a.py': [Errno 2] No such file"),
            ("make tests", "make: *** No rule to make target 'tests'.  Stop."),
            ("npm run check", "npm error Missing script: \"check\"\nnpm error"),
        ] {
            assert!(is_missing_runner(command, output), "{output}");
        }
        for (command, output) in [
            ("python -m pytest", "ModuleNotFoundError: No module named 'calc'"),
            ("sh check.sh", "app: cannot open data.txt"),
            ("make test", "make: *** No rule to make target 'a.c', needed by 'test'.  Stop."),
        ] {
            assert!(!is_missing_runner(command, output), "{output}");
        }
    }
}
