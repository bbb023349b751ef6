//! The one writer of a job: its worker, and after that whoever holds the lock on amending it.

use std::fs;
use std::sync::{Mutex, MutexGuard};

use jiff::Timestamp;
use reasonix_base::{Lock, create_private_dir, enter, replace_private_file};

use crate::disk::{mark, replace_json};
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::spending::{self, LedgerItem};
use crate::{Event, JobDir, JobId, Outcome, Record, Spec, Store, export};

/// Files that set disk space aside for a job that finds the disk full. The first is deleted so that
/// it can measure its changes, and the second so that it can record why it failed.
const RESERVES: [&str; 2] = ["reserve", "last-reserve"];
const RESERVE_BYTES: usize = 32 * 1024;

/// Appends a job's events to its journal, and keeps its record in step.
pub struct JobWriter {
    store: Store,
    dir: JobDir,
    open: Mutex<WriterState>,
    // Fields drop in order, so the cache's lock is released before the lock that says the job is
    // alive.
    _cache: Lock,
    _lock: Lock,
}

struct WriterState {
    /// `None` where it is damaged or lost. Events then reach the record alone.
    journal: Option<Journal>,
    record: Record,
    published: bool,
    /// The time of further events, where that isn't the present.
    backdated: Option<Timestamp>,
}

impl JobWriter {
    /// Begins a job, which is alive until this is dropped. No one sees it before [`Self::publish`].
    pub fn create(store: &Store, spec: Spec) -> Result<Self> {
        let dir = store.job(&spec.id);
        create_private_dir(dir.path())?;
        let lock = Lock::take(&dir.file("alive.lock"))?;
        for reserve in RESERVES {
            replace_private_file(&dir.file(reserve), &vec![0; RESERVE_BYTES])?;
        }
        dir.inbox().open()?;
        let journal = Some(Journal::create(dir.file("journal.jsonl"), &spec)?);
        let open =
            WriterState { journal, record: Record::new(spec), published: false, backdated: None };
        Self::new(store, dir, open, lock)
    }

    /// Takes over a job whose worker is gone, waiting for anyone else who has done so.
    pub fn amend(store: &Store, id: &JobId) -> Result<Self> {
        let dir = store.job(id);
        let lock = dir.hold()?;
        let (record, journal) = match dir.replay() {
            Ok((record, events)) => (record, Some(Journal::continue_after(events)?)),
            // The job cannot be resumed, but its changes can still be listed and undone.
            Err(lost) if lost.is_not_found() || matches!(lost, Error::Damaged { .. }) => {
                (dir.saved_record().map_err(|_| lost)?, None)
            }
            Err(error) => return Err(error),
        };
        Self::new(
            store,
            dir,
            WriterState { journal, record, published: true, backdated: None },
            lock,
        )
    }

    fn new(store: &Store, dir: JobDir, open: WriterState, lock: Lock) -> Result<Self> {
        let cache = store.hold_cache(&open.record.spec.project)?;
        Ok(Self { store: store.clone(), dir, open: Mutex::new(open), _cache: cache, _lock: lock })
    }

    /// Dates later events at the journal's last write. A dead worker may be found days later, and
    /// its job must not seem to have run that long.
    pub fn backdate(&self) {
        let mut open = self.open();
        let earliest = open.record.started().unwrap_or(open.record.spec.created);
        let written = open.journal.as_ref().and_then(Journal::modified);
        open.backdated = open.record.ended().or(written.map(|written| written.max(earliest)));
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
        let at = open.backdated.unwrap_or_else(Timestamp::now);
        let is_last = matches!(event, Event::Ended(_));
        if is_last {
            RESERVES.into_iter().for_each(|reserve| self.release(reserve));
        }
        open.record.apply(at, event);
        // Each of the three is tried, so that one that fails doesn't keep the event from the others.
        let journaled = open.journal.as_mut().map_or(Ok(()), |journal| {
            journal.append(at, event)?;
            if is_last { journal.sync() } else { Ok(()) }
        });
        let accounted = self.account(at, &open.record, event);
        let saved = match event {
            _ if !open.published => Ok(()),
            // These are always followed at once by an event that saves the record.
            Event::Started
            | Event::Message(_)
            | Event::Seen(_)
            | Event::Rebuilt { .. }
            | Event::Ran(_) => Ok(()),
            // Other jobs under the same budget must see the cost now. The export has no usage until
            // the job ends, so it is skipped.
            Event::Billed(_) => self.save_privately(&open.record),
            _ => self.save(&open.record),
        };
        journaled.and(accounted).and(saved)
    }

    /// Makes the events so far survive a power cut. Call it before anything that has an effect.
    pub fn sync(&self) -> Result<()> {
        self.open().journal.as_ref().map_or(Ok(()), Journal::sync)
    }

    /// Gives up the space that was set aside for measuring the job's changes.
    pub fn release_reserve(&self) {
        self.release(RESERVES[0]);
    }

    fn release(&self, reserve: &str) {
        let _ = fs::remove_file(self.dir.file(reserve));
    }

    /// The job as it stands, including any event that the disk refused.
    pub fn record(&self) -> Record {
        self.open().record.clone()
    }

    fn open(&self) -> MutexGuard<'_, WriterState> {
        enter(&self.open)
    }

    fn save(&self, record: &Record) -> Result<()> {
        // The export is written first. Once a waiting caller has the result, a script that reads
        // the export sees it too.
        export::write(record);
        self.save_privately(record)
    }

    fn save_privately(&self, record: &Record) -> Result<()> {
        replace_json(&self.dir.file("record.json"), record)
    }

    fn account(&self, at: Timestamp, record: &Record, event: &Event) -> Result<()> {
        let item = match event {
            Event::Billed(bill) => LedgerItem::Billed(bill.clone()),
            // Five attempts that pass are one verified job.
            Event::Ended(result)
                if result.outcome == Outcome::Verified && record.spec.parent().is_none() =>
            {
                LedgerItem::Verified
            }
            _ => return Ok(()),
        };
        let (project, job) = (record.spec.project.clone(), record.spec.root().clone());
        self.store.account(&spending::LedgerEntry::new(at, Some(project), Some(job), item))
    }
}
