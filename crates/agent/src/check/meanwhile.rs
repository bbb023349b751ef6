//! Other people's edits while a job works in their tree. They make its baseline stale, so the job
//! would get the credit for a test that they fixed, and the blame for one that they removed.

use std::cell::OnceCell;
use std::path::Path;
use std::time::SystemTime;

use reasonix_evidence::{Comparison, Run};

use super::crossed::Crossing;
use super::project;
use crate::tree::Worktree;

/// Corrects the comparisons of one check, with one more run if that is needed.
pub(super) struct Meanwhile<'a> {
    crossing: Crossing<'a>,
    before: &'a Run,
    without_job: OnceCell<Option<Run>>,
}

impl<'a> Meanwhile<'a> {
    pub(super) fn new(crossing: Crossing<'a>, before: &'a Run) -> Self {
        Self { crossing, before, without_job: OnceCell::new() }
    }

    /// Takes out of `seen` what is not the job's doing, and returns those tests.
    pub(super) fn discount(&self, seen: &mut Comparison) -> Vec<String> {
        if !seen.concerns_job() {
            return Vec::new();
        }
        let measure = || self.crossing.baseline().ok().map(|checked| checked.run);
        let without_job = self.without_job.get_or_init(measure).as_ref();
        without_job.map(|run| seen.discount(self.before, run)).unwrap_or_default()
    }
}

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
