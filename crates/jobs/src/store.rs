//! The user's state directory, where everything that matters about a job lives.

use std::fmt::Write;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, Lock, create_private_dir, private_file, remove_tree};
use sha2::{Digest, Sha256};

use crate::disk::{mark, names_in};
use crate::error::{Error, Result};
use crate::{Inbox, JobId, JobState, JournalReader, Record, Spec, Tree, export, format, original};

/// The directory, in a project's, that has an empty file for each of its jobs.
pub(crate) const INDEX: &str = "jobs";

/// A stable name for some bytes, safe as a file name.
pub fn fingerprint(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(16).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// All of one user's jobs. Making one touches no disk.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
}

impl Store {
    /// The store in this directory.
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// The state directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A job's directory, whether or not it exists.
    pub fn job(&self, id: &JobId) -> JobDir {
        JobDir { id: id.clone(), path: self.path.join("jobs").join(id.as_str()) }
    }

    /// What is kept for a project as a whole.
    pub fn project_dir(&self, project: &Path) -> PathBuf {
        self.path.join("projects").join(fingerprint(project.as_os_str().as_encoded_bytes()))
    }

    /// The directory that a job changes: the project, or a private copy of it.
    pub fn tree_of(&self, spec: &Spec) -> PathBuf {
        match &spec.tree {
            Tree::Project => spec.project.clone(),
            Tree::CopyOf(owner) => self.job(owner).scratch().join("copy"),
        }
    }

    pub(crate) fn index_of(&self, project: &Path) -> PathBuf {
        self.project_dir(project).join(INDEX)
    }

    /// The ids of a project's jobs, the original's included, or of everyone's. Newest first.
    pub fn ids(&self, project: Option<&Path>) -> Vec<JobId> {
        let mut ids: Vec<JobId> = match project {
            Some(project) => {
                let exported = names_in(&export::dir_in(project));
                let exported = exported.iter().filter_map(|name| name.strip_suffix(".json"));
                let indexed = names_in(&self.index_of(project));
                let names = indexed.iter().map(String::as_str).chain(exported);
                names.filter_map(|name| name.parse().ok()).collect()
            }
            None => names_in(&self.path.join("jobs")).iter().flat_map(|it| it.parse()).collect(),
        };
        ids.sort_unstable_by(|a, b| b.cmp(a));
        ids.dedup();
        ids
    }

    /// A job's record as last saved. Failing that, it is read from the original server's file in
    /// `project`.
    pub fn record(&self, id: &JobId, project: Option<&Path>) -> Result<Option<Record>> {
        let saved = self.job(id).record()?;
        Ok(saved.or_else(|| original::record(project?, id)))
    }

    /// A job's children that have started, in order.
    pub fn children(&self, record: &Record) -> Vec<Record> {
        let project = record.is_legacy().then_some(record.spec.project.as_path());
        let started = record.children.iter().filter_map(|id| self.record(id, project).ok()?);
        // A file in the project could name any job as its child, itself included.
        started.filter(|child| child.spec.parent() == Some(record.id())).collect()
    }

    /// A job's children, their children, and so on.
    pub fn descendants(&self, record: &Record) -> Vec<Record> {
        let mut found = if record.is_legacy() { Vec::new() } else { self.children(record) };
        for child in 0..found.len() {
            found.extend(self.descendants(&found[child]));
        }
        found
    }
}

/// One job's files.
#[derive(Clone, Debug)]
pub struct JobDir {
    id: JobId,
    path: PathBuf,
}

impl JobDir {
    /// The directory itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file of the job, by name.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The job's own patch: the before and after of each file that it changed.
    pub fn changes(&self) -> PathBuf {
        self.file("changes")
    }

    /// What the job needs only while it runs: temporary files and a private copy.
    pub fn scratch(&self) -> PathBuf {
        self.file("scratch")
    }

    /// Removes [`Self::scratch`].
    pub fn clear_scratch(&self) -> Result<()> {
        Ok(remove_tree(&self.scratch())?)
    }

    /// Creates the directory, and in it the file that takes the worker's stderr.
    pub fn create(&self) -> Result<fs::File> {
        create_private_dir(&self.path)?;
        let log = self.worker_log();
        Ok(private_file().create_new(true).open(&log).doing("create", &log)?)
    }

    /// The worker's stderr.
    pub fn worker_log(&self) -> PathBuf {
        self.file("worker.log")
    }

