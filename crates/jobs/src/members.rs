//! Attempts and batches: jobs that ask no model themselves, but lead member jobs that do.

use reasonix_evidence::Proof;
use serde::{Deserialize, Serialize};

use crate::{JobId, Outcome};

/// What a batch was asked to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Text that every task's worker gets.
    pub context: String,
    pub tasks: Vec<PlannedTask>,
}

impl Plan {
    /// What stands between the text that a worker shares with others and its own task.
    pub const OWN_PART: &str = "Your part of the plan:\n\n";
}

/// One task of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub prompt: String,
    /// Its own check. Without one, it has the batch's.
    pub verify: Option<String>,
    #[serde(default)]
    pub examples: Vec<String>,
    pub files: Vec<String>,
    pub write: Vec<String>,
    pub update_tests: bool,
    pub attempts: u32,
    /// The indices of the tasks that must land first.
    pub after: Vec<usize>,
}

/// The state of one attempt, or of one task of a batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The latest job that worked on it. A task gets a new one each time that it is sent back.
    pub job: Option<JobId>,
    #[serde(rename = "standing")]
    pub state: MemberState,
    /// What came of it in the end, which for a task includes its merge.
    #[serde(rename = "conclusion")]
    pub outcome: Option<Outcome>,
    pub proof: Option<Proof>,
}

/// How far a member has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberState {
    #[default]
    Waiting,
    Working,
    /// Its changes became the leader's: the task landed, or the attempt was the best.
    Kept,
    LeftOut(LeftOut),
}

/// Why a member's changes are not its leader's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    /// Its own outcome is the reason, as when its `verify` failed.
    ItsOutcome,
    /// It never started, since the task with this index didn't land.
    WaitsFor(usize),
    /// It still conflicts with the tree in these files.
    Conflicts(Vec<String>),
    /// This command still fails on the merged tree.
    FailsMerged { command: String, tests: Vec<String> },
    /// Its worker or its merge could not run.
    Error(String),
}
