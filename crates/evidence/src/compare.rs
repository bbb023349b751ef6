//! Compares up to four runs of `verify`, test by test.

use std::collections::BTreeSet;

use reasonix_base::count;

use crate::results::{TestState, TestStatus};
use crate::run::{Run, RunIndex};

/// The runs of one command on a job's files.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    /// The old source with the old tests.
    pub before: &'a Run,
    /// The new source with the new tests.
    pub after: &'a Run,
    /// `None` if no test-side file changed.
    pub crossed: Option<Crossed<'a>>,
}

/// The runs that mix the old files with the new.
#[derive(Clone, Copy)]
pub struct Crossed<'a> {
    /// The old tests on the new source.
    pub old_tests: &'a Run,
    /// The new tests on the old source.
    pub old_source: &'a Run,
}

/// What became of the tests. Each list holds ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// Tests that fail on the old source and pass on the new. A test that the job edited counts
    /// only if its old version passes too.
    pub fixed: Vec<String>,
    /// Those of `fixed` that the job wrote or extended.
    pub own: Vec<String>,
    /// Tests that fail now, and didn't before.
    pub broken: Vec<String>,
    pub still_failing: Vec<String>,
    /// Tests that fail now, and that the baseline stopped before reaching.
    pub unexplained: Vec<String>,
    /// Tests that failed before and are now passing or gone, although their old version still fails
    /// on the new source. The job changed the test instead of fixing the code.
    pub shortcuts: Vec<String>,
    /// Tests that passed before, and whose old version fails on the new source.
    pub rewritten: Vec<String>,
    pub skipped: Vec<String>,
    pub removed: Vec<String>,
    /// Fixed tests that the job edited so that they pass on the old source too.
    pub vacuous: Vec<String>,
    /// Tests that failed before and are missing from the output, although no test file is the
    /// cause.
    pub vanished: Vec<String>,
    /// How many passing tests have new ids. Some may be removed tests under other names.
    pub added: usize,
}

impl Comparison {
    /// Whether all that fails is known to have failed before.
    pub fn has_only_old_failures(&self) -> bool {
        self.broken.is_empty() && self.unexplained.is_empty()
    }
}

/// What fails in `after`, and is not known to fail in `before`.
pub fn newly_failing(before: &Run, after: &Run) -> Vec<String> {
    let comparison = compare(Runs { before, after, crossed: None });
    [comparison.broken, comparison.unexplained].concat()
}

/// Works out what became of each test that any of the runs names.
pub fn compare(runs: Runs<'_>) -> Comparison {
    let Runs { before, after, crossed } = runs;
    let mut comparer = Comparer {
        before: RunIndex::of(before),
        after: RunIndex::of(after),
        old_tests: RunIndex::of(crossed.map_or(after, |it| it.old_tests)),
        old_source: RunIndex::of(crossed.map_or(before, |it| it.old_source)),
        is_crossed: crossed.is_some(),
        comparison: Comparison::default(),
    };
    comparer.failures();
    // If no test file changed and the run still shows no tests, its output was cut, as by `| tail`.
    // The tests are not gone.
    let shows_nothing = after.results.ran_no_test() && after.results.counts.total() == 0;
    if crossed.is_some() || !shows_nothing {
        comparer.old_tests();
        comparer.old_suite_failures();
        comparer.unnamed_losses();
    }
    if crossed.is_some() {
        let existing = comparer.comparison.fixed.len();
        comparer.new_tests();
        comparer.comparison.own = comparer.comparison.fixed[existing..].to_vec();
    }
    let is_new = |id: &&str| !comparer.before.names(id);
    comparer.comparison.added = after.results.ids(TestStatus::Passed).filter(is_new).count();
    comparer.comparison
}

struct Comparer<'a> {
    before: RunIndex<'a>,
    after: RunIndex<'a>,
    old_tests: RunIndex<'a>,
    old_source: RunIndex<'a>,
    is_crossed: bool,
    comparison: Comparison,
}

