//! Remarks on the model's provider and its bill.

use std::fmt::{self, Display};

use reasonix_llm::Price;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutProvider {
    /// Only in jobs stored by an earlier release, which left a broken reply out of the bill.
    Unmetered,
    Estimated,
    /// A local model, which the default cap doesn't limit.
    Unpriced {
        model: String,
    },
    /// The model's cost is unknown, and its tokens count toward the cap at this price.
    StandInPrice {
        model: String,
        price: Price,
    },
    /// The job was stopped while the provider kept a request waiting.
    EndedWaiting {
        cause: String,
    },
    ReasoningOff {
        model: String,
    },
}

impl AboutProvider {
    /// A child's bill is part of its parent's, so the parent repeats these.
    pub(crate) fn is_about_bill(&self) -> bool {
        !matches!(self, Self::EndedWaiting { .. } | Self::ReasoningOff { .. })
    }
}

impl Display for AboutProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmetered => write!(
                f,
                "A reply broke off before its usage came, so the provider may bill more than usage shows."
            ),
            Self::EndedWaiting { cause } => {
                write!(f, "The job ended while it waited for the provider: {cause}.")
            }
            Self::ReasoningOff { model } => write!(
                f,
                "{model} ran without reasoning, as it can't use that with tools in chat completions. Set protocol = \"responses\"."
            ),
            Self::Estimated => write!(
                f,
                "usage is partly estimated from characters, as a reply broke off or came without its count."
            ),
            Self::Unpriced { model } => write!(
                f,
                "{model} has no known price, and is local, so only a max_cost that you set limits it. Set [reasonix.prices.\"{model}\"], to 0 if it is free."
            ),
            Self::StandInPrice { model, price: Price { input, cached, output, .. } } => write!(
                f,
                "{model} has no known price, so max_cost counts it at a stand-in price: ${input} input, ${cached} cached and ${output} output per million tokens. Set [reasonix.prices.\"{model}\"]."
            ),
        }
    }
}
