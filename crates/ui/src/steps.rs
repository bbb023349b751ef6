//! The command that a person should run next. It is chosen from typed values (a [`Hint`], an
//! outcome, a [`Cause`]), and never from the text of a message.

use std::fmt::{self, Display};

use reasonix_api::ResultReply;
use reasonix_base::{Hint, Refusal, dollars, program};
use reasonix_jobs::{Cause, Halt, JobId, JobResult, Outcome, Record, Work};

/// A line such as `To undo: reasonix undo ID`.
pub struct Step {
    pub purpose: String,
    /// The whole command line, with the program's name.
    pub command: String,
}

impl Step {
    pub fn new(purpose: impl Into<String>, arguments: impl Display) -> Self {
        Self { purpose: purpose.into(), command: format!("{} {arguments}", program()) }
    }

    pub fn undo(id: &JobId) -> Self {
        Self::new("To undo", format!("undo {id}"))
    }

    pub fn wait(id: impl Display) -> Self {
        Self::new("To wait for it", format!("show {id} --wait"))
    }

    pub fn cancel(id: &JobId) -> Self {
        Self::new("To stop it", format!("cancel {id}"))
    }

    pub fn log_in() -> Self {
        Self::new("To save a key", "login")
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.purpose, self.command)
    }
}

/// An error in a person's terms: it names commands and flags, where a host is told of tools.
pub struct Explanation {
    pub message: String,
    pub step: Option<Step>,
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.step.iter().try_for_each(|step| write!(f, "\n{step}"))
    }
}

pub fn explain(error: &anyhow::Error) -> Explanation {
    let parts = error.chain().map(|part| match part.downcast_ref::<Refusal>() {
        Some(refusal) => refusal.cause.clone(),
        None => part.to_string(),
    });
    let mut message = parts.collect::<Vec<_>>().join(": ");
    let step = error.downcast_ref::<Refusal>().and_then(|refusal| match &refusal.hint {
        Hint::ListJobs => Some(Step::new("To list the jobs", "jobs")),
        Hint::StartJob => Some(Step::new("To start one", "run \"TASK\"")),
        Hint::WaitFor(id) => Some(Step::wait(id)),
        Hint::Steer(id) => Some(Step::new("To steer it", format!("resume {id} \"TEXT\""))),
        Hint::LogIn => Some(Step::log_in()),
        Hint::Trust => Some(Step::new("To allow that, read the file and then run", "trust")),
        Hint::Pass { value, argument } => {
            message += &format!(" Pass {value} with --{}.", argument.replace('_', "-"));
            None
        }
    });
    Explanation { message, step }
}

/// What can be done with an ended job. For a failure, the remedy comes last.
pub fn after(reply: &ResultReply) -> Vec<Step> {
    let (job, id) = (&reply.record, reply.record.id());
    let mut steps = Vec::new();
    if !reply.changes.is_empty() {
        steps.push(if reply.placement.is_in_project() {
            Step::undo(id)
        } else {
            Step::new("To apply", format!("apply {id}"))
        });
    }
    if let Some(result) = job.result().filter(|_| !reply.is_success() && reply.can_resume) {
        steps.extend(remedy(job, result));
    }
    steps
}

/// The steps that fit the way in which a job failed.
pub fn remedy(job: &Record, result: &JobResult) -> Vec<Step> {
    let resume = |purpose: &str, more: &str| match job.spec.work {
        // A resumed review answers questions, but gives no verdict.
        Work::Review => Step::new("To review again", "review"),
        _ => Step::new(purpose, format!("resume {} {more}", job.id()).trim_end()),
    };
    // A job that got no reply has nothing to go on from, so repeating the command is as good.
    let has_begun = job.usage.requests > 0 || job.kept_members().next().is_some();
    let then_resume = |first: Step| {
        [first].into_iter().chain(has_begun.then(|| resume("Then, to continue", ""))).collect()
    };
    let step = match (result.cause, result.outcome) {
        (Some(Cause::ApiKey), _) => return then_resume(Step::log_in()),
        (Some(Cause::Setup), _) => return then_resume(Step::new("To check your setup", "setup")),
        (Some(Cause::Account), _) => resume("Once the account has room", ""),
        (Some(Cause::Outage), _) => resume("To try again", ""),
        (Some(Cause::VerifyCommand), _) => resume("To correct it", "--verify \"COMMAND\""),
        (Some(Cause::Network), _) => resume("To allow the network", "--network"),
        (None, Outcome::Incomplete(Halt::Budget)) => {
            let cap = job.spec.max_cost;
            resume(&format!("To spend {} more", dollars(Some(cap))), &format!("--max-cost {cap}"))
        }
        (None, Outcome::Incomplete(Halt::Failed)) => resume("Once that is fixed", ""),
        (None, Outcome::Incomplete(halt)) if halt != Halt::Loop => resume("To continue", ""),
        _ if matches!(job.spec.work, Work::Review) => return Vec::new(),
        (None, Outcome::Blocked) => resume("To answer it", "\"ANSWER\""),
        _ if matches!(job.spec.work, Work::Batch(_)) => resume("To retry what failed", ""),
        _ if job.needs_update_tests() => resume("If that was meant", "--update-tests"),
        // The result passed in its private copy, but did not merge with the project.
        (None, Outcome::Verified | Outcome::Unverified) => resume("To merge it", ""),
        (None, _) => resume("To try again", "\"WHAT TO DO\""),
    };
    vec![step]
}
