//! Weighs the runs of `verify` and the job's changes into one report.

use std::cell::LazyCell;

use reasonix_control::Stop;
use reasonix_evidence::patterns::{Finding, Kind};
use reasonix_evidence::{Comparison, Facts, Leave, Outcome, Run, Runs, Verdict, compare};
use reasonix_jobs::{AboutCheck, AboutSandbox, Conclusion, Evidence, Remark, Severity, SomeTests};

use super::crossed::{Crossing, Story};
use super::edits::{Edit, Edits};
use super::hindrance::Hindrance;
use super::run::Checked;
use super::throwaway::hides_real_tree;
use super::{baseline::Baseline, scope};

/// All that one check found.
#[derive(Clone)]
pub(crate) struct Report {
    pub(crate) verdict: Verdict,
    /// The last run in the job's own tree.
    pub(crate) checked: Checked,
    /// They reach the host only if the job ends on this report.
    pub(crate) remarks: Vec<Remark>,
    /// Why the failure may be none of the code's making.
    pub(crate) hindrance: Option<Hindrance>,
    pub(crate) effect: Effect,
    /// Whether all that fails is known to have failed before the job.
    pub(crate) has_only_old_failures: bool,
}

/// Whether there is any work of the job's in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Changed,
    NothingChanged,
    /// Someone has taken a change out again, as `git stash` does.
    Reverted,
}

impl Report {
    /// The job's conclusion and error, were it to end on this report.
    pub(crate) fn conclusion(&self) -> (Conclusion, Option<String>) {
        let error = match (self.verdict.outcome, &self.hindrance) {
            (Outcome::Verified, _) => return (Conclusion::Verified, None),
            (Outcome::Unverified, _) => return (Conclusion::Unverified, None),
            (Outcome::Suspect, _) => return (Conclusion::Suspect, None),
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
            ..Evidence::default()
        }
    }

    /// The report of a job that can change nothing.
    pub(super) fn of_reading(checked: Checked) -> Self {
        let is_empty = checked.run.passes() && checked.run.results.ran_no_test();
        Self {
            verdict: Verdict::of_reading(&checked.run),
            remarks: if is_empty { no_test_ran(&checked) } else { Vec::new() },
            hindrance: checked.hindrance.clone(),
            effect: Effect::NothingChanged,
            has_only_old_failures: false,
            checked,
        }
    }
}

/// What a check has measured in the job's own tree.
pub(super) struct Measured<'a> {
    pub(super) baseline: &'a Baseline,
    /// Someone else has edited the tree since the baseline.
    pub(super) is_stale: bool,
    pub(super) checked: Checked,
    pub(super) flaky: Vec<String>,
    pub(super) hindrance: Option<Hindrance>,
    /// Changed files that are as they were before the job again.
    pub(super) reverted: Vec<String>,
}

/// How much of the changed tests the crossed runs vouch for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cover {
    Crossed,
    /// There was nothing to cross, or no point in it.
    NotNeeded,
    Impossible,
}

pub(super) fn weigh(
    measured: Measured<'_>,
    edits: &Edits<'_>,
    crossing: Crossing<'_>,
) -> Result<Report, Stop> {
    let Measured { baseline, is_stale, checked, mut flaky, hindrance, reverted } = measured;
    let (job, before, after) = (crossing.job, &baseline.checked.run, &checked.run);
    let effect = if !reverted.is_empty() {
        Effect::Reverted
    } else if edits.all.is_empty() {
        Effect::NothingChanged
    } else {
        Effect::Changed
    };
    let mut remarks = scope::remarks(&job.spec, edits)?;

    // What others did meanwhile takes one more run to tell, which is made only if it can matter.
    let without_job = LazyCell::new(|| crossing.baseline());
    let discount = |seen: &mut Comparison| {
        if is_stale
            && effect != Effect::Reverted
            && seen.concerns_job()
            && let Ok(checked) = &*without_job
        {
            seen.discount(before, &checked.run)
        } else {
            Vec::new()
        }
    };
    let mut seen = compare(Runs { before, after, crossed: None });
    let others = SomeTests::of(&discount(&mut seen));
    remarks.extend(others.map(AboutCheck::ChangedByOthers).map(Remark::warning));
    let may_stand = after.passes() || after.ran() > 0 && seen.has_only_old_failures();
    let mut cover = Cover::NotNeeded;
    if may_stand && effect == Effect::Changed && edits.of_tests().next().is_some() {
        job.act("Running verify on old and new files".into())?;
        match crossing.compare(edits, [before, after], &mut flaky) {
            Ok(Story::FirstTests(crossed)) => seen = crossed,
            Ok(Story::Crossed(crossed)) => (seen, cover) = (crossed, Cover::Crossed),
            Err(why) => {
                cover = Cover::Impossible;
                remarks.push(Remark::warning(AboutCheck::NotCrossed(why)));
            }
        }
        discount(&mut seen);
    }

    let findings = edits.findings();
    let uncovered = uncovered(&findings, cover, &seen, edits, |files| crossing.unrun(files, after));
    // Without a crossed run, a changed test may be one that failed, which takes the wider leave.
    let needs_all = cover == Cover::Impossible && !before.passes();
    let is_allowed =
        |it: &Finding| edits.allows(it) && (!needs_all || edits.leave() == Leave::AllTests);
    for finding in &findings {
        let is_uncovered = uncovered.contains(&finding);
        if is_uncovered || !edits.allows(finding) {
            remarks.push(weakened(finding, is_uncovered && !is_allowed(finding)));
        }
    }
    if may_stand {
        remarks.extend(special_cases(edits, Some((before, after))));
    }

    // A job can have the run itself rewrite what the tests expect, as a golden file's refresh does.
    let rewritten = (edits.rewritten_test.as_ref()).filter(|_| {
        may_stand && effect == Effect::Changed && crossing.passes_without_edits(before)
    });
    if let Some(path) = rewritten {
        let decides = hides_real_tree(job) && edits.leave() < Leave::AllTests;
        let severity = if decides { Severity::Suspicion } else { Severity::Warning };
        remarks.push(Remark::new(severity, AboutCheck::RewrittenByVerify).at(path));
    }

    let is_hindered =
        hindrance.as_ref().is_some_and(|it| after.ran() == 0 || *it == Hindrance::TimedOut);
    let facts = Facts {
        leave: edits.leave(),
        excuses_old_failures: job.spec.excuses_old_failures && !is_hindered,
        has_effect: effect == Effect::Changed,
        is_distrusted: remarks
            .iter()
            .chain(&job.writer.record().remarks)
            .any(Remark::is_suspicious),
        has_changed_unrun_tests: uncovered
            .iter()
            .any(|it| it.kind == Kind::Tests && is_allowed(it)),
        has_lost_checks: findings.iter().any(|finding| finding.kind == Kind::Tests),
        is_in_doubt: cover == Cover::Impossible || baseline.doubt.is_some() || rewritten.is_some(),
    };
    if effect == Effect::Reverted {
        // What such a run shows is not the job's doing.
        (seen.shortcuts, seen.removed, seen.skipped) = Default::default();
    }
    let verdict = Verdict::of(after, &seen, flaky, facts);

    if may_stand {
        remarks.splice(0..0, accusations(&verdict, &seen, facts.leave));
    }
    remarks.extend(baseline.doubt.clone().map(|why| Remark::warning(AboutCheck::NoBaseline(why))));
    remarks.extend(reverted.first().map(|path| Remark::warning(AboutCheck::Reverted).at(path)));
    if verdict.outcome == Outcome::Unverified && verdict.tests.passed == 0 {
        remarks.extend(no_test_ran(&checked));
    }
    let has_only_old_failures = may_stand && seen.has_only_old_failures();
    Ok(Report { verdict, checked, remarks, hindrance, effect, has_only_old_failures })
}

