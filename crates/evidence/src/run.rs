//! One run of the host's command, and what it says of each test.

use std::collections::BTreeSet;

use reasonix_base::one_line;
use serde::{Deserialize, Serialize};

use crate::results::{Results, TestState, TestStatus};

const MAX_NAME_CHARS: usize = 80;

/// How a command ended, and the results that it showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The id of the command itself, which counts as one test where it names none.
    name: String,
    pub exit: i32,
    pub results: Results,
}

impl Run {
    pub fn new(command: &str, exit: i32, results: Results) -> Self {
        Self { name: one_line(command, MAX_NAME_CHARS), exit, results }
    }

    /// Whether it exited with 0 and showed no failure. `pytest | tail` exits with 0 even if tests
    /// fail.
    pub fn passes(&self) -> bool {
        self.exit == 0 && !self.results.any_failure()
    }

    /// The ids of what failed: tests, files that didn't load, or else the command itself.
    pub fn failures(&self) -> BTreeSet<&str> {
        self.results.ids(TestStatus::Failed).chain(self.suite_failures()).collect()
    }

    /// How many tests passed or failed.
    pub fn ran(&self) -> usize {
        self.results.counts.passed.saturating_add(self.results.counts.failed)
    }

    /// The ids that failed in this run or in `again`, which ran on the same files, but not in both.
    pub fn flaky(&self, again: &Self) -> Vec<String> {
        let recovered = |failed: &Self, other: &Self| -> Vec<String> {
            let reading = RunIndex::of(other);
            let has_passed = |id: &&str| {
                other.passes()
                    || failed.results.tests.contains_key(*id)
                        && matches!(
                            reading.test(id),
                            TestState::Named(TestStatus::Passed) | TestState::NotFailed
                        )
            };
            failed.failures().into_iter().filter(has_passed).map(String::from).collect()
        };
        [recovered(self, again), recovered(again, self)].concat()
    }

    /// Counts these tests as passed, because their failure is unrelated, as when they fail in any
    /// private copy.
    pub fn overlook(&mut self, ids: &[String]) {
        let Results { tests, counts, .. } = &mut self.results;
        let failed_before = counts.failed;
        for id in ids {
            if let Some(test) = tests.get_mut(id).filter(|test| test.status == TestStatus::Failed) {
                test.status = TestStatus::Passed;
                counts.failed = counts.failed.saturating_sub(1);
                counts.passed += 1;
            }
        }
        if failed_before > 0 && !self.results.any_failure() {
            self.exit = 0;
        }
    }

    /// Takes out the failures to load these modules, which the job has yet to write.
    pub fn overlook_missing(&mut self, modules: &[&str]) {
        let had_errors = !self.results.errors.is_empty();
        let is_missing = |name: &str| {
            name.rsplit(['.', '/', '\\']).next().is_some_and(|it| modules.contains(&it))
        };
        self.results.errors.retain(|error| !is_missing(&error.name));
        if had_errors && !self.results.any_failure() {
            self.exit = 0;
        }
    }

    /// The failures that belong to no single test: files that didn't load, or else the command
    /// itself.
    pub(crate) fn suite_failures(&self) -> impl Iterator<Item = &str> {
        let results = &self.results;
        let is_unexplained =
            results.unnamed().failed > 0 || self.exit != 0 && !results.any_failure();
        let errors = results.errors.iter().map(|error| error.name.as_str());
        errors.chain(is_unexplained.then_some(self.name.as_str()))
    }
}

/// A run, indexed for looking up many tests.
pub(crate) struct RunIndex<'a> {
    pub(crate) run: &'a Run,
    lookup: Box<dyn Fn(&str) -> TestState + 'a>,
    suite_failures: BTreeSet<&'a str>,
    /// One error, such as a failed build, stopped every test. It says nothing about any one of
    /// them.
    is_all_blocked: bool,
}

impl<'a> RunIndex<'a> {
    pub(crate) fn of(run: &'a Run) -> Self {
        Self {
            run,
            lookup: Box::new(run.results.lookup()),
            suite_failures: run.suite_failures().collect(),
            is_all_blocked: run.results.errors.iter().any(|it| it.blocks.as_deref() == Some("")),
        }
    }

    pub(crate) fn test(&self, id: &str) -> TestState {
        match (self.lookup)(id) {
            TestState::Blocked if self.is_all_blocked => TestState::Unknown,
            seen => seen,
        }
    }

    /// Whether the test failed, or its own file or package didn't load.
    pub(crate) fn fails(&self, id: &str) -> bool {
        matches!(self.test(id), TestState::Named(TestStatus::Failed) | TestState::Blocked)
    }

    pub(crate) fn is_blocked(&self, id: &str) -> bool {
        (self.lookup)(id) == TestState::Blocked
    }

    pub(crate) fn names(&self, id: &str) -> bool {
        self.run.results.tests.contains_key(id)
    }

    pub(crate) fn suite_failures(&self) -> impl Iterator<Item = &'a str> {
        self.suite_failures.iter().copied()
    }

    pub(crate) fn has_suite_failure(&self, id: &str) -> bool {
        self.suite_failures.contains(id)
    }

    /// Whether the suite failure `id` of the run `earlier` is gone in this run.
    pub(crate) fn has_recovered(&self, id: &str, earlier: &Run) -> bool {
        let results = &self.run.results;
        if id == self.run.name {
            // If the runner printed results before and prints none now, exit 0 is not a pass.
            return self.run.passes() && (results.is_readable() || !earlier.results.is_readable());
        }
        if self.run.passes() {
            // A bare build such as `cargo build` has output that we can read only when it fails.
            return self.run.ran() > 0 || earlier.ran() == 0 && !results.is_readable();
        }
        !self.has_suite_failure(id) && self.run.ran() > 0 && !results.stopped_early
    }

    /// Whether `listed` already has a test that this suite failure kept from running.
    pub(crate) fn is_covered_by(&self, suite: &str, listed: &[String]) -> bool {
        let error = self.run.results.errors.iter().find(|error| error.name == suite);
        let prefix = error.map_or(Some(""), |error| error.blocks.as_deref());
        prefix.is_some_and(|prefix| listed.iter().any(|id| id.starts_with(prefix)))
    }
}
