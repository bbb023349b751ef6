//! What a host is told of the tests: the `proof` and `tests` of a result.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far a job's tests bear it out, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// Some test is fixed and none is broken, but some that failed before still do.
    Partial,
    /// The tests pass, but some were changed, skipped or removed.
    TestsChanged,
    /// The tests pass, and none is known to need the change.
    NoRegression,
    /// The tests pass, and some fail without the change.
    Proven,
}

impl Proof {
    /// The public `proof`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Partial => "partial",
            Self::TestsChanged => "tests_changed",
            Self::NoRegression => "no_regression",
            Self::Proven => "proven",
        }
    }
}

/// Whose test fails without the change, from the weakest evidence to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProvenBy {
    /// One that the job wrote or changed, which may share the job's mistake.
    OwnTest,
    ExistingTest,
    /// One of the host's that the model never saw.
    Example,
}

/// How one of the host's `checks` came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Passed,
    /// It fails, but only in ways that it did without the job.
    NoWorse,
    Worse,
    /// It ran out of time.
    Unfinished,
    /// It cannot run here, as when its program isn't installed.
    Unavailable,
}

/// A range of a changed file's lines, counted from 1 in its new text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LineRange {
    /// As seen from the job's directory.
    pub path: String,
    pub from: usize,
    pub to: usize,
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, from, to } = self;
        if from == to { write!(f, "{path}:{from}") } else { write!(f, "{path}:{from}-{to}") }
    }
}

/// The counts of the last run, and the ids of the tests whose result matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// They fail on the old source and pass on the new.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<String>,
    /// They fail, and did not before the job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
    /// They fail, as they did before the job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub still_failing: Vec<String>,
    /// Old tests that are skipped or removed, or that pass only in a new form.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// They failed in one run and passed in another, on the same files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
}

impl Tests {
    /// Each list of ids, with its public name.
    pub fn lists_mut(&mut self) -> [(&'static str, &mut Vec<String>); 5] {
        [
            ("fixed", &mut self.fixed),
            ("broken", &mut self.broken),
            ("still_failing", &mut self.still_failing),
            ("changed", &mut self.changed),
            ("flaky", &mut self.flaky),
        ]
    }
}
