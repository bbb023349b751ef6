//! The copy of a job's status in its project, under the original's field names.
//!
//! It is a courtesy to scripts. A command can delete or forge it, so no right is read from it,
//! and a failure to write it doesn't fail the job.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::replace_private_file;
use serde_json::{Value, json};

use crate::{JobId, Origin, Record, Work};

const VERSION: u32 = 1;

pub(crate) fn dir_in(project: &Path) -> PathBuf {
    project.join(".reasonix").join("jobs")
}

pub(crate) fn path_in(project: &Path, id: &JobId) -> PathBuf {
    dir_in(project).join(format!("{id}.json"))
}

pub(crate) fn write(record: &Record) {
    let project = &record.spec.project;
    if !ensure_plain_dir(&project.join(".reasonix")) || !ensure_plain_dir(&dir_in(project)) {
        return;
    }
    let ignore = dir_in(project).join(".gitignore");
    if fs::symlink_metadata(&ignore).is_err() {
        let _ = replace_private_file(&ignore, b"*\n");
    }
    let text = format!("{:#}\n", fields(record));
    let _ = replace_private_file(&path_in(project, record.id()), text.as_bytes());
}

pub(crate) fn remove(record: &Record) {
    let _ = fs::remove_file(path_in(&record.spec.project, record.id()));
}

/// Refuses a symlink: a cloned repository could have `.reasonix` point anywhere.
fn ensure_plain_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).map_or_else(|_| fs::create_dir(path).is_ok(), |it| it.is_dir())
}

fn fields(record: &Record) -> Value {
    let spec = &record.spec;
    let result = record.result().map(|result| {
        json!({
            "outcome": result.outcome.name(),
            "output": result.output,
            "touchedFiles": result.touched,
            "messagesCount": record.progress.messages_count,
            "estimatedTokens": record.usage.input + record.usage.output,
            "completedAt": record.ended().map(in_millis),
        })
    });
    let instruction = match &spec.origin {
        Origin::Resume { instruction, .. } => Some(instruction),
        _ => None,
    };
    json!({
        "version": VERSION,
        "id": spec.id,
        "prompt": spec.prompt,
        "model": record.tier.name(),
        "cwd": spec.cwd.to_string_lossy(),
        "write": !spec.rights.read_only,
        "mode": match spec.work {
            Work::Task | Work::Attempts(_) | Work::Batch(_) => "task",
            Work::Subtask => "subtask",
            Work::Review => "review",
        },
        "status": record.status(),
        "phase": record.phase(),
        "progress": record.progress,
        "timestamps": {
            "created": in_millis(spec.created),
            "started": record.started().map(in_millis),
            "completed": record.ended().map(in_millis),
        },
        "history": [],
        "resumedFrom": spec.resumed_from(),
        "resumeInstruction": instruction,
        "parentId": spec.parent(),
        "children": record.children,
        "result": result,
        "error": record.result().and_then(|result| result.error.as_ref()),
    })
}

/// A time in milliseconds, as JavaScript's `toISOString` writes it and scripts expect it.
pub fn in_millis(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}
