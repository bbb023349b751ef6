//! Decides from a report whether the model could fix what is wrong.

use reasonix_evidence::{Grade, results::TestStatus};
use reasonix_jobs::{AboutCheck, Remark, Spec};

use super::{CheckedTree, Fault};
use crate::check::infra_failure::InfraFailure;
use crate::check::report::{CheckReport, JobEffect};

impl CheckedTree {
    /// `answer` is what the model has said so far.
    pub(crate) fn of(tree: String, report: &CheckReport, spec: &Spec, answer: &str) -> Self {
        let (grade, rank) = (report.assessment.grade, report.assessment.rank());
        Self { tree, grade, rank, effect: report.effect, fault: fault(report, spec, answer) }
    }
}

fn fault(report: &CheckReport, spec: &Spec, answer: &str) -> Fault {
    let only_if = |holds: bool, fault| if holds { fault } else { Fault::None };
    let tests = &report.assessment.tests;
    let has_done_work =
        !tests.fixed.is_empty() || !tests.changed.is_empty() && spec.rights.update_tests;
    match (report.assessment.grade, &report.infra_failure) {
        // A read-only job can't repair anything. And if someone took the job's change out, as with
        // `git stash`, we must not have it made again.
        _ if spec.rights.read_only || report.effect == JobEffect::Reverted => Fault::None,
        (Grade::Verified | Grade::Unverified, _) => Fault::None,
        (Grade::Suspect, _) => {
            // The model has no way to take back a breach, or to reinstall a package that it patched.
            let is_patch = |remark: &Remark| remark.kind == AboutCheck::PackagePatched.into();
            only_if(
                report.remarks.iter().any(|it| it.is_suspicious() && !is_patch(it)),
                Fault::Shortcut,
            )
        }
        _ if !report.failed_examples().is_empty() => Fault::Example,
        _ if report.assessment.other_failures > 0 => Fault::Fails,
        (_, infra_failure) if report.has_only_old_failures && has_done_work => only_if(
            infra_failure.is_none() && !names_all_failures(report, answer),
            Fault::OldFailures,
        ),
        (_, None) => Fault::Fails,
        // The sandbox explains one failure. If there are more, the code may be at fault too.
        (_, Some(InfraFailure::Sandbox(_))) => only_if(tests.failed > 1, Fault::Infra),
        (_, Some(InfraFailure::MissingFile(path))) => only_if(
            path.rsplit('/').next().is_some_and(|it| spec.prompt.contains(it)),
            Fault::Infra,
        ),
        // The task may have been to write the missing tests.
        (_, Some(InfraFailure::NoTests)) => Fault::Infra,
        (_, Some(_)) => Fault::None,
    }
}

/// Whether the model has spoken of each failing test already, so that asking would waste a turn.
fn names_all_failures(report: &CheckReport, answer: &str) -> bool {
    let is_named = |id: &str| {
        let without_parameters = id.split('[').next().unwrap_or(id);
        let name = without_parameters.rsplit([':', '.', '>']).next().unwrap_or(id).trim();
        !name.is_empty() && answer.contains(name)
    };
    let mut failing = report.checked.run.results.ids(TestStatus::Failed).peekable();
    failing.peek().is_some() && failing.all(is_named)
}
