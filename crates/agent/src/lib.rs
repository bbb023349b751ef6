//! Internal to reasonix-mcp-server: the worker, which is the process that does a job.
//!
//! `process` accepts the order and takes a slot. `work` has one module for each kind of job. They
//! hold a conversation with the model (`turn`) in a `tree`, and `check` what came of it.

mod check;
mod process;
mod tree;
mod turn;
mod work;

pub use check::{Checked, InfraFailure, run_verify, verify_in_project};
pub use process::run_worker_if_asked;
pub use work::review::{MAX_DIFF_BYTES, split};
