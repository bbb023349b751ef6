//! What one run of a test command showed, test by test.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// How a test ended. The order is from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// Also a test that is marked as to do, or as expected to fail.
    Skipped,
    Failed,
}

/// A test that the run named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    pub status: TestStatus,
    /// Its file, with `/`, as the runner gave it: usually relative to where the command ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The subtests that failed, where the runner gives them no ids of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_parts: Vec<String>,
}

impl Test {
    /// The parts that fail in this run of a failing test, and didn't in an earlier one.
    pub(crate) fn parts_beyond(&self, earlier: &Self) -> Vec<&str> {
        let mut old: Vec<_> = earlier.failed_parts.iter().collect();
        // A test that failed outside its parts may not have reached them.
        if old.is_empty() {
            return Vec::new();
        }
        let is_new = |part: &&String| {
            old.iter().position(|it| it == part).map(|at| old.swap_remove(at)).is_none()
        };
        self.failed_parts.iter().filter(is_new).map(String::as_str).collect()
    }
}

/// How many tests ended each way, named or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    pub fn total(self) -> usize {
        self.passed.saturating_add(self.failed).saturating_add(self.skipped)
    }

    pub(super) fn of(statuses: impl IntoIterator<Item = TestStatus>) -> Self {
        let mut counts = Self::default();
        statuses.into_iter().for_each(|status| counts.add(status, 1));
        counts
    }

    pub(super) fn add(&mut self, status: TestStatus, number: usize) {
        let count = match status {
            TestStatus::Passed => &mut self.passed,
            TestStatus::Skipped => &mut self.skipped,
            TestStatus::Failed => &mut self.failed,
        };
        *count = count.saturating_add(number);
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.add(TestStatus::Passed, other.passed);
        self.add(TestStatus::Failed, other.failed);
        self.add(TestStatus::Skipped, other.skipped);
    }
}

/// A failure that is no single test's: a file that didn't import, or a package that didn't build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SuiteError {
    /// The file, module, package or target. It is as stable as a test's id.
    pub name: String,
    /// The id prefix of the tests that it kept from running, such as `tests/test_a.py::`. Empty if
    /// that could be any test. `None` if it kept none from running, as with a failed teardown.
    pub blocks: Option<String>,
}

/// A format that was recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Pytest,
    Unittest,
    Node,
    Jest,
    Vitest,
    Mocha,
    Bun,
    Go,
    Cargo,
    Nextest,
    Tap,
    Junit,
    Ctest,
    Rspec,
    Dotnet,
}

/// The results of one run of a command, which may have started several runners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    /// Empty if we could not read the output.
    pub runners: BTreeSet<Runner>,
    /// By id. An id is the same in every run, and in a copy of the project at another path.
    pub tests: BTreeMap<String, Test>,
    /// At least as many as `tests` names. They leave out `errors`.
    pub counts: Counts,
    pub errors: BTreeSet<SuiteError>,
    /// A runner did not reach all its tests: it stopped at a failure, crashed or was cut off.
    pub stopped_early: bool,
}

/// What a run says of a test that is known from this run or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestState {
    Named(TestStatus),
    /// Its file didn't import, or its package didn't build.
    Blocked,
    /// It passed, was skipped or is gone: the run ended and named every failure, but not every test.
    NotFailed,
    /// It is gone: the run ended and named every test.
    Absent,
    /// The output is unreadable, the run stopped early, or some failures have no name.
    Unknown,
}

impl Results {
    /// Whether any runner was recognised. If not, only the exit code says anything.
    pub fn is_readable(&self) -> bool {
        !self.runners.is_empty()
    }

    /// Whether a runner ran to its end, without an error, and found no tests or skipped them all.
    pub fn ran_no_test(&self) -> bool {
        self.is_readable() && !self.stopped_early && !self.any_failure() && self.counts.passed == 0
    }

    /// Whether a test failed or a suite had an error, whatever the exit code.
    pub fn any_failure(&self) -> bool {
        self.counts.failed > 0 || !self.errors.is_empty()
    }

    /// The ids of the named tests that ended this way.
    pub fn ids(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(move |(_, test)| test.status == status).map(|(id, _)| id.as_str())
    }

    /// How many of `counts` have no name in `tests`.
    pub fn unnamed(&self) -> Counts {
        let named = Counts::of(self.tests.values().map(|test| test.status));
        Counts {
            passed: self.counts.passed.saturating_sub(named.passed),
            failed: self.counts.failed.saturating_sub(named.failed),
            skipped: self.counts.skipped.saturating_sub(named.skipped),
        }
    }

    /// A function that tells what this run says of an id. Make it once, and call it for each id.
    pub fn lookup(&self) -> impl Fn(&str) -> TestState {
        let unnamed = self.unnamed();
        let otherwise = if !self.is_readable() || self.stopped_early || unnamed.failed > 0 {
            TestState::Unknown
        } else if unnamed.total() > 0 {
            TestState::NotFailed
        } else {
            TestState::Absent
        };
        let blocked: BTreeSet<&str> =
            self.errors.iter().filter_map(|error| error.blocks.as_deref()).collect();
        let lengths: BTreeSet<usize> = blocked.iter().map(|prefix| prefix.len()).collect();
        move |id| {
            let mut prefixes = lengths.iter().filter_map(|&length| id.get(..length));
            match self.tests.get(id) {
                Some(test) => TestState::Named(test.status),
                None if prefixes.any(|prefix| blocked.contains(prefix)) => TestState::Blocked,
                None => otherwise,
            }
        }
    }
}
