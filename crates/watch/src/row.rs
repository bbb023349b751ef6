//! One job, as the view shows it.

use anstyle::Style;
use reasonix_api::evidence;
use reasonix_base::{count, one_line};
use reasonix_jobs::{JobId, JobResult, Placement, Record, Status, Tier};
use reasonix_llm::Usage;
use reasonix_ui::terminal::style;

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
    pub(super) fn of(
        job: &Record,
        usage: Option<Usage>,
        placement: Placement,
        branch: String,
    ) -> Self {
        let touched = job.result().map_or(&job.progress.touched_files, |result| &result.touched);
        let files = touched.len() as u64;
        let action = match job.result() {
            None => job.progress.current_action.clone(),
            Some(JobResult { review: Some(review), .. }) => review.reason.clone(),
            Some(result) => {
                let suspicion = job.suspicions().next().map(ToString::to_string);
                match result.error.clone().or(suspicion) {
                    Some(trouble) if job.status() != Status::Cancelled => trouble,
                    _ if job.evidence.tests.is_some() && job.proof().is_some() => {
                        evidence::headline(job, result)
                    }
                    _ if job.has_changed_only_ignored() => "Changed only ignored files".into(),
                    _ if files == 0 => "No changes".into(),
                    _ => format!("Changed {}", count(files, "file")),
                }
            }
        };
        Self {
            id: job.id().clone(),
            branch,
            task: style::title(job),
            state: style::state(job, placement),
            action: one_line(&action, 200),
            is_live: job.result().is_none(),
            tier: job.tier,
            elapsed_ms: job.elapsed_ms(),
            usage,
            files,
            placement,
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.branch.is_empty()
    }

    /// Whether the job has ended with changes that are in the project.
    pub(super) fn can_undo(&self) -> bool {
        !self.is_live && self.files > 0 && self.placement.is_in_project()
    }

    /// Whether the job has ended with changes that are not in the project.
    pub(super) fn can_apply(&self) -> bool {
        !self.is_live && self.files > 0 && self.placement != Placement::Applied
    }
}
