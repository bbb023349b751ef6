//! Removes old jobs and caches. It never touches a live job, or work that exists nowhere else.
//!
//! Whatever goes is first renamed into the trash, under the lock that its users take. So no one
//! sees half of it, and no one waits while it is deleted.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use reasonix_base::{Lock, create_private_dir, remove_tree, replace_private_file};
use serde::Serialize;

use crate::disk::{age_of, size_of};
use crate::error::{Error, Result};
use crate::{JobId, Placement, Record, Store, Work, export};

const HOUR: Duration = Duration::from_secs(60 * 60);

/// How much to keep.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Jobs that ended longer ago are removed, and so are caches unused for as long.
    pub age: Duration,
    /// Beyond this many bytes caches go, and then the oldest jobs, but none of the last hour.
    pub bytes: u64,
}

impl Retention {
    /// The bound that applies without anyone asking.
    pub const AUTOMATIC: Self = Self { age: HOUR.saturating_mul(30 * 24), bytes: 1 << 30 };
}

/// What a sweep did, or would do. The counts are of jobs; the bytes include caches.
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
        if !self.path().is_dir() {
            return Ok(Swept::default());
        }
        let _alone = Lock::take(&self.path().join("sweep.lock"))?;
        let mut sweep = Sweep {
            store: self,
            retention,
            dry_run,
            swept: Swept::default(),
            removed: HashSet::new(),
            at_rest: HashSet::new(),
            failure: None,
        };
        if !dry_run {
            // A sweep that was cut short left this.
            sweep.failure = remove_tree(&sweep.trash()).err().map(Error::from);
        }
        sweep.jobs(settle);
        sweep.caches();
        sweep.failure.map_or(Ok(sweep.swept), Err)
    }
}

struct Sweep<'a> {
    store: &'a Store,
    retention: Retention,
    dry_run: bool,
    swept: Swept,
    removed: HashSet<JobId>,
    /// The jobs that need nothing more from their project's cache.
    at_rest: HashSet<JobId>,
    /// The first thing that could not be removed. The sweep goes on, and reports it at the end.
    failure: Option<Error>,
}

impl Sweep<'_> {
    fn jobs(&mut self, settle: impl Fn(&JobId) -> Result<Option<Record>>) {
        let mut children = Vec::new();
        for id in self.store.ids(None) {
            match settle(&id) {
                Ok(Some(record)) => {
                    if record.ending().is_some() && !self.store.job(&id).is_unmeasured() {
                        self.at_rest.insert(id);
                    }
                    match record.spec.parent() {
                        Some(_) => children.push(record),
                        None => self.root(&record),
                    }
                }
                Ok(None) => self.unstarted(&id),
                Err(Error::Damaged { .. }) => drop(self.at_rest.insert(id)),
                // What we can't read, perhaps a later release's, isn't ours to remove.
                Err(_) => {}
            }
        }
        // A child goes with the head of its tree, whose usage includes it.
        for child in children {
            let root = child.spec.root();
            let is_alone = self.removed.contains(root) || !self.store.job(root).path().exists();
            if !(is_alone && self.discard(&child)) {
                self.swept.kept += 1;
            }
        }
    }

    fn root(&mut self, record: &Record) {
        let dir = self.store.job(record.id());
        let descendants = self.store.descendants(record);
        let tree = descendants.iter().chain([record]);
        let bytes: u64 = tree.map(|job| size_of(self.store.job(job.id()).path())).sum();
        // Where measuring failed, a private copy may hold work that the record doesn't list.
        let is_unapplied = record.holds_unapplied_work()
            || has_unapplied_task(record, &descendants)
            || (record.placement == Placement::Held && dir.is_unmeasured());
        if is_unapplied && record.ending().is_some() {
            self.swept.unapplied.push(record.id().clone());
        }
        if is_unapplied || !self.is_expired(record, bytes) || !self.discard(record) {
            self.swept.kept += 1;
            self.swept.kept_bytes += bytes;
        }
    }

    fn is_expired(&self, record: &Record, bytes: u64) -> bool {
        let Some(ended) = record.ended() else { return false };
        let age = Timestamp::now().duration_since(ended).try_into().unwrap_or(Duration::ZERO);
        age >= self.retention.age || (age >= HOUR && !self.has_room_for(bytes))
    }

    fn has_room_for(&self, bytes: u64) -> bool {
        self.swept.kept_bytes + bytes <= self.retention.bytes
    }

    /// Returns false if the job is in use: alive, or being resumed, undone or applied.
    fn discard(&mut self, record: &Record) -> bool {
        let dir = self.store.job(record.id());
        let Some(held) = self.note(dir.try_hold()).flatten() else { return false };
        if dir.is_alive() {
            return false;
        }
        self.removed.insert(record.id().clone());
        self.swept.removed += 1;
        self.swept.freed_bytes += size_of(dir.path());
        if !self.dry_run {
            export::remove(record);
            let index = self.store.index_of(&record.spec.project);
            let _ = fs::remove_file(index.join(record.id().as_str()));
            self.throw_away(dir.path(), held);
        }
        true
    }

    /// A directory with no record is a start that failed, unless it is still under way.
    fn unstarted(&mut self, id: &JobId) {
        let dir = self.store.job(id);
        let abandoned = age_of(dir.path()).is_some_and(|age| age > HOUR) && !dir.is_alive();
        if abandoned && !self.dry_run {
            self.note(dir.remove());
        }
    }

    /// Caches get the room that jobs leave: losing one costs time, and losing a job its undo.
    fn caches(&mut self) {
        for cache in self.store.caches() {
            let is_wanted = cache.idle < self.retention.age
                && self.has_room_for(cache.bytes)
                && cache.jobs().iter().any(|id| !self.removed.contains(id));
            let seized = if is_wanted { None } else { self.note(cache.seize()).flatten() };
            // A job that died since we looked has its old bytes in the cache, and nowhere else.
            let is_done =
                |id: &JobId| self.at_rest.contains(id) || !self.store.job(id).path().exists();
            match seized {
                Some(seized) if cache.jobs().iter().all(is_done) => {
                    self.swept.freed_bytes += cache.bytes;
                    if !self.dry_run {
                        self.throw_away(&cache.path(), seized);
                    }
                }
                _ => self.swept.kept_bytes += cache.bytes,
            }
        }
    }

    fn trash(&self) -> PathBuf {
        self.store.path().join("trash")
    }

    fn throw_away(&mut self, path: &Path, lock: Lock) {
        // Windows cannot move a directory that has an open file in it.
        let lock = cfg!(unix).then_some(lock);
        let item = self.trash().join(JobId::generate(Timestamp::now()).as_str());
        // On a full disk even the rename can fail, and then the tree is removed where it is.
        let removal =
            if create_private_dir(&self.trash()).is_ok() && fs::rename(path, &item).is_ok() {
                drop(lock);
                remove_tree(&item)
            } else {
                remove_tree(path)
            };
        self.note(removal.map_err(Error::from));
    }

    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_insert(error)).ok()
    }
}

/// Whether a batch left out a task whose work can still be applied.
fn has_unapplied_task(job: &Record, descendants: &[Record]) -> bool {
    let is_task =
        |it: &&Record| job.members.iter().any(|member| member.job.as_ref() == Some(it.id()));
    let is_held = |task: &Record| {
        task.placement == Placement::Held && task.ending().is_some_and(|it| !it.changes.is_empty())
    };
    matches!(job.spec.work, Work::Batch(_)) && descendants.iter().filter(is_task).any(is_held)
}
