//! Internal to reasonix-mcp-server: what any process does to a job.
//!
//! [`launch`] hands an [`Order`] to a new worker process. After that, any process can [`wait`] for
//! the job, [`cancel`] it, or [`settle`] it, which ends a job whose worker has died.

pub mod deadline;
mod ending;
mod launch;
mod order;
mod settings;
mod stop;
mod supervise;

pub use ending::record_result;
pub use launch::{Acknowledgement, LaunchError, Tether, WORKER_MODE, launch};
pub use order::{Material, Order};
pub use settings::*;
pub use stop::Stop;
pub use supervise::{cancel, note_worker, settle, tree_usage, wait};
