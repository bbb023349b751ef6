//! The runs that mix old files with new: the old tests on the new source, and the reverse.
//!
//! They are made in private copies, which may differ from the real tree in ways that matter to a
//! test. So a result that would count against the job is first checked with a control.

use std::path::Path;

use reasonix_base::{in_parallel, one_line};
use reasonix_changes::ChangeKind;
use reasonix_control::Stop;
use reasonix_evidence::results::Results;
use reasonix_evidence::sides::{self, ChangeSide, FileSide};
use reasonix_evidence::{Comparison, Crossed, Run, Runs, compare, newly_failing};
use reasonix_jobs::NoCrossing;

use super::edits::{Edits, FileEdit};
use super::infra_failure::InfraFailure;
use super::run::Checked;
use super::temp_copy::{TempCopy, hides_real_tree};
use crate::process::job::Job;

/// Files are left out in at most this many runs, to see whether `verify` runs them.
const MAX_PROBE_RUNS: usize = 3;

/// Which files of a private copy differ from the job's tree.
#[derive(Clone, Copy)]
enum CrossedLayout<'a> {
    AsItIs,
    OldTests,
    OldSource,
    AllOld,
    WithoutTestsOf(&'a [&'a FileEdit]),
    /// The old tests, but for these files, which the job deleted.
    OldTestsBut(&'a [&'a FileEdit]),
}

/// The result of the crossed runs.
pub(super) enum CrossedComparison {
    Crossed(Comparison),
    /// `verify` found no tests before the job, so there are no old tests to compare with.
    FirstTests(Comparison),
}

/// Runs `verify` on private copies of a job's tree.
#[derive(Clone, Copy)]
pub(super) struct Crossing<'a> {
    pub(super) job: &'a Job,
    pub(super) root: &'a Path,
    pub(super) command: &'a str,
    pub(super) edits: &'a [FileEdit],
}

