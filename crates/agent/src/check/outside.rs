//! Runs of `verify` that no worker makes: after an `apply`, and to prepare an evaluation.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use reasonix_control::Settings;
use reasonix_jobs::{Spec, Store, Verification};

use super::hindrance::Hindrance;
use super::run::{Checked, Venue};
use crate::tree::{self, shell::Shell};

/// Runs the spec's `verify` once in the sandbox, in the spec's own directory. `scratch` takes its
/// temporary files.
pub fn run_verify(
    store: &Store,
    spec: &Spec,
    settings: &Settings,
    scratch: &Path,
    stop: &dyn Fn() -> bool,
) -> Checked {
    let command = spec.verify.as_deref().unwrap_or_default();
    match Shell::new(store, spec, settings, scratch, None) {
        Ok(shell) => check(&shell, spec, settings, command, settings.verify_timeout, stop),
        Err(error) => Checked::refused(command, error.to_string()),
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
) -> Result<(Verification, Vec<String>), Box<dyn Error + Send + Sync>> {
    let _cache = store.hold_cache(&spec.project)?;
    let scratch = tempfile::tempdir_in(store.job(&spec.id).path())?;
    let shell = Shell::new(store, spec, settings, scratch.path(), None)?;
    let timeout = timeout.min(settings.verify_timeout);
    // A log of its own, so that the job's stays as it ended. What is set aside stays in it.
    let log = tempfile::Builder::new().prefix("check-").tempdir_in(store.job(&spec.id).path())?;
    let tracker = tree::track(store, spec, settings, &spec.project, &log.keep())?;
    shell.observe(tracker.clone());
    tracker.before_check(timeout)?;
    let Checked { run, mut tail, hindrance, .. } =
        check(&shell, spec, settings, command, timeout, stop);
    tracker.after_step()?;
    match hindrance {
        Some(Hindrance::Refused(cause)) => return Err(cause.into()),
        Some(Hindrance::Sandbox(hint)) if !run.passes() => tail = format!("{tail}\n{hint}"),
        _ => {}
    }
    // Callers go by the exit code, which a pipe must not turn into a pass.
    let exit = if run.exit == 0 && !run.passes() { 1 } else { run.exit };
    let ran = Verification { exit: Some(exit), exit_before: None, attempts: 1, tail };
    let changes = tracker.net()?;
    let notes = changes.notes().iter().filter(|note| !note.is_only_for_undo());
    Ok((ran, notes.map(ToString::to_string).collect()))
}

fn check(
    shell: &Shell,
    spec: &Spec,
    settings: &Settings,
    command: &str,
    timeout: Duration,
    stop: &dyn Fn() -> bool,
) -> Checked {
    let written = std::slice::from_ref(&spec.project);
    let venue = Venue { shell, cwd: &spec.cwd, written, redactor: &settings.redactor() };
    venue.check(command, timeout, stop, |_| ())
}
