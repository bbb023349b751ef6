//! What a review is of: a change, and the tree that it lies in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use reasonix_agent::MAX_DIFF_BYTES;
use reasonix_changes::ChangeSet;
use reasonix_changes::review::{Pending, pending};
use reasonix_jobs::{JobId, Placement, Record, fingerprint};

/// A skipped file up to this size is known by its contents, and a larger one by its size.
const LARGEST_HASHED: u64 = 4 << 20;

/// A change, collected and ready for review.
pub(crate) struct Subject {
    pub(super) project: PathBuf,
    pub(super) change: Pending,
    /// The job that made the change, if the project doesn't have it.
    pub(super) held_by: Option<JobId>,
    /// The same for the same change in the same tree. A verdict rests on the code around it too.
    pub(crate) fingerprint: String,
}

impl Subject {
    /// What is not committed; with `base`, all since the branch left that ref.
    pub(crate) fn uncommitted(project: PathBuf, base: Option<&str>) -> Result<Self> {
        let change = pending(&project, base, MAX_DIFF_BYTES)?;
        let start = base.map_or_else(
            || git(&project, &["rev-parse", "HEAD^{tree}"]),
            |base| git(&project, &["merge-base", base, "HEAD"]),
        );
        let fingerprint = identify(&project, &change, &start);
        Ok(Self { project, change, held_by: None, fingerprint })
    }

    pub(super) fn of_job(job: &Record, changes: &ChangeSet) -> Result<Self> {
        let (project, change) = (job.spec.project.clone(), changes.pending(MAX_DIFF_BYTES)?);
        let held_by = (job.placement != Placement::Applied).then(|| job.id().clone());
        // A job needs no git, and without it only the job's own change is known.
        let tree = Self::uncommitted(project.clone(), None).map(|tree| tree.fingerprint);
        let fingerprint = identify(&project, &change, &tree.unwrap_or_default());
        Ok(Self { project, change, held_by, fingerprint })
    }

    /// Whether there is nothing for a reviewer to read.
    pub(crate) fn is_empty(&self) -> bool {
        self.change.files.is_empty() && !self.change.truncated
    }
}

fn identify(project: &Path, change: &Pending, surroundings: &str) -> String {
    let diffs = change.files.iter().map(|file| fingerprint(file.diff.as_bytes()));
    let skipped = change.skipped.iter().map(|path| {
        let file = project.join(path);
        let size = file.symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        let bytes = size.filter(|size| *size <= LARGEST_HASHED).and_then(|_| fs::read(file).ok());
        format!("{path} {size:?} {}", fingerprint(&bytes.unwrap_or_default()))
    });
    let parts: Vec<_> = diffs.chain(skipped).collect();
    fingerprint(format!("{surroundings} {} {}", change.truncated, parts.join("\0")).as_bytes())
}

/// What git prints, which is nothing of use before the first commit.
fn git(project: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    // In a git hook this may name some other repository.
    git.env_remove("GIT_DIR");
    let output = git.args(arguments).current_dir(project).stdin(Stdio::null()).output();
    output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}
