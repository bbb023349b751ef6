//! Makes the further runs that are needed to interpret a run of `verify`, and gathers what they
//! show.

use std::cell::LazyCell;

use reasonix_control::Stop;
use reasonix_evidence::patterns::{FindingKind, TestFinding};
use reasonix_evidence::{Comparison, Run, Runs, compare};
use reasonix_jobs::Remark;

use super::crossed::{CrossedComparison, Crossing};
use super::edits::{Edits, FileEdit};
use super::infra_failure::InfraFailure;
use super::report::JobEffect;
use super::run::Checked;
use super::temp_copy::hides_real_tree;
use super::weigh::{Cover, Observed, Weakening};
use super::{baseline::Baseline, scope};

/// What a check has measured in the job's own tree.
pub(super) struct Measured<'a> {
    pub(super) baseline: &'a Baseline,
    /// Someone else has edited the tree since the baseline.
    pub(super) is_stale: bool,
    pub(super) checked: Checked,
    pub(super) flaky: Vec<String>,
    pub(super) infra_failure: Option<InfraFailure>,
    /// Changed files that are as they were before the job again.
    pub(super) reverted: Vec<String>,
}

pub(super) fn observe(
    measured: Measured<'_>,
    edits: &Edits<'_>,
    crossing: Crossing<'_>,
) -> Result<Observed, Stop> {
    let Measured { baseline, is_stale, checked, mut flaky, infra_failure, reverted } = measured;
    let (job, before, after) = (crossing.job, &baseline.checked.run, &checked.run);
    let has_verify = job.spec.verify.is_some();
    let effect = if !reverted.is_empty() {
        JobEffect::Reverted
    } else if edits.all.is_empty() {
        JobEffect::NothingChanged
    } else {
        JobEffect::Changed
    };

    // Telling the job's effect from other people's edits takes one more run, so it is made only if
    // needed.
    let without_job = LazyCell::new(|| crossing.baseline());
    let discount = |seen: &mut Comparison| {
        if is_stale
            && effect != JobEffect::Reverted
            && seen.concerns_job()
            && let Ok(checked) = &*without_job
        {
            seen.discount(before, &checked.run)
        } else {
            Vec::new()
        }
    };
    let mut seen = compare(Runs { before, after, crossed: None });
    let changed_by_others = discount(&mut seen);
    let may_stand = after.passes() || after.ran() > 0 && seen.has_only_old_failures();
    let has_work = may_stand && effect == JobEffect::Changed && has_verify;
    let mut cover = Cover::NotNeeded;
    if has_work && edits.of_tests().next().is_some() {
        job.act("Running verify on old and new files".into())?;
        match crossing.compare(edits, [before, after], &mut flaky) {
            Ok(CrossedComparison::FirstTests(crossed)) => seen = crossed,
            Ok(CrossedComparison::Crossed(crossed)) => (seen, cover) = (crossed, Cover::Crossed),
            Err(why) => cover = Cover::Impossible(why),
        }
        discount(&mut seen);
    }

    let findings = edits.findings();
    let uncovered =
        uncovered(&findings, &cover, &seen, edits, |files| crossing.unrun(files, after));
    let weakening = |finding: &TestFinding| Weakening {
        is_uncovered: uncovered.contains(&finding),
        is_allowed: edits.allows(finding),
        finding: finding.clone(),
    };
    let runs: Option<(&Run, &Run)> = has_verify.then_some((before, after));
    Ok(Observed {
        weakenings: findings.iter().map(weakening).collect(),
        signals: if may_stand { edits.signals(runs) } else { Vec::new() },
        // A job can have the run itself rewrite what the tests expect, as a golden file's refresh does.
        rewritten: (edits.rewritten_test.clone())
            .filter(|_| has_work && crossing.passes_without_edits(before)),
        outside_scope: scope::remarks(&job.spec, edits)?,
        was_suspect: job.writer.record().remarks.iter().any(Remark::is_suspicious),
        permission: edits.permission(),
        excuses_old_failures: job.spec.excuses_old_failures,
        hides_real_tree: hides_real_tree(job),
        passed_before: before.passes(),
        no_baseline: baseline.doubt.clone(),
        reverted: reverted.into_iter().next(),
        changed_by_others,
        may_stand,
        cover,
        seen,
        effect,
        flaky,
        infra_failure,
        checked,
    })
}

/// The weakened tests that no crossed run has covered. For those, reading the diff is all that we
/// have, so they can make the job `suspect`.
fn uncovered<'f, 'e>(
    findings: &'f [TestFinding],
    cover: &Cover,
    seen: &Comparison,
    edits: &'e Edits<'_>,
    unrun: impl FnOnce(&[&'e FileEdit]) -> Vec<&'e FileEdit>,
) -> Vec<&'f TestFinding> {
    if *cover != Cover::Crossed {
        return findings.iter().collect();
    }
    // The runs have shown changed tests already, so more runs would not alter the outcome.
    if [&seen.shortcuts, &seen.rewritten, &seen.skipped, &seen.removed]
        .iter()
        .any(|it| !it.is_empty())
    {
        return Vec::new();
    }
    let of_tests = || findings.iter().filter(|finding| finding.kind == FindingKind::Tests);
    let unrun =
        unrun(&of_tests().filter_map(|finding| edits.at(&finding.path)).collect::<Vec<_>>());
    of_tests().filter(|finding| unrun.iter().any(|edit| edit.path == finding.path)).collect()
}
