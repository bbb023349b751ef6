//! The kinds of job, a module each. This is the one place that chooses between them.

mod attempts;
mod batch;
mod crew;
mod handover;
pub(crate) mod review;
mod task;

use std::path::PathBuf;
use std::thread;

use reasonix_control::{Material, Stop};
use reasonix_jobs::{Conclusion, Ending, Placement, Work};

use crate::process::inherit::Inheritance;
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::turn::head_start::HeadStart;

/// What a job is given besides its terms.
pub(crate) struct Input {
    /// See [`reasonix_control::Order::shared`].
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) inheritance: Inheritance,
    pub(crate) material: Material,
}

pub(crate) fn run(job: &Job, mut input: Input) -> Result<Ending, Stop> {
    thread::scope(|scope| {
        if input.material.job.is_none() {
            input.inheritance.head_start = HeadStart::take(scope, job)?;
        }
        // A job that fails at once must not wait for its first reply.
        run_by_kind(job, input).inspect_err(|_| job.dismisser()())
    })
}

fn run_by_kind(job: &Job, input: Input) -> Result<Ending, Stop> {
    let Input { shared, mut inheritance, material } = input;
    let author = material.job.clone().unwrap_or_else(|| job.spec.id.clone());
    let open = || Worktree::open(job, &author, shared);
    let mut ending = match &job.spec.work {
        Work::Attempts(count) => attempts::run(job, *count)?,
        Work::Batch(plan) => batch::run(job, &open()?, plan)?,
        Work::Review if job.spec.is_review() => review::run(job, &open()?, material)?,
        // A resumed review only answers a question, as a read-only task does.
        Work::Task | Work::Subtask | Work::Review => {
            let worktree = open()?;
            if let Some(earlier) = &inheritance.changes_of {
                inheritance.messages.extend(handover::take_over(job, &worktree, earlier)?);
            }
            task::run(job, &worktree, inheritance)?
        }
    };
    let is_verified = ending.conclusion == Conclusion::Verified
        && job.writer.record().suspicions().next().is_none();
    if job.spec.applies_itself && is_verified && !job.inbox.is_cancelled() {
        handover::apply_to_project(job)?;
        // A host accepts `verified` unread, and would take the work for done in its project.
        if job.writer.record().placement != Placement::Applied {
            ending.conclusion = Conclusion::Unverified;
        }
    }
    Ok(ending)
}
