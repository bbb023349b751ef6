//! The one writer of a job: its worker, and after that whoever holds the lock on amending it.

use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::disk::{create_private_dir, mark, replace_json, replace_private_file};
use crate::error::Result;
use crate::journal::Journal;
use crate::spending::{self, Item};
use crate::{Conclusion, Event, JobDir, JobId, Lock, Record, Spec, Store, export};

/// Disk space set aside, so that a job on a full disk can still say why it failed.
const RESERVE_BYTES: usize = 64 * 1024;

/// Appends a job's events to its journal, and keeps its record in step.
pub struct Writer {
    store: Store,
    dir: JobDir,
    open: Mutex<Open>,
    _lock: Lock,
}

struct Open {
    journal: Journal,
    record: Record,
    published: bool,
}

impl Writer {
    /// Begins a job, which is alive until this is dropped. No one sees it before [`Self::publish`].
    pub fn create(store: &Store, spec: Spec) -> Result<Self> {
        let dir = store.job(&spec.id);
        create_private_dir(dir.path())?;
        let lock = Lock::take(&dir.file("alive.lock"))?;
        replace_private_file(&dir.file("reserve"), &vec![0; RESERVE_BYTES])?;
        dir.inbox().open()?;
        let journal = Journal::create(dir.file("journal.jsonl"), &spec)?;
        let open = Open { journal, record: Record::new(spec), published: false };
        Ok(Self { store: store.clone(), dir, open: Mutex::new(open), _lock: lock })
    }

    /// Takes over a job whose worker is gone, waiting for anyone else who has done so.
    pub fn amend(store: &Store, id: &JobId) -> Result<Self> {
        let dir = store.job(id);
        let lock = Lock::take(&dir.file("amend.lock"))?;
        let (record, events) = dir.replay()?;
        let open = Open { journal: Journal::continue_after(events)?, record, published: true };
        Ok(Self { store: store.clone(), dir, open: Mutex::new(open), _lock: lock })
    }

    /// Saves the record, which makes the job visible.
    pub fn publish(&self) -> Result<()> {
        let mut open = self.open();
        let index = self.store.index_of(&open.record.spec.project);
        create_private_dir(&index)?;
        mark(&index.join(open.record.id().as_str()))?;
        open.published = true;
        self.save(&open.record)
    }

    /// Records an event.
    pub fn emit(&self, event: &Event) -> Result<()> {
        let mut open = self.open();
        let at = Timestamp::now();
        let is_last = matches!(event, Event::Ended(_));
        if is_last {
            self.release_reserve();
        }
        open.record.apply(at, event);
        self.account(at, &open.record, event)?;
        open.journal.append(at, event)?;
        if is_last {
            open.journal.sync()?;
        }
        // These are always followed at once by an event that saves the record.
        let can_wait = matches!(
            event,
            Event::Started | Event::Message(_) | Event::Seen(_) | Event::Rebuilt { .. }
        );
        if open.published && !can_wait { self.save(&open.record) } else { Ok(()) }
    }

    /// Makes the events so far survive a power cut. Call it before anything that has an effect.
    pub fn sync(&self) -> Result<()> {
        self.open().journal.sync()
    }

    /// Gives up the space that was set aside for the job's last words.
    pub fn release_reserve(&self) {
        let _ = fs::remove_file(self.dir.file("reserve"));
    }

    /// The job as it stands, including any event that the disk refused.
    pub fn record(&self) -> Record {
        self.open().record.clone()
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        // A job that panicked must still be able to record its end.
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn save(&self, record: &Record) -> Result<()> {
        // First, so that it is never behind what a waiter has been told.
        export::write(record);
        replace_json(&self.dir.file("record.json"), record)
    }

    fn account(&self, at: Timestamp, record: &Record, event: &Event) -> Result<()> {
        let item = match event {
            Event::Billed(bill) => Item::Billed(bill.clone()),
            Event::Ended(ending) if ending.conclusion == Conclusion::Verified => Item::Verified,
            _ => return Ok(()),
        };
        let (project, job) = (record.spec.project.clone(), record.spec.root().clone());
        self.store.account(&spending::Line::new(at, Some(project), Some(job), item))
    }
}
