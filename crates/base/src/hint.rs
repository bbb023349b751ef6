//! What to do about a refusal, as a value, so that each front end can word it for its own reader.
//!
//! For an unknown job, a host is told to call `reasonix_get_status`, and a person to run
//! `reasonix jobs`. Both come from [`Hint::ListJobs`].

use std::fmt::{self, Display};

/// The way on from a [`Refusal`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    ListJobs,
    StartJob,
    /// Wait for the job with this id to end.
    WaitFor(String),
    /// Send an instruction to the running job with this id.
    Steer(String),
    /// Pass `value`, such as "a test command", as this argument of a tool or flag of a command.
    Pass {
        value: &'static str,
        argument: &'static str,
    },
    LogIn,
    Trust,
}

/// An error that comes with a hint. `Display` words it for a host; the terminal has its own words.
#[derive(Debug, thiserror::Error)]
#[error("{cause} {hint}")]
pub struct Refusal {
    /// Whole sentences, which suit any reader.
    pub cause: String,
    pub hint: Hint,
}

impl Hint {
    pub fn because(self, cause: impl Into<String>) -> Refusal {
        Refusal { cause: cause.into(), hint: self }
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ListJobs => "reasonix_get_status without job_id lists the latest jobs.",
            Self::StartJob => "reasonix_start_task starts one.",
            Self::WaitFor(_) => "Call reasonix_get_result with wait.",
            Self::Steer(_) => "Pass an instruction to steer it, or wait for it.",
            Self::Pass { value, argument } => return write!(f, "Pass {value} as {argument}."),
            Self::LogIn => {
                "Run `reasonix login` in a terminal to save one, or set DEEPSEEK_API_KEY. A saved key \
                 works at once, with no restart."
            }
            Self::Trust => {
                "Ask the user to read that file and then run `reasonix trust` in the project."
            }
        })
    }
}
