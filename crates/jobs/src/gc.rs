//! Removes old jobs. It never touches a live one, or work that exists nowhere else.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::disk::{names_in, remove_tree, replace_private_file, size_of};
use crate::error::Result;
use crate::{JobId, Lock, Record, Store, export};

const HOUR: Duration = Duration::from_secs(60 * 60);

/// How much to keep.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Jobs that ended longer ago are removed.
    pub age: Duration,
    /// Beyond this many bytes the oldest go too, though none that ended within the hour.
    pub bytes: u64,
}

impl Retention {
    /// The bound that applies without anyone asking.
    pub const AUTOMATIC: Self = Self { age: HOUR.saturating_mul(30 * 24), bytes: 1 << 30 };
}

/// What a sweep did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Swept {
    pub removed: u64,
    pub freed_bytes: u64,
    pub kept: u64,
    pub kept_bytes: u64,
    /// Isolated jobs whose work was never applied.
    pub unapplied: Vec<JobId>,
}

impl Store {
    /// Whether an hour has passed since this last said yes.
    pub fn is_sweep_due(&self) -> bool {
        let stamp = self.path().join("swept");
        age_of(&stamp).is_none_or(|age| age > HOUR) && replace_private_file(&stamp, b"").is_ok()
    }

    /// Applies `retention`. `settle` is given each job's id, to end any whose worker has died.
    pub fn sweep(
        &self,
        retention: Retention,
        dry_run: bool,
        settle: impl Fn(&JobId) -> Result<Option<Record>>,
    ) -> Result<Swept> {
        let mut swept = Swept::default();
        if !self.path().is_dir() {
            return Ok(swept);
        }
        let _alone = Lock::take(&self.path().join("sweep.lock"))?;
        let mut kept = HashSet::new();
        let mut children = Vec::new();
        for id in self.ids(None) {
            match settle(&id) {
                Ok(Some(record)) if record.spec.parent().is_some() => children.push(record),
                Ok(Some(record)) => {
                    let bytes = self.size_of_tree(&record);
                    if record.ending().is_some() && record.holds_unapplied_work() {
                        swept.unapplied.push(id.clone());
                    }
                    if self.is_expired(&record, retention, swept.kept_bytes + bytes) {
                        self.discard(&record, dry_run, &mut swept)?;
                    } else {
                        swept.kept += 1;
                        swept.kept_bytes += bytes;
                        kept.insert(id);
                    }
                }
                Ok(None) if !dry_run => self.discard_stillborn(&id)?,
                // What we can't read, perhaps a later release's, isn't ours to remove.
                Ok(None) | Err(_) => drop(kept.insert(id)),
            }
        }
        // A child goes with the head of its tree, whose usage includes it.
        for child in children {
            if kept.contains(child.spec.root()) || self.job(child.id()).is_alive() {
                swept.kept += 1;
            } else {
                self.discard(&child, dry_run, &mut swept)?;
            }
        }
        if !dry_run {
            swept.freed_bytes += self.discard_idle_caches()?;
        }
        Ok(swept)
    }

    fn size_of_tree(&self, root: &Record) -> u64 {
        let descendants = self.descendants(root);
        descendants.iter().chain([root]).map(|job| size_of(self.job(job.id()).path())).sum()
    }

    fn is_expired(&self, record: &Record, retention: Retention, total_bytes: u64) -> bool {
        let Some(ended) = record.ended() else { return false };
        let age = Timestamp::now().duration_since(ended).try_into().unwrap_or(Duration::ZERO);
        let over = age >= retention.age || (total_bytes > retention.bytes && age >= HOUR);
        over && !record.holds_unapplied_work() && !self.job(record.id()).is_alive()
    }

    fn discard(&self, record: &Record, dry_run: bool, swept: &mut Swept) -> Result<()> {
        let dir = self.job(record.id());
        swept.removed += 1;
        swept.freed_bytes += size_of(dir.path());
        if dry_run {
            return Ok(());
        }
        // The record goes first, so that a sweep that is cut short leaves no half of a job in view.
        export::remove(record);
        let _ = fs::remove_file(dir.file("record.json"));
        let _ = fs::remove_file(self.index_of(&record.spec.project).join(record.id().as_str()));
        dir.remove()
    }

    /// A directory with no record is a start that failed, unless it is still under way.
    fn discard_stillborn(&self, id: &JobId) -> Result<()> {
        let dir = self.job(id);
        let abandoned = age_of(dir.path()).is_some_and(|age| age > HOUR) && !dir.is_alive();
        if abandoned { dir.remove() } else { Ok(()) }
    }

    fn discard_idle_caches(&self) -> Result<u64> {
        let projects = self.path().join("projects");
        let mut freed = 0;
        for project in names_in(&projects).iter().map(|name| projects.join(name)) {
            if names_in(&project.join("jobs")).is_empty() {
                freed += size_of(&project.join("cache"));
                remove_tree(&project.join("cache"))?;
            }
        }
        Ok(freed)
    }
}

fn age_of(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}
