//! The configuration that a worker runs under. It is read afresh for each job, and never stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use reasonix_base::{HideRules, Redactor};
use reasonix_jobs::{Store, Tier};
pub use reasonix_llm::Toolset;
use reasonix_llm::{Client, Effort, Endpoint, Model, Timeouts};
use reasonix_secrets::SecretRules;
use serde::{Deserialize, Serialize};

/// DeepSeek's own API.
pub const DEFAULT_BASE_URL: &str = "https://api.deepseek.com";

/// Everything from the config files that a worker needs. It holds keys, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub flash: Model,
    pub pro: Model,
    /// Every other key that the config has or names. One that is overridden is still a secret.
    pub other_keys: Vec<String>,
    pub timeouts: Timeouts,
    pub timeout: Duration,
    pub max_turns: u32,
    /// The config gives `max_cost`, so that it binds a local model too.
    pub is_cap_chosen: bool,
    pub max_parallel_jobs: u32,
    /// The most old bytes that one job may copy for undo.
    pub undo_budget_bytes: u64,
    /// Globs of the untracked files of which no backup is made.
    pub replaceable: Vec<String>,
    pub verify_timeout: Duration,
    /// The time for the `auto` check, and for finding the lines that no test needs.
    pub proof_budget: Duration,
    pub repair_rounds: u32,
    pub escalation: Vec<Rung>,
    pub sandbox: reasonix_sandbox::Mode,
    /// `None` is half the machine's.
    pub command_memory_mb: Option<u32>,
    pub network: bool,
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    /// Our own config, which holds the key: neither file tools nor commands may read it.
    pub hidden: Vec<PathBuf>,
    /// What neither file tools nor the worker's commands may read.
    pub hide: HideRules,
    /// Globs of the files whose secrets may go to the provider.
    pub reveal: Vec<String>,
    /// This machine's TCP ports that commands may reach without `network`.
    pub local_ports: Vec<u16>,
    /// More environment variables for commands. No config key sets these.
    pub variables: BTreeMap<String, String>,
}

/// A step of the escalation ladder, such as `flash:max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rung {
    pub tier: Tier,
    /// `None` is the tier's own effort.
    pub effort: Option<Effort>,
}

impl Default for Settings {
    fn default() -> Self {
        let endpoint = Endpoint::new(DEFAULT_BASE_URL, None).expect("the default is a URL");
        let model = |id| Model { needs_key: true, ..Model::new(id, endpoint.clone()) };
        let hardest = |tier| Rung { tier, effort: Some(Effort::Max) };
        Self {
            flash: model("deepseek-flash"),
            pro: model("deepseek-v4-pro"),
            other_keys: Vec::new(),
            timeouts: Timeouts::default(),
            timeout: Duration::from_mins(90),
            max_turns: 300,
            is_cap_chosen: false,
            max_parallel_jobs: 8,
            undo_budget_bytes: 2048 << 20,
            replaceable: Vec::new(),
            verify_timeout: Duration::from_mins(10),
            proof_budget: Duration::from_mins(2),
            repair_rounds: 2,
            escalation: vec![hardest(Tier::Flash), hardest(Tier::Pro)],
            sandbox: reasonix_sandbox::Mode::Auto,
            command_memory_mb: None,
            network: false,
            writable: Vec::new(),
            pass_env: Vec::new(),
            hidden: Vec::new(),
            hide: HideRules::default(),
            reveal: Vec::new(),
            local_ports: Vec::new(),
            variables: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The model behind a tier.
    pub fn model(&self, tier: Tier) -> &Model {
        match tier {
            Tier::Flash => &self.flash,
            Tier::Pro => &self.pro,
        }
    }

    pub fn model_mut(&mut self, tier: Tier) -> &mut Model {
        match tier {
            Tier::Flash => &mut self.flash,
            Tier::Pro => &mut self.pro,
        }
    }

    /// A client for a tier's model. Making one opens no connection.
    pub fn client(&self, tier: Tier) -> Client {
        Client::new(self.model(tier).clone(), self.timeouts)
    }

    /// Removes every tier's keys from text, whichever tier is at work.
    pub fn redactor(&self) -> Redactor {
        let in_use = self.flash.endpoint.secrets().chain(self.pro.endpoint.secrets());
        Redactor::new(in_use.chain(self.other_keys.iter().map(String::as_str)))
    }

    /// What counts as a secret in a project.
    pub fn secret_rules(&self, store: &Store, project: &Path) -> SecretRules {
        SecretRules {
            project: project.to_owned(),
            cwd: project.to_owned(),
            copy: None,
            keys: self.redactor(),
            hide: self.hide.clone(),
            reveal: self.reveal.clone(),
            searches_lazily: false,
            salt_file: store.path().join("marker-salt"),
        }
    }

    /// The size of a tier's context, where it is known.
    pub fn context_of(&self, tier: Tier) -> Option<u64> {
        self.model(tier).context()
    }

    /// The tools that a tier's model is shown.
    pub fn toolset_of(&self, tier: Tier) -> Toolset {
        self.model(tier).toolset
    }

    /// How hard the model thinks on a rung.
    pub fn effort_of(&self, rung: Rung) -> Effort {
        rung.effort.unwrap_or(self.model(rung.tier).effort)
    }
}

impl FromStr for Rung {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tier, effort) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let parsed = tier.parse().ok().zip(effort.map(|it| it.trim().parse()).transpose().ok());
        parsed.map(|(tier, effort)| Self { tier, effort }).ok_or_else(|| {
            format!("{text:?} is no rung: write flash or pro, then :none, :low, :high or :max")
        })
    }
}
