//! What requests use and cost.

mod prices;
mod usage;

use jiff::Timestamp;

pub use prices::Prices;
pub use usage::{Bill, Price, Usage};

/// The usage of one request, in the same terms for every protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tokens {
    /// The whole prompt, `cached` and `cache_write` included.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    /// The provider's own figure, which wins over any price.
    pub cost_usd: Option<f64>,
}

impl Prices {
    /// The bill for a request to the model `asked`, which the model `served` answered.
    pub(crate) fn bill(
        &self,
        asked: &str,
        served: Option<&str>,
        tokens: Tokens,
        at: Timestamp,
    ) -> Bill {
        let Tokens { input, cached, cache_write, output, cost_usd } = tokens;
        let mut bill = Bill {
            model: asked.to_owned(),
            served_by: served.filter(|&id| id != asked).map(str::to_owned),
            input,
            cached,
            cache_write,
            output,
            ..Bill::default()
        };
        if cost_usd.is_none() {
            // A provider charges for the model that ran, but the user's word on a price is final.
            bill.price = (self.own(asked))
                .or_else(|| self.for_prompt(served?, input, at))
                .or_else(|| self.for_prompt(asked, input, at));
        }
        let cost_usd = cost_usd.or(bill.price.map(|price| price.cost_of(&bill)));
        Bill { cost_usd: cost_usd.map(usage::round_dollars), ..bill }
    }
}