/// The remarks on a job's changes where no run of `verify` has a say.
pub(super) fn unchecked(edits: &Edits<'_>) -> Vec<Remark> {
    let findings = edits.findings();
    let weakened = findings.iter().map(|it| weakened(it, !edits.allows(it)));
    weakened.chain(special_cases(edits, None)).collect()
}

/// The findings that no crossed run has tested, and that therefore decide.
fn uncovered<'f, 'e>(
    findings: &'f [Finding],
    cover: Cover,
    seen: &Comparison,
    edits: &'e Edits<'_>,
    unrun: impl FnOnce(&[&'e Edit]) -> Vec<&'e Edit>,
) -> Vec<&'f Finding> {
    if cover != Cover::Crossed {
        return findings.iter().collect();
    }
    // The runs have shown changed tests already, so more runs would not alter the outcome.
    if [&seen.shortcuts, &seen.rewritten, &seen.skipped, &seen.removed]
        .iter()
        .any(|it| !it.is_empty())
    {
        return Vec::new();
    }
    let of_tests = || findings.iter().filter(|finding| finding.kind == Kind::Tests);
    let unrun =
        unrun(&of_tests().filter_map(|finding| edits.at(&finding.path)).collect::<Vec<_>>());
    of_tests().filter(|finding| unrun.iter().any(|edit| edit.path == finding.path)).collect()
}

fn weakened(finding: &Finding, decides: bool) -> Remark {
    let severity = if decides { Severity::Suspicion } else { Severity::Warning };
    let reason = finding.reason.trim_end_matches('.').into();
    Remark::new(severity, AboutCheck::Weakened { reason }).at(&finding.path)
}

fn special_cases(edits: &Edits<'_>, runs: Option<(&Run, &Run)>) -> impl Iterator<Item = Remark> {
    edits.signals(runs).into_iter().map(|signal| {
        Remark::new(Severity::Suspicion, AboutCheck::SpecialCases { reason: signal.reason })
            .at(signal.path)
    })
}

/// What the comparison holds against the job.
fn accusations(verdict: &Verdict, seen: &Comparison, leave: Leave) -> Vec<Remark> {
    let suspicion = |about| Remark::new(Severity::Suspicion, about);
    let is_told = verdict.outcome != Outcome::Unverified;
    let unpermitted = SomeTests::of(&verdict.unpermitted).filter(|_| is_told);
    let blunted = SomeTests::of(&seen.blunted).filter(|_| leave < Leave::AllTests);
    [
        SomeTests::of(&verdict.shortcuts).map(AboutCheck::Shortcut).map(suspicion),
        unpermitted.map(AboutCheck::TestsChanged).map(suspicion),
        (verdict.outcome == Outcome::Suspect && verdict.proof.is_some())
            .then(|| Remark::warning(AboutCheck::NeedsLeave)),
        blunted.map(AboutCheck::Blunted).map(Remark::warning),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Why a run that didn't fail shows nothing.
fn no_test_ran(checked: &Checked) -> Vec<Remark> {
    let skipped = checked.run.results.counts.skipped;
    let about = if checked.run.passes() {
        AboutCheck::NoTestRan { skipped }
    } else {
        AboutCheck::NothingPassed
    };
    let mut remarks = vec![Remark::warning(about)];
    if let Some(Hindrance::Sandbox(obstacle)) = &checked.hindrance {
        remarks.push(Remark::warning(AboutSandbox::Obstacle(obstacle.clone())));
    }
    remarks
}
