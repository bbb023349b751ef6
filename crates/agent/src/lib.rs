//! Internal to reasonix-mcp-server: the worker, and how other processes start and stop one.
//!
//! `launch` starts a process that runs `worker`. That takes a slot and runs `task` or `review`,
//! which hold a `conversation` with the model, and then `ending` measures what the job left.

mod billing;
mod brief;
mod citations;
mod compact;
mod conversation;
mod delegate;
mod dispatch;
mod ending;
mod inherit;
mod installed;
mod job;
mod judge;
mod launch;
mod lease;
mod repetition;
pub mod review;
mod settings;
mod shell;
mod site;
mod stop;
mod supervise;
mod suspicion;
mod task;
mod verify;
mod worker;

pub use brief::host_instruction;
pub use launch::{LaunchError, Order, Tether, Work, launch};
pub use settings::{Model, Rung, Settings};
pub use supervise::{cancel, settle, tree_usage, wait};
pub use verify::verify_in_project;
pub use worker::run_worker_if_asked;
