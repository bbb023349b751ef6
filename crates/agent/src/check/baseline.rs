//! The run of `verify` on the files as they were before the job, or before the first job of a
//! resumed chain. It is kept in the job's directory for the jobs that follow.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use reasonix_base::FORMAT;
use reasonix_control::Stop;
use reasonix_jobs::{JobDir, NoCrossing};
use serde::{Deserialize, Serialize};

use super::infra_failure::InfraFailure;
use super::project;
use super::run::Checked;
use crate::process::job::Job;

const FILE: &str = "baseline.json";

#[derive(Serialize, Deserialize)]
struct StoredBaseline<C> {
    version: u32,
    /// A hash of the command, since the command itself may hold a secret.
    command: String,
    checked: C,
}

/// What the last run of a job is compared with.
pub(super) struct Baseline {
    pub(super) checked: Checked,
    pub(super) began: SystemTime,
    /// Why `verify` could not run on the old files. If this is set, `checked` is only a
    /// placeholder.
    pub(super) doubt: Option<NoCrossing>,
    /// Whether it is the tree that the model is about to work on.
    pub(super) is_current: bool,
    /// Files that an earlier job of the chain changed, and that the user has edited since.
    pub(super) reworked: Vec<PathBuf>,
}

/// Keeps a run of the job's `verify` as its baseline.
pub(crate) fn store(job: &Job, checked: &Checked) -> Result<(), Stop> {
    let command = fingerprint(job.spec.verify.as_deref().unwrap_or_default());
    let checked = Checked { tail: job.redactor.apply(checked.tail.clone()), ..checked.clone() };
    let json = serde_json::to_vec(&StoredBaseline { version: FORMAT, command, checked })?;
    Ok(reasonix_base::replace_private_file(&job.dir.file(FILE), &json)?)
}

/// Makes a job that resumes this one measure its own baseline.
pub(super) fn forget(job: &Job) {
    let _ = fs::remove_file(job.dir.file(FILE));
}

/// A job's baseline, if it has one for this command. One that cannot be read is measured again.
pub(crate) fn load(dir: &JobDir, command: &str) -> Option<Checked> {
    let stored: StoredBaseline<Checked> =
        serde_json::from_slice(&fs::read(dir.file(FILE)).ok()?).ok()?;
    (stored.version <= FORMAT && stored.command == fingerprint(command)).then_some(stored.checked)
}

/// The baseline of the job that this one resumes, if it would come out the same today.
pub(super) fn inherited(job: &Job, command: &str) -> Option<Checked> {
    let dir = job.store.job(job.spec.resumed_from()?);
    let (baseline, previous) = (load(&dir, command)?, dir.record().ok()??);
    // If `verify` couldn't run, say for a missing tool, the host has probably fixed that before
    // resuming. The baseline must then be measured again.
    let is_alike =
        baseline.infra_failure.is_none() && previous.spec.rights.network == job.spec.rights.network;
    (is_alike
        && !is_edited_since(
            &job.spec.project,
            UNIX_EPOCH + previous.ended()?.as_duration().unsigned_abs(),
        ))
    .then_some(baseline)
}

/// Why this baseline shows that the job would be paid for in vain: `verify` starts a program that
/// isn't installed, as in `pytset -q`, and nothing suggests that the job is to supply it.
pub(super) fn hopeless_failure<'a>(job: &Job, checked: &'a Checked) -> Option<&'a InfraFailure> {
    let (spec, failure) = (&job.spec, checked.infra_failure.as_ref()?);
    let program = failure.uninstalled_program(spec.verify.as_deref()?)?.to_lowercase();
    let mut brief = [&spec.prompt].into_iter().chain(&spec.conversation).chain(&spec.files);
    let is_in_task = brief.any(|text| text.to_lowercase().contains(&program));
    // Whoever resumes with the same command has seen this error, and wants to go on anyway.
    let earlier = spec.resumed_from().and_then(|id| job.store.job(id).record().ok()?);
    let is_repeated = earlier.is_some_and(|earlier| earlier.spec.verify == spec.verify);
    // With the network, the job may install the program.
    (!is_in_task && !is_repeated && !spec.rights.network).then_some(failure)
}

fn is_edited_since(root: &Path, time: SystemTime) -> bool {
    let modified = |entry: ignore::DirEntry| entry.metadata().ok()?.modified().ok();
    project::walk(root).filter_map(modified).any(|modified| modified > time)
}

fn fingerprint(command: &str) -> String {
    reasonix_jobs::fingerprint(command.as_bytes())
}
