//! Committing a job's own lines.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use reasonix_api::MoveReply;
use reasonix_base::one_line;
use reasonix_changes::Committed;
use reasonix_jobs::{Record, Work};

use super::Service;

const MAX_SUBJECT_CHARS: usize = 72;
const MAX_BODY_BYTES: usize = 2000;

impl Service {
    /// Makes a commit of the job or, for a batch, one of each task.
    pub(super) fn commit(
        &self,
        job: &Record,
        message: Option<&str>,
        paths: &[PathBuf],
    ) -> Result<MoveReply> {
        let (store, id) = (self.store(), job.id());
        ensure!(
            store.placement(job)?.is_in_project(),
            "Job {id}'s changes are not in the project, so there is nothing to commit. Apply it first."
        );
        let mut parts = vec![(store.stack(job)?, job.spec.prompt.as_str(), job.clone())];
        if let Work::Batch(plan) = &job.spec.work {
            let tasks = store.tasks(job)?.into_iter();
            parts.extend(
                tasks.map(|task| (task.stack, plan.tasks[task.index].prompt.as_str(), task.job)),
            );
        }
        let is_several = parts.len() > 2;
        let with_message = |(stack, prompt, author): (_, &str, Record)| {
            let message = match message {
                None => message_for(prompt, &author),
                Some(message) if is_several => {
                    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
                    format!("{first}: {}\n{rest}", subject_of(prompt))
                }
                Some(message) => message.to_owned(),
            };
            (stack, message)
        };
        let parts: Vec<_> = parts.into_iter().map(with_message).collect();
        let committed = store.log(&job.spec.project).commit(&parts, paths);
        let (commits, skipped) = match committed
            .map_err(|it| anyhow!("Job {id} is not committed: {it}."))?
        {
            Committed::Made { commits, skipped } => (commits, skipped),
            Committed::Conflict { conflicts } => return Ok(MoveReply::conflict(job, &conflicts)),
        };

        let files: Vec<_> = commits.iter().flat_map(|commit| commit.files.clone()).collect();
        let mut reply = MoveReply::new(job, "committed", &files, &skipped);
        if commits.is_empty() && skipped.is_empty() {
            reply.warnings.push("No commit was made: HEAD has all of the job's changes.".into());
        }
        reply.subjects =
            commits.iter().flat_map(|it| it.message.lines().next()).map(String::from).collect();
        reply.commits = Some(commits.into_iter().map(|commit| commit.id).collect());
        Ok(reply)
    }
}

/// The start of the task, and then the worker's report. Both were redacted when they were stored.
fn message_for(prompt: &str, author: &Record) -> String {
    let report = author.result().map_or("", |result| result.output.trim());
    let report = &report[..report.floor_char_boundary(MAX_BODY_BYTES)];
    // A model's control codes must not reach the terminal of whoever runs `git log`.
    let body = report.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    format!("{}\n\n{body}", subject_of(prompt))
}

/// The first sentence of a task, without what a batch gave all its workers.
fn subject_of(prompt: &str) -> String {
    let own = prompt.rsplit(reasonix_jobs::Plan::OWN_PART).next().unwrap_or(prompt);
    let line = own.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let sentence = line.split_once(". ").map_or(line, |(first, _)| first).trim_end_matches('.');
    one_line(&sentence.replace(char::is_control, " "), MAX_SUBJECT_CHARS)
}
