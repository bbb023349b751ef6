//! A model, with all that it takes to ask it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::billing::Prices;
use crate::conversation::Effort;
use crate::model_ids;
use crate::net::Endpoint;
use crate::protocol::Protocol;

/// One model at one provider. Its serde form holds the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The provider's id for it.
    pub id: String,
    pub endpoint: Endpoint,
    /// Whether to refuse to send a request without a key. The prompt would leave this machine only
    /// to be rejected.
    pub needs_key: bool,
    pub protocol: Protocol,
    pub toolset: Toolset,
    /// How hard it thinks, unless a job asks otherwise.
    pub effort: Effort,
    /// `None` picks what suits the model and the endpoint.
    pub max_tokens: Option<u32>,
    /// The size of its context, if the user has given it. See [`Self::context`].
    pub context_tokens: Option<u64>,
    /// The user's own fields, which are merged into each request over ours.
    pub body: Map<String, Value>,
    pub prices: Prices,
}

/// Which tools a model is shown. It may call any that we know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Toolset {
    #[default]
    Full,
    /// Only `bash`.
    Shell,
}

impl Model {
    /// A model behind chat completions, with every default.
    pub fn new(id: impl Into<String>, endpoint: Endpoint) -> Self {
        Self {
            id: id.into(),
            endpoint,
            needs_key: false,
            protocol: Protocol::default(),
            toolset: Toolset::default(),
            effort: Effort::default(),
            max_tokens: None,
            context_tokens: None,
            body: Map::new(),
            prices: Prices::default(),
        }
    }

    /// Whether it needs a key and has none.
    pub fn lacks_key(&self) -> bool {
        self.needs_key && !self.endpoint.has_key()
    }

    /// The size of its context in tokens, where the user or its id tells.
    pub fn context(&self) -> Option<u64> {
        self.context_tokens.or_else(|| model_ids::context_tokens(&self.id))
    }

    /// The id to use instead, when DeepSeek's own API is asked for a name that it has retired.
    pub fn successor(&self) -> Option<&'static str> {
        let current = model_ids::deepseek_id(&self.id)?;
        (self.endpoint.is_deepseek() && current != self.id).then_some(current)
    }
}
