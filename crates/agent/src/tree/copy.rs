//! Makes the private copy that an isolated job works in.

use std::path::{Path, PathBuf};

use reasonix_base::{Lock, create_private_dir};
use reasonix_changes::{ChangeLog, PrivateCopy, Sharing};
use reasonix_control::Stop;
use reasonix_jobs::{AboutTree, JobId, Origin, Work};

use crate::process::job::Job;

/// Fills `copy`, with the changes of `author` in it. Returns the folders that it only shows.
pub(super) fn make(job: &Job, author: &JobId, copy: &Path) -> Result<Vec<PathBuf>, Stop> {
    let (spec, store) = (&job.spec, &job.store);
    job.act("Making a private copy".into())?;
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    let sharing = if level.has_mount_view() { Sharing::MountPoints } else { Sharing::Links };
    create_private_dir(&job.dir.scratch())?;
    let made = {
        // A task that lands meanwhile must be in the copy whole, or not at all.
        let is_member = matches!(spec.origin, Origin::Member { .. });
        let lock = store.job(spec.root()).file("tree.lock");
        let _landing = is_member.then(|| Lock::share(&lock)).transpose()?;
        if level.watches_writes() {
            let cache = store.snapshot_cache(&spec.project);
            PrivateCopy::create_linked(&source(job)?, copy, sharing, &cache)?
        } else {
            PrivateCopy::create(&source(job)?, copy, sharing)?
        }
    };
    if sharing == Sharing::Links && level.is_confined() {
        PrivateCopy::link_repository(&spec.project, copy)?;
    }
    if sharing == Sharing::Links && !made.shared.is_empty() {
        job.warn(AboutTree::CopyAtAnotherPath)?;
    }
    if let Some(first) = made.left_out.first() {
        let (count, first) = (made.left_out.len(), first.display().to_string());
        job.warn(AboutTree::CopyLacks { count, first })?;
    }
    ChangeLog::open(&store.job(author).changes())?.net()?.write_into(copy)?;
    Ok(made.shared)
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
