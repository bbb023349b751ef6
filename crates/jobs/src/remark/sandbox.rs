//! Remarks on what the sandbox did to a command.

use derive_more::Display;
use reasonix_sandbox::{Level, Obstacle};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutSandbox {
    /// A command most likely failed for this reason.
    #[display("{_0}")]
    Obstacle(Obstacle),
    /// Commands ran with rules that nothing enforced.
    #[display("{}", _0.not_enforced().unwrap_or_default())]
    Gaps(Level),
    #[display("A command could not run: {cause}.")]
    CannotRun { cause: String },
    #[display("protected, but a command changed it.")]
    ProtectedChanged,
    #[display("changed while a command ran. Check it, unless you changed it yourself.")]
    ProtectedMaybeChanged,
}
