//! Internal to reasonix-mcp-server: measured changes, undo and isolation.
//!
//! A [`Tracker`] hears of each write that a job is about to make, and appends the bytes before and
//! after to the job's [`Patch`]. Patches fold into a [`ChangeSet`], which can be shown. The project's
//! [`OperationLog`] moves them into the project and out of it, and knows where each one is.

mod change_set;
mod copy;
mod diff;
mod error;
mod file_change;
pub mod git;
mod net_changes;
mod note;
mod operations;
mod parallel;
mod patch;
mod path;
mod restore;
pub mod review;
mod store;
mod track;
mod tree;

pub use change_set::ChangeSet;
pub use copy::shadow::ShadowPlace;
pub use copy::{PrivateCopy, Rerouting, Sharing, copy_file};
pub use diff::CONTEXT_LINES;
pub use error::{Error, Result};
pub use file_change::{ChangeKind, ChangeLine, Detail, FileChange};
pub use git::{git_command, project_root};
pub use note::Note;
pub use operations::{
    Action, Commit, Committed, Operation, OperationLog, Placement, Position, Side,
};
pub use patch::{Patch, Stack};
pub use path::{RelPath, display_path};
pub use restore::{Conflict, MergeResult, OnConflict, Reason};
pub use store::clone::can_clone;
pub use store::node::stamp;
pub use track::{Checkpoint, NotCarried, StepReport, Tracker};
