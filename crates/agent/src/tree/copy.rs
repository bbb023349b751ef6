//! Makes the private copy that an isolated job works in.

use std::path::{Path, PathBuf};

use reasonix_base::{Lock, create_private_dir};
use reasonix_changes::{PrivateCopy, Sharing};
use reasonix_control::Stop;
use reasonix_jobs::{AboutTree, Origin, Work};

use crate::check::shared::TreeStamp;
use crate::process::job::Job;

/// Fills `copy`. Returns the folders that it shares with the project instead of copying.
pub(crate) fn make(job: &Job, copy: &Path) -> Result<Vec<PathBuf>, Stop> {
    let (spec, store) = (&job.spec, &job.store);
    create_private_dir(&job.dir.scratch())?;
    let made = {
        // A task that lands meanwhile must be in the copy whole, or not at all.
        let is_member = matches!(spec.origin, Origin::Member { .. });
        let lock = store.job(spec.root()).file("tree.lock");
        let _landing = is_member.then(|| Lock::share(&lock)).transpose()?;
        fill(job, &source(job)?, copy, Purpose::Work)?
    };
    if let Some(first) = made.left_out.first() {
        let (count, first) = (made.left_out.len(), first.display().to_string());
        job.warn(AboutTree::CopyLacks { count, first })?;
    }
    if job.spec.applies_itself || matches!(spec.origin, Origin::Member { .. }) {
        TreeStamp::of(&made.root).note_as_source(&job.dir)?;
    }
    Ok(made.shared)
}

/// What a copy is made for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A job works in it. Many files are linked to the project's mirror, as attempts share them.
    Work,
    /// It lasts for one check, so it is copied directly and no mirror is built.
    Check,
}

/// Copies `source` to `dest` in the way that suits this system's sandbox.
pub(crate) fn fill(
    job: &Job,
    source: &Path,
    dest: &Path,
    purpose: Purpose,
) -> Result<PrivateCopy, Stop> {
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    let cache_dir = job.store.snapshot_cache(&job.spec.project);
    let sharing = match (level.has_mount_view(), level.watches_writes()) {
        (true, _) => Sharing::MountPoints,
        (false, true) => Sharing::HardLinks { cache_dir: &cache_dir },
        (false, false) => Sharing::Links,
    };
    let made = if purpose == Purpose::Work && level.watches_writes() {
        PrivateCopy::create_linked(source, dest, sharing, &cache_dir)?
    } else {
        PrivateCopy::create(source, dest, sharing)?
    };
    if !level.has_mount_view() && level.is_confined() {
        PrivateCopy::link_repository(&job.spec.project, &made.root)?;
    }
    Ok(made)
}

/// The tree that a job's copy is made from: its batch's, or else the project.
pub(crate) fn source(job: &Job) -> Result<PathBuf, Stop> {
    if let Origin::Member { root, .. } = &job.spec.origin
        && let Some(root) = job.store.job(root).record()?
        && matches!(root.spec.work, Work::Batch(_))
    {
        return Ok(job.store.tree_of(&root.spec));
    }
    Ok(job.spec.project.clone())
}
