//! Jobs at work: their status, and the list of the latest.

use reasonix_api::{JobList, ListedJob, StatusLine, StatusReply};
use reasonix_base::one_line;
use reasonix_control::tree_usage;
use reasonix_jobs::{Record, in_millis};
use reasonix_llm::Usage;

use super::Service;

impl Service {
    pub fn status(&self, job: &Record) -> StatusReply {
        let children: Vec<_> = self.children(job).iter().map(StatusLine::of).collect();
        StatusReply {
            state: StatusLine::of(job),
            elapsed_ms: job.elapsed_ms(),
            model: job.tier.name(),
            parent_id: job.spec.parent().cloned(),
            children: Some(children).filter(|children| !children.is_empty()),
            usage: self.usage(job),
        }
    }

    /// A job's children as they are now.
    pub fn children(&self, job: &Record) -> Vec<Record> {
        let settled = |child: Record| self.read(child.id(), None).ok().flatten().unwrap_or(child);
        self.store().children(job).into_iter().map(settled).collect()
    }

    /// What a job and its children have used. The original recorded none.
    pub fn usage(&self, job: &Record) -> Option<Usage> {
        (!job.is_legacy()).then(|| tree_usage(self.store(), job))
    }

    /// The project's latest jobs; or everyone's, if asked or if there is no project here.
    pub fn latest(&self, count: usize, everywhere: bool) -> JobList {
        let project = if everywhere { None } else { self.project() };
        let list = |job: Record| ListedJob {
            job_id: job.id().clone(),
            status: job.status(),
            phase: job.phase(),
            outcome: job.result().map(|result| result.outcome.name()),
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
        JobList { jobs: jobs.into_iter().take(count).map(list).collect() }
    }
}

/// What a job is doing, in a line.
pub fn describe_progress(job: &Record) -> String {
    if !job.members.is_empty() {
        return job.progress.current_action.clone();
    }
    let calls = reasonix_base::count(job.progress.tool_calls_count, "tool call");
    format!("{} ({calls} so far)", job.progress.current_action)
}
