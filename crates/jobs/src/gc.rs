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
use reasonix_changes::{OperationLog, Placement};
use serde::Serialize;

use crate::disk::{age_of, size_of};
use crate::error::{Error, Result};
use crate::{JobId, Record, Store, export};

const HOUR: Duration = Duration::from_secs(60 * 60);

/// How much to keep.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Jobs that ended longer ago are removed, and so are caches unused for as long.
    pub age: Duration,
    /// Beyond this many bytes caches go, and then the oldest jobs. Those of the last hour stay, and
    /// so do those that hold the only copy of a user's file.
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

    /// Keeps sweeps away while a new job takes hold of the jobs that it builds on.
    pub fn hold_off_sweeps(&self) -> Result<Lock> {
        Ok(Lock::share(&self.path().join("sweep.lock"))?)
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
            needed: HashSet::new(),
            spared_bytes: 0,
            at_rest: HashSet::new(),
            failure: None,
        };
        if !dry_run {
            // A sweep that was cut short left this.
            sweep.failure = remove_tree(&sweep.trash()).err().map(Error::from);
        }
        sweep.jobs(settle);
        sweep.caches();
        if !dry_run {
            // A patch of a check is named after its job, with a suffix.
            let jobs = self.path().join("jobs");
            let is_kept =
                |patch: &str| patch.split('/').next().is_some_and(|id| jobs.join(id).exists());
            sweep.note(OperationLog::sweep(&self.logs(), is_kept).map_err(Error::from));
        }
        sweep.failure.map_or(Ok(sweep.swept), Err)
    }
}

struct Sweep<'a> {
    store: &'a Store,
    retention: Retention,
    dry_run: bool,
    swept: Swept,
    removed: HashSet<JobId>,
    /// The root jobs whose patches are part of some job that is being kept.
    needed: HashSet<JobId>,
    /// The part of what is kept that the limit on bytes doesn't apply to.
    spared_bytes: u64,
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
                    if record.result().is_some() && !self.store.job(&id).is_unmeasured() {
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
        // A child is removed together with its root job, whose usage includes the child's.
        for child in children {
            let root = child.spec.root();
            let is_alone = self.removed.contains(root) || !self.store.job(root).path().exists();
            if !(is_alone && self.discard(&child)) {
                self.swept.kept += 1;
            }
        }
    }

    fn root(&mut self, record: &Record) {
        let descendants = self.store.descendants(record);
        let tree = descendants.iter().chain([record]);
        let bytes: u64 = tree.map(|job| size_of(self.store.job(job.id()).path())).sum();
        // If we can't tell whether a job was applied, keep it.
        let is_unapplied = self.has_unapplied_work(record).unwrap_or(true);
        if is_unapplied && record.result().is_some() {
            self.swept.unapplied.push(record.id().clone());
        }
        let age =
            record.ended().and_then(|ended| Timestamp::now().duration_since(ended).try_into().ok());
        let age: Duration = age.unwrap_or_default();
        let is_too_much = !self.has_room_for(bytes);
        // A running job's copies of the project go when it ends, and must not push older jobs out.
        let is_spared = record.result().is_none()
            || (is_too_much && self.holds_only_copy(record).unwrap_or(true));
        let is_expired = record.result().is_some()
            && (age >= self.retention.age || (age >= HOUR && is_too_much && !is_spared));
        if is_expired && !is_unapplied && !self.needed.contains(record.id()) && self.discard(record)
        {
            return;
        }
        self.swept.kept += 1;
        self.swept.kept_bytes += bytes;
        self.spared_bytes += if is_spared { bytes } else { 0 };
        // Jobs are visited newest first, so those that this one builds on are still to come.
        for job in descendants.iter().chain([record]) {
            let members = job.members.iter().filter_map(|member| member.job.as_ref());
            let parts = job.base.iter().map(|base| &base.job).chain(members);
            let parts = parts.filter_map(|id| self.store.job(id).record().ok()?);
            self.needed.extend(parts.map(|part| part.spec.root().clone()));
        }
    }

    /// Whether the job, or a task that it left out, has changes that exist nowhere else.
    fn has_unapplied_work(&self, root: &Record) -> Result<bool> {
        let tasks = self.store.tasks(root)?.into_iter().map(|task| task.job);
        for job in tasks.chain([root.clone()]) {
            // Where measuring failed, a private copy may hold work that the record doesn't list.
            let may_have_changes = self.store.job(job.id()).is_unmeasured()
                || job.result().is_none_or(|result| !result.changes.is_empty());
            if may_have_changes && self.store.placement(&job)? == Placement::Held {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a version of a user's file would be gone for good with this job.
    fn holds_only_copy(&self, job: &Record) -> Result<bool> {
        for Record { spec, .. } in self.store.descendants(job).iter().chain([job]) {
            let own = self.store.patch(spec);
            for patch in self.store.check_patches(&spec.id).iter().chain([&own]) {
                if patch.holds_other_versions()? {
                    return Ok(true);
                }
            }
        }
        let log = self.store.log(&job.spec.project);
        Ok(log.holds_only_copy(&self.store.stacks_to_undo(job)?)?)
    }

    fn has_room_for(&self, bytes: u64) -> bool {
        self.swept.kept_bytes - self.spared_bytes + bytes < self.retention.bytes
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
            let lock = if is_wanted { None } else { self.note(cache.try_lock()).flatten() };
            // If a job died after we listed the jobs, the cache holds the only copy of the bytes
            // that it overwrote.
            let is_done =
                |id: &JobId| self.at_rest.contains(id) || !self.store.job(id).path().exists();
            match lock {
                Some(lock) if cache.jobs().iter().all(is_done) => {
                    self.swept.freed_bytes += cache.bytes;
                    if !self.dry_run {
                        self.throw_away(&cache.path(), lock);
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
