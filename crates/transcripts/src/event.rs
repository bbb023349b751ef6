//! What both hosts' logs have in common.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use jiff::Timestamp;
use reasonix_llm::Usage;
use serde::Deserialize;

use crate::HostRequest;

/// One thing that happened in a session. None of them holds a tool's output.
#[derive(Clone, Debug, PartialEq)]
pub enum HostEvent {
    /// The log is a fork's, and goes on from the first `bytes` of this thread's log.
    Forked { thread: String, bytes: u64 },
    /// The person starts a turn.
    Prompt { at: Timestamp, text: String },
    /// The person speaks within a turn: answers a question, or says why a call is refused.
    Answer(String),
    /// The person took back this many prompts, and all that followed them.
    Rewound(usize),
    /// The host's words to the person.
    Said(String),
    /// The host's summary of the session, written when its context was compacted.
    Summary(String),
    /// The person approved this plan.
    Plan(String),
    /// The person approved the plan in this file.
    PlanFile(PathBuf),
    /// A request to the host's model. A later event with the same id has the final counts.
    Request(HostRequest),
    /// The host read this file.
    Read(String),
    /// The host changed a file.
    Edit,
    /// The host called one of our tools that start a job. This is the id of the call.
    Delegated(String),
    /// What that call, or a later one, said of a job.
    Job(JobReply),
    /// Claude Code moved a call of ours to the background.
    InBackground,
    /// A job of ours ended or sent a wake-up, and the host's next requests are the answer to that.
    Woken { is_result: bool },
}

/// The part of one of our replies that a bill needs.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct JobReply {
    pub job_id: String,
    pub outcome: Option<String>,
    pub usage: Option<Usage>,
    /// Whether the call started the job, and did not only ask after it.
    #[serde(skip)]
    pub is_started: bool,
}

impl JobReply {
    pub(crate) fn event(text: &str, tool: ToolOwner) -> Option<HostEvent> {
        let reply = serde_json::from_str(text).ok()?;
        Some(HostEvent::Job(Self { is_started: tool == ToolOwner::StartsJob, ..reply }))
    }
}

/// Whose a tool is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolOwner {
    StartsJob,
    /// Any other tool of ours, and the host's own for finding them.
    AboutJobs,
    Hosts,
}

impl ToolOwner {
    /// The name may have any prefix, such as `mcp__reasonix__`.
    pub(crate) fn named(name: &str) -> Self {
        match name.rsplit("__").next().unwrap_or(name) {
            "reasonix_start_task" | "reasonix_start_batch" | "reasonix_resume_task" => {
                Self::StartsJob
            }
            "ToolSearch" => Self::AboutJobs,
            name if name.starts_with("reasonix_") => Self::AboutJobs,
            _ => Self::Hosts,
        }
    }
}

/// A short stand-in for an id, as a long history has millions.
pub(crate) fn hashed(id: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}
