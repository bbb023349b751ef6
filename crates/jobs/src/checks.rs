//! What is stored of a job's checks.

use serde::{Deserialize, Serialize};

/// A command and its exit code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub exit: i32,
}

/// What `verify` has said so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    pub exit_before: Option<i32>,
    pub exit: Option<i32>,
    pub attempts: u32,
    pub tail: String,
}

/// What the tests show of a job's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {}
