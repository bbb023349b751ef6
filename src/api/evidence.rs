//! What a result says of the job's checks.

use reasonix_base::count;
use reasonix_jobs::{Ending, Record, Verification};
use serde::Serialize;

/// What `verify` said. `exit` is null if it never ran after an attempt.
#[derive(Serialize)]
pub(crate) struct VerifyReply {
    pub(crate) command: String,
    #[serde(flatten)]
    pub(crate) ran: Verification,
}

/// The fields of a result that say what the tests show.
#[derive(Serialize)]
pub(crate) struct EvidenceReply {}

impl EvidenceReply {
    pub(crate) fn of(_job: &Record) -> Self {
        Self {}
    }
}

/// A result's `summary`. `changed` says what became of the files, and `bill` what it cost.
pub(crate) fn summary(job: &Record, ending: &Ending, changed: &str, bill: &str) -> String {
    let Verification { exit, attempts, .. } = job.verification;
    let checked = match exit {
        None if job.spec.verify.is_none() => "no verify".into(),
        None => "verify not run".into(),
        Some(0) if !ending.conclusion.is_completed() => "verify passed earlier".into(),
        Some(0) if attempts == 1 => "verify passed".into(),
        Some(0) => format!("verify passed on attempt {attempts}"),
        Some(exit) => format!("verify exited {exit} after {}", count(attempts, "attempt")),
    };
    format!("{changed}; {checked}; {bill}.")
}
