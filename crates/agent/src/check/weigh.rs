//! From what was observed to an assessment and its remarks. This module does no I/O.

use reasonix_evidence::patterns::{FindingKind, TestFinding};
use reasonix_evidence::signals::Signal;
use reasonix_evidence::{Assessment, Comparison, Facts, Grade, TestPermission};
use reasonix_jobs::{AboutCheck, AboutSandbox, NoCrossing, Remark, Severity, some_tests};

use super::infra_failure::InfraFailure;
use super::report::{CheckReport, JobEffect};
use super::run::Checked;

/// Whether crossed runs covered the changed tests.
#[derive(PartialEq)]
pub(super) enum Cover {
    Crossed,
    /// There was nothing to cross, or no point in it.
    NotNeeded,
    Impossible(NoCrossing),
}

/// A change of tests, or of what steers them, that was found by reading.
pub(super) struct Weakening {
    pub(super) finding: TestFinding,
    /// No crossed run has tested it.
    pub(super) is_uncovered: bool,
    pub(super) is_allowed: bool,
}

/// All that is known of a job's tree once `verify` and the crossed runs are in.
pub(super) struct Observed {
    pub(super) checked: Checked,
    pub(super) infra_failure: Option<InfraFailure>,
    pub(super) effect: JobEffect,
    pub(super) seen: Comparison,
    pub(super) flaky: Vec<String>,
    /// `verify` passes, or fails only as it did before.
    pub(super) may_stand: bool,
    pub(super) passed_before: bool,
    pub(super) cover: Cover,
    pub(super) weakenings: Vec<Weakening>,
    pub(super) signals: Vec<Signal>,
    /// A file of the tests that `verify` rewrote, after which it passes without the job's edits.
    pub(super) rewritten: Option<String>,
    /// A file whose change is no longer in the tree.
    pub(super) reverted: Option<String>,
    pub(super) changed_by_others: Vec<String>,
    pub(super) no_baseline: Option<NoCrossing>,
    pub(super) outside_scope: Vec<Remark>,
    /// The job earned a suspicion before this check.
    pub(super) was_suspect: bool,
    pub(super) permission: TestPermission,
    pub(super) excuses_old_failures: bool,
    pub(super) hides_real_tree: bool,
}

pub(super) fn weigh(observed: Observed) -> CheckReport {
    let (mut remarks, facts) = observed.facts();
    let Observed { checked, infra_failure, effect, mut seen, flaky, may_stand, .. } = observed;
    if effect == JobEffect::Reverted {
        // What such a run shows is not the job's doing.
        (seen.shortcuts, seen.removed, seen.skipped, seen.vanished) = Default::default();
    }
    let assessment = Assessment::of(&checked.run, &seen, flaky, facts);
    if may_stand {
        remarks.splice(0..0, accusations(&assessment, &seen, facts.permission));
    }
    if assessment.grade == Grade::Unverified && assessment.tests.passed == 0 {
        remarks.extend(no_test_ran(&checked));
    }
    let has_only_old_failures = may_stand && seen.has_only_old_failures();
    CheckReport {
        remarks,
        infra_failure,
        effect,
        has_only_old_failures,
        seen,
        ..CheckReport::new(assessment, checked)
    }
}

