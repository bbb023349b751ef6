//! What requests used and cost.

use std::ops::AddAssign;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// Input that missed the cache.
    #[serde(deserialize_with = "dollars")]
    pub input: f64,
    /// Input that hit the cache.
    #[serde(deserialize_with = "dollars")]
    pub cached: f64,
    #[serde(deserialize_with = "dollars")]
    pub output: f64,
    /// Input that was written to the cache, where that costs more than `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

/// A negative price, or one that is not a number, would switch the budget off unseen.
fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match f64::deserialize(deserializer)? {
        amount if amount.is_finite() && amount >= 0.0 => Ok(amount),
        amount => Err(D::Error::custom(format!("a price must be 0 or more, not {amount}"))),
    }
}

impl Price {
    /// The cost in US dollars of these tokens, where `input` includes `cached`.
    pub fn cost(&self, input: u64, cached: u64, output: u64) -> f64 {
        let missed = input.saturating_sub(cached);
        (missed as f64 * self.input + cached as f64 * self.cached + output as f64 * self.output)
            / 1e6
    }

    /// What a bill's tokens would cost at this price, cache writes included.
    pub fn cost_of(&self, bill: &Bill) -> f64 {
        let surcharge = self.cache_write.map_or(0.0, |price| price - self.input);
        self.cost(bill.input, bill.cached, bill.output) + bill.cache_write as f64 * surcharge / 1e6
    }
}

/// What one request used and cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bill {
    /// The model id that was asked for.
    pub model: String,
    /// The id in the provider's reply, where that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// Prompt tokens, `cached` and `cache_write` included.
    pub input: u64,
    pub cached: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write: u64,
    /// Completion tokens, reasoning included.
    pub output: u64,
    /// The price applied. `None` when the model has none, or the provider gave the cost itself.
    pub price: Option<Price>,
    pub cost_usd: Option<f64>,
    /// With no `cost_usd`: the price at which the request counts toward a budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<Price>,
    /// The reply broke off, or came without usage, so tokens were counted from characters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Bill {
    /// The id of the model that really ran.
    pub fn model_id(&self) -> &str {
        self.served_by.as_deref().unwrap_or(&self.model)
    }

    /// The US dollars that it takes from a budget.
    pub fn counted_usd(&self) -> f64 {
        self.cost_usd.or(self.stand_in.map(|price| price.cost_of(self))).unwrap_or_default()
    }
}

fn is_zero(tokens: &u64) -> bool {
    *tokens == 0
}

/// A sum of bills. The default is no requests, at a cost of zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Prompt tokens, `cached` included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub requests: u64,
    /// `None` if any bill had no price, since a partial sum would be mistaken for the total.
    pub cost_usd: Option<f64>,
    /// Some of the tokens were counted from characters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Default for Usage {
    fn default() -> Self {
        Self { input: 0, cached: 0, output: 0, requests: 0, cost_usd: Some(0.0), estimated: false }
    }
}

impl Usage {
    /// Counts one more request.
    pub fn add(&mut self, bill: &Bill) {
        let &Bill { input, cached, output, cost_usd, estimated, .. } = bill;
        *self += Self { input, cached, output, requests: 1, cost_usd, estimated };
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.output = self.output.saturating_add(other.output);
        self.requests = self.requests.saturating_add(other.requests);
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(a, b)| round_dollars(a + b));
        self.estimated = self.estimated || other.estimated;
    }
}

/// Rounds far below the price of a token, so that 0.0003 isn't shown as 0.00030000000000000003.
pub(super) fn round_dollars(dollars: f64) -> f64 {
    (dollars * 1e12).round() / 1e12
}
