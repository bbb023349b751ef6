//! Remarks on what the sandbox did to a command.

use std::fmt::{self, Display};

use reasonix_sandbox::{Level, Obstacle};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutSandbox {
    /// A command most likely failed for this reason.
    Obstacle(Obstacle),
    /// Commands ran with rules that nothing enforced.
    Gaps(Level),
    CannotRun {
        cause: String,
    },
    ProtectedChanged,
    ProtectedMaybeChanged,
}

impl Display for AboutSandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Obstacle(obstacle) => obstacle.fmt(f),
            Self::Gaps(level) => f.write_str(&level.not_enforced().unwrap_or_default()),
            Self::CannotRun { cause } => write!(f, "A command could not run: {cause}."),
            Self::ProtectedChanged => write!(f, "protected, but a command changed it."),
            Self::ProtectedMaybeChanged => {
                write!(f, "changed while a command ran. Check it, unless you changed it yourself.")
            }
        }
    }
}
