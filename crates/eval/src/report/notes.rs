//! What a reader must know before trusting the figures.

use derive_more::Display;
use reasonix_base::count;
use serde::{Serialize, Serializer};

/// A limit of this evaluation, or of the method.
#[derive(Clone, Display, PartialEq)]
pub(crate) enum Note {
    #[display("Interrupted. The same command goes on from here.")]
    Interrupted,
    #[display(
        "--max-cost of ${max_cost} is spent, with {} left. With a higher one, the same command \
         goes on from here.",
        count(*unfinished, "run")
    )]
    BudgetSpent { max_cost: f64, unfinished: usize },
    #[display("Stopped: {}. The same command goes on from here.", cause.trim_end_matches('.'))]
    Stopped { cause: String },
    /// Under this setting, commands can read the real checkout.
    #[display(
        "Not a fair run: under the setting {setting}, the worker's commands can read the real \
         checkout, which has the answers. Read the diffs, or run eval where `reasonix setup` \
         shows a sandbox."
    )]
    AnswerReachable { setting: String },
    /// What the sandbox says that it doesn't enforce.
    #[display("{_0}")]
    SandboxGap(String),
    #[display(
        "A model has no known price, so its cost is unknown, and --max-cost counts it at a \
         stand-in price. Set [reasonix.prices.\"MODEL\"]."
    )]
    Unpriced,
    #[display(
        "{} ended on an error, and what the job had done by then was scored.",
        count(*runs, "run")
    )]
    Errors { runs: usize },
    #[display(
        "{} came from an earlier eval with the same settings, at no new cost. --fresh runs \
         everything again.",
        count(*runs, "run")
    )]
    Reused { runs: usize },
    #[display("Found {found} of {}: {why}.", count(*wanted, "task"))]
    FewTasks { found: usize, wanted: usize, why: Exhausted },
    #[display(
        "In {}, the commit's message is one line, which may say less than a host's brief would.",
        count(*tasks, "task")
    )]
    TerseMessages { tasks: usize },
    #[display(
        "In {}, the hidden tests and the commit's source share a new word that the message \
         doesn't give. If the tests need it, a right solution fails. --show-tests avoids that.",
        count(*tasks, "task")
    )]
    UnstatedNames { tasks: usize },
    #[display(
        "Solved means that the commit's own tests pass. A terse message, or a test that needs a \
         name or a wording that the message doesn't give, makes a right change count as unsolved, \
         and its proof as wrong. Weak tests let a wrong change pass."
    )]
    Method,
    #[display(
        "eval cannot hide an unrelated clone or a package cache on this machine, nor what a \
         model learned from a public repository."
    )]
    OtherCopies,
}

/// Why the search for tasks ended early.
#[derive(Clone, Copy, Display, PartialEq)]
pub(crate) enum Exhausted {
    #[display("the history has no more")]
    History,
    #[display("this is a shallow clone. `git fetch --unshallow` gets the rest")]
    ShallowClone,
    #[display("the search ends after {commits} commits")]
    Limit { commits: usize },
    #[display("the tests of older commits don't run with what is installed")]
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

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
