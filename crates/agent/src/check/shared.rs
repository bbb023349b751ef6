//! Lets the attempts or tasks of one job share runs, so that each command runs once on each state
//! of the tree.
//!
//! The first to need a run makes it, and the others wait. The run that lets a task land is also the
//! baseline of the tasks that start afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Lock, create_private_dir, replace_private_file};
use reasonix_control::Stop;
use reasonix_jobs::{JobDir, fingerprint};

use super::infra_failure::InfraFailure;
use super::run::Checked;
use super::slots::wait_for;
use crate::process::job::Job;

const SOURCE_FILE: &str = "source-stamp";

/// A hash of the paths, sizes and times of a tree's files that aren't ignored. A fresh private copy
/// has the stamp of its source, since copying keeps the times.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeStamp(String);

impl TreeStamp {
    pub(crate) fn of(root: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".reasonix");
        let mut listing = Vec::new();
        for entry in walk.build().flatten() {
            let Some(file) = entry.metadata().ok().filter(fs::Metadata::is_file) else { continue };
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            listing.extend(path.as_os_str().as_encoded_bytes());
            listing.extend(format!("\0{} {:?}\0", file.len(), file.modified().ok()).bytes());
        }
        Self(fingerprint(&listing))
    }

    /// Notes the tree that a job's fresh copy was made from.
    pub(crate) fn note_as_source(&self, dir: &JobDir) -> Result<(), Stop> {
        Ok(replace_private_file(&dir.file(SOURCE_FILE), self.0.as_bytes())?)
    }

    /// The tree that a job's copy was made from, if its work is to land.
    pub(crate) fn of_source(dir: &JobDir) -> Option<Self> {
        fs::read_to_string(dir.file(SOURCE_FILE)).ok().map(Self)
    }
}

/// The run of `command` on a copy of the tree with this stamp. `measure` makes it if nobody has.
pub(crate) fn run(
    job: &Job,
    command: &str,
    stamp: &TreeStamp,
    measure: impl FnOnce() -> Result<Checked, Stop>,
) -> Result<Checked, Stop> {
    let path = path_of(job, command, stamp)?;
    let _measuring = wait_for(job, || Ok(Lock::try_take(&path.with_extension("lock"))?))?;
    if let Some(known) = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(known);
    }
    let checked = measure()?;
    // A run that was cut short, or that never began, says nothing of the tree.
    if !job.must_stop() && !matches!(checked.infra_failure, Some(InfraFailure::Refused(_))) {
        keep(job, command, stamp, &checked)?;
    }
    Ok(checked)
}

/// Offers a run to those who need it later.
pub(crate) fn keep(
    job: &Job,
    command: &str,
    stamp: &TreeStamp,
    checked: &Checked,
) -> Result<(), Stop> {
    Ok(replace_private_file(&path_of(job, command, stamp)?, &serde_json::to_vec(checked)?)?)
}

fn path_of(job: &Job, command: &str, TreeStamp(stamp): &TreeStamp) -> Result<PathBuf, Stop> {
    let dir = job.store.job(job.spec.root()).scratch().join("runs");
    create_private_dir(&dir)?;
    // The name is a fingerprint, since a command may hold a secret.
    Ok(dir.join(fingerprint(format!("{stamp} {command}").as_bytes())))
}