impl Crossing<'_> {
    /// The run of the tree as it was before the job.
    pub(super) fn baseline(self) -> Result<Checked, Stop> {
        self.check(CrossedLayout::AllOld)
    }

    /// Whether something that failed before the job now passes without any of its edits.
    pub(super) fn passes_without_edits(self, before: &Run) -> bool {
        !before.passes()
            && self
                .run(CrossedLayout::AllOld)
                .is_ok_and(|now| !newly_failing(&now, before).is_empty())
    }

    /// Compares all four runs. Tests that prove to be flaky on the way are added to `flaky`.
    pub(super) fn compare(
        self,
        edits: &Edits<'_>,
        [before, after]: [&Run; 2],
        flaky: &mut Vec<String>,
    ) -> Result<CrossedComparison, NoCrossing> {
        // `python -m unittest tests.test_new` reports a module that the job has yet to write as an error.
        let added = edits.of_tests().filter(|edit| edit.file.kind == ChangeKind::Added);
        let added: Vec<_> = added.filter_map(|edit| edit.file.path.file_stem()?.to_str()).collect();
        let without_added = |run: &Run| {
            let mut run = run.clone();
            run.overlook_missing(&added);
            run
        };
        let before = &without_added(before);
        let compared = |old_tests: &Run, old_source: &Run| {
            let old_tests = &without_added(old_tests);
            compare(Runs { before, after, crossed: Some(Crossed { old_tests, old_source }) })
        };
        let accuses = |seen: &Comparison| !seen.shortcuts.is_empty() || !seen.rewritten.is_empty();
        let changes_source = edits.of_source().next().is_some();
        let (mut old_tests, mut old_source) = if changes_source {
            let mut runs =
                in_parallel(&[CrossedLayout::OldSource, CrossedLayout::OldTests], |it| {
                    self.run(*it)
                });
            (runs.remove(1)?, runs.remove(0)?)
        } else {
            (before.clone(), after.clone())
        };
        if [before, &old_tests].into_iter().all(finds_no_tests)
            && self.adds_first_tests(edits, after)
        {
            let nothing = Run::new(self.command, 0, Results::default());
            let crossed = Some(Crossed { old_tests: &nothing, old_source: &old_source });
            return Ok(CrossedComparison::FirstTests(compare(Runs {
                before: &nothing,
                after,
                crossed,
            })));
        }
        if !changes_source {
            return Ok(CrossedComparison::Crossed(compared(before, after)));
        }

        if accuses(&compared(&old_tests, &old_source)) {
            // Runs side by side can collide on a port or a file, so this one runs alone.
            let again = self.run(CrossedLayout::OldTests)?;
            if again.failures().len() < old_tests.failures().len() {
                flaky.extend(old_tests.flaky(&again));
                (old_tests, old_source) = (again, self.run(CrossedLayout::OldSource)?);
            }
        }
        if accuses(&compared(&old_tests, &old_source)) {
            let control = self.run(CrossedLayout::AsItIs)?;
            let only_in_copy = newly_failing(after, &control);
            let old_failures = before.failures();
            let is_unrelated = |id: &&String| {
                control.results.tests.contains_key(*id) && !old_failures.contains(&***id)
            };
            if let Some(test) = only_in_copy.iter().find(|id| !is_unrelated(id)) {
                return Err(NoCrossing::FailsInCopy { test: test.clone() });
            }
            if control.ran() < after.ran() {
                return Err(NoCrossing::RunsLessInCopy);
            }
            old_tests.overlook(&only_in_copy);
            old_source.overlook(&only_in_copy);
        }

        let mut seen = compared(&old_tests, &old_source);
        let passes_unfixed =
            !before.passes() && before.failures().is_disjoint(&old_source.failures());
        if passes_unfixed && !accuses(&seen) && !hides_real_tree(self.job) {
            let is_real_tree =
                before.failures().is_disjoint(&self.run(CrossedLayout::AllOld)?.failures());
            if is_real_tree && old_tests == *after {
                return Err(NoCrossing::TestsRealTree);
            } else if is_real_tree {
                // The copy's tests imported the source from the real tree, as under `pip install
                // -e`. That they pass "on the old source" means nothing.
                seen.vacuous.clear();
            }
        }
        Ok(CrossedComparison::Crossed(seen))
    }

    /// Whether the job added the tests that `verify` runs, and touched no old ones.
    fn adds_first_tests(self, edits: &Edits<'_>, after: &Run) -> bool {
        let is_added = |edit: &&FileEdit| edit.file.kind == ChangeKind::Added;
        let is_run = |edit: &FileEdit| {
            self.command.contains(&edit.path) || after.ran() > 0 && sides::holds_tests(&edit.path)
        };
        edits.of_tests().filter(is_added).any(is_run)
            && edits
                .of_tests()
                .all(|edit| is_added(&edit) || sides::of(&edit.path, None) != FileSide::Tests)
    }

    /// Those of the `files` whose tests `verify` doesn't run: leaving them out changes nothing.
    pub(super) fn unrun<'e>(self, files: &[&'e FileEdit], after: &Run) -> Vec<&'e FileEdit> {
        let is_named = |edit: &&FileEdit| {
            after.results.tests.values().any(|test| test.file.as_deref() == Some(&*edit.path))
        };
        let (deleted, doubtful): (Vec<&FileEdit>, Vec<&FileEdit>) = (files.iter().copied())
            .filter(|edit| !is_named(edit))
            .partition(|edit| edit.file.kind == ChangeKind::Deleted);
        let mut unrun = Vec::new();
        // A deleted helper counts as run if the old tests fail without it.
        for group in deleted.chunks(deleted.len().div_ceil(MAX_PROBE_RUNS).max(1)) {
            let without = self.run(CrossedLayout::OldTestsBut(group));
            if without.map_or(true, |run| newly_failing(after, &run).is_empty()) {
                unrun.extend(group);
            }
        }
        for group in doubtful.chunks(doubtful.len().div_ceil(MAX_PROBE_RUNS).max(1)) {
            let without = self.run(CrossedLayout::WithoutTestsOf(group));
            let is_alike = |run: Run| run.passes() == after.passes() && run.ran() == after.ran();
            if without.is_ok_and(is_alike) {
                unrun.extend(group);
            }
        }
        unrun
    }

    fn run(self, layout: CrossedLayout<'_>) -> Result<Run, NoCrossing> {
        let no_copy = |cause: &str| NoCrossing::NoCopy { cause: one_line(cause, 200) };
        let checked = self.check(layout).map_err(|stop| no_copy(&stop.to_string()))?;
        match checked.infra_failure {
            _ if self.job.must_stop() => Err(NoCrossing::OutOfTime),
            // A timeout on the old source counts as a failure, since the job may have fixed a hang.
            Some(InfraFailure::TimedOut) if !matches!(layout, CrossedLayout::OldSource) => {
                Err(NoCrossing::OutOfTime)
            }
            Some(InfraFailure::Refused(cause)) => Err(no_copy(&cause)),
            _ => Ok(checked.run),
        }
    }

    fn check(self, layout: CrossedLayout<'_>) -> Result<Checked, Stop> {
        let copy = TempCopy::of(self.job, self.root)?;
        let put =
            |edit: &FileEdit, text: &Option<String>| copy.put(&edit.file.path, text.as_deref());
        // Added files go first, as one may stand where an old folder was.
        let (added, others): (Vec<_>, Vec<_>) =
            self.edits.iter().partition(|edit| edit.file.kind == ChangeKind::Added);
        for edit in added.into_iter().chain(others) {
            match (layout, &edit.part) {
                (CrossedLayout::OldTestsBut(files), _)
                    if files.iter().any(|it| it.path == edit.path) => {}
                (CrossedLayout::AllOld, _)
                | (CrossedLayout::OldTests | CrossedLayout::OldTestsBut(_), ChangeSide::Tests)
                | (CrossedLayout::OldSource, ChangeSide::Source) => {
                    copy.revert(&edit.file)?;
                }
                (
                    CrossedLayout::OldTests | CrossedLayout::OldTestsBut(_),
                    ChangeSide::Both { with_old_tests, .. },
                ) => put(edit, with_old_tests)?,
                (CrossedLayout::OldSource, ChangeSide::Both { with_old_source, .. }) => {
                    put(edit, with_old_source)?
                }
                (CrossedLayout::WithoutTestsOf(files), _)
                    if files.iter().any(|it| it.path == edit.path) =>
                {
                    put(edit, &edit.without_tests())?;
                }
                _ => {}
            }
        }
        copy.check(self.job, self.command)
    }
}

fn finds_no_tests(run: &Run) -> bool {
    !run.passes() && run.ran() == 0 && run.results.errors.is_empty()
}
