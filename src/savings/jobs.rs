//! Our own jobs, as a bill sees them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_jobs::{Caller, Halt, Outcome, Placement, Record, Work};
use reasonix_llm::Usage;
use reasonix_service::Service;
use reasonix_transcripts::{HostTurn, JobReply};
use serde::Serialize;

use super::scope::ReportScope;

/// What became of a job. Only one that is `Kept` has spared the host any work.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum JobUse {
    Kept,
    Failed,
    Undone,
    NotApplied,
    NoChanges,
    Cancelled,
    Unfinished,
}

impl JobUse {
    fn of(service: &Service, job: &Record) -> Self {
        let Some(result) = job.result() else { return Self::Unfinished };
        match result.outcome {
            Outcome::Incomplete(Halt::Cancelled) => Self::Cancelled,
            Outcome::Verified | Outcome::Unverified => match service.placement(job) {
                _ if job.spec.rights.read_only => Self::Kept,
                _ if result.changes.is_empty() => Self::NoChanges,
                Placement::Applied => Self::Kept,
                Placement::Held => Self::NotApplied,
                // The host is not credited for work of which any part had to be taken back.
                Placement::Undone | Placement::Partly => Self::Undone,
            },
            _ => Self::Failed,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Failed => "failed",
            Self::Undone => "undone",
            Self::NotApplied => "not applied",
            Self::NoChanges => "no changes",
            Self::Cancelled => "cancelled",
            Self::Unfinished => "unfinished",
        }
    }
}

#[derive(Serialize)]
pub(super) struct Job {
    pub(super) job_id: String,
    pub(super) result: JobUse,
    pub(super) usage: Usage,
    /// The host would have made only one of them.
    #[serde(skip)]
    pub(super) attempts: u32,
}

impl Job {
    /// A job that was cleaned up, or ran on another machine. Its reply is all that we have.
    fn from_reply(reply: &JobReply) -> Self {
        let result = match reply.outcome.as_deref() {
            Some("verified" | "unverified") => JobUse::Kept,
            Some(_) => JobUse::Failed,
            None => JobUse::Unfinished,
        };
        let usage = reply.usage.unwrap_or_default();
        Self { job_id: reply.job_id.clone(), result, usage, attempts: 1 }
    }
}

/// What the user's success rate is made of.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Successes {
    pub(super) jobs: Trials,
    pub(super) eval: Trials,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Trials {
    pub(super) succeeded: u32,
    pub(super) total: u32,
}

impl Trials {
    fn add(&mut self, has_succeeded: bool) {
        self.succeeded += u32::from(has_succeeded);
        self.total += 1;
    }
}

/// A job in the store.
pub(super) struct StoredJob {
    pub(super) job: Job,
    pub(super) caller: Caller,
    pub(super) created: Timestamp,
    pub(super) project: PathBuf,
    pub(super) prompt: String,
}

/// The jobs that no turn has been charged with yet.
#[derive(Default)]
pub(super) struct Jobs {
    unclaimed: BTreeMap<String, StoredJob>,
    by_call: HashMap<String, String>,
    claimed: HashSet<String>,
    pub(super) successes: Successes,
}

impl Jobs {
    pub(super) fn load(service: &Service, scope: &ReportScope) -> Self {
        let mut jobs = Self::default();
        // The jobs of `eval` work in a replica in our state directory, and have their own scores.
        let state = dunce::canonicalize(service.store().path()).unwrap_or_default();
        let is_work = |job: &Record| !job.spec.is_review() && !job.spec.project.starts_with(&state);
        for record in service.roots(None).filter(is_work) {
            let (job_id, result) = (record.id().to_string(), JobUse::of(service, &record));
            if !record.spec.rights.read_only
                && matches!(result, JobUse::Kept | JobUse::Failed | JobUse::Undone)
            {
                jobs.successes.jobs.add(result == JobUse::Kept);
            }
            let attempts = if let Work::Attempts(count) = record.spec.work { count } else { 1 };
            let usage = service.usage(&record).unwrap_or_default();
            let job = Job { job_id: job_id.clone(), result, usage, attempts };
            let spec = record.spec;
            let caller = spec.caller.unwrap_or_default();
            jobs.by_call.extend(caller.call.clone().map(|call| (call, job_id.clone())));
            let (created, project, prompt) = (spec.created, spec.project, spec.prompt);
            jobs.unclaimed.insert(job_id, StoredJob { job, caller, created, project, prompt });
        }
        let solved = reasonix_eval::solved_tasks(service.store(), scope.project.as_deref());
        solved.into_iter().for_each(|is_solved| jobs.successes.eval.add(is_solved));
        jobs
    }

    /// The jobs that a turn started. A reply names each, unless its call was interrupted.
    pub(super) fn claim(&mut self, turn: &HostTurn) -> Vec<Job> {
        let by_call = turn.calls.iter().filter_map(|call| self.by_call.get(call));
        let by_reply = turn.jobs.iter().filter(|reply| reply.is_started).map(|it| &it.job_id);
        let ids = by_call.chain(by_reply).filter(|id| self.claimed.insert((*id).clone()));
        let find = |id: &String| {
            let reply = || turn.jobs.iter().find(|reply| reply.job_id == *id).map(Job::from_reply);
            self.unclaimed.remove(id).map(|stored| stored.job).or_else(reply)
        };
        ids.filter_map(find).collect()
    }

    pub(super) fn unclaimed(&self) -> impl Iterator<Item = &StoredJob> {
        self.unclaimed.values()
    }

    pub(super) fn into_unclaimed(self) -> impl Iterator<Item = StoredJob> {
        self.unclaimed.into_values()
    }
}
