//! Everything that can happen to a job. The journal stores these, and all views derive from them.

use std::collections::BTreeMap;

use reasonix_llm::{Bill, Effort, Message};
use serde::{Deserialize, Serialize};

use crate::{JobId, Review, Tier};

/// One step in a job's life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The job left the queue.
    Started,
    /// A message joined the conversation, exactly as it is sent.
    Message(Message),
    /// The conversation was replaced.
    Rebuilt { why: Rebuild, messages: Vec<Message> },
    /// A request to the model began.
    Asking { tier: Tier, effort: Effort },
    /// A request failed, and will be sent again.
    Retrying { cause: String },
    /// The provider charged for a request.
    Billed(Bill),
    /// The job began something that takes time, such as a tool call.
    Acting(String),
    /// One of the model's commands ended.
    Ran(Ran),
    /// The model has now seen these files, each as it was when it had this fingerprint.
    Seen(BTreeMap<String, String>),
    /// The job changed these paths for the first time.
    Touched(Vec<String>),
    /// A child is about to start.
    Delegated(JobId),
    /// `verify` ran before the first change.
    Baseline { exit: i32 },
    /// `verify` began, after an attempt.
    Verifying,
    /// `verify` ended, after an attempt.
    Verified { exit: i32, tail: String },
    /// Something that the host should know.
    Warning(String),
    /// A reason not to trust the result, found in the job's changes.
    Suspicion(String),
    /// A suspicion that the changes don't show, so that a parent or a resume must inherit it.
    Breach(String),
    /// The job is over.
    Ended(Ending),
    /// The ended job's changes were undone or applied.
    Placed(Placement),
}

/// Why a conversation was replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rebuild {
    Opened,
    Resumed,
    Compacted,
    Escalated,
}

/// A command and its exit code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub exit: i32,
}

/// Where a job's changes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// In the user's tree.
    Applied,
    /// Made in a private copy, and not yet applied.
    Held,
    Undone,
}

/// How a job ended, and what it left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub conclusion: Conclusion,
    /// The model's last word: a claim, not a measurement.
    pub output: String,
    pub error: Option<String>,
    /// A line a file, such as `M src/a.py +1 -1`.
    pub changes: Vec<String>,
    pub touched: Vec<String>,
    pub review: Option<Review>,
}

impl Ending {
    /// An ending with nothing measured yet.
    pub fn new(conclusion: Conclusion, output: String, error: Option<String>) -> Self {
        Self { conclusion, output, error, changes: Vec::new(), touched: Vec::new(), review: None }
    }
}

/// What became of the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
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

impl Conclusion {
    /// The public `outcome`.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Suspect => "suspect",
            Self::VerifyFailed => "verify_failed",
            Self::Blocked => "blocked",
            Self::Incomplete(_) => "incomplete",
        }
    }

    /// Whether the model finished and nothing that we ran disagrees.
    pub fn is_completed(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified | Self::Suspect)
    }

    pub(crate) fn status(self) -> &'static str {
        match self {
            _ if self.is_completed() => "completed",
            Self::Incomplete(Halt::Cancelled) => "cancelled",
            _ => "failed",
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
