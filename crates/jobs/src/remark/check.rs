//! Remarks on what a job's checks showed.

use derive_more::Display;
use reasonix_base::{Few, count, one_line};
use serde::{Deserialize, Serialize};

const MAX_IDS: usize = 3;
const MAX_ID_CHARS: usize = 120;

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AboutCheck {
    #[display("Nothing changed.")]
    NothingChanged,
    #[display("Only ignored files changed.")]
    OnlyIgnoredChanged,
    /// A command made an ignored file, and this many more.
    #[display("a command made this ignored file{}.", unless_zero(*more, format!(", and {more} more")))]
    AddedIgnored { more: usize },
    /// The job's change to a file was taken out again before `verify` ended.
    #[display(
        "the job's change is no longer in the tree, so verify didn't test it. Put it back, then \
         resume the job."
    )]
    Reverted,
    #[display(
        "verify ran no test{}.",
        unless_zero(*skipped, format!(": it skipped {}", count(*skipped, "test")))
    )]
    NoTestRan { skipped: usize },
    #[display("verify fails as it did before, and no test passes.")]
    NothingPassed,
    #[display(
        "Failed before the job and no longer fails, yet in its old form does not pass on the new \
         source: {_0}."
    )]
    Shortcut(Few<String>),
    #[display(
        "Passed before the job, and now fails in its old form, or is skipped or removed: {_0}."
    )]
    TestsChanged(Few<String>),
    #[serde(rename = "needs_leave")]
    #[display("If the task was meant to change those tests, resume with update_tests.")]
    NeedsPermission,
    #[serde(rename = "blunted")]
    #[display("Fixed, but edited so that it would pass without the fix too: {_0}.")]
    Vacuous(Few<String>),
    /// Someone else's edits during the job changed how these end.
    #[display(
        "Someone else edited the project meanwhile, and these now end the same without the job's \
         change: {_0}."
    )]
    ChangedByOthers(Few<String>),
    #[display("{reason}.")]
    SpecialCases { reason: String },
    #[display("verify rewrote this file, and now passes without the job's edits too.")]
    RewrittenByVerify,
    #[display(
        "verify was not seen to run this file in the private copy, and may be testing your \
         project's own. To test the change, run verify in the project, as apply does."
    )]
    VerifyMissesCopy,
    #[display(
        "the examples were not seen to run this file in the private copy, and may be testing your \
         project's own. Run them in the project once it has the change."
    )]
    ExamplesMissCopy,
    #[display(
        "verify may have passed on your project's own files, and was not seen to pass with the \
         private copy's path in the files that name the project: {_0}."
    )]
    NamesProject(Few<String>),
    #[display(
        "A check ran on altered files without a sandbox, and did not finish again on the job's own. \
         If your checks install the project, run them to replace what they installed."
    )]
    NotReinstalled,
    #[display("The proof is lowered, as old and new tests could not be compared: {_0}.")]
    NotCrossed(NoCrossing),
    #[display("The proof is lowered, as verify could not run on the old files: {_0}.")]
    NoBaseline(NoCrossing),
    #[display("The proof is lowered, as it could not be confirmed in a private copy: {_0}.")]
    NoControl(NoCrossing),
    #[display(
        "Failed before the job, but now passes with its source put back too, as a flaky test or \
         a stale build would: {_0}."
    )]
    PassesWithoutChange(Few<String>),
    #[display("Failed before the job, and is no longer in the output: {_0}.")]
    Vanished(Few<String>),
    /// A later attempt was no better, and was taken back.
    #[display("No later attempt proved better, so the job went back to its best one.")]
    Rewound,
    /// The job was stopped in a turn that it could do without.
    #[display("The worker could not answer what verify showed. {cause}")]
    LastTurnLost { cause: String },
    #[display(
        "The last command exited with 0, but its output shows {}: {command}",
        count(*failed, "failed test")
    )]
    LastCommandHidFailure { command: String, failed: usize },
    #[display("The last command failed with exit {exit}: {command}")]
    LastCommandFailed { command: String, exit: i32 },
    #[display("a command changed it, outside `write`.")]
    OutsideWrite,
    #[display("changed outside `write`, perhaps not by this job.")]
    MaybeOutsideWrite,
    #[display("a command made this lock file, outside `write`.")]
    LockFileOutsideWrite,
    #[display("the job patched this installed package; a reinstall reverts that.")]
    PackagePatched,
    #[display("{reason}.")]
    Weakened { reason: String },
    #[display(
        "The answer cites {cited}:{line}, {}.",
        lines.map_or("which doesn't exist".into(), |it| format!("but that file has {it} lines"))
    )]
    BadCitation { cited: String, line: u64, lines: Option<u64> },
}

fn unless_zero(number: usize, clause: String) -> String {
    if number == 0 { String::new() } else { clause }
}

/// The first few of some tests' ids, unless there are none.
pub fn some_tests(ids: &[String]) -> Option<Few<String>> {
    (!ids.is_empty()).then(|| Few::of(ids.iter().map(|id| one_line(id, MAX_ID_CHARS)), MAX_IDS))
}

/// Why a run in a private copy could not be made, or could not be believed.
#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoCrossing {
    #[display("the private copy failed ({cause})")]
    NoCopy { cause: String },
    #[display("the run in a private copy did not end in time")]
    OutOfTime,
    #[display("{} fails in any private copy of the project", one_line(test, MAX_ID_CHARS))]
    FailsInCopy { test: String },
    #[display("fewer tests run in a private copy of the project")]
    RunsLessInCopy,
    #[display("without namespaces, verify tests the real tree even from a private copy")]
    TestsRealTree,
}
