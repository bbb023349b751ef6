//! The words and colours that the commands and the live view share.

use std::path::Path;

use anstyle::Style;
use reasonix_api::evidence::VerifyReply;
use reasonix_api::{Cancelled, MoveReply};
use reasonix_base::{count, dollars, one_line};
use reasonix_jobs::{Halt, JobId, Origin, Outcome, Placement, Plan, Record, Review, Verdict};
use reasonix_llm::Usage;
use reasonix_service::{Speaker, TranscriptEntry};

use super::{ACCENT, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN};
use crate::units::{hit_rate, quantity};

const MAX_LISTED_FILES: usize = 30;

pub const STEERED: &str = "Sent. The job reads it before its next step.";

/// Lines, each in one style.
pub type Lines = Vec<(Style, String)>;

/// How far a job has come or how it ended, in a word or two, and its colour.
pub fn progress(job: &Record) -> (Style, String) {
    let Some(result) = job.result() else { return (ACCENT, job.status().to_string()) };
    let word = result.outcome.label();
    let (style, word) = match (result.outcome, &result.review) {
        (Outcome::Incomplete(Halt::Cancelled), _) => (DIM, word),
        (Outcome::Incomplete(_), _) => (BAD, word),
        (_, Some(review)) => verdict(review),
        (Outcome::Verified, _) => (GOOD, word),
        (Outcome::Unverified, _) => (PLAIN, word),
        (Outcome::Suspect | Outcome::Blocked, _) => (DOUBTFUL, word),
        (Outcome::VerifyFailed, _) => (BAD, word),
    };
    (style, word.into())
}

/// The same, and where its changes are if they are not all in the project.
pub fn state(job: &Record, placement: Placement) -> (Style, String) {
    let (style, word) = progress(job);
    let has_changes = job.result().is_some_and(|result| !result.changes.is_empty());
    match placement {
        _ if !has_changes => (style, word),
        // What the job once proved says nothing about the project now.
        Placement::Undone => (DIM, "undone".into()),
        _ if job.spec.parent().is_some() => (style, word),
        Placement::Applied => (style, word),
        Placement::Partly => (style, format!("{word}, partly in")),
        Placement::Held => (style, format!("{word}, held")),
    }
}

pub fn verdict(review: &Review) -> (Style, &'static str) {
    if review.verdict == Verdict::Allow { (GOOD, "ALLOW") } else { (BAD, "BLOCK") }
}

/// What a job was asked, in a line.
pub fn title(job: &Record) -> String {
    match &job.spec.origin {
        Origin::Resume { instruction, .. } => format!("↻ {}", one_line(instruction, 200)),
        Origin::Member { follows, .. } => {
            let own = job.spec.prompt.rsplit(Plan::OWN_PART).next().unwrap_or_default();
            format!("{}{}", if follows.is_some() { "↻ " } else { "" }, one_line(own, 200))
        }
        _ => one_line(&job.spec.prompt, 200),
    }
}

/// The start of an id, such as `mk3v9q02`, which commands accept in place of the whole. It is longer
/// if another job started in the same millisecond.
pub fn short_id<'a>(id: &'a JobId, all: &[JobId]) -> &'a str {
    let Some(bare) = id.as_str().strip_prefix("task-") else { return id.as_str() };
    let is_unique = |start: &&str| {
        let shares = |other: &JobId| {
            other.as_str().strip_prefix("task-").is_some_and(|it| it.starts_with(*start))
        };
        !all.iter().any(|other| other != id && shares(other))
    };
    bare.match_indices('-').map(|(end, _)| &bare[..end]).find(is_unique).unwrap_or(bare)
}

/// What goes before a title in a list of every project's jobs.
pub fn project_prefix(project: &Path) -> String {
    project.file_name().map(|name| format!("{}: ", name.display())).unwrap_or_default()
}

/// A cost in a table.
pub fn cost(cost: Option<f64>) -> String {
    cost.map_or("-".into(), |_| dollars(cost))
}

