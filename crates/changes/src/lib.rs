//! Internal to reasonix-mcp-server: measured changes, undo and isolation.
//!
//! A [`Tracker`] hears of each write that a job is about to make, and appends the bytes before and
//! after to the job's log. A [`ChangeLog`] folds that log into a [`ChangeSet`], which can be shown,
//! undone and applied. Nothing here writes in the project's own `.git`.

mod change_log;
mod change_set;
mod copy;
mod diff;
mod error;
mod file_change;
mod git;
mod net_changes;
mod note;
mod parallel;
mod path;
mod restore;
pub mod review;
mod snapshot;
mod store;
mod track;
mod tree;

pub use change_log::ChangeLog;
pub use change_set::ChangeSet;
pub use copy::{PrivateCopy, Sharing};
pub use diff::CONTEXT_LINES;
pub use error::{Error, Result};
pub use file_change::{ChangeKind, ChangeLine, Detail, FileChange};
pub use git::{git_command, project_root};
pub use note::{Names, Note};
pub use path::display_path;
pub use restore::{Conflict, OnConflict, Outcome, Reason};
pub use track::{Checkpoint, StepReport, Tracker};
