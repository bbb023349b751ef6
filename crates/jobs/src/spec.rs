//! What a job was asked to do, and what it may do. None of it changes after the start.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use reasonix_llm::Effort;
use serde::{Deserialize, Serialize};

use crate::JobId;

/// A job's task and its bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: JobId,
    pub created: Timestamp,
    pub origin: Origin,
    pub mode: Mode,
    pub prompt: String,
    pub tier: Tier,
    /// Overrides the tier's effort, for a job that resumes an escalated one.
    pub effort: Option<Effort>,
    pub project: PathBuf,
    /// Where the job works: the project or a directory in it.
    pub cwd: PathBuf,
    pub verify: Option<String>,
    pub files: Vec<String>,
    pub rights: Rights,
    pub isolate: bool,
    /// US dollars, for the whole tree of jobs that this one belongs to.
    pub max_cost: f64,
}

impl Spec {
    /// A plain task on the default tier, created now.
    pub fn new(prompt: String, project: PathBuf, cwd: PathBuf, max_cost: f64) -> Self {
        let created = Timestamp::now();
        Self {
            id: JobId::generate(created),
            created,
            origin: Origin::Host,
            mode: Mode::Task,
            prompt,
            tier: Tier::Flash,
            effort: None,
            project,
            cwd,
            verify: None,
            files: Vec::new(),
            rights: Rights::default(),
            isolate: false,
            max_cost,
        }
    }

    /// A new job with the same task, rights and limits.
    pub fn derive(&self, origin: Origin) -> Self {
        let created = Timestamp::now();
        Self { id: JobId::generate(created), created, origin, ..self.clone() }
    }

    /// The job that delegated to this one.
    pub fn parent(&self) -> Option<&JobId> {
        match &self.origin {
            Origin::Child { parent, .. } => Some(parent),
            Origin::Legacy { parent, .. } => parent.as_ref(),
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

    /// Whether the job owes a verdict. Resuming a review only asks its reviewer more.
    pub fn is_review(&self) -> bool {
        self.mode == Mode::Review && self.resumed_from().is_none()
    }

    /// The host's job at the top of this job's tree.
    pub fn root(&self) -> &JobId {
        match &self.origin {
            Origin::Child { root, .. } => root,
            _ => &self.id,
        }
    }

    /// Levels below the host's job.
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
    /// Known only from its file in the project, in the original's format.
    Legacy {
        parent: Option<JobId>,
        estimated_tokens: u64,
        has_history: bool,
    },
}

/// Which prompt and tools a job gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Task,
    Subtask,
    Review,
}

/// What a job may touch. A child never has more than its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub read_only: bool,
    /// Sets of globs, the host's and then each ancestor's. A path must match every set.
    pub write: Vec<Vec<String>>,
    pub network: bool,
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
#[serde(rename_all = "snake_case")]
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

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_ascii_lowercase().as_str() {
            "flash" | "deepseek-flash" | "deepseek-v4-flash" => Ok(Self::Flash),
            "pro" | "deepseek-pro" | "deepseek-v4-pro" => Ok(Self::Pro),
            _ => Err(format!(
                "Unknown model {name:?}. Use deepseek-v4-flash or deepseek-v4-pro; the config keys \
                 model_default and model_pro map them to any provider's ids."
            )),
        }
    }
}
