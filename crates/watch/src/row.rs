//! One job, as the view shows it.

use anstyle::Style;
use reasonix_api::evidence;
use reasonix_base::{count, one_line};
use reasonix_jobs::{JobId, JobResult, Placement, Record, Status, Tier};
use reasonix_llm::Usage;
use reasonix_ui::members::MemberRow;
use reasonix_ui::terminal::style;

/// Tells rows apart: the `id` and the `member`. An id alone is not enough, as a task that has not
/// started has its batch's id, and a resumed batch lists the tasks of the earlier one again.
pub(super) type RowKey = (JobId, Option<(JobId, usize)>);

/// A line of the tree of jobs.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row {
    pub(super) id: JobId,
    /// For a task or an attempt, its leader and its number.
    pub(super) member: Option<(JobId, usize)>,
    /// False for a task that has not started.
    pub(super) has_job: bool,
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
            Some(_) if files > 0 && placement == Placement::Undone => "Taken back".into(),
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
            member: None,
            has_job: true,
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

    /// Turns a row into that of a task or attempt of `leader`. Give it the row of the member's job,
    /// or of the leader if the member has none yet.
    pub(super) fn for_member(self, leader: &JobId, member: &MemberRow) -> Self {
        let row = Self {
            member: Some((leader.clone(), member.number)),
            task: format!("{}. {}", member.number, member.title),
            state: member.state.clone(),
            ..self
        };
        if member.job.is_some() {
            return row;
        }
        let action = member.activity.clone();
        Self { has_job: false, is_live: false, elapsed_ms: 0, usage: None, files: 0, action, ..row }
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
