//! Remarks on what a job's checks showed.

use std::fmt::{self, Display};

use reasonix_base::{count, one_line};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutCheck {
    NothingChanged,
    OnlyIgnoredChanged,
    /// A command made an ignored file, and this many more.
    AddedIgnored {
        more: usize,
    },
    /// The job's change to a file was taken out again before `verify` ended.
    Reverted,
    NoTestRan {
        skipped: usize,
    },
    NothingPassed,
    Shortcut(SomeTests),
    TestsChanged(SomeTests),
    #[serde(rename = "needs_leave")]
    NeedsPermission,
    #[serde(rename = "blunted")]
    Vacuous(SomeTests),
    /// Someone else's edits during the job changed how these end.
    ChangedByOthers(SomeTests),
    SpecialCases {
        reason: String,
    },
    RewrittenByVerify,
    NotCrossed(NoCrossing),
    NoBaseline(NoCrossing),
    NoControl(NoCrossing),
    PassesWithoutChange(SomeTests),
    Vanished(SomeTests),
    /// A later attempt was no better, and was taken back.
    Rewound,
    /// The job was stopped in a turn that it could do without.
    LastTurnLost {
        cause: String,
    },
    LastCommandHidFailure {
        command: String,
        failed: usize,
    },
    LastCommandFailed {
        command: String,
        exit: i32,
    },
    OutsideWrite,
    MaybeOutsideWrite,
    LockFileOutsideWrite,
    PackagePatched,
    Weakened {
        reason: String,
    },
    BadCitation {
        cited: String,
        line: u64,
        lines: Option<u64>,
    },
}

impl Display for AboutCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingChanged => write!(f, "Nothing changed."),
            Self::OnlyIgnoredChanged => write!(f, "Only ignored files changed."),
            Self::AddedIgnored { more: 0 } => write!(f, "a command made this ignored file."),
            Self::AddedIgnored { more } => {
                write!(f, "a command made this ignored file, and {more} more.")
            }
            Self::Reverted => write!(
                f,
                "the job's change is no longer in the tree, so verify didn't test it. Put it back, \
                 then resume the job."
            ),
            Self::NoTestRan { skipped: 0 } => write!(f, "verify ran no test."),
            Self::NoTestRan { skipped } => {
                write!(f, "verify ran no test: it skipped {}.", count(*skipped, "test"))
            }
            Self::NothingPassed => write!(f, "verify fails as it did before, and no test passes."),
            Self::Shortcut(tests) => write!(
                f,
                "Failed before the job and no longer fails, yet in its old form does not pass on \
                 the new source: {tests}."
            ),
            Self::TestsChanged(tests) => write!(
                f,
                "Passed before the job, and now fails in its old form, or is skipped or removed: \
                 {tests}."
            ),
            Self::NeedsPermission => {
                write!(f, "If the task was meant to change those tests, resume with update_tests.")
            }
            Self::Vacuous(tests) => {
                write!(f, "Fixed, but edited so that it would pass without the fix too: {tests}.")
            }
            Self::ChangedByOthers(tests) => write!(
                f,
                "Someone else edited the project meanwhile, and these now end the same without the \
                 job's change: {tests}."
            ),
            Self::SpecialCases { reason } => write!(f, "{reason}."),
            Self::RewrittenByVerify => {
                write!(f, "verify rewrote this file, and now passes without the job's edits too.")
            }
            Self::NotCrossed(why) => {
                write!(
                    f,
                    "The proof is lowered, as old and new tests could not be compared: {why}."
                )
            }
            Self::NoBaseline(why) => {
                write!(f, "The proof is lowered, as verify could not run on the old files: {why}.")
            }
            Self::NoControl(why) => {
                write!(
                    f,
                    "The proof is lowered, as it could not be confirmed in a private copy: {why}."
                )
            }
            Self::PassesWithoutChange(tests) => write!(
                f,
                "Failed before the job, but now passes with its source put back too, as a flaky \
                 test or a stale build would: {tests}."
            ),
            Self::Vanished(tests) => {
                write!(f, "Failed before the job, and is no longer in the output: {tests}.")
            }
            Self::Rewound => {
                write!(f, "No later attempt proved better, so the job went back to its best one.")
            }
            Self::LastTurnLost { cause } => {
                write!(f, "The worker could not answer what verify showed. {cause}")
            }
            Self::LastCommandHidFailure { command, failed } => write!(
                f,
                "The last command exited with 0, but its output shows {}: {command}",
                count(*failed, "failed test")
            ),
            Self::LastCommandFailed { command, exit } => {
                write!(f, "The last command failed with exit {exit}: {command}")
            }
            Self::OutsideWrite => write!(f, "a command changed it, outside `write`."),
            Self::MaybeOutsideWrite => {
                write!(f, "changed outside `write`, perhaps not by this job.")
            }
            Self::LockFileOutsideWrite => {
                write!(f, "a command made this lock file, outside `write`.")
            }
            Self::PackagePatched => {
                write!(f, "the job patched this installed package; a reinstall reverts that.")
            }
            Self::Weakened { reason } => write!(f, "{reason}."),
            Self::BadCitation { cited, line, lines: Some(lines) } => {
                write!(f, "The answer cites {cited}:{line}, but that file has {lines} lines.")
            }
            Self::BadCitation { cited, line, lines: None } => {
                write!(f, "The answer cites {cited}:{line}, which doesn't exist.")
            }
        }
    }
}

/// The first few of a list of tests, for a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SomeTests {
    first: Vec<String>,
    more: usize,
}

impl SomeTests {
    const MAX_IDS: usize = 3;
    const MAX_ID_CHARS: usize = 120;

    /// `None` if there are none.
    pub fn of(ids: &[String]) -> Option<Self> {
        let first = ids.iter().take(Self::MAX_IDS).map(|id| one_line(id, Self::MAX_ID_CHARS));
        let more = ids.len().saturating_sub(Self::MAX_IDS);
        (!ids.is_empty()).then(|| Self { first: first.collect(), more })
    }
}

impl Display for SomeTests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.first.join(", "))?;
        if self.more > 0 { write!(f, " and {} more", self.more) } else { Ok(()) }
    }
}

/// Why a run in a private copy could not be made, or could not be believed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoCrossing {
    NoCopy { cause: String },
    OutOfTime,
    FailsInCopy { test: String },
    RunsLessInCopy,
    TestsRealTree,
}

impl Display for NoCrossing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCopy { cause } => write!(f, "the private copy failed ({cause})"),
            Self::OutOfTime => write!(f, "the run in a private copy did not end in time"),
            Self::FailsInCopy { test } => {
                write!(f, "{} fails in any private copy of the project", one_line(test, 120))
            }
            Self::RunsLessInCopy => write!(f, "fewer tests run in a private copy of the project"),
            Self::TestsRealTree => {
                write!(f, "without namespaces, verify tests the real tree even from a private copy")
            }
        }
    }
}
