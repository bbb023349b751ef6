//! What a job was asked to do, and what it may do. None of it changes after the start.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use reasonix_llm::Effort;
use serde::{Deserialize, Serialize};

use crate::{Check, JobId, Plan};

/// A job's task and its bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: JobId,
    pub created: Timestamp,
    pub origin: Origin,
    pub work: Work,
    pub prompt: String,
    pub tier: Tier,
    /// Overrides the tier's effort, for a job that resumes an escalated one.
    pub effort: Option<Effort>,
    pub project: PathBuf,
    /// Where the job works: the project or a directory in it.
    pub cwd: PathBuf,
    pub verify: Option<String>,
    /// The host's commands that must pass once the task is done. The model sees only one that fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// The plan file that the examples came from. It is hidden from the model, as the examples are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examples_file: Option<PathBuf>,
    /// Commands that must get no worse. [`Self::checks_to_run`] leaves out those that are needless.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    pub files: Vec<String>,
    pub rights: Rights,
    pub tree: Tree,
    /// A fresh reviewer reads the work once `verify` passes.
    #[serde(default)]
    pub review: bool,
    /// The job works in a private copy, but the host didn't ask for that: a verified result is
    /// applied to the project.
    #[serde(default)]
    pub applies_itself: bool,
    /// `verify` is a whole batch's, so tests that failed before are other tasks' to fix.
    #[serde(default)]
    pub excuses_old_failures: bool,
    /// US dollars, for the whole tree of jobs that this one belongs to.
    pub max_cost: f64,
    /// The call gave `max_cost`, so that it binds a local model too.
    #[serde(default)]
    pub is_cap_chosen: bool,
    /// The host's session and call that asked for the job, where the host told us.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// What the person and the host had said before, redacted, under `share_conversation`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
}

/// The place in a host's session from which a job was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub session: Option<String>,
    /// The host's id of the tool call. `None` for a job that the person started with a prompt.
    pub call: Option<String>,
    /// The host's log of the session.
    pub transcript: Option<PathBuf>,
}

impl Spec {
    /// A plain task on the default tier, created now.
    pub fn new(prompt: String, project: PathBuf, cwd: PathBuf, max_cost: f64) -> Self {
        let created = Timestamp::now();
        Self {
            id: JobId::generate(created),
            created,
            origin: Origin::Host,
            work: Work::Task,
            prompt,
            tier: Tier::Flash,
            effort: None,
            project,
            cwd,
            verify: None,
            examples: Vec::new(),
            examples_file: None,
            checks: Vec::new(),
            files: Vec::new(),
            rights: Rights::default(),
            tree: Tree::Project,
            review: false,
            applies_itself: false,
            excuses_old_failures: false,
            max_cost,
            is_cap_chosen: false,
            caller: None,
            conversation: None,
        }
    }

    /// The same job, in a private copy of its own.
    pub fn isolated(self) -> Self {
        Self { tree: Tree::CopyOf(self.id.clone()), ..self }
    }

    /// Whether the job works in a private copy, its own or another job's.
    pub fn is_isolated(&self) -> bool {
        self.tree != Tree::Project
    }

    /// Whether the job has to make the copy that it works in.
    pub fn owns_copy(&self) -> bool {
        matches!(&self.tree, Tree::CopyOf(owner) if *owner == self.id)
    }

    /// A new job with the same task, rights and limits, in the same tree.
    pub fn derive(&self, origin: Origin) -> Self {
        let created = Timestamp::now();
        Self { id: JobId::generate(created), created, origin, ..self.clone() }
    }

    /// The checks, without one that `verify` runs already.
    pub fn checks_to_run(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !self.verify.iter().any(|verify| check.is_run_by(verify)))
    }

    /// The job that started this one.
    pub fn parent(&self) -> Option<&JobId> {
        match &self.origin {
            Origin::Child { parent, .. } | Origin::Member { parent, .. } => Some(parent),
            Origin::Host | Origin::Resume { .. } => None,
        }
    }

    /// The job that this one goes on from.
    pub fn resumed_from(&self) -> Option<&JobId> {
        match &self.origin {
            Origin::Resume { from, .. } => Some(from),
            _ => None,
        }
    }

    /// Whether the job must end with ALLOW or BLOCK. A resumed review only answers a follow-up
    /// question.
    pub fn is_review(&self) -> bool {
        self.work == Work::Review && self.resumed_from().is_none()
    }

    /// The host's job at the top of this job's tree.
    pub fn root(&self) -> &JobId {
        match &self.origin {
            Origin::Child { root, .. } | Origin::Member { root, .. } => root,
            _ => &self.id,
        }
    }

    /// How many delegations led to this job.
    pub fn depth(&self) -> u32 {
        match self.origin {
            Origin::Child { depth, .. } => depth,
            _ => 0,
        }
    }

    /// `cwd`, relative to the project.
    pub fn subdirectory(&self) -> &Path {
        self.cwd.strip_prefix(&self.project).unwrap_or(Path::new(""))
    }
}

/// Where a job came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Host,
    Resume {
        from: JobId,
        instruction: String,
    },
    Child {
        parent: JobId,
        root: JobId,
        depth: u32,
    },
    /// An attempt, or a task of a batch. It works in a private copy of its own.
    Member {
        parent: JobId,
        root: JobId,
        follows: Option<Follows>,
    },
}

/// The earlier job of a batch's task, whose conversation and changes the next one takes over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Follows {
    pub from: JobId,
    pub instruction: String,
}

/// The files that a job works on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tree {
    /// The user's own.
    Project,
    /// The private copy that this job made. Its children share it.
    CopyOf(JobId),
}

/// The kind of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    #[default]
    Task,
    /// A part of a task, which the worker delegated.
    Subtask,
    Review,
    /// So many independent attempts at a task, of which the best is kept.
    Attempts(u32),
    Batch(Plan),
}

impl Work {
    /// How many members a job of this kind leads.
    pub fn members(&self) -> usize {
        match self {
            Self::Task | Self::Subtask | Self::Review => 0,
            Self::Attempts(count) => *count as usize,
            Self::Batch(plan) => plan.tasks.len(),
        }
    }
}

/// What a job may touch. A child never has more than its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub read_only: bool,
    /// Sets of globs, the host's and then each ancestor's. A path must match every set.
    pub write: Vec<Vec<String>>,
    pub network: bool,
    /// The task may change what existing tests expect, or remove them.
    #[serde(default)]
    pub update_tests: bool,
}

impl Rights {
    /// These rights, less what a caller withholds.
    pub fn narrowed(mut self, read_only: bool, write: Vec<String>) -> Self {
        self.read_only |= read_only;
        if !write.is_empty() {
            self.write.push(write);
        }
        self
    }
}

/// A class of model. Config maps it to a provider's model id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Tier {
    Flash,
    Pro,
}

impl Tier {
    /// The name that hosts know it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flash => "deepseek-v4-flash",
            Self::Pro => "deepseek-v4-pro",
        }
    }
}

impl TryFrom<String> for Tier {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_ascii_lowercase().as_str() {
            "flash" | "deepseek-flash" | "deepseek-v4-flash" => Ok(Self::Flash),
            "pro" | "deepseek-v4-pro" => Ok(Self::Pro),
            _ => Err(format!(
                "Unknown model {name:?}. Use deepseek-v4-flash or deepseek-v4-pro; the config keys \
                 model_default and model_pro map them to any provider's ids."
            )),
        }
    }
}
