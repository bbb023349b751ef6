//! The journal: [JSON Lines](json_lines), a header and then an event a line.
//!
//! A torn last line is dropped. Anything else that doesn't parse is damage, and an error.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_base::json_lines::{self, LineReader};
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
        let path = reader.lines.path().to_owned();
        let file = private_file().open(&path).doing("open", &path)?;
        Ok(Self { path, file, length: reader.lines.bytes_read(), torn: true })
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
        // Cuts off half a line left by a crash or a full disk. Only the last line may be torn, so
        // appending after it would damage the journal.
        if self.torn {
            self.file.set_len(self.length).doing("write", &self.path)?;
            self.file.seek(SeekFrom::Start(self.length)).doing("write", &self.path)?;
        }
        self.torn = true;
        self.length += json_lines::write_line(&self.file, value).doing("write", &self.path)?;
        self.torn = false;
        Ok(())
    }
}

/// Reads a journal an event at a time. After the end, it yields what has been appended since.
pub struct JournalReader {
    lines: LineReader,
    /// The number of the last line that was read.
    number: u64,
}

impl JournalReader {
    pub(crate) fn open(path: PathBuf) -> Result<(Spec, Self)> {
        let mut reader = Self { lines: LineReader::open(&path)?, number: 0 };
        let line = reader.lines.next().transpose()?.unwrap_or_default();
        format::ensure_current(&line, &path)?;
        let header: JournalHeader<Spec> = reader.parse(&line)?;
        Ok((header.spec, reader))
    }

    fn parse<T: DeserializeOwned>(&mut self, line: &[u8]) -> Result<T> {
        self.number += 1;
        serde_json::from_slice(line).map_err(|cause| Error::Damaged {
            path: self.lines.path().to_owned(),
            line: self.number,
            cause: cause.to_string(),
        })
    }
}

impl Iterator for JournalReader {
    type Item = Result<JournalEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.lines.next().map(|line| self.parse(&line?))
    }
}
