//! The journal: JSON Lines, a header and then an event a line.
//!
//! A line counts once its newline is there. So a crash can only tear the last line, which is
//! dropped; anything else that doesn't parse is damage, and an error.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_base::{Context, FORMAT, private_file};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Event, Spec, format};

#[derive(Serialize, Deserialize)]
struct JournalHeader<S> {
    version: u32,
    spec: S,
}

/// An event and its time.
#[derive(Debug, Serialize, Deserialize)]
pub struct JournalEntry<E = Event> {
    pub at: Timestamp,
    pub event: E,
}

/// The writing end.
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
    /// Bytes in whole lines.
    length: u64,
    torn: bool,
}

impl Journal {
    pub(crate) fn create(path: PathBuf, spec: &Spec) -> Result<Self> {
        let file = private_file().create_new(true).open(&path).doing("create", &path)?;
        let mut journal = Self { path, file, length: 0, torn: false };
        journal.write_line(&JournalHeader { version: FORMAT, spec })?;
        Ok(journal)
    }

    /// Goes on from where a reader found the end.
    pub(crate) fn continue_after(reader: JournalReader) -> Result<Self> {
        let file = private_file().open(&reader.path).doing("open", &reader.path)?;
        Ok(Self { path: reader.path, file, length: reader.length, torn: true })
    }

    /// When the journal was last written to.
    pub(crate) fn modified(&self) -> Option<Timestamp> {
        self.file.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    pub(crate) fn append(&mut self, at: Timestamp, event: &Event) -> Result<()> {
        self.write_line(&JournalEntry { at, event })
    }

    pub(crate) fn sync(&self) -> Result<()> {
        Ok(self.file.sync_data().doing("write", &self.path)?)
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value).doing("write", &self.path)?;
        line.push(b'\n');
        // Cuts off half a line left by a crash or a full disk. Only the last line may be torn, so
        // appending after it would damage the journal.
        if self.torn {
            self.file.set_len(self.length).doing("write", &self.path)?;
            self.file.seek(SeekFrom::Start(self.length)).doing("write", &self.path)?;
        }
        self.torn = true;
        self.file.write_all(&line).doing("write", &self.path)?;
        self.torn = false;
        self.length += line.len() as u64;
        Ok(())
    }
}

/// Reads a journal an event at a time. After the end, it yields what has been appended since.
pub struct JournalReader {
    path: PathBuf,
    file: BufReader<File>,
    length: u64,
    lines: u64,
}

impl JournalReader {
    pub(crate) fn open(path: PathBuf) -> Result<(Spec, Self)> {
        let file = BufReader::new(File::open(&path).doing("read", &path)?);
        let mut reader = Self { path, file, length: 0, lines: 0 };
        let line = reader.next_line()?.unwrap_or_default();
        format::ensure_current(&line, &reader.path)?;
        let header: JournalHeader<Spec> = reader.parse(&line)?;
        Ok((header.spec, reader))
    }

    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        self.file.read_until(b'\n', &mut line).doing("read", &self.path)?;
        if line.last() != Some(&b'\n') {
            self.file.seek(SeekFrom::Start(self.length)).doing("read", &self.path)?;
            return Ok(None);
        }
        self.length += line.len() as u64;
        self.lines += 1;
        Ok(Some(line))
    }

    fn parse<T: DeserializeOwned>(&self, line: &[u8]) -> Result<T> {
        serde_json::from_slice(line).map_err(|cause| Error::Damaged {
            path: self.path.clone(),
            line: self.lines.max(1),
            cause: cause.to_string(),
        })
    }
}

impl Iterator for JournalReader {
    type Item = Result<JournalEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_line().transpose().map(|line| self.parse(&line?))
    }
}
