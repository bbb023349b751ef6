//! Remarks on the model's provider and its bill.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutProvider {
    Unmetered,
    Estimated,
    Unpriced {
        model: String,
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
        matches!(self, Self::Unmetered | Self::Estimated | Self::Unpriced { .. })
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
            Self::Estimated => write!(f, "The provider reported no usage, so it is estimated."),
            Self::Unpriced { model } => write!(
                f,
                "{model} has no known price, so max_cost cannot limit it. Set [reasonix.prices.\"{model}\"]."
            ),
        }
    }
}
