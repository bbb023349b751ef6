//! A job's log on disk: JSON Lines that refer to a pack beside them.

use std::fs::File;
use std::path::{Path, PathBuf};

use reasonix_base::json_lines::{LineReader, write_line};
use reasonix_base::{Context, FORMAT, Lock};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::{Record, Step};
use super::tail::cut_torn_line;
use super::{Pack, lock_private, open_private};
use crate::error::{Error, Result};

pub(crate) fn path_in(dir: &Path) -> PathBuf {
    dir.join("steps.jsonl")
}

/// The format version that starts each of this crate's JSON files.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    version: u32,
}

impl Header {
    pub(crate) const CURRENT: Self = Self { version: FORMAT };

    /// Refuses the JSON object `json` if a later release wrote it.
    pub(crate) fn check(json: &[u8], path: &Path) -> Result<()> {
        match parse(json, path)? {
            Self { version: ..=FORMAT } => Ok(()),
            Self { version } => Err(Error::Newer { path: path.to_owned(), version }),
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8], path: &Path) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| Error::Damaged { path: path.to_owned(), detail: error.to_string() })
}

/// Calls `visit` on each whole record of the log in `dir`. A missing log is empty, and a torn last
/// line is dropped.
pub(crate) fn read(dir: &Path, mut visit: impl FnMut(Record)) -> Result<()> {
    let path = path_in(dir);
    let (mut lines, pack) = (LineReader::all(&path)?, Pack::in_dir(dir));
    let Some(header) = lines.next() else { return Ok(()) };
    Header::check(&header?, &path)?;
    for line in lines {
        let mut record = parse(&line?, &path)?;
        match &mut record {
            Record::Intent(intent) => pack.claim_change(&mut intent.change),
            Record::Step(step) => step.changes.iter_mut().for_each(|it| pack.claim_change(it)),
            Record::Begin(_) => {}
        }
        visit(record);
    }
    Ok(())
}

/// The steps that did something, in the order in which they ended.
pub(crate) fn steps(dir: &Path) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    read(dir, |record| match record {
        Record::Step(step) if step.is_eventful() => steps.push(step),
        _ => {}
    })?;
    steps.sort_by_key(|step| step.at);
    Ok(steps)
}

/// Serializes the processes that recover the log of a dead job.
pub(crate) fn lock(dir: &Path) -> Result<Lock> {
    lock_private(&dir.join("lock"))
}

/// Adds records to a log.
pub(crate) struct Appender {
    dir: PathBuf,
    /// Closed after a failed write, so that reopening truncates any partial line.
    file: Option<File>,
    is_synced: bool,
    is_new: bool,
}

impl Appender {
    pub(crate) fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), file: None, is_synced: true, is_new: false }
    }

    /// Once this returns, the record survives a crash of the process. To survive a power cut it
    /// needs [`Self::sync`].
    pub(crate) fn append(&mut self, record: &Record) -> Result<()> {
        let file = self.file.take().map_or_else(|| self.open(), Ok)?;
        if let Err(cause) = write_line(&file, record) {
            return Ok(Err(cause).doing("write", path_in(&self.dir))?);
        }
        (self.file, self.is_synced) = (Some(file), false);
        Ok(())
    }

    /// Makes the records durable, after the contents that they refer to.
    pub(crate) fn sync(&mut self) -> Result<()> {
        let Some(file) = self.file.as_ref().filter(|_| !self.is_synced) else { return Ok(()) };
        Pack::in_dir(&self.dir).sync()?;
        file.sync_data().doing("write", path_in(&self.dir))?;
        if self.is_new && cfg!(unix) {
            File::open(&self.dir).and_then(|dir| dir.sync_all()).doing("write", &self.dir)?;
        }
        (self.is_synced, self.is_new) = (true, false);
        Ok(())
    }

    fn open(&mut self) -> Result<File> {
        let path = path_in(&self.dir);
        let end = cut_torn_line(&open_private(&path)?).doing("write", &path)?;
        let file = File::options().append(true).open(&path).doing("open", &path)?;
        if end == 0 {
            write_line(&file, &Header::CURRENT).doing("write", &path)?;
            self.is_new = true;
        }
        Ok(file)
    }
}