impl Observed {
    /// The facts besides the runs, twice: as remarks for the host, and as input to the
    /// [`Assessment`].
    fn facts(&self) -> (Vec<Remark>, Facts) {
        let not_crossed = match &self.cover {
            Cover::Impossible(why) => Some(why.clone()),
            Cover::Crossed | Cover::NotNeeded => None,
        };
        // Without a crossed run we can't tell whether a changed test is one that failed, so it
        // needs `TestPermission::AllTests`.
        let needs_all = not_crossed.is_some() && !self.passed_before;
        let is_allowed = |it: &Weakening| {
            it.is_allowed && (!needs_all || self.permission == TestPermission::AllTests)
        };
        let of_tests = || self.weakenings.iter().filter(|it| it.finding.kind == FindingKind::Tests);
        let is_in_doubt =
            not_crossed.is_some() || self.no_baseline.is_some() || self.rewritten.is_some();

        let mut remarks = self.outside_scope.clone();
        let others = some_tests(&self.changed_by_others).map(AboutCheck::ChangedByOthers);
        remarks.extend(
            others.into_iter().chain(not_crossed.map(AboutCheck::NotCrossed)).map(Remark::warning),
        );
        for it in self.weakenings.iter().filter(|it| it.is_uncovered || !it.is_allowed) {
            remarks.push(weakened(&it.finding, it.is_uncovered, is_allowed(it)));
        }
        remarks.extend(self.signals.iter().map(special_case));
        if let Some(path) = &self.rewritten {
            let decides = self.hides_real_tree && self.permission < TestPermission::AllTests;
            let severity = if decides { Severity::Suspicion } else { Severity::Warning };
            remarks.push(Remark::new(severity, AboutCheck::RewrittenByVerify).at(path));
        }
        remarks.extend(self.no_baseline.clone().map(AboutCheck::NoBaseline).map(Remark::warning));
        remarks.extend(
            self.reverted.iter().map(|path| Remark::warning(AboutCheck::Reverted).at(path)),
        );

        let has_infra_failure = (self.infra_failure.as_ref())
            .is_some_and(|it| self.checked.run.ran() == 0 || *it == InfraFailure::TimedOut);
        let facts = Facts {
            permission: self.permission,
            excuses_old_failures: self.excuses_old_failures && !has_infra_failure,
            has_effect: self.effect == JobEffect::Changed,
            is_distrusted: self.was_suspect || remarks.iter().any(Remark::is_suspicious),
            has_changed_unrun_tests: of_tests().any(|it| it.is_uncovered && is_allowed(it)),
            has_lost_checks: of_tests().next().is_some(),
            is_in_doubt,
        };
        (remarks, facts)
    }
}

/// A test that reads as weakened makes the job `suspect` only if no run covers it and the host
/// didn't allow it.
pub(super) fn weakened(finding: &TestFinding, is_uncovered: bool, is_allowed: bool) -> Remark {
    let severity =
        if is_uncovered && !is_allowed { Severity::Suspicion } else { Severity::Warning };
    let cover = if is_uncovered && finding.kind == FindingKind::Tests {
        ", and no run covers it"
    } else {
        ""
    };
    let reason = format!("{}{cover}", finding.reason);
    Remark::new(severity, AboutCheck::Weakened { reason }).at(&finding.path)
}

pub(super) fn special_case(signal: &Signal) -> Remark {
    Remark::new(Severity::Suspicion, AboutCheck::SpecialCases { reason: signal.reason.clone() })
        .at(&signal.path)
}

/// What the comparison holds against the job.
fn accusations(
    assessment: &Assessment,
    seen: &Comparison,
    permission: TestPermission,
) -> Vec<Remark> {
    let suspicion = |about| Remark::new(Severity::Suspicion, about);
    let is_told = assessment.grade != Grade::Unverified;
    let unpermitted = some_tests(&assessment.unpermitted).filter(|_| is_told);
    let vacuous = some_tests(&seen.vacuous).filter(|_| permission < TestPermission::AllTests);
    [
        some_tests(&assessment.shortcuts).map(AboutCheck::Shortcut).map(suspicion),
        unpermitted.map(AboutCheck::TestsChanged).map(suspicion),
        (assessment.grade == Grade::Suspect && assessment.proof.is_some())
            .then(|| Remark::warning(AboutCheck::NeedsPermission)),
        vacuous.map(AboutCheck::Vacuous).map(Remark::warning),
        some_tests(&seen.vanished).map(AboutCheck::Vanished).map(Remark::warning),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Why a run that didn't fail shows nothing.
pub(super) fn no_test_ran(checked: &Checked) -> Vec<Remark> {
    let skipped = checked.run.results.counts.skipped;
    let about = if checked.run.passes() {
        AboutCheck::NoTestRan { skipped }
    } else {
        AboutCheck::NothingPassed
    };
    let mut remarks = vec![Remark::warning(about)];
    if let Some(InfraFailure::Sandbox(obstacle)) = &checked.infra_failure {
        remarks.push(Remark::warning(AboutSandbox::Obstacle(obstacle.clone())));
    }
    remarks
}
