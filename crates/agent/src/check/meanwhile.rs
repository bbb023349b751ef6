//! Other people's edits while a job works in their tree. They make its baseline stale, so the job
//! would get the credit for a test that they fixed, and the blame for one that they removed.

use std::path::Path;
use std::time::SystemTime;

use reasonix_evidence::Run;

use super::project;
use crate::tree::Worktree;

/// Whether someone else has saved a file, or removed one with tests, since the run `before` began.
/// `cwd` is where that ran, relative to the tree.
pub(super) fn has_other_edits(
    worktree: &Worktree,
    cwd: &Path,
    before: &Run,
    began: SystemTime,
) -> bool {
    let Worktree { root, tracker, .. } = worktree;
    // A date in the future says nothing of when a file was written.
    let is_recent = |path: &Path| {
        let modified = path.symlink_metadata().and_then(|it| it.modified());
        modified.is_ok_and(|time| time > began && time <= SystemTime::now())
    };
    let is_others = |path: &Path| path.strip_prefix(root).is_ok_and(|it| tracker.is_others(it));
    let is_saved = |entry: ignore::DirEntry| {
        let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
        !is_dir && is_recent(entry.path()) && is_others(entry.path())
    };
    let is_removed = |file: &str| {
        let path = root.join(cwd).join(file);
        !path.exists() && path.parent().is_some_and(is_recent) && is_others(&path)
    };
    let mut files: Vec<_> =
        before.results.tests.values().filter_map(|test| test.file.as_deref()).collect();
    files.dedup();
    files.into_iter().any(is_removed) || project::walk(root).any(is_saved)
}
