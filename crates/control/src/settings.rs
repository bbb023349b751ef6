//! The configuration that a worker runs under. It is read afresh for each job, and never stored.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use reasonix_base::Redactor;
use reasonix_jobs::Tier;
use reasonix_llm::{Client, Effort, Endpoint, InvalidEndpoint, Patience, Price, Prices};
use serde::{Deserialize, Serialize};

/// Everything from the config files that a worker needs. It holds the key, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub base_url: String,
    pub api_key: Option<String>,
    pub flash: Model,
    pub pro: Model,
    pub context_tokens: Option<u64>,
    pub patience: Patience,
    pub prices: BTreeMap<String, Price>,
    pub timeout: Duration,
    pub max_turns: u32,
    pub max_parallel_jobs: u32,
    pub verify_timeout: Duration,
    pub repair_rounds: u32,
    pub escalation: Vec<Rung>,
    pub sandbox: reasonix_sandbox::Mode,
    pub network: bool,
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    /// Our own config, which holds the key: neither file tools nor commands may read it.
    pub hidden: Vec<PathBuf>,
    /// Globs that neither file tools nor the worker's commands may read.
    pub hide: Vec<String>,
    /// This machine's TCP ports that commands may reach without `network`.
    pub local_ports: Vec<u16>,
    /// More environment variables for commands. No config key sets these.
    pub variables: BTreeMap<String, String>,
}

/// What a tier stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub id: String,
    pub effort: Effort,
    pub max_tokens: Option<u32>,
    pub toolset: Toolset,
}

/// Which tools a model is shown. It may call any that we know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Toolset {
    #[default]
    Full,
    /// Only `bash`.
    Shell,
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
        let model = |id: &str| Model {
            id: id.into(),
            effort: Effort::High,
            max_tokens: None,
            toolset: Toolset::Full,
        };
        let hardest = |tier| Rung { tier, effort: Some(Effort::Max) };
        Self {
            base_url: "https://api.deepseek.com".into(),
            api_key: None,
            flash: model("deepseek-flash"),
            pro: model("deepseek-v4-pro"),
            context_tokens: None,
            patience: Patience::default(),
            prices: BTreeMap::new(),
            timeout: Duration::from_mins(30),
            max_turns: 100,
            max_parallel_jobs: 8,
            verify_timeout: Duration::from_mins(10),
            repair_rounds: 2,
            escalation: vec![hardest(Tier::Flash), hardest(Tier::Pro)],
            sandbox: reasonix_sandbox::Mode::Auto,
            network: false,
            writable: Vec::new(),
            pass_env: Vec::new(),
            hidden: Vec::new(),
            hide: Vec::new(),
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

    /// The provider's address and key.
    pub fn endpoint(&self) -> Result<Endpoint, InvalidEndpoint> {
        Endpoint::new(&self.base_url, self.api_key.clone())
    }

    /// The built-in prices, under the user's.
    pub fn price_table(&self) -> Prices {
        Prices::new(self.prices.clone())
    }

    /// A client for the provider. Making one opens no connection.
    pub fn client(&self) -> Result<Client, InvalidEndpoint> {
        Ok(Client::new(self.endpoint()?, self.patience, self.price_table()))
    }

    /// Removes the key from text.
    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.api_key.as_deref())
    }

    /// The size of a tier's context, where it is known.
    pub fn context_of(&self, tier: Tier) -> Option<u64> {
        self.context_tokens.or_else(|| reasonix_llm::context_tokens(&self.model(tier).id))
    }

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
