//! What is kept for a project only to save time: snapshots, and its commands' build caches.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reasonix_base::{Lock, create_private_dir};

use crate::disk::{age_of, names_in, size_of};
use crate::error::Result;
use crate::store::INDEX;
use crate::{JobId, Store};

const CACHE: &str = "cache";
const LOCK: &str = "cache.lock";

impl Store {
    /// A project's cache. Whoever uses it must hold it, as a [`crate::Writer`] does.
    pub fn cache_dir(&self, project: &Path) -> PathBuf {
        self.project_dir(project).join(CACHE)
    }

    /// The part of that cache which the tracking of changes uses.
    pub fn snapshot_cache(&self, project: &Path) -> PathBuf {
        self.cache_dir(project).join("snapshots")
    }

    /// Keeps sweeps away from a project's cache until the lock is dropped.
    pub fn hold_cache(&self, project: &Path) -> Result<Lock> {
        let dir = self.project_dir(project);
        create_private_dir(&dir)?;
        Ok(Lock::share(&dir.join(LOCK))?)
    }

    /// Every project's cache, the most recently used first.
    pub(crate) fn caches(&self) -> Vec<Cache> {
        let projects = self.path().join("projects");
        let dirs = names_in(&projects).into_iter().map(|name| projects.join(name));
        let measure = |project: PathBuf| Cache {
            bytes: size_of(&project.join(CACHE)),
            // Each new job adds its name to the index.
            idle: age_of(&project.join(INDEX)).unwrap_or_default(),
            project,
        };
        let mut caches: Vec<_> = dirs.filter(|dir| dir.join(CACHE).exists()).map(measure).collect();
        caches.sort_by_key(|cache| cache.idle);
        caches
    }
}

/// One project's cache, as a sweep finds it.
pub(crate) struct Cache {
    project: PathBuf,
    pub(crate) bytes: u64,
    pub(crate) idle: Duration,
}

impl Cache {
    pub(crate) fn path(&self) -> PathBuf {
        self.project.join(CACHE)
    }

    /// The project's jobs.
    pub(crate) fn jobs(&self) -> Vec<JobId> {
        names_in(&self.project.join(INDEX)).iter().flat_map(|name| name.parse()).collect()
    }

    /// Locks the cache for removal. `None` if a job is using it.
    pub(crate) fn try_lock(&self) -> Result<Option<Lock>> {
        Ok(Lock::try_take(&self.project.join(LOCK))?)
    }
}
