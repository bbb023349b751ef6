//! The kinds of job, a module each. This is the one place that chooses between them.

pub(crate) mod review;
mod task;

use std::path::PathBuf;

use reasonix_control::{Material, Stop};
use reasonix_jobs::{Ending, Work};

use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;

/// What a job is given besides its terms.
pub(crate) struct Input {
    /// See [`reasonix_control::Order::shared`].
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) inheritance: Inheritance,
    pub(crate) material: Material,
}

pub(crate) fn run(job: &Job, input: Input) -> Result<Ending, Stop> {
    let Input { shared, inheritance, material } = input;
    let author = material.job.as_ref().unwrap_or(&job.spec.id);
    let worktree = Worktree::open(job, author, shared)?;
    match &job.spec.work {
        Work::Review if job.spec.is_review() => review::run(job, &worktree, material),
        Work::Attempts(_) | Work::Batch(_) => Err(Stop::failed("This kind of job cannot run.")),
        // A resumed review only answers a question, as a read-only task does.
        Work::Task | Work::Subtask | Work::Review => task::run(job, &worktree, inheritance),
    }
}
