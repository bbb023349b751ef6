//! Internal to reasonix-mcp-server: measured changes, undo and isolation.
//!
//! A [`Tracker`] brackets each step of a job and appends what the step changed, with the bytes
//! before and after, to the job's log. A [`ChangeLog`] folds that log into a [`ChangeSet`], which
//! can be shown, undone and applied. Nothing here writes in the user's `.git`.

mod activity;
mod change_log;
mod change_set;
mod copy;
mod diff;
mod error;
mod git;
mod net_changes;
mod parallel;
mod path;
mod restore;
pub mod review;
mod snapshot;
mod step;
mod store;
mod track;

pub use change_log::ChangeLog;
pub use change_set::{ChangeKind, ChangeSet, FileChange};
pub use copy::{PrivateCopy, Sharing};
pub use error::{Error, Result};
pub use git::project_root;
pub use path::display_path;
pub use restore::{Conflict, Outcome};
pub use track::Tracker;
