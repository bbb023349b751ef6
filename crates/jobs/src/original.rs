//! Turns a job file of the original into an ordinary record and events. The file is never changed.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use reasonix_llm::Message;
use serde::Deserialize;

use crate::{
    Event, Halt, JobId, JobResult, JobState, Origin, Outcome, Progress, Rebuild, Record, Spec,
    Tier, Work, export,
};

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OriginalJob {
    status: String,
    #[serde(default)]
    prompt: String,
    #[serde(default)]
    model: String,
    cwd: Option<PathBuf>,
    write: Option<bool>,
    mode: Option<Work>,
    progress: Option<Progress>,
    #[serde(default)]
    timestamps: Timestamps,
    history: Option<Vec<Message>>,
    parent_id: Option<JobId>,
    children: Option<Vec<JobId>>,
    result: Option<OriginalResult>,
    error: Option<String>,
}

#[derive(Default, Deserialize)]
struct Timestamps {
    created: Option<Timestamp>,
    started: Option<Timestamp>,
    completed: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OriginalResult {
    output: String,
    touched_files: Option<Vec<String>>,
    messages_count: Option<u64>,
    estimated_tokens: u64,
}

fn read(project: &Path, id: &JobId) -> Option<OriginalJob> {
    let path = export::path_in(project, id);
    // Reads only a plain file: a symlink could lead to any file, and a pipe would hang us.
    fs::symlink_metadata(&path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// The conversation, without the system prompt: a file in the project doesn't get to supply one.
pub(crate) fn events(project: &Path, id: &JobId) -> impl Iterator<Item = Event> + use<> {
    let history = read(project, id).and_then(|file| file.history).unwrap_or_default();
    let mut messages = history.into_iter().filter(|it| !matches!(it, Message::System { .. }));
    let opening =
        Event::Rebuilt { why: Rebuild::Opened, messages: Vec::from_iter(messages.next()) };
    [opening].into_iter().chain(messages.map(Event::Message))
}

pub(crate) fn record(project: &Path, id: &JobId) -> Option<Record> {
    let file = read(project, id)?;
    let result = file.result.unwrap_or_default();
    let result_tokens = result.estimated_tokens;
    let mut progress = file.progress.unwrap_or_default();
    let old_cwd = file.cwd.unwrap_or_default();
    progress.touched_files = relative_once(&progress.touched_files, &old_cwd);
    progress.messages_count = result.messages_count.unwrap_or(progress.messages_count);

    // The project may have moved since, and a stranger's file may name any directory.
    let cwd = fs::canonicalize(&old_cwd).ok().filter(|cwd| cwd.starts_with(project));
    let cwd = cwd.unwrap_or_else(|| project.to_owned());
    let mut spec = Spec::new(file.prompt, project.to_owned(), cwd, 0.0);
    spec.id = id.clone();
    spec.created = file.timestamps.created.unwrap_or_default();
    // A cloned repository can supply this file, so it may not make the job a batch or attempts,
    // which start other jobs.
    spec.work =
        file.mode.filter(|it| matches!(it, Work::Subtask | Work::Review)).unwrap_or_default();
    spec.tier = file.model.parse().unwrap_or(Tier::Flash);
    spec.rights.read_only = file.write == Some(false) || spec.work == Work::Review;
    if let Some(parent) = file.parent_id {
        spec.origin = Origin::Child { root: parent.clone(), parent, depth: 1 };
    }

    let outcome = match file.status.as_str() {
        "completed" => Outcome::Unverified,
        "cancelled" => Outcome::Incomplete(Halt::Cancelled),
        "failed" => Outcome::Incomplete(Halt::Failed),
        _ => Outcome::Incomplete(Halt::Orphaned),
    };
    let unfinished = (outcome == Outcome::Incomplete(Halt::Orphaned))
        .then(|| "The server that ran this job recorded no end for it.".to_owned());
    let touched = result.touched_files.map(|paths| relative_once(&paths, &old_cwd));
    let result = JobResult {
        touched: touched.unwrap_or_else(|| progress.touched_files.clone()),
        ..JobResult::new(outcome, result.output, file.error.or(unfinished))
    };
    let Timestamps { started, completed, .. } = file.timestamps;
    let at = completed.or(started).unwrap_or(spec.created);
    Some(Record {
        state: JobState::Ended { started, at, result: Box::new(result) },
        progress,
        children: file.children.unwrap_or_default(),
        originals_estimate: Some(result_tokens),
        ..Record::new(spec)
    })
}

/// The original lists some files twice, by their absolute and their relative path.
fn relative_once(paths: &[String], cwd: &Path) -> Vec<String> {
    let relative = |path: &String| {
        let inside = Path::new(path).strip_prefix(cwd).ok().and_then(Path::to_str);
        inside.unwrap_or(path).replace('\\', "/")
    };
    let mut paths: Vec<_> = paths.iter().map(relative).collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}
