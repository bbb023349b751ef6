//! The kinds of job, a module each. This is the one place that chooses between them.

mod attempts;
mod batch;
mod handover;
mod landing;
mod pool;
pub(crate) mod review;
mod task;

use std::path::PathBuf;
use std::thread;

use reasonix_control::{Material, Stop};
use reasonix_jobs::{JobResult, Outcome, Work};

use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::head_start::HeadStart;

/// What a job is given besides its spec.
pub(crate) struct Input {
    /// See [`reasonix_control::Order::shared`].
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) inheritance: Inheritance,
    pub(crate) material: Material,
}

pub(crate) fn run(job: &Job, mut input: Input) -> Result<JobResult, Stop> {
    // Said before the head start, whose thread reports "Thinking" and must have the last word.
    if job.spec.owns_copy() {
        job.act("Making a private copy".into())?;
    }
    thread::scope(|scope| {
        if input.material.job.is_none() {
            input.inheritance.head_start = HeadStart::take(scope, job)?;
        }
        // A job that fails at once must not wait for its first reply.
        run_by_kind(job, input).inspect_err(|_| job.dismisser()())
    })
}

fn run_by_kind(job: &Job, input: Input) -> Result<JobResult, Stop> {
    let Input { shared, mut inheritance, material } = input;
    match &job.spec.work {
        Work::Attempts(count) => attempts::run(job, *count),
        Work::Batch(plan) => batch::run(job, plan),
        Work::Review if job.spec.is_review() => {
            let worktree = Worktree::open(job, shared)?;
            if let Some(author) = material.job.as_ref().filter(|_| job.spec.owns_copy()) {
                handover::show(job, &worktree, author)?;
            }
            review::run(job, &worktree, material)
        }
        // A resumed review only answers a question, as a read-only task does.
        Work::Task | Work::Subtask | Work::Review => {
            let worktree = Worktree::open(job, shared)?;
            let mut left_out = handover::take_over(job, &worktree)?;
            inheritance.messages.extend(left_out.message.take());
            let mut result = task::run(job, &worktree, inheritance)?;
            left_out.report(job, &worktree, &mut result)?;
            // Dropping the worktree finishes its tracker, which completes the job's patch.
            drop(worktree);
            let is_verified = result.outcome == Outcome::Verified
                && job.writer.record().suspicions().next().is_none();
            if job.spec.applies_itself && is_verified {
                landing::land_alone(job, &mut result)?;
            }
            Ok(result)
        }
    }
}
