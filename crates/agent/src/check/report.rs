//! All that one check of a job's tree found.

use reasonix_evidence::{CheckResult, Comparison, Confirmation, Lines, Outcome, Proof, Verdict};
use reasonix_jobs::{
    AboutCheck, CheckRun, Conclusion, Evidence, Examples, NoCrossing, Remark, Spec,
};

use super::hindrance::Hindrance;
use super::run::Checked;

#[derive(Clone)]
pub(crate) struct Report {
    pub(crate) verdict: Verdict,
    /// The last run in the job's own tree.
    pub(crate) checked: Checked,
    pub(super) seen: Comparison,
    /// They reach the host only if the job ends on this report.
    pub(crate) remarks: Vec<Remark>,
    /// Why the failure may be none of the code's making.
    pub(crate) hindrance: Option<Hindrance>,
    pub(crate) effect: Effect,
    /// Whether all that fails in `verify` is known to have failed before the job.
    pub(crate) has_only_old_failures: bool,
    pub(super) examples: Option<Examples>,
    pub(super) checks: Vec<CheckRun>,
    /// Each failing example and worse check, with its output, for the model.
    pub(super) failures: Vec<String>,
    pub(super) unchecked: Vec<Lines>,
}

/// Whether there is any work of the job's in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Changed,
    NothingChanged,
    /// Someone has taken a change out again, as `git stash` does.
    Reverted,
}

impl Report {
    /// A report on one run, of a tree in which nothing changed.
    pub(super) fn new(verdict: Verdict, checked: Checked) -> Self {
        Self {
            verdict,
            hindrance: checked.hindrance.clone(),
            checked,
            seen: Comparison::default(),
            remarks: Vec::new(),
            effect: Effect::NothingChanged,
            has_only_old_failures: false,
            examples: None,
            checks: Vec::new(),
            failures: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    pub(crate) fn failed_examples(&self) -> &[String] {
        self.examples.as_ref().map_or(&[], |examples| &examples.failed)
    }

    /// The job's conclusion and error, were it to end on this report.
    pub(crate) fn conclusion(&self) -> (Conclusion, Option<String>) {
        let error = match (self.verdict.outcome, &self.hindrance) {
            (Outcome::Verified, _) => return (Conclusion::Verified, None),
            (Outcome::Unverified, _) => return (Conclusion::Unverified, None),
            (Outcome::Suspect, _) => return (Conclusion::Suspect, None),
            _ if !self.failed_examples().is_empty() => {
                "An example still fails. If the worker is right that it is wrong, resume with \
                 other examples."
                    .into()
            }
            _ if self.verdict.other_failures > 0 => {
                "A check is still worse than before the job.".into()
            }
            (Outcome::Failed, Some(hindrance)) if self.checked.run.ran() == 0 => {
                format!("verify could not run: {hindrance}.")
            }
            (Outcome::Failed, Some(hindrance)) => format!("verify still fails: {hindrance}."),
            (Outcome::Failed, None) if self.verdict.proof.is_some() => {
                "verify still fails, but only in tests that failed before the job.".into()
            }
            (Outcome::Failed, None) => "verify still fails.".into(),
        };
        (Conclusion::VerifyFailed, Some(error))
    }

    pub(crate) fn evidence(&self) -> Evidence {
        Evidence {
            proof: self.verdict.proof,
            tests: Some(self.verdict.tests.clone()),
            names_tests: self.checked.run.results.is_readable(),
            proven_by: self.verdict.proven_by,
            examples: self.examples.clone(),
            checks: self.checks.clone(),
            unchecked: self.unchecked.clone(),
        }
    }

    /// Lowers the verdict to what holds when the runs in a private copy could not be finished.
    pub(super) fn give_up(&mut self, spec: &Spec, why: NoCrossing) {
        let lacks_examples = !spec.examples.is_empty() && self.examples.is_none();
        if lacks_examples || self.verdict.proof == Some(Proof::Proven) {
            self.remarks.push(Remark::warning(AboutCheck::NoControl(why)));
        }
        if self.checks.is_empty() && spec.verify.is_some() {
            let unavailable = |command: &String| CheckRun {
                command: command.clone(),
                result: CheckResult::Unavailable,
                broken: Vec::new(),
            };
            self.checks = spec.checks_to_run().map(|check| unavailable(&check.command)).collect();
        }
        let found =
            Confirmation { failures: self.evidence().other_failures(), ..Confirmation::default() };
        self.verdict = self.verdict.clone().confirmed(&[], &found);
        if lacks_examples && self.verdict.outcome == Outcome::Verified {
            (self.verdict.outcome, self.verdict.proof) = (Outcome::Unverified, None);
        }
    }
}
