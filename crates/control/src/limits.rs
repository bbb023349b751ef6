//! What the host should know about a job's list of changes.

use reasonix_changes::ChangeSet;
use reasonix_jobs::AboutTree;

/// What undo cannot cover, and what it would revert although it may be someone else's.
pub(crate) fn limits_of_undo(changes: &ChangeSet, _paths: &[String]) -> Vec<AboutTree> {
    let notes = changes.notes().iter().filter(|note| !note.is_only_for_undo());
    notes.cloned().map(AboutTree::Changes).collect()
}