    /// Removes the job.
    pub fn remove(&self) -> Result<()> {
        Ok(remove_tree(&self.path)?)
    }

    /// Where other processes put instructions for the job, or ask it to stop.
    pub fn inbox(&self) -> Inbox {
        Inbox::of(self.path.clone())
    }

    /// Whether a worker holds the job.
    pub fn is_alive(&self) -> bool {
        Lock::is_held(&self.file("alive.lock"))
    }

    /// Whether any command of the job is running. Each one shares a lock until it is gone.
    pub fn has_commands(&self) -> bool {
        matches!(Lock::try_take(&self.scratch().join("commands.lock")), Ok(None))
    }

    /// Waits until no one else amends, resumes or removes the job, and keeps them from it.
    pub fn hold(&self) -> Result<Lock> {
        Ok(Lock::take(&self.file("amend.lock"))?)
    }

    pub(crate) fn try_hold(&self) -> Result<Option<Lock>> {
        Ok(Lock::try_take(&self.file("amend.lock"))?)
    }

    /// Notes that the record's list of changes may be incomplete, so that clean-up keeps the
    /// private copy and the cache from which they can still be measured.
    pub fn mark_unmeasured(&self) {
        let _ = mark(&self.file("unmeasured"));
    }

    /// Takes back [`Self::mark_unmeasured`].
    pub fn mark_measured(&self) {
        let _ = fs::remove_file(self.file("unmeasured"));
    }

    /// Whether the job's record may lack changes.
    pub fn is_unmeasured(&self) -> bool {
        self.file("unmeasured").exists()
    }

    /// The job's events, from the first.
    pub fn events(&self) -> Result<JournalReader> {
        JournalReader::open(self.file("journal.jsonl")).map(|(_, events)| events)
    }

    /// Notes that someone has been given the job's result.
    pub fn mark_delivered(&self) {
        let _ = mark(&self.file("delivered"));
    }

    /// Whether anyone has been given the job's result.
    pub fn is_delivered(&self) -> bool {
        self.file("delivered").exists()
    }

    /// Takes one of the `limit` places for children in the tree that this job heads.
    pub fn claim_child(&self, limit: u32) -> Result<bool> {
        for number in 0..limit {
            let place = self.file(&format!("child-{number}"));
            match private_file().create_new(true).open(&place) {
                Err(taken) if taken.kind() == ErrorKind::AlreadyExists => {}
                claimed => return Ok(claimed.map(|_| true).doing("create", &place)?),
            }
        }
        Ok(false)
    }

    /// The record as last saved, or `None` if there is no such job.
    pub fn record(&self) -> Result<Option<Record>> {
        let found = self.current_record();
        let (Err(Error::Older { .. }), Some(state)) = (&found, self.path.ancestors().nth(2)) else {
            return found;
        };
        Store::at(state.to_owned()).migrate(&self.id)?;
        self.current_record()
    }

    fn current_record(&self) -> Result<Option<Record>> {
        // It is never synced, so a power cut can tear or lose it. The journal has the same facts.
        match self.saved_record() {
            Err(Error::Damaged { .. }) => self.replay().map(|(record, _)| Some(record)),
            Err(missing) if missing.is_not_found() => {
                // If the journal has the job as still queued, its start may have failed before
                // anyone got its id. Treat it as absent.
                match self.replay() {
                    Ok((record, _)) => Ok(Some(record).filter(|it| it.state != JobState::Queued)),
                    Err(older @ Error::Older { .. }) => Err(older),
                    Err(_) => Ok(None),
                }
            }
            saved => saved.map(Some),
        }
    }

    pub(crate) fn saved_record(&self) -> Result<Record> {
        let path = self.file("record.json");
        let json = reasonix_base::when_free(|| fs::read(&path)).doing("read", &path)?;
        format::ensure_current(&json, &path)?;
        serde_json::from_slice(&json).map_err(|cause| Error::Damaged {
            path,
            line: 1,
            cause: cause.to_string(),
        })
    }

    pub(crate) fn replay(&self) -> Result<(Record, JournalReader)> {
        let (spec, mut events) = JournalReader::open(self.file("journal.jsonl"))?;
        let mut record = Record::new(spec);
        for entry in &mut events {
            let entry = entry?;
            record.apply(entry.at, &entry.event);
        }
        Ok((record, events))
    }
}
