//! Why a job ends before its model has finished.

use std::fmt::{self, Display};

use reasonix_jobs::{Halt, JobResult, Outcome};

/// Why a job must end now. It is passed up the stack as an error.
#[derive(Clone, Debug)]
pub struct Stop {
    halt: Halt,
    /// The cause and the fix.
    error: Option<String>,
}

impl Stop {
    pub const CANCELLED: Self = Self { halt: Halt::Cancelled, error: None };

    pub fn new(halt: Halt, error: impl Display) -> Self {
        Self { halt, error: Some(error.to_string()) }
    }

    pub fn failed(error: impl Display) -> Self {
        Self::new(Halt::Failed, error)
    }

    pub fn into_result(self, output: String) -> JobResult {
        JobResult::new(Outcome::Incomplete(self.halt), output, self.error)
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
