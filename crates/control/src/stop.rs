//! Why a job ends before its model has finished.

use std::fmt::{self, Display};

use reasonix_jobs::{Cause, Halt, JobResult, Outcome};

/// Why a job must end now. It is passed up the stack as an error.
#[derive(Clone, Debug)]
pub struct Stop {
    outcome: Outcome,
    /// What went wrong and how to fix it, in words.
    error: Option<String>,
    cause: Option<Cause>,
}

impl Stop {
    pub const CANCELLED: Self =
        Self { outcome: Outcome::Incomplete(Halt::Cancelled), error: None, cause: None };

    pub fn new(halt: Halt, error: impl Display) -> Self {
        Self { outcome: Outcome::Incomplete(halt), error: Some(error.to_string()), cause: None }
    }

    /// Ends a job early because no work could make its `verify` pass.
    pub fn cannot_verify(error: String) -> Self {
        Self {
            outcome: Outcome::VerifyFailed,
            error: Some(error),
            cause: Some(Cause::VerifyCommand),
        }
    }

    pub fn with_cause(self, cause: Option<Cause>) -> Self {
        Self { cause, ..self }
    }

    pub fn failed(error: impl Display) -> Self {
        Self::new(Halt::Failed, error)
    }

    pub fn into_result(self, output: String) -> JobResult {
        JobResult { cause: self.cause, ..JobResult::new(self.outcome, output, self.error) }
    }
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.error.as_deref().unwrap_or("The job was cancelled."))
    }
}
