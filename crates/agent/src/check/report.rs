//! All that one check of a job's tree found.

use reasonix_evidence::{
    Assessment, CheckResult, Comparison, Confirmation, Grade, LineRange, Proof,
};
use reasonix_jobs::{AboutCheck, CheckRun, Evidence, Examples, NoCrossing, Outcome, Remark, Spec};

use super::infra_failure::InfraFailure;
use super::run::Checked;

#[derive(Clone)]
pub(crate) struct CheckReport {
    pub(crate) assessment: Assessment,
    /// The last run in the job's own tree.
    pub(crate) checked: Checked,
    pub(super) seen: Comparison,
    /// They reach the host only if the job ends on this report.
    pub(crate) remarks: Vec<Remark>,
    /// Why the failure may not be the code's fault.
    pub(crate) infra_failure: Option<InfraFailure>,
    pub(crate) effect: JobEffect,
    /// Whether all that fails in `verify` is known to have failed before the job.
    pub(crate) has_only_old_failures: bool,
    pub(super) examples: Option<Examples>,
    pub(super) checks: Vec<CheckRun>,
    /// Each failing example and worse check, with its output, for the model.
    pub(super) failures: Vec<String>,
    pub(super) unchecked: Vec<LineRange>,
}

/// Whether there is any work of the job's in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JobEffect {
    Changed,
    NothingChanged,
    /// Someone has taken a change out again, as `git stash` does.
    Reverted,
}

impl CheckReport {
    /// A report on one run, of a tree in which nothing changed.
    pub(super) fn new(assessment: Assessment, checked: Checked) -> Self {
        Self {
            assessment,
            infra_failure: checked.infra_failure.clone(),
            checked,
            seen: Comparison::default(),
            remarks: Vec::new(),
            effect: JobEffect::NothingChanged,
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

    /// The job's outcome and error, if it ends on this report.
    pub(crate) fn outcome(&self) -> (Outcome, Option<String>) {
        let error = match (self.assessment.grade, &self.infra_failure) {
            (Grade::Verified, _) => return (Outcome::Verified, None),
            (Grade::Unverified, _) => return (Outcome::Unverified, None),
            (Grade::Suspect, _) => return (Outcome::Suspect, None),
            _ if !self.failed_examples().is_empty() => {
                "An example still fails. If the worker is right that it is wrong, resume with \
                 other examples."
                    .into()
            }
            _ if self.assessment.other_failures > 0 => {
                "A check is still worse than before the job.".into()
            }
            (Grade::Failed, Some(infra_failure)) if self.checked.run.ran() == 0 => {
                format!("verify could not run: {infra_failure}.")
            }
            (Grade::Failed, Some(infra_failure)) => format!("verify still fails: {infra_failure}."),
            (Grade::Failed, None) if self.assessment.proof.is_some() => {
                "verify still fails, but only in tests that failed before the job.".into()
            }
            (Grade::Failed, None) => "verify still fails.".into(),
        };
        (Outcome::VerifyFailed, Some(error))
    }

    pub(crate) fn evidence(&self) -> Evidence {
        Evidence {
            proof: self.assessment.proof,
            tests: Some(self.assessment.tests.clone()),
            names_tests: self.checked.run.results.is_readable(),
            proven_by: self.assessment.proven_by,
            examples: self.examples.clone(),
            checks: self.checks.clone(),
            unchecked: self.unchecked.clone(),
        }
    }

    /// Lowers the grade to what holds when the runs in a private copy could not be finished.
    /// With `needs_copy`, the run of `verify` counts for nothing without them.
    pub(super) fn give_up(&mut self, spec: &Spec, needs_copy: bool, why: NoCrossing) {
        let is_unseen = needs_copy || !spec.examples.is_empty() && self.examples.is_none();
        if is_unseen || self.assessment.proof == Some(Proof::Proven) {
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
        self.assessment = self.assessment.clone().confirmed(&[], &found);
        if is_unseen {
            self.assessment.withdraw();
        }
    }
}