impl Comparer<'_> {
    /// Sorts what fails after the job by whether it failed before.
    fn failures(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        for id in after.results.ids(TestStatus::Failed) {
            let is_new = self.old_tests.test(id) == TestState::Absent;
            let list = match self.before.test(id) {
                TestState::Named(TestStatus::Failed) => {
                    let parts = after.results.tests[id].parts_beyond(&before.results.tests[id]);
                    self.comparison
                        .broken
                        .extend(parts.into_iter().map(|part| format!("{id} {part}")));
                    &mut self.comparison.still_failing
                }
                TestState::Blocked if !is_new => &mut self.comparison.still_failing,
                TestState::Unknown if !is_new && !before.passes() => {
                    &mut self.comparison.unexplained
                }
                _ => &mut self.comparison.broken,
            };
            list.push(id.into());
        }
        let has_grown = after.results.unnamed().failed > before.results.unnamed().failed;
        for id in self.after.suite_failures() {
            let list = if self.before.has_suite_failure(id) && !has_grown {
                &mut self.comparison.still_failing
            } else if self.before.has_recovered(id, before) {
                &mut self.comparison.broken
            } else {
                &mut self.comparison.unexplained
            };
            list.push(id.into());
        }
        // If the runner crashes after an old failure, the only sign of the crash is that tests
        // which used to pass are missing.
        if !after.passes() && after.results.stopped_early {
            let unreached = |id: &&str| !self.after.names(id) && !self.after.is_blocked(id);
            let lost = before.results.ids(TestStatus::Passed).filter(unreached);
            self.comparison.unexplained.extend(lost.take(1).map(String::from));
        }
    }

    /// Follows each old test that doesn't fail after the job.
    fn old_tests(&mut self) {
        let (before, after, old_tests) = (self.before.run, self.after.run, self.old_tests.run);
        let ids: BTreeSet<&String> =
            before.results.tests.keys().chain(old_tests.results.tests.keys()).collect();
        // Some runners only count their passes. An unnamed test passed only if that count didn't
        // drop.
        let all_ran = old_tests.ran() >= before.ran()
            || !self.is_crossed && after.results.counts.skipped <= before.results.counts.skipped;
        for id in ids {
            let now = self.after.test(id);
            if self.after.fails(id) || now == TestState::Unknown && !after.passes() {
                continue;
            }
            let old_form = self.old_tests.test(id);
            let passes = old_form == TestState::Named(TestStatus::Passed)
                || old_form == TestState::NotFailed && all_ran;
            let fails = self.old_tests.fails(id);
            // `before` and `old_tests` ran the same test files, so a test missing from one wasn't
            // removed. Its id may hold a random value, or a cached run may print less.
            let is_merely_absent = !self.old_tests.names(id)
                && !fails
                && old_tests.results.counts.skipped <= before.results.counts.skipped
                && (old_form != TestState::Unknown || old_tests.passes());
            let comparison = &mut self.comparison;
            let was_running = match self.before.test(id) {
                TestState::Named(TestStatus::Failed) if !passes => {
                    let is_replaced = old_tests.passes() && old_tests.ran() >= before.ran();
                    let list = match is_merely_absent {
                        true if is_replaced => &mut comparison.fixed,
                        true => &mut comparison.vanished,
                        false => &mut comparison.shortcuts,
                    };
                    list.push(id.clone());
                    continue;
                }
                TestState::Named(_) if is_merely_absent && !passes => false,
                TestState::Absent => false,
                TestState::Blocked | TestState::Unknown if fails && !before.passes() => {
                    comparison.shortcuts.push(id.clone());
                    continue;
                }
                TestState::Named(TestStatus::Passed)
                | TestState::NotFailed
                | TestState::Unknown
                    if fails =>
                {
                    comparison.rewritten.push(id.clone());
                    continue;
                }
                TestState::Named(TestStatus::Failed) | TestState::Blocked if passes => {
                    comparison.fixed.push(id.clone());
                    if self.old_source.test(id) == TestState::Named(TestStatus::Passed) {
                        comparison.vacuous.push(id.clone());
                    }
                    true
                }
                TestState::Named(status) => status == TestStatus::Passed,
                _ => passes,
            };
            match now {
                TestState::Named(TestStatus::Skipped) if was_running => {
                    comparison.skipped.push(id.clone())
                }
                TestState::Absent | TestState::Unknown if was_running => {
                    comparison.removed.push(id.clone())
                }
                _ => {}
            }
        }
    }

    /// Does what [`Self::old_tests`] does, for failures that belong to no single test: a file that
    /// didn't load, or a command whose output names no tests.
    fn old_suite_failures(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        let is_green = |id: &&str| after.passes() || self.after.has_recovered(id, before);
        let comparison = &mut self.comparison;
        for id in self.before.suite_failures().filter(is_green) {
            let is_recovered = self.old_tests.has_recovered(id, before);
            let list = match is_recovered {
                true => &mut comparison.fixed,
                false if self.old_tests.run.passes() => &mut comparison.vanished,
                false => &mut comparison.shortcuts,
            };
            if !self.before.is_covered_by(id, list) {
                list.push(id.into());
            }
            if is_recovered && !before.results.is_readable() && self.old_source.run.passes() {
                comparison.vacuous.push(id.into());
            }
        }
        for id in self.old_tests.suite_failures().filter(is_green) {
            let is_covered = [&comparison.rewritten, &comparison.shortcuts]
                .into_iter()
                .any(|listed| self.old_tests.is_covered_by(id, listed));
            if !is_covered && !self.before.has_suite_failure(id) {
                comparison.rewritten.push(id.into());
            }
        }
    }

    /// Where a runner only counts its passes, a lower count is all that shows a lost test.
    fn unnamed_losses(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        let may_differ =
            self.is_crossed || after.results.counts.skipped > before.results.counts.skipped;
        let comparison = &mut self.comparison;
        let named = [
            &comparison.shortcuts,
            &comparison.rewritten,
            &comparison.skipped,
            &comparison.removed,
        ];
        let named: usize = named.into_iter().map(Vec::len).sum();
        let old = if self.is_crossed { self.old_tests.run } else { before };
        let lost = old.ran().saturating_sub(after.ran() + named);
        let has_ended = after.passes() || !after.results.stopped_early && after.ran() > 0;
        if lost > 0 && may_differ && has_ended && old.results.unnamed().passed > 0 {
            comparison.skipped.push(count(lost, "unnamed test"));
        }
    }

    /// Finds the tests that the job wrote or extended, and that need its source.
    fn new_tests(&mut self) {
        let (after, old_source) = (self.after.run, self.old_source.run);
        let comparison = &mut self.comparison;
        let accounted: BTreeSet<String> =
            [&comparison.fixed, &comparison.shortcuts, &comparison.rewritten]
                .into_iter()
                .flatten()
                .cloned()
                .collect();
        let is_new = |id: &str| match self.before.test(id) {
            TestState::Named(_) => false,
            seen => seen == TestState::Absent || !self.old_tests.names(id),
        };
        // If the job added a module with tests in it, those tests are absent from the old source,
        // not failing.
        let has_fewer = old_source.results.counts.total() < after.results.counts.total();
        let passing: BTreeSet<&str> = (old_source.results.ids(TestStatus::Failed))
            .filter(|id| self.after.test(id) == TestState::NotFailed)
            .chain(after.results.ids(TestStatus::Passed))
            .collect();
        let needs_source = |id: &&str| match self.old_source.test(id) {
            TestState::Named(status) => status == TestStatus::Failed,
            TestState::Absent => has_fewer && is_new(id),
            _ => self.old_source.is_blocked(id) && is_new(id),
        };
        let found = passing.into_iter().filter(|id| !accounted.contains(*id)).filter(needs_source);
        comparison.fixed.extend(found.map(String::from));
        if !comparison.fixed.is_empty() || !accounted.is_empty() {
            return;
        }
        let recovered =
            self.old_source.suite_failures().filter(|id| self.after.has_recovered(id, old_source));
        comparison.fixed.extend(recovered.map(String::from));
        let more = after.results.counts.passed.saturating_sub(old_source.results.counts.passed);
        if old_source.passes() && has_fewer && more > 0 && after.results.unnamed().passed > 0 {
            comparison.fixed.push(count(more, "unnamed test"));
        }
    }
}
