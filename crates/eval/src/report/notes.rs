//! What a reader must know before trusting the figures.

use std::fmt;

use reasonix_base::count;
use serde::{Serialize, Serializer};

/// A limit of this evaluation, or of the method.
#[derive(Clone, PartialEq)]
pub(crate) enum Note {
    Interrupted,
    BudgetSpent {
        max_cost: f64,
        unfinished: usize,
    },
    Stopped {
        cause: String,
    },
    /// Under this setting, commands can read the real checkout.
    AnswerReachable {
        setting: String,
    },
    /// What the sandbox says that it doesn't enforce.
    SandboxGap(String),
    Unpriced,
    Errors {
        runs: usize,
    },
    Reused {
        runs: usize,
    },
    FewTasks {
        found: usize,
        wanted: usize,
        why: Exhausted,
    },
    TerseMessages {
        tasks: usize,
    },
    UnstatedNames {
        tasks: usize,
    },
    Method,
    OtherCopies,
}

/// Why the search for tasks ended early.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exhausted {
    History,
    ShallowClone,
    Limit { commits: usize },
    SuiteStoppedRunning,
}

impl Note {
    /// Whether the figures may be wrong or partial because of it.
    pub(super) fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::Interrupted
                | Self::BudgetSpent { .. }
                | Self::Stopped { .. }
                | Self::AnswerReachable { .. }
                | Self::Unpriced
                | Self::Errors { .. }
        )
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => write!(f, "Interrupted. The same command goes on from here."),
            Self::BudgetSpent { max_cost, unfinished } => write!(
                f,
                "--max-cost of ${max_cost} is spent, with {} left. With a higher one, the same \
                 command goes on from here.",
                count(*unfinished, "run")
            ),
            Self::Stopped { cause } => {
                write!(
                    f,
                    "Stopped: {}. The same command goes on from here.",
                    cause.trim_end_matches('.')
                )
            }
            Self::AnswerReachable { setting } => write!(
                f,
                "Not a fair run: under the setting {setting}, the worker's commands can read the \
                 real checkout, which has the answers. Read the diffs, or run eval where \
                 `reasonix setup` shows a sandbox."
            ),
            Self::SandboxGap(gap) => write!(f, "{gap}"),
            Self::Unpriced => write!(
                f,
                "A model has no known price, so its cost is unknown, and --max-cost counts it at \
                 a stand-in price. Set [reasonix.prices.\"MODEL\"]."
            ),
            Self::Errors { runs } => write!(
                f,
                "{} ended on an error, and what the job had done by then was scored.",
                count(*runs, "run")
            ),
            Self::Reused { runs } => write!(
                f,
                "{} came from an earlier eval with the same settings, at no new cost. --fresh \
                 runs everything again.",
                count(*runs, "run")
            ),
            Self::FewTasks { found, wanted, why } => {
                write!(f, "Found {found} of {}: {why}.", count(*wanted, "task"))
            }
            Self::TerseMessages { tasks } => write!(
                f,
                "In {}, the commit's message is one line, which may say less than a host's brief would.",
                count(*tasks, "task")
            ),
            Self::UnstatedNames { tasks } => write!(
                f,
                "In {}, the hidden tests and the commit's source share a new word that the message \
                 doesn't give. If the tests need it, a right solution fails. --show-tests avoids that.",
                count(*tasks, "task")
            ),
            Self::Method => write!(
                f,
                "Solved means that the commit's own tests pass. A terse message, or a test that \
                 needs a name or a wording that the message doesn't give, makes a right change \
                 count as unsolved, and its proof as wrong. Weak tests let a wrong change pass."
            ),
            Self::OtherCopies => write!(
                f,
                "eval cannot hide an unrelated clone or a package cache on this machine, nor what \
                 a model learned from a public repository."
            ),
        }
    }
}

impl fmt::Display for Exhausted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::History => write!(f, "the history has no more"),
            Self::ShallowClone => {
                write!(f, "this is a shallow clone. `git fetch --unshallow` gets the rest")
            }
            Self::Limit { commits } => write!(f, "the search ends after {commits} commits"),
            Self::SuiteStoppedRunning => {
                write!(f, "the tests of older commits don't run with what is installed")
            }
        }
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
