//! Jobs at work: their status, and the list of the latest.

use std::path::PathBuf;

use reasonix_agent::tree_usage;
use reasonix_base::one_line;
use reasonix_jobs::{JobId, Progress, Record, in_millis};
use reasonix_llm::Usage;
use serde::Serialize;

use super::{ReviewReply, Service};

/// The reply of `reasonix_get_status`.
#[derive(Serialize)]
pub(crate) struct Status {
    #[serde(flatten)]
    state: State,
    elapsed_ms: u64,
    model: &'static str,
    #[serde(rename = "parentId")]
    parent_id: Option<JobId>,
    children: Option<Vec<State>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
}

#[derive(Serialize)]
struct State {
    job_id: JobId,
    status: &'static str,
    phase: &'static str,
    progress: Progress,
}

impl State {
    fn of(job: &Record) -> Self {
        let (job_id, progress) = (job.id().clone(), job.progress.clone());
        Self { job_id, status: job.status(), phase: job.phase(), progress }
    }
}

/// A job that outlasted a wait. It is short, as a host may be given it several times.
#[derive(Serialize)]
pub(crate) struct Pending {
    pub(crate) job_id: JobId,
    pub(crate) status: &'static str,
    phase: &'static str,
    progress: Progress,
    elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    resumed_from: Option<JobId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) steered: bool,
    next: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    #[serde(flatten)]
    review: Option<reasonix_jobs::Review>,
}

impl Pending {
    pub(super) fn of(job: &Record) -> Self {
        let mut progress = job.progress.clone();
        progress.touched_files.truncate(10);
        Self {
            job_id: job.id().clone(),
            status: job.status(),
            phase: job.phase(),
            progress,
            elapsed_ms: job.elapsed_ms(),
            resumed_from: job.spec.resumed_from().cloned(),
            steered: false,
            next: "Call reasonix_get_result with wait.",
            warnings: Vec::new(),
            review: ReviewReply::verdict_of(job),
        }
    }
}

/// The latest jobs, newest first.
#[derive(Serialize)]
pub(crate) struct Jobs {
    pub(crate) jobs: Vec<Listed>,
}

/// One job in a list.
#[derive(Serialize)]
pub(crate) struct Listed {
    pub(crate) job_id: JobId,
    pub(crate) status: &'static str,
    pub(crate) phase: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<&'static str>,
    model: &'static str,
    pub(crate) summary: String,
    #[serde(rename = "createdAt")]
    created_at: String,
    pub(crate) elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cost_usd: Option<f64>,
    /// Only in a list of every project's jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) record: Record,
}

impl Service {
    pub(crate) fn status(&self, job: &Record) -> Status {
        let children: Vec<_> = self.children(job).iter().map(State::of).collect();
        Status {
            state: State::of(job),
            elapsed_ms: job.elapsed_ms(),
            model: job.tier.name(),
            parent_id: job.spec.parent().cloned(),
            children: Some(children).filter(|children| !children.is_empty()),
            usage: self.usage(job),
        }
    }

    /// A job's children as they are now.
    pub(crate) fn children(&self, job: &Record) -> Vec<Record> {
        let settled = |child: Record| self.read(child.id(), None).ok().flatten().unwrap_or(child);
        self.store().children(job).into_iter().map(settled).collect()
    }

    /// What a job and its children have used. The original recorded none.
    pub(crate) fn usage(&self, job: &Record) -> Option<Usage> {
        (!job.is_legacy()).then(|| tree_usage(self.store(), job))
    }

    /// The project's latest jobs; or everyone's, if asked or if there is no project here.
    pub(crate) fn latest(&self, count: usize, everywhere: bool) -> Jobs {
        let project = self.project().filter(|_| !everywhere);
        let list = |job: Record| Listed {
            job_id: job.id().clone(),
            status: job.status(),
            phase: job.phase(),
            outcome: job.ending().map(|ending| ending.conclusion.outcome()),
            model: job.tier.name(),
            summary: one_line(&job.spec.prompt, 80),
            created_at: in_millis(job.spec.created),
            elapsed_ms: job.elapsed_ms(),
            cost_usd: self.usage(&job).and_then(|usage| usage.cost_usd),
            project: Some(job.spec.project.clone()).filter(|own| Some(own) != project.as_ref()),
            record: job,
        };
        let mut jobs: Vec<_> = self.roots(project.as_deref()).take(count).collect();
        // A folder that is no repository may hold several, which a host reaches with `cwd`.
        if let Some(dir) = project.as_ref().filter(|dir| !dir.join(".git").exists()) {
            let is_below =
                |job: &Record| job.spec.project != *dir && job.spec.project.starts_with(dir);
            jobs.extend(self.roots(None).filter(is_below).take(count));
            jobs.sort_by_key(|job| std::cmp::Reverse(job.spec.created));
        }
        Jobs { jobs: jobs.into_iter().take(count).map(list).collect() }
    }
}

/// What a job is doing, in a line.
pub(crate) fn describe_progress(job: &Record) -> String {
    let calls = reasonix_base::count(job.progress.tool_calls_count, "tool call");
    format!("{} ({calls} so far)", job.progress.current_action)
}
