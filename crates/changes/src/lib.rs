//! Internal to reasonix-mcp-server: measured changes, undo and isolation.
//!
//! A [`Tracker`] brackets each step of a job and appends what the step changed, with the bytes
//! before and after, to the job's log. A [`ChangeLog`] folds that log into a [`ChangeSet`], which
//! can be shown, undone and applied. Nothing here writes in the user's `.git`.

mod activity;
mod blob;
mod change_log;
mod change_set;
mod diff;
mod error;
mod git;
mod lock;
mod log;
mod merge;
mod net;
mod node;
mod parallel;
mod path;
mod private_copy;
mod restore;
pub mod review;
mod snapshot;
mod step;
mod text;
mod tracker;

pub use change_log::ChangeLog;
pub use change_set::{ChangeKind, ChangeSet, FileChange};
pub use error::{Error, Result};
pub use git::project_root;
pub use path::display_path;
pub use private_copy::{PrivateCopy, Sharing};
pub use restore::{Conflict, Outcome};
pub use tracker::Tracker;
