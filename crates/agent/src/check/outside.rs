//! Runs of a check in the project itself that no model has a part in: around a landing, after an
//! `apply`, and to prepare an evaluation.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use reasonix_changes::Note;
use reasonix_control::Settings;
use reasonix_jobs::{Spec, Store, Verification};
use reasonix_sandbox::View;

use super::infra_failure::InfraFailure;
use super::run::{CheckRunner, Checked};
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
        Ok(shell) => check(&shell, None, spec, settings, command, settings.verify_timeout, stop),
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
    let (Checked { run, mut tail, infra_failure, .. }, notes) =
        check_in_project(store, spec, settings, command, timeout, stop)?;
    match infra_failure {
        Some(InfraFailure::Refused(cause)) => return Err(cause.into()),
        Some(InfraFailure::Sandbox(hint)) if !run.passes() => tail = format!("{tail}\n{hint}"),
        _ => {}
    }
    // Callers go by the exit code, which a pipe must not turn into a pass.
    let exit = if run.exit == 0 && !run.passes() { 1 } else { run.exit };
    let ran = Verification { exit: Some(exit), exit_before: None, attempts: 1, tail };
    Ok((ran, notes.iter().map(ToString::to_string).collect()))
}

/// Runs a command in the real tree. What it destroys there is kept in a patch of its own, which an
/// undo of the job restores, and is named in the notes.
pub(crate) fn check_in_project(
    store: &Store,
    spec: &Spec,
    settings: &Settings,
    command: &str,
    timeout: Duration,
    stop: &dyn Fn() -> bool,
) -> Result<(Checked, Vec<Note>), Box<dyn Error + Send + Sync>> {
    let (_cache, dir) = (store.hold_cache(&spec.project)?, store.job(&spec.id));
    let scratch = tempfile::tempdir_in(dir.path())?;
    let shell = match Shell::new(store, spec, settings, scratch.path(), None) {
        Ok(shell) => shell,
        Err(error) => return Ok((Checked::refused(command, error.to_string()), Vec::new())),
    };
    let timeout = timeout.min(settings.verify_timeout);
    reasonix_base::create_private_dir(&dir.checks())?;
    let patch = tempfile::Builder::new().prefix("run-").tempdir_in(dir.checks())?.keep();
    let tracker = tree::track(store, spec, settings, &spec.project, &patch, scratch.path())?;
    shell.observe(tracker.clone());
    tracker.before_check()?;
    let checked = check(&shell, tracker.view(), spec, settings, command, timeout, stop);
    tracker.after_check(|shadow| shell.repeat(shadow, command, timeout, stop))?;
    tracker.finish()?;
    let mut notes = tracker.net()?.notes().to_vec();
    notes.retain(|it| !it.is_only_for_undo());
    Ok((checked, notes))
}

fn check(
    shell: &Shell,
    shadow: Option<View>,
    spec: &Spec,
    settings: &Settings,
    command: &str,
    timeout: Duration,
    stop: &dyn Fn() -> bool,
) -> Checked {
    let written = std::slice::from_ref(&spec.project);
    let redactor = &settings.redactor();
    CheckRunner { shell, shadow, cwd: &spec.cwd, written, redactor }.check(
        command,
        timeout,
        stop,
        |_| (),
    )
}
