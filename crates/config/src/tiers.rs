//! Works out each tier's endpoint from what `[reasonix]` says for both and its own table for it.

use anyhow::{Result, anyhow};
use reasonix_control::{DEFAULT_BASE_URL, Toolset};
use reasonix_llm::{Endpoint, Headers, Model, Protocol};
use serde_json::{Map, Value};

use super::value::variable;

/// The variable that holds the key, unless `api_key_env` names another.
pub const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";

/// What one table says of a provider.
#[derive(Clone, Default)]
pub(super) struct ProviderTable {
    pub(super) base_url: Option<String>,
    pub(super) key: Option<KeySource>,
    /// What `api_key_env` last named, even if a later file's `api_key` has replaced that.
    pub(super) key_variable: Option<String>,
    pub(super) protocol: Option<Protocol>,
    pub(super) headers: Headers,
    pub(super) body: Map<String, Value>,
    pub(super) toolset: Option<Toolset>,
    pub(super) context_tokens: Option<u64>,
}

/// Where a key is.
#[derive(Clone)]
pub(super) enum KeySource {
    /// `source` is the file or variable that it stands in.
    Given { value: String, source: String },
    /// `source` is the file that names the variable.
    InVariable { name: String, source: String },
}

impl KeySource {
    pub(super) fn value(&self) -> Option<String> {
        match self {
            Self::Given { value, .. } => Some(value.clone()),
            Self::InVariable { name, .. } => variable(name),
        }
    }

    /// The file or variable that the key comes from.
    pub(super) fn source(&self) -> &str {
        match self {
            Self::Given { source, .. } => source,
            Self::InVariable { name, .. } => name,
        }
    }

    pub(super) fn variable(&self) -> Option<&str> {
        match self {
            Self::Given { .. } => None,
            Self::InVariable { name, .. } => Some(name),
        }
    }
}

impl ProviderTable {
    pub(super) fn base_url(&self) -> &str {
        self.base_url.as_deref().unwrap_or(DEFAULT_BASE_URL)
    }

    /// Whether a tier's table sends it to another server than the `shared` one.
    pub(super) fn is_apart_from(&self, shared: &Self) -> bool {
        let endpoint = |url| Endpoint::new(url, None).ok();
        let both = self.base_url.as_deref().and_then(endpoint).zip(endpoint(shared.base_url()));
        both.is_some_and(|(own, shared)| !own.is_same_server(&shared))
    }

    /// The key that a tier uses. One that was given for the shared server goes to no other.
    pub(super) fn key_over<'a>(&'a self, shared: &'a Self) -> Option<&'a KeySource> {
        if self.is_apart_from(shared) {
            self.key.as_ref()
        } else {
            self.key.as_ref().or(shared.key.as_ref())
        }
    }

    /// Fills in a tier's model from this, its own table, over the `shared` one.
    pub(super) fn apply(&self, shared: &Self, model: &mut Model) -> Result<()> {
        let (is_apart, key) = (self.is_apart_from(shared), self.key_over(shared));
        let inherited = shared.headers.clone();
        let inherited = if is_apart { inherited.public() } else { inherited };
        let base_url = self.base_url.as_deref().unwrap_or(shared.base_url());
        let endpoint =
            Endpoint::new(base_url, key.and_then(KeySource::value)).map_err(|cause| {
                anyhow!("{}: {cause}.", key.map_or("The config", KeySource::source))
            })?;
        // A tier with its own `base_url` on the private network is most likely a local server,
        // which needs no key.
        let may_go_without = endpoint.is_loopback() || is_apart && endpoint.is_nearby();
        model.needs_key = !may_go_without;
        model.endpoint = endpoint.with_headers(inherited.with(&self.headers));
        model.protocol =
            self.protocol.or(shared.protocol).unwrap_or(Protocol::usual_at(&model.endpoint));
        model.toolset = self.toolset.or(shared.toolset).unwrap_or_default();
        model.context_tokens = self.context_tokens.or(shared.context_tokens);
        model.body = shared.body.clone();
        model.body.extend(self.body.clone());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_asked_by_its_own_protocol_unless_the_config_names_one() {
        for (base_url, named, protocol) in [
            ("https://api.anthropic.com", None, Protocol::Messages),
            ("https://api.openai.com/v1", None, Protocol::Responses),
            ("https://api.openai.com/v1/chat/completions", None, Protocol::Chat),
            ("https://api.openai.com", Some(Protocol::Chat), Protocol::Chat),
            ("https://relay.test", None, Protocol::Chat),
        ] {
            let own = ProviderTable {
                base_url: Some(base_url.into()),
                protocol: named,
                ..ProviderTable::default()
            };
            let mut model = reasonix_control::Settings::default().pro;
            own.apply(&ProviderTable::default(), &mut model).unwrap();
            assert_eq!(model.protocol, protocol, "{base_url}");
        }
    }
}
