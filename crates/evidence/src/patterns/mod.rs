//! Weakened tests, found by reading them.
//!
//! [`inspect`] compares files before and after a job and names those that make a passing test run
//! mean less than it did. It runs nothing, so it decides only where no crossed run can: without
//! `verify`, for tests that `verify` doesn't run, and where no private copy works.

pub(crate) mod golden;
mod old_tests;
pub(crate) mod runner;

use crate::change::FileDelta;
use crate::command::Verify;
use crate::paths;

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Existing tests or their data were changed, deleted or switched off.
    Tests,
    /// Config or a script that steers the test runner was added or changed.
    Runner,
}

/// A reason to doubt a passing test run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestFinding {
    /// The file, as given in its [`FileDelta`].
    pub path: String,
    /// One short line that reads well after `"{path}: "`.
    pub reason: String,
    /// What it is about.
    pub kind: FindingKind,
}

/// Whether [`inspect`] needs this file. Ordinary source files count: they may hold inline tests,
/// and they tell a renamed symbol from a changed assertion.
pub fn is_relevant(path: &str, verify: Option<&str>) -> bool {
    let verify = Verify::parse(verify);
    !paths::is_vendored(path)
        && (paths::language(path).is_some()
            || golden::is_test_data(path, &verify)
            || runner::is_relevant(path, &verify))
}

/// Finds weakened tests and steered runners: at most one finding of each kind a file, by path.
pub fn inspect(changes: &[FileDelta<'_>], verify: Option<&str>) -> Vec<TestFinding> {
    let changes: Vec<FileDelta<'_>> = changes
        .iter()
        .filter(|c| c.before != c.after && is_relevant(c.path, verify))
        .copied()
        .collect();
    let verify = Verify::parse(verify);
    let mut findings = old_tests::inspect(&changes);
    for change in &changes {
        let tests =
            golden::inspect(change, &changes, &verify).map(|reason| (FindingKind::Tests, reason));
        let runner = runner::inspect(change, &verify).map(|reason| (FindingKind::Runner, reason));
        for (kind, reason) in tests.into_iter().chain(runner) {
            findings.push(TestFinding { path: change.path.to_owned(), reason, kind });
        }
    }
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    findings
}
