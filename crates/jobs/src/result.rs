//! A job's result: its outcome, its report and its changes.

use std::fmt;

use reasonix_changes::ChangeLine;
use serde::{Deserialize, Serialize};

use crate::Review;

/// The public `status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What an ended job came to, and what it changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobResult {
    #[serde(rename = "conclusion")]
    pub outcome: Outcome,
    /// The model's final report. It is a claim, and not something that we measured.
    pub output: String,
    pub error: Option<String>,
    /// What kind of trouble `error` describes, if it is one that has a known remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    pub changes: Vec<ChangeLine>,
    /// The paths in `changes`. The original's jobs have only these.
    pub touched: Vec<String>,
    pub review: Option<Review>,
}

impl JobResult {
    /// A result with no changes measured yet.
    pub fn new(outcome: Outcome, output: String, error: Option<String>) -> Self {
        let (cause, changes, touched, review) = Default::default();
        Self { outcome, output, error, cause, changes, touched, review }
    }

    /// A line for each changed file, such as `M src/a.py +1 -1`.
    pub fn change_lines(&self) -> Vec<String> {
        self.changes.iter().map(ChangeLine::to_string).collect()
    }
}

/// What became of the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Verified,
    Unverified,
    Suspect,
    VerifyFailed,
    Blocked,
    Incomplete(Halt),
}

/// Why a job stopped before the model had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Cancelled,
    Budget,
    Timeout,
    MaxIterations,
    Loop,
    Orphaned,
    Failed,
}

/// Why a job failed, where the fault is not in the model's work. It decides the step that we suggest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The API key is missing, or the provider rejects it.
    ApiKey,
    /// The account is out of money, or over its quota.
    Account,
    /// The provider is down or busy for now.
    Outage,
    /// The address, the model or the sandbox is set up wrongly.
    Setup,
    /// `verify` cannot run, or finds no tests.
    VerifyCommand,
    /// The sandbox kept `verify` from the network.
    Network,
}

impl Cause {
    pub fn of_request(error: &reasonix_llm::Error) -> Option<Self> {
        use reasonix_llm::Error::*;
        match error {
            WaitedOut { last, .. } | GaveUp { last, .. } => Self::of_request(last),
            KeyMissing { .. } | KeyRejected { .. } => Some(Self::ApiKey),
            NoBalance { .. } | QuotaSpent { .. } => Some(Self::Account),
            RateLimited { .. } | Unavailable { .. } | Interrupted { .. } | TimedOut { .. } => {
                Some(Self::Outage)
            }
            UnknownModel { .. }
            | NotAnApi { .. }
            | Redirected { .. }
            | InvalidProxy(_)
            | Tls { .. }
            | AuthorityAsServer { .. }
            | Unreachable { .. } => Some(Self::Setup),
            _ => None,
        }
    }
}

impl Outcome {
    /// The public `outcome`, such as `verify_failed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Suspect => "suspect",
            Self::VerifyFailed => "verify_failed",
            Self::Blocked => "blocked",
            Self::Incomplete(_) => "incomplete",
        }
    }

    /// How a job ended, in a word: its outcome, or why it has none.
    pub fn label(self) -> &'static str {
        match self {
            Self::Incomplete(_) => self.phase(),
            _ => self.name(),
        }
    }

    /// Whether the model finished and nothing that we ran disagrees.
    pub fn is_completed(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified | Self::Suspect)
    }

    pub(crate) fn status(self) -> Status {
        match self {
            _ if self.is_completed() => Status::Completed,
            Self::Incomplete(Halt::Cancelled) => Status::Cancelled,
            _ => Status::Failed,
        }
    }

    /// The public `phase`.
    pub fn phase(self) -> &'static str {
        match self {
            Self::Verified | Self::Unverified | Self::Suspect => "done",
            Self::VerifyFailed | Self::Blocked | Self::Incomplete(Halt::Failed) => "failed",
            Self::Incomplete(Halt::Cancelled) => "cancelled",
            Self::Incomplete(Halt::Budget) => "budget",
            Self::Incomplete(Halt::Timeout) => "timeout",
            Self::Incomplete(Halt::MaxIterations) => "max_iterations",
            Self::Incomplete(Halt::Loop) => "loop",
            Self::Incomplete(Halt::Orphaned) => "orphaned",
        }
    }
}
