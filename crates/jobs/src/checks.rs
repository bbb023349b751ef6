//! What is stored of a job's checks.

use reasonix_evidence::{CheckResult, Grade, LineRange, Proof, ProvenBy, Rank, Tests};
use serde::{Deserialize, Serialize};

use crate::{Outcome, Record};

/// A command and its exit code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub exit: i32,
    /// What its output shows, which a pipe can keep from its exit code.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed_tests: usize,
    /// The end of its output. It is kept for a read-only job, whose answer rests on it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub tail: String,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// What `verify` has said so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    pub exit_before: Option<i32>,
    pub exit: Option<i32>,
    pub attempts: u32,
    pub tail: String,
}

/// What the tests show of a job's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// What the job's own check found. Hosts get [`Record::proof`], which may withhold it.
    pub proof: Option<Proof>,
    pub tests: Option<Tests>,
    /// Whether the output of `verify` could be read test by test. If not, it counts as one test.
    pub names_tests: bool,
    /// Whose test shows that the change is needed. Hosts are told only with `proven`.
    pub proven_by: Option<ProvenBy>,
    /// `None` if the host gave none, or they never ran.
    pub examples: Option<Examples>,
    pub checks: Vec<CheckRun>,
    /// Changed code that no test or example was seen to need.
    pub unchecked: Vec<LineRange>,
}

impl Evidence {
    /// How many examples fail, and checks are worse.
    pub fn other_failures(&self) -> usize {
        let worse = self.checks.iter().filter(|check| check.result == CheckResult::Worse);
        worse.count() + self.examples.as_ref().map_or(0, |examples| examples.failed.len())
    }
}

/// A command that must get no worse, such as the whole suite or a type checker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// We found it for `auto`, so it runs only as long as `proof_budget_ms` allows.
    pub is_auto: bool,
}

impl Check {
    /// Whether `verify` is this command. For the suite, `pytest -q` is `python3 -m pytest` too.
    pub fn is_run_by(&self, verify: &str) -> bool {
        fn essence(command: &str) -> impl Iterator<Item = &str> {
            const ASIDE: [&str; 9] =
                ["python", "python3", "-m", "run", "-q", "-qq", "-v", "--quiet", "--no-fail-fast"];
            command.split_whitespace().filter(|word| !ASIDE.contains(word))
        }
        self.command == verify || self.is_auto && essence(&self.command).eq(essence(verify))
    }
}

/// How a [`Check`] came out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub result: CheckResult,
    /// With `worse`: the tests that fail, or the lines that it prints, and didn't before the job.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
}

/// How the host's examples came out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Examples {
    pub passed: usize,
    /// The commands that fail.
    pub failed: Vec<String>,
    /// Those that the model was shown for a repair, in this job or one that it goes on from.
    pub shown: Vec<String>,
}

impl Record {
    /// The public `proof`. A job can lose it after its check, as when a reviewer blocks it.
    pub fn proof(&self) -> Option<Proof> {
        let proof = self.evidence.proof?;
        let holds = match self.result()?.outcome {
            Outcome::Verified => true,
            Outcome::VerifyFailed => proof == Proof::Partial,
            Outcome::Suspect => proof == Proof::TestsChanged,
            _ => false,
        };
        holds.then_some(proof)
    }

    /// How good this job's tree is beside those of other attempts at the same task. `None`, which
    /// is less than any rank, for a job whose tree was never checked.
    pub fn rank(&self) -> Option<Rank> {
        let grade = match self.result()?.outcome {
            Outcome::Verified => Grade::Verified,
            Outcome::Unverified => Grade::Unverified,
            Outcome::VerifyFailed => Grade::Failed,
            Outcome::Suspect => Grade::Suspect,
            Outcome::Blocked | Outcome::Incomplete(_) => return None,
        };
        let proof = if grade == Grade::Unverified { self.evidence.proof } else { self.proof() };
        let rank = Rank::of(grade, proof, self.evidence.tests.as_ref()?);
        Some(rank.despite(self.evidence.other_failures()))
    }
}
