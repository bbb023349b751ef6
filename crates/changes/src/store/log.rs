//! A job's log on disk: JSON Lines that refer to a pack beside them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result, if_present};
use crate::path::RelPath;
use crate::snapshot::litter;
use crate::store::blob::{Blob, Pack};
use crate::store::lock::Locked;
use crate::store::node::{Node, as_file, is_program};

const VERSION: u32 = 1;
const FILE_NAME: &str = "steps.jsonl";

/// The first thing in every JSON file of ours.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: u32,
}

impl Header {
    pub(crate) const CURRENT: Self = Self { version: VERSION };

    /// Refuses the JSON object `json` if a later release wrote it.
    pub(crate) fn check(json: &[u8], path: &Path) -> Result<()> {
        let Self { version } = parse(json, path)?;
        if version > VERSION {
            Err(Error::Newer { path: path.to_owned(), version })
        } else {
            Ok(())
        }
    }
}

pub(crate) fn parse<T: serde::de::DeserializeOwned>(json: &[u8], path: &Path) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| Error::Damaged { path: path.to_owned(), detail: error.to_string() })
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// Written before a step may change anything.
    Begin(Begin),
    Step(Step),
    /// Written before an undo or an apply changes anything.
    Merge(Merge),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Begin {
    pub(crate) id: u64,
    /// The tracker that took the step.
    pub(crate) owner: u64,
    /// When the log's latest step ended. This one ends later, even if the clock has been set back.
    #[serde(default)]
    pub(crate) follows: u64,
    /// Nanoseconds since 1970 by which the step is surely over.
    pub(crate) deadline: u64,
    pub(crate) action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Write {
        /// The announced paths, in order.
        targets: Vec<RelPath>,
        before: Vec<(RelPath, Option<Node>)>,
    },
    Command {
        /// How far the record of other jobs' steps went.
        trace_offset: u64,
        /// Whether another job's command was running already.
        overlapped: bool,
        /// The command checks the job's work, and is no part of it.
        #[serde(default)]
        is_check: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) id: u64,
    /// Nanoseconds since 1970 at which the step ended.
    pub(crate) at: u64,
    pub(crate) changes: Vec<Change>,
    /// Sentences on what undo cannot cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) uncovered: Vec<String>,
    /// Ignored files that a check wrote, which shows them to be build products.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) built: Vec<RelPath>,
    /// Files that may be the only copy of something that undo cannot bring back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) spared: Vec<RelPath>,
    /// In a private copy, files that went where apply cannot follow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) moved_away: Vec<RelPath>,
}

impl Step {
    pub(crate) fn is_eventful(&self) -> bool {
        !(self.changes.is_empty() && self.uncovered.is_empty() && self.built.is_empty())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: RelPath,
    pub(crate) before: Option<Node>,
    pub(crate) after: Option<Node>,
    /// Probably a by-product: restored where that is safe, but never listed and never a conflict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) quiet: bool,
    /// Someone else may have made it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) uncertain: bool,
    /// Of a net change: some check wrote this file too.
    #[serde(skip)]
    pub(crate) built: bool,
}

impl Change {
    pub(crate) fn new(path: RelPath, before: Option<Node>, after: Option<Node>) -> Self {
        Self { path, before, after, quiet: false, uncertain: false, built: false }
    }

    /// Whether this belongs in a list of changed files.
    pub(crate) fn is_listed(&self) -> bool {
        !self.quiet && as_file(&self.before) != as_file(&self.after)
    }

    /// Whether this is an unlisted change to a file that may be someone's own.
    pub(crate) fn is_unlisted_edit(&self) -> bool {
        let is_rebuilt_program = is_program(&self.before) && is_program(&self.after);
        let is_built = self.built || is_rebuilt_program || litter::is_built(&self.path);
        self.quiet && as_file(&self.before).is_some() && !is_built
    }

    /// Points both sides at wherever `relocate` puts their contents.
    pub(crate) fn relocate(
        &mut self,
        mut relocate: impl FnMut(&Blob) -> Result<Blob>,
    ) -> Result<()> {
        for node in [&mut self.before, &mut self.after].into_iter().flatten() {
            *node = node.moved(&mut relocate)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    Undo,
    Apply,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Merge {
    pub(crate) direction: Direction,
    pub(crate) changes: Vec<Change>,
}

/// Calls `visit` on each whole record of the log in `dir`. A missing log is empty, and a torn last
/// line is dropped.
pub(crate) fn read(dir: &Path, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let path = dir.join(FILE_NAME);
    let Some(file) = if_present(File::open(&path)).doing("open", &path)? else { return Ok(()) };
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    for number in 0_u64.. {
        line.clear();
        reader.read_until(b'\n', &mut line).doing("read", &path)?;
        match (line.last(), number) {
            (Some(b'\n'), 0) => Header::check(&line, &path)?,
            (Some(b'\n'), _) => visit(parse(&line, &path)?)?,
            _ => break,
        }
    }
    Ok(())
}

/// The sole right to append to a log.
pub(crate) struct Writer {
    dir: PathBuf,
    _lock: Locked,
}

impl Writer {
    pub(crate) fn lock(dir: &Path) -> Result<Self> {
        Ok(Self { dir: dir.to_owned(), _lock: Locked::open(&dir.join("lock"))? })
    }

    /// Makes `records` durable, after the contents that they refer to.
    pub(crate) fn append(&self, records: &[Record]) -> Result<()> {
        Pack::in_dir(&self.dir).sync()?;
        let path = self.dir.join(FILE_NAME);
        let file = crate::store::lock::open_private(&path)?;
        let was_empty = append_lines(&file, records).doing("write", &path)?;
        file.sync_data().doing("write", &path)?;
        if was_empty && cfg!(unix) {
            File::open(&self.dir).and_then(|dir| dir.sync_all()).doing("write", &self.dir)?;
        }
        Ok(())
    }
}

/// Appends JSON lines in place of any torn one, after a header if the file had none, and says
/// whether it had none.
pub(crate) fn append_lines(mut file: &File, lines: &[impl Serialize]) -> io::Result<bool> {
    let end = end_of_whole_lines(file)?;
    let mut bytes = Vec::new();
    if end == 0 {
        serde_json::to_writer(&mut bytes, &Header::CURRENT)?;
        bytes.push(b'\n');
    }
    for line in lines {
        serde_json::to_writer(&mut bytes, line)?;
        bytes.push(b'\n');
    }
    file.set_len(end)?;
    file.seek(SeekFrom::Start(end))?;
    file.write_all(&bytes).map(|()| end == 0)
}

pub(crate) fn end_of_whole_lines(mut file: &File) -> io::Result<u64> {
    let mut end = file.metadata()?.len();
    let mut buffer = [0; 4096];
    while end > 0 {
        let chunk = &mut buffer[..end.min(4096) as usize];
        end -= chunk.len() as u64;
        file.seek(SeekFrom::Start(end))?;
        file.read_exact(chunk)?;
        if let Some(at) = chunk.iter().rposition(|&byte| byte == b'\n') {
            return Ok(end + at as u64 + 1);
        }
    }
    Ok(0)
}
