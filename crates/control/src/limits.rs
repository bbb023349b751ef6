//! What the host should know about a job's list of changes.

use reasonix_changes::ChangeSet;
use reasonix_jobs::AboutTree;

/// What undo cannot cover, and what it would revert although it may be someone else's.
pub(crate) fn limits_of_undo(changes: &ChangeSet, paths: &[String]) -> Vec<AboutTree> {
    let mut uncertain = changes.files().iter().zip(paths).filter(|(file, _)| file.uncertain);
    let first = uncertain.next().map(|(_, path)| path.clone());
    let disputed = first.map(|first| AboutTree::Uncertain { first, more: uncertain.count() });
    changes.uncovered().iter().cloned().map(AboutTree::Uncovered).chain(disputed).collect()
}
