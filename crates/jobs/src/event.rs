//! Everything that can happen to a job. The journal stores these, and all views derive from them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use reasonix_changes::RelPath;
use reasonix_llm::{Bill, Effort, Message};
use serde::{Deserialize, Serialize};

use crate::{Evidence, JobId, JobResult, Member, Ran, Remark, Review, Tier};

/// One step in a job's life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The job left the queue.
    Started,
    /// The job goes on from these patches, which replace any named earlier.
    BuildsOn(Vec<BasePatch>),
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
    /// A check finished. Its result replaces any earlier one.
    Evidence(Evidence),
    /// A reviewer read the job's work, which replaces any earlier verdict.
    Reviewed(Review),
    /// The attempt or the task with this index moved on.
    Member { index: usize, member: Member },
    /// Something that the host should know.
    Remark(Remark),
    /// The job is over.
    Ended(JobResult),
    /// The ended job's project was renamed or moved.
    Moved { project: PathBuf },
}

/// A patch that a job builds on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BasePatch {
    pub job: JobId,
    /// Its paths that the job began without, because they conflicted or had been undone.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<RelPath>,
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
