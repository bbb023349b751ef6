//! What a review is of: a change, and the tree that it lies in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_agent::MAX_DIFF_BYTES;
use reasonix_changes::review::{Pending, pending};
use reasonix_changes::{ChangeSet, git};
use reasonix_jobs::{JobId, Placement, Record, fingerprint};

/// A skipped file up to this size is known by its contents, and a larger one by its size.
const MAX_HASHED_BYTES: u64 = 4 << 20;

/// A change, collected and ready for review.
pub struct Subject {
    pub(super) project: PathBuf,
    pub(super) change: Pending,
    /// The job that made the change, if the project doesn't have it.
    pub(super) held_by: Option<JobId>,
    /// Equal only for the same change in the same tree, since a verdict depends on the surrounding
    /// code too.
    pub fingerprint: String,
}

impl Subject {
    /// What is not committed; with `base`, all since the branch left that ref.
    pub fn uncommitted(project: PathBuf, base: Option<&str>) -> Result<Self> {
        let change = pending(&project, base, MAX_DIFF_BYTES)?;
        let start = base.map_or_else(
            || git_output(&project, &["rev-parse", "HEAD^{tree}"]),
            |base| git_output(&project, &["merge-base", base, "HEAD"]),
        );
        let fingerprint = identify(&project, &change, &start);
        Ok(Self { project, change, held_by: None, fingerprint })
    }

    /// A change that was collected elsewhere, as from a job or a host's turn.
    pub fn of_change(project: PathBuf, change: Pending) -> Self {
        // A job needs no git, and without it only the change itself is known.
        let around = Self::uncommitted(project.clone(), None).map(|tree| tree.fingerprint);
        let fingerprint = identify(&project, &change, &around.unwrap_or_default());
        Self { project, change, held_by: None, fingerprint }
    }

    pub(super) fn of_job(job: &Record, changes: &ChangeSet, placement: Placement) -> Result<Self> {
        let held_by = (placement != Placement::Applied).then(|| job.id().clone());
        Ok(Self {
            held_by,
            ..Self::of_change(job.spec.project.clone(), changes.pending(MAX_DIFF_BYTES)?)
        })
    }

    pub fn is_too_large(&self) -> bool {
        self.change.truncated
    }

    /// Whether there is nothing for a reviewer to read.
    pub fn is_empty(&self) -> bool {
        self.change.files.is_empty() && !self.change.truncated
    }
}

fn identify(project: &Path, change: &Pending, surroundings: &str) -> String {
    let diffs = change.files.iter().map(|file| fingerprint(file.diff.as_bytes()));
    let skipped = change.skipped.iter().map(|path| {
        let file = project.join(path);
        let size = file.symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        let bytes = size.filter(|size| *size <= MAX_HASHED_BYTES).and_then(|_| fs::read(file).ok());
        format!("{path} {size:?} {}", fingerprint(&bytes.unwrap_or_default()))
    });
    let parts: Vec<_> = diffs.chain(skipped).collect();
    fingerprint(format!("{surroundings} {} {}", change.truncated, parts.join("\0")).as_bytes())
}

/// What git prints, which is nothing of use before the first commit.
pub fn git_output(project: &Path, arguments: &[&str]) -> String {
    String::from_utf8_lossy(&git::ask(project, arguments, &[])).into_owned()
}
