//! What an endpoint says of its models and of the account. These calls are free and never retried.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

use super::Client;
use crate::error::Error;
use crate::net::rejection;
use crate::net::transport::TransportEvent;

const MAX_WAIT_TIME: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 16 << 20;

/// A model that an endpoint lists. Aliases that work may be missing from the list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ModelInfo {
    pub id: String,
    pub context_tokens: Option<u64>,
}

/// What is left in a DeepSeek account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Balance {
    /// Whether it is enough to make requests.
    pub available: bool,
    pub funds: Vec<Funds>,
}

/// An amount in one currency, as the provider wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Funds {
    pub currency: String,
    pub total: String,
}

impl Client {
    /// The models that the endpoint lists. On most endpoints this also proves the key.
    pub fn models(&self) -> Result<Vec<ModelInfo>, Error> {
        let (endpoint, root) = (&self.model.endpoint, self.api_root());
        let listing = self.get(endpoint.url(&root, "/models"))?;
        listed(&listing).ok_or_else(|| rejection::not_an_api(endpoint, 200, &listing.to_string()))
    }

    /// The account's balance, or `None` from an endpoint that doesn't tell it as DeepSeek does.
    pub fn balance(&self) -> Result<Option<Balance>, Error> {
        let endpoint = &self.model.endpoint;
        let report = match self.get(endpoint.balance_url(&self.api_root())) {
            Ok(report) => report,
            Err(error) if error.is_no_such_page() => return Ok(None),
            Err(error) => return Err(error),
        };
        let text = |value: &Value| value.as_str().map(|text| rejection::quote(endpoint, text));
        let funds = report["balance_infos"].as_array().into_iter().flatten().filter_map(|info| {
            Some(Funds { currency: text(&info["currency"])?, total: text(&info["total_balance"])? })
        });
        let funds = funds.collect();
        Ok(report["is_available"].as_bool().map(|available| Balance { available, funds }))
    }

    fn api_root(&self) -> String {
        self.model.protocol.wire().root(&self.model.endpoint)
    }

    fn get(&self, url: String) -> Result<Value, Error> {
        let endpoint = &self.model.endpoint;
        let waited = self.timeouts.first_token.min(MAX_WAIT_TIME);
        let deadline = Instant::now() + waited;
        let exchange =
            self.transport.send(url, self.model.protocol.wire().headers(endpoint), None)?;
        let TransportEvent::Head(head) = exchange.next(deadline, &|| false)? else {
            let cause = format!("no answer in {waited:?}");
            return Err(Error::Unreachable { endpoint: endpoint.to_string(), cause });
        };
        let body = exchange.rest(MAX_BODY_BYTES, deadline, &|| false);
        if !head.is_success() {
            return Err(rejection::of_response(endpoint, &head, &body));
        }
        serde_json::from_slice(&body).map_err(|_| {
            rejection::not_an_api(endpoint, head.status, &String::from_utf8_lossy(&body))
        })
    }
}

fn listed(listing: &Value) -> Option<Vec<ModelInfo>> {
    let models = listing.get("data").or(listing.is_array().then_some(listing))?;
    let describe = |model: &Value| {
        let sizes = ["context_window", "context_length", "max_model_len", "max_input_tokens"];
        let context_tokens = sizes.iter().find_map(|name| model[name].as_u64());
        Some(ModelInfo { id: model["id"].as_str()?.replace(char::is_control, ""), context_tokens })
    };
    // Ollama with no model pulled lists null.
    Some(models.as_array().into_iter().flatten().filter_map(describe).collect())
}
