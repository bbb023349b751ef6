//! Remarks on the model's provider and its bill.

use derive_more::Display;
use reasonix_llm::Price;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutProvider {
    /// Only in jobs stored by an earlier release, which left a broken reply out of the bill.
    #[display(
        "A reply broke off before its usage came, so the provider may bill more than usage \
         shows."
    )]
    Unmetered,
    #[display(
        "usage is partly estimated from characters, as a reply broke off or came without its \
         count."
    )]
    Estimated,
    /// A local model, which the default cap doesn't limit.
    #[display(
        "{model} has no known price, and is local, so only a max_cost that you set limits it. \
         Set [reasonix.prices.\"{model}\"], to 0 if it is free."
    )]
    Unpriced { model: String },
    /// The model's cost is unknown, and its tokens count toward the cap at this price.
    #[display(
        "{model} has no known price, so max_cost counts it at a stand-in price: ${} input, ${} \
         cached and ${} output per million tokens. Set [reasonix.prices.\"{model}\"].",
        price.input,
        price.cached,
        price.output
    )]
    StandInPrice { model: String, price: Price },
    /// The job was stopped while the provider kept a request waiting.
    #[display("The job ended while it waited for the provider: {cause}.")]
    EndedWaiting { cause: String },
    #[display(
        "{model} ran without reasoning, as it can't use that with tools in chat completions. Set \
         protocol = \"responses\"."
    )]
    ReasoningOff { model: String },
}

impl AboutProvider {
    /// A child's bill is part of its parent's, so the parent repeats these.
    pub(crate) fn is_about_bill(&self) -> bool {
        !matches!(self, Self::EndedWaiting { .. } | Self::ReasoningOff { .. })
    }
}
