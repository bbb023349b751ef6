//! Reads one job's files in any format, and replaces them with those of format 3.
//!
//! The new files are written beside the old ones. A marker file then says that they are complete,
//! and they are renamed into place. After a kill, whoever finds the marker finishes the renames.

use std::collections::HashSet;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use reasonix_base::json_lines::LineReader;
use reasonix_base::{Context, FORMAT, Lock, if_present, private_file};
use serde_json::{Value, json};

use super::fields::{self, step_id};
use crate::disk::mark;
use crate::error::Result;
use crate::format::version_of;
use crate::{BasePatch, Event, JobDir, JournalEntry, Record};

const STEPS: &str = "changes/steps.jsonl";
const JOURNAL: &str = "journal.jsonl";
const RECORD: &str = "record.json";
/// The record is replaced last, as it is what a reader looks at to tell whether the job is old.
const FILES: [&str; 3] = [STEPS, JOURNAL, RECORD];
const MARK: &str = "migrated";
/// Formats 1 and 2 kept this while an undo or an apply was writing.
const UNFINISHED: &str = "changes/unfinished";

/// What the migration needs to know of a job.
pub(super) struct OldJob {
    pub(super) record: Record,
    pub(super) is_old: bool,
    /// A worker runs it, or a command is undoing or applying it.
    pub(super) is_busy: bool,
    /// The ids of the steps in its log, copies included.
    pub(super) steps: HashSet<u64>,
    /// When it was applied (true) or undone (false).
    pub(super) moves: Vec<(Timestamp, bool)>,
    /// An undo or an apply of it was killed.
    pub(super) is_half_moved: bool,
}

/// `None` if neither its journal nor its record can be read.
pub(super) fn read(dir: &JobDir) -> Result<Option<OldJob>> {
    finish_renames(dir)?;
    let (mut record, mut moves, mut is_old) = (None::<Record>, Vec::new(), false);
    for line in LineReader::all(&dir.file(JOURNAL))? {
        let line = line?;
        is_old |= record.is_none() && version_of(&line) < FORMAT;
        let Some(mut fields) = upgraded(&line) else { continue };
        if let Some(placed) = fields.pointer("/event/placed") {
            let at = serde_json::from_value(fields["at"].clone()).unwrap_or_default();
            moves.push((at, placed == "applied"));
        } else if let Some(record) = &mut record {
            let entry = serde_json::from_value::<JournalEntry>(fields);
            entry.iter().for_each(|entry| record.apply(entry.at, &entry.event));
        } else {
            record = serde_json::from_value(fields["spec"].take()).ok().map(Record::new);
        }
    }
    let saved = fs::read(dir.file(RECORD)).unwrap_or_default();
    is_old |= version_of(&saved) < FORMAT;
    if let Some(fields) = upgraded(&saved) {
        // Where the journal was damaged, an undo or an apply reached the record alone.
        let placed = fields["placement"].as_str().filter(|it| *it != "held");
        let is_applied = placed.map(|placed| placed == "applied");
        let is_isolated = fields["spec"]["tree"] != "project";
        let journaled = moves.last().map(|(_, it)| *it).or((!is_isolated).then_some(true));
        moves.extend(is_applied.filter(|_| is_applied != journaled).map(|it| (Timestamp::MAX, it)));
        record = record.or(serde_json::from_value(fields).ok());
    }
    let steps = values(&dir.file(STEPS))?.unwrap_or_default().iter().filter_map(step_id).collect();
    let is_busy = dir.is_alive() || Lock::is_held(&dir.file("amend.lock"));
    let is_half_moved = dir.file(UNFINISHED).exists();
    Ok(record.map(|record| OldJob { record, is_old, is_busy, steps, moves, is_half_moved }))
}

/// Of the steps in the job's log, only `own_steps` stay. With `None`, nothing of that log does.
pub(super) fn rewrite(
    dir: &JobDir,
    base: &[BasePatch],
    own_steps: Option<&HashSet<u64>>,
) -> Result<()> {
    if let Some(lines) = values(&dir.file(STEPS))? {
        let lines = if own_steps.is_some() { lines } else { Vec::new() };
        let patch = fields::upgrade_patch(lines, |id| own_steps.is_some_and(|it| it.contains(&id)));
        stage(&dir.file(STEPS), patch.iter().map(|line| Ok(format!("{line}\n").into_bytes())))?;
    }
    let (builds_on, path) = (Event::BuildsOn(base.to_vec()), dir.file(JOURNAL));
    let journal = LineReader::all(&path)?.map(|line| {
        let line = line?;
        Ok(match upgraded(&line) {
            Some(fields) if fields.pointer("/event/placed").is_some() => Vec::new(),
            Some(header) if header.get("spec").is_some() && !base.is_empty() => {
                let entry = json!({"at": header["spec"]["created"], "event": builds_on});
                format!("{header}\n{entry}\n").into_bytes()
            }
            Some(fields) => format!("{fields}\n").into_bytes(),
            // A line that doesn't parse is copied as it is.
            None => line,
        })
    });
    stage(&path, journal)?;
    if let Some(mut record) = upgraded(&fs::read(dir.file(RECORD)).unwrap_or_default()) {
        record["base"] = json!(base);
        stage(&dir.file(RECORD), [Ok(record.to_string().into_bytes())].into_iter())?;
    }
    mark(&dir.file(MARK))?;
    finish_renames(dir)
}

/// Writes the next version of `path`, if there is one now. It keeps the old one's date, which is
/// how we tell when a worker died.
fn stage(path: &Path, parts: impl Iterator<Item = Result<Vec<u8>>>) -> Result<()> {
    let Some(old) = if_present(path.metadata()).doing("inspect", path)? else { return Ok(()) };
    let draft = staged(path);
    let file = private_file().truncate(true).open(&draft).doing("create", &draft)?;
    let mut out = BufWriter::new(&file);
    for part in parts {
        out.write_all(&part?).doing("write", &draft)?;
    }
    let dated = out.flush().and_then(|()| file.set_modified(old.modified()?));
    Ok(dated.and_then(|()| file.sync_data()).doing("write", &draft)?)
}

fn finish_renames(dir: &JobDir) -> Result<()> {
    if dir.file(MARK).exists() {
        let _ = fs::remove_file(dir.file(UNFINISHED));
        for path in FILES.map(|name| dir.file(name)) {
            if_present(fs::rename(staged(&path), &path)).doing("replace", &path)?;
        }
        fs::remove_file(dir.file(MARK)).doing("remove", dir.file(MARK))?;
    }
    Ok(())
}

fn staged(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

fn upgraded(json: &[u8]) -> Option<Value> {
    let mut fields = serde_json::from_slice::<Value>(json).ok().filter(Value::is_object)?;
    fields::upgrade(&mut fields);
    Some(fields)
}

/// The lines of a log of changes, or `None` if one is damaged. Such a log is left as it is, for its
/// reader to refuse: dropping the line would make a partial undo look complete.
fn values(path: &Path) -> Result<Option<Vec<Value>>> {
    LineReader::all(path)?.map(|line| Ok(serde_json::from_slice(&line?).ok())).collect()
}
