//! What the tests must show for a task to count as solved: all that they show on the commit.

use std::collections::BTreeSet;

use reasonix_evidence::results::{Results, TestState, TestStatus};
use serde::{Deserialize, Serialize};

/// Stands for the tests of a command that fails without naming any.
const WHOLE_COMMAND: &str = "(the test command)";
const UNNAMED: &str = "(tests that the runner doesn't name)";

/// One run of the test command.
pub(super) struct SuiteRun {
    /// `None` if it did not end by itself.
    pub(super) exit: Option<i32>,
    pub(super) results: Results,
    /// The end of its output, and the sandbox's hint.
    pub(super) tail: String,
}

impl SuiteRun {
    /// Whether any test passed. A command whose output names none counts as one.
    pub(super) fn has_passes(&self) -> bool {
        if self.results.is_readable() {
            self.exit.is_some() && self.results.counts.passed > 0
        } else {
            self.exit == Some(0)
        }
    }

    fn named_failures(&self) -> impl Iterator<Item = &str> {
        let errors = self.results.errors.iter().map(|error| error.name.as_str());
        self.results.ids(TestStatus::Failed).chain(errors)
    }
}

/// The results that a solution has to match.
#[derive(Serialize, Deserialize)]
pub(super) struct Standard {
    passing: BTreeSet<String>,
    /// Tests that fail on the commit too, or only now and then.
    may_fail: BTreeSet<String>,
    min_unnamed_passes: usize,
    max_unnamed_failures: usize,
    exits_zero: bool,
}

impl Standard {
    /// From a run on the commit itself.
    pub(super) fn of(run: &SuiteRun) -> Self {
        Self {
            passing: run.results.ids(TestStatus::Passed).map(Into::into).collect(),
            may_fail: run.named_failures().map(Into::into).collect(),
            min_unnamed_passes: run.results.unnamed().passed,
            max_unnamed_failures: run.results.unnamed().failed,
            exits_zero: run.exit == Some(0),
        }
    }

    /// Asks for no more than a second run on the commit shows too.
    pub(super) fn relax_to(&mut self, run: &SuiteRun) {
        let other = Self::of(run);
        self.passing.retain(|id| other.passing.contains(id));
        self.may_fail.extend(other.may_fail);
        self.min_unnamed_passes = self.min_unnamed_passes.min(other.min_unnamed_passes);
        self.max_unnamed_failures = self.max_unnamed_failures.max(other.max_unnamed_failures);
        self.exits_zero &= other.exits_zero;
    }

    /// Drops the tests that don't exist on the parent's source even with the commit's test files.
    /// They are part of the commit's source, as a doctest is, and no other solution would have them.
    pub(super) fn drop_absent_from(&mut self, run: &SuiteRun) {
        let seen = run.results.lookup();
        self.passing.retain(|id| seen(id) != TestState::Absent);
    }

    /// What fails in a run although it doesn't on the commit.
    pub(super) fn failures(&self, run: &SuiteRun) -> BTreeSet<String> {
        let named = run.named_failures().filter(|id| !self.may_fail.contains(*id));
        let mut failures: BTreeSet<String> = named.map(Into::into).collect();
        if run.results.unnamed().failed > self.max_unnamed_failures {
            failures.insert(UNNAMED.into());
        }
        let ended_badly = run.exit.is_none() || (self.exits_zero && run.exit != Some(0));
        if failures.is_empty() && ended_badly {
            failures.insert(WHOLE_COMMAND.into());
        }
        failures
    }

    /// Where a run falls short: its failures, or else the tests that it didn't run to a pass.
    pub(super) fn missed(&self, run: &SuiteRun) -> BTreeSet<String> {
        let mut missed = self.failures(run);
        if missed.is_empty() {
            let passed: BTreeSet<_> = run.results.ids(TestStatus::Passed).collect();
            missed.extend(self.passing.iter().filter(|id| !passed.contains(id.as_str())).cloned());
            if run.results.unnamed().passed < self.min_unnamed_passes {
                missed.insert(UNNAMED.into());
            }
        }
        missed
    }
}

#[cfg(test)]
mod tests {
    use reasonix_evidence::results::TestStatus::{Failed, Passed, Skipped};
    use reasonix_evidence::results::{Runner, Test};

    use super::*;

    fn run(exit: i32, tests: &[(&str, TestStatus)], unnamed_passes: usize) -> SuiteRun {
        let mut results = Results { runners: [Runner::Tap].into(), ..Results::default() };
        for &(id, status) in tests {
            results.tests.insert(id.into(), Test { status, file: None, failed_parts: Vec::new() });
        }
        results.counts.passed = results.ids(Passed).count() + unnamed_passes;
        results.counts.failed = results.ids(Failed).count();
        results.counts.skipped = results.ids(Skipped).count();
        SuiteRun { exit: Some(exit), results, tail: String::new() }
    }

    fn missed(standard: &Standard, run: &SuiteRun) -> Vec<String> {
        standard.missed(run).into_iter().collect()
    }

    #[test]
    fn an_old_failure_is_forgiven_but_not_a_new_one_a_skip_or_an_early_exit() {
        let standard = Standard::of(&run(1, &[("a", Passed), ("old", Failed)], 0));
        assert!(missed(&standard, &run(1, &[("a", Passed), ("old", Failed)], 0)).is_empty());
        assert!(missed(&standard, &run(0, &[("a", Passed), ("old", Passed)], 0)).is_empty());
        for tests in [&[("a", Failed)][..], &[("a", Skipped)], &[]] {
            assert_eq!(missed(&standard, &run(0, tests, 0)), ["a"]);
        }
    }

    #[test]
    fn passes_that_have_no_names_are_counted() {
        let standard = Standard::of(&run(0, &[], 3));
        assert!(missed(&standard, &run(0, &[], 3)).is_empty());
        assert_eq!(missed(&standard, &run(0, &[], 2)), [UNNAMED]);
        assert_eq!(missed(&standard, &run(2, &[], 3)), [WHOLE_COMMAND]);
    }

    #[test]
    fn flaky_tests_changing_ids_and_the_commits_own_doctests_are_not_asked_for() {
        let first = [("a", Passed), ("doc", Passed), ("flaky", Passed), ("at 0x10", Passed)];
        let mut standard = Standard::of(&run(0, &first, 0));
        standard.relax_to(&run(1, &[("a", Passed), ("doc", Passed), ("flaky", Failed)], 0));
        standard.drop_absent_from(&run(1, &[("a", Failed), ("flaky", Passed)], 0));
        assert!(missed(&standard, &run(1, &[("a", Passed), ("flaky", Failed)], 0)).is_empty());
    }
}
