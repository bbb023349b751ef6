//! What requests use and cost.

mod estimate;
mod prices;
mod usage;

use jiff::Timestamp;

use crate::model::Model;

pub(crate) use estimate::estimate;
pub use prices::Prices;
pub use usage::{Bill, Price, Usage};

/// The usage of one request, in the same terms for every protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RequestTokens {
    /// The whole prompt, `cached` and `cache_write` included.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    /// The provider's own figure, which wins over any price.
    pub cost_usd: Option<f64>,
}

impl Model {
    /// The bill for a request to this model, which the model `served` answered.
    pub(crate) fn bill(&self, served: Option<&str>, tokens: RequestTokens, at: Timestamp) -> Bill {
        let RequestTokens { input, cached, cache_write, output, cost_usd } = tokens;
        let mut bill = Bill {
            model: self.id.clone(),
            served_by: served.filter(|&id| id != self.id).map(str::to_owned),
            input,
            cached,
            cache_write,
            output,
            ..Bill::default()
        };
        if cost_usd.is_none() {
            let (prices, ran) = (&self.prices, served.unwrap_or(&self.id));
            // The price is that of the model that really ran, unless the user set one for the id
            // that we asked for.
            bill.price = (prices.own(&self.id))
                .or_else(|| prices.for_prompt(ran, input, at))
                .or_else(|| prices.for_prompt(&self.id, input, at).filter(|_| self.goes_by(ran)));
            bill.stand_in = bill.price.is_none().then(|| prices::stand_in(ran));
        }
        let cost_usd = cost_usd.or(bill.price.map(|price| price.cost_of(&bill)));
        Bill { cost_usd: cost_usd.map(usage::round_dollars), ..bill }
    }

    /// Whether an id in a reply is another name for this model. A provider may answer with any name
    /// of the same family. A local server runs what it has loaded, whatever it is asked for, so
    /// there only a snapshot counts, such as `deepseek-flash-1214`.
    fn goes_by(&self, served: &str) -> bool {
        let (asked, served) = (self.id.to_ascii_lowercase(), served.to_ascii_lowercase());
        if self.endpoint.is_nearby() {
            let suffix = served.rsplit('/').next().and_then(|name| name.strip_prefix(&asked));
            return suffix.is_some_and(|it| it.chars().all(|c| c == '-' || c.is_ascii_digit()));
        }
        asked.split('-').next().is_some_and(|family| served.contains(family))
    }
}
