//! One job, as the view shows it.

use anstyle::Style;
use reasonix_base::{count, one_line};
use reasonix_jobs::{JobId, Placement, Record, Tier};
use reasonix_llm::Usage;

use crate::terminal::looks;

/// A line of the tree of jobs.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row {
    pub(super) id: JobId,
    /// The lines that join a child to its parent. Empty for a host's job.
    pub(super) branch: String,
    pub(super) task: String,
    pub(super) state: (Style, String),
    /// What the job is doing, or what it left.
    pub(super) action: String,
    pub(super) is_live: bool,
    pub(super) tier: Tier,
    pub(super) elapsed_ms: u64,
    /// With its children's.
    pub(super) usage: Option<Usage>,
    pub(super) files: u64,
    pub(super) placement: Placement,
}

impl Row {
    pub(super) fn of(job: &Record, usage: Option<Usage>, branch: String) -> Self {
        let touched = job.ending().map_or(&job.progress.touched_files, |ending| &ending.touched);
        let files = touched.len() as u64;
        let action = match job.ending() {
            None => job.progress.current_action.clone(),
            Some(ending) => match (&ending.review, &ending.error, job.suspicions.first()) {
                (Some(review), ..) => review.reason.clone(),
                (_, Some(trouble), _) | (_, _, Some(trouble)) if job.status() != "cancelled" => {
                    trouble.clone()
                }
                _ if files == 0 => "No changes".into(),
                _ => format!("Changed {}", count(files, "file")),
            },
        };
        Self {
            id: job.id().clone(),
            branch,
            task: looks::title(job),
            state: looks::state(job),
            action: one_line(&action, 200),
            is_live: job.ending().is_none(),
            tier: job.tier,
            elapsed_ms: job.elapsed_ms(),
            usage,
            files,
            placement: job.placement,
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.branch.is_empty()
    }

    /// Whether the job has ended with changes that are in the project.
    pub(super) fn can_undo(&self) -> bool {
        !self.is_live && self.files > 0 && self.placement == Placement::Applied
    }

    /// Whether the job has ended with changes that are not in the project.
    pub(super) fn can_apply(&self) -> bool {
        !self.is_live && self.files > 0 && self.placement != Placement::Applied
    }
}