pub fn tokens(usage: &Usage) -> String {
    match usage.input {
        0 => "no tokens".into(),
        input => format!(
            "{} in ({} cached), {} out",
            quantity(input),
            hit_rate(usage),
            quantity(usage.output)
        ),
    }
}

/// An entry of a transcript, a line at a time: its margin and its text.
pub fn entry(entry: &TranscriptEntry) -> impl Iterator<Item = ((Style, String), (Style, &str))> {
    let (label_style, text_style) = match entry.speaker {
        Speaker::Host => (BOLD, BOLD),
        Speaker::Model => (GOOD, PLAIN),
        Speaker::Call => (ACCENT, PLAIN),
        Speaker::Result | Speaker::Note => (DIM, DIM),
        Speaker::Verify => (BOLD, PLAIN),
        Speaker::Warning => (DOUBTFUL, PLAIN),
    };
    let child =
        if entry.child.is_empty() { String::new() } else { format!("{:>7} │", entry.child) };
    entry.text.lines().enumerate().map(move |(number, line)| {
        let label = if number == 0 { entry.speaker.label() } else { "" };
        ((label_style, format!("{child}{label:>7} ")), (text_style, line))
    })
}

/// The margin for the rest of a line that had to be wrapped.
pub fn continued(margin: &str) -> String {
    margin.chars().map(|c| if c == '│' { c } else { ' ' }).collect()
}

pub fn warnings(warnings: &[String]) -> impl Iterator<Item = (Style, String)> {
    warnings.iter().map(|warning| (DOUBTFUL, format!("warning: {warning}")))
}

pub fn cancelled(Cancelled { job_id, status, changes, .. }: &Cancelled) -> Lines {
    let changed = match changes.len() {
        0 => "nothing".into(),
        files => count(files as u64, "file"),
    };
    [vec![(PLAIN, format!("{job_id} is {status}. It changed {changed}."))], list(changes)].concat()
}

/// What an undo or an apply did.
pub fn moved(reply: &MoveReply) -> Lines {
    if !reply.conflicts.is_empty() {
        return [
            vec![(BAD.bold(), "conflict: nothing was written.".into())],
            list(&reply.warnings),
        ]
        .concat();
    }
    if let Some(commits) = &reply.commits {
        let made = count(commits.len(), "commit");
        let each =
            commits.iter().zip(&reply.subjects).map(|(id, subject)| format!("{id:.8} {subject}"));
        let head = vec![(GOOD, format!("{} is committed: {made}.", reply.job_id))];
        return head
            .into_iter()
            .chain(list(&each.collect::<Vec<_>>()))
            .chain(warnings(&reply.warnings))
            .collect();
    }
    let written = match reply.files.len() {
        0 => "the project needed no change".into(),
        files => format!("{} written", count(files as u64, "file")),
    };
    let has_failed = reply.verify.as_ref().is_some_and(|verify| verify.ran.exit != Some(0));
    let (style, but) = if has_failed { (BAD, ", but verify did not pass") } else { (GOOD, "") };
    let mut lines = vec![(style, format!("{} is {}: {written}{but}.", reply.job_id, reply.status))];
    lines.extend(list(&reply.files));
    lines.extend(reply.verify.iter().flat_map(verify));
    lines.extend(warnings(&reply.warnings));
    lines
}

pub fn verify(VerifyReply { command, ran }: &VerifyReply) -> Lines {
    let heading = match ran.exit {
        Some(0) => return vec![(GOOD, format!("verify passed: {command}"))],
        Some(exit) => (BAD, format!("verify exited {exit}: {command}")),
        None => (BAD, format!("verify did not finish: {command}")),
    };
    [heading].into_iter().chain(ran.tail.lines().map(|line| (DIM, format!("  {line}")))).collect()
}

/// The first items, indented.
pub fn list(items: &[String]) -> Lines {
    let shown = items.iter().take(MAX_LISTED_FILES).map(|item| (PLAIN, format!("  {item}")));
    let rest = items.len().saturating_sub(MAX_LISTED_FILES);
    shown.chain((rest > 0).then(|| (DIM, format!("  and {rest} more")))).collect()
}
