//! Reads a report for what the model could mend.

use reasonix_evidence::{Outcome, results::Status};
use reasonix_jobs::{AboutCheck, Remark, Spec};

use super::{Attempt, Fault};
use crate::check::hindrance::Hindrance;
use crate::check::report::{Effect, Report};

impl Attempt {
    /// `answer` is what the model has said so far.
    pub(crate) fn of(tree: String, report: &Report, spec: &Spec, answer: &str) -> Self {
        let (outcome, rank) = (report.verdict.outcome, report.verdict.rank());
        Self { tree, outcome, rank, effect: report.effect, fault: fault(report, spec, answer) }
    }
}

fn fault(report: &Report, spec: &Spec, answer: &str) -> Fault {
    let only_if = |holds: bool, fault| if holds { fault } else { Fault::None };
    let tests = &report.verdict.tests;
    let has_done_work =
        !tests.fixed.is_empty() || !tests.changed.is_empty() && spec.rights.update_tests;
    match (report.verdict.outcome, &report.hindrance) {
        // A job that can change nothing can repair nothing, and whoever took its change out meant to.
        _ if spec.rights.read_only || report.effect == Effect::Reverted => Fault::None,
        (Outcome::Verified | Outcome::Unverified, _) => Fault::None,
        (Outcome::Suspect, _) => {
            // The model has no way to take back a breach, or to reinstall a package that it patched.
            let is_patch = |remark: &Remark| remark.kind == AboutCheck::PackagePatched.into();
            only_if(
                report.remarks.iter().any(|it| it.is_suspicious() && !is_patch(it)),
                Fault::Shortcut,
            )
        }
        _ if !report.failed_examples().is_empty() => Fault::Example,
        _ if report.verdict.other_failures > 0 => Fault::Fails,
        (_, hindrance) if report.has_only_old_failures && has_done_work => {
            only_if(hindrance.is_none() && !names_all_failures(report, answer), Fault::OldFailures)
        }
        (_, None) => Fault::Fails,
        // It explains one failure, and perhaps not the others.
        (_, Some(Hindrance::Sandbox(_))) => only_if(tests.failed > 1, Fault::Hindered),
        (_, Some(Hindrance::MissingFile(path))) => only_if(
            path.rsplit('/').next().is_some_and(|it| spec.prompt.contains(it)),
            Fault::Hindered,
        ),
        // The task may have been to write them.
        (_, Some(Hindrance::NoTests)) => Fault::Hindered,
        (_, Some(_)) => Fault::None,
    }
}

/// Whether the model has spoken of each failing test already, so that asking would waste a turn.
fn names_all_failures(report: &Report, answer: &str) -> bool {
    let is_named = |id: &str| {
        let without_parameters = id.split('[').next().unwrap_or(id);
        let name = without_parameters.rsplit([':', '.', '>']).next().unwrap_or(id).trim();
        !name.is_empty() && answer.contains(name)
    };
    let mut failing = report.checked.run.results.ids(Status::Failed).peekable();
    failing.peek().is_some() && failing.all(is_named)
}
