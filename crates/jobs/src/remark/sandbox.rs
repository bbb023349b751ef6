//! Remarks on what the sandbox did to a command.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutSandbox {
    Hint(String),
    Gaps(String),
    CannotRun { cause: String },
    ProtectedChanged,
    ProtectedMaybeChanged,
}

impl Display for AboutSandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hint(hint) => write!(f, "{hint}"),
            Self::Gaps(gaps) => write!(f, "{gaps}"),
            Self::CannotRun { cause } => write!(f, "A command could not run: {cause}."),
            Self::ProtectedChanged => write!(f, "protected, but a command changed it."),
            Self::ProtectedMaybeChanged => {
                write!(f, "changed while a command ran. Check it, unless you changed it yourself.")
            }
        }
    }
}
