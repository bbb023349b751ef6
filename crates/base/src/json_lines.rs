//! Logs in JSON Lines that survive a crash.
//!
//! A line counts once its newline is there. So a crash can only tear the last line, which readers
//! leave out, and which a writer must cut off before it appends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::io::{Context, Result, if_present};

/// Yields the complete lines of a log, each with its newline. After the end, it yields those that
/// have been appended since.
pub struct LineReader {
    path: PathBuf,
    file: BufReader<File>,
    bytes_read: u64,
}

impl LineReader {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::of(File::open(path).doing("read", path)?, path))
    }

    /// The lines of a log that may be missing, and then has none.
    pub fn all(path: &Path) -> Result<impl Iterator<Item = Result<Vec<u8>>> + use<>> {
        let file = if_present(File::open(path)).doing("read", path)?;
        Ok(file.map(|file| Self::of(file, path)).into_iter().flatten())
    }

    fn of(file: File, path: &Path) -> Self {
        Self { path: path.to_owned(), file: BufReader::new(file), bytes_read: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length of the lines so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        self.file.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            // Its writer may yet finish it.
            self.file.seek(SeekFrom::Start(self.bytes_read))?;
            return Ok(None);
        }
        self.bytes_read += line.len() as u64;
        Ok(Some(line))
    }
}

impl Iterator for LineReader {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_line().doing("read", &self.path).transpose()
    }
}

/// Writes a value as one line, in one write. Returns the line's length.
pub fn write_line(mut file: &File, value: &impl Serialize) -> io::Result<u64> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line).map(|()| line.len() as u64)
}
