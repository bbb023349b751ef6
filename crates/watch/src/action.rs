//! What the user can do to a job.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use reasonix_api::{ChangesRequest, Move, Reply, ResumeRequest};
use reasonix_jobs::JobId;
use reasonix_service::{Service, Wait};
use reasonix_ui::steps;
use reasonix_ui::terminal::{BAD, GOOD, style};

/// Something to do to a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Action {
    pub(super) job: JobId,
    pub(super) verb: Verb,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Cancel,
    Move(Move),
    /// Steers a job at work, and resumes an ended one.
    Tell(String),
}

/// What came of an action.
#[derive(Debug, Default)]
pub(super) struct Report {
    pub(super) lines: Vec<(Style, String)>,
    /// The job that a resume began.
    pub(super) started: Option<JobId>,
    pub(super) has_failed: bool,
}

impl Action {
    /// What to say while it runs.
    pub(super) fn progress(&self) -> String {
        let doing = match self.verb {
            Verb::Cancel => "Cancelling",
            Verb::Move(Move::Undo) => "Undoing",
            Verb::Move(Move::Apply) => "Applying",
            Verb::Move(Move::Commit) => "Committing",
            Verb::Tell(_) => "Sending to",
        };
        format!("{doing} {}…", self.job)
    }

    /// Once `has_left` is set, the `verify` that follows an apply is stopped.
    pub(super) fn perform(self, service: &Service, has_left: &AtomicBool) -> Report {
        self.try_perform(service, has_left).unwrap_or_else(|error| Report {
            lines: vec![(BAD, format!("error: {}", steps::explain(&error)))],
            has_failed: true,
            started: None,
        })
    }

    fn try_perform(self, service: &Service, has_left: &AtomicBool) -> Result<Report> {
        let job = service.find(self.job.as_str())?;
        let mut started = None;
        let lines = match self.verb {
            Verb::Cancel => style::cancelled(&service.cancel(job)?),
            Verb::Move(way) => {
                let observer = &mut |_: &_| !has_left.load(Ordering::Relaxed);
                let wait = Wait { limit: Duration::MAX, observer };
                style::moved(&service.move_changes(&job, way, &ChangesRequest::default(), wait)?)
            }
            Verb::Tell(text) => {
                let request = ResumeRequest { instruction: Some(text), ..ResumeRequest::default() };
                match service.resume(job, request, None)? {
                    Reply::Started(new) if !new.steered => {
                        let line = (GOOD, format!("Resumed as {}.", new.job_id));
                        started = Some(new.job_id);
                        [line].into_iter().chain(style::warnings(&new.warnings)).collect()
                    }
                    _ => vec![(GOOD, style::STEERED.into())],
                }
            }
        };
        Ok(Report { lines, started, has_failed: false })
    }
}
