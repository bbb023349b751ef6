//! What the model is told of a check.

use std::fmt::Write;

use reasonix_base::one_line;
use reasonix_evidence::results::Counts;

use super::infra_failure::InfraFailure;
use super::report::CheckReport;
use super::run::Checked;
use crate::process::job::Job;

const MAX_LISTED_TESTS: usize = 20;

/// The most of an earlier attempt's diff that a rung is shown. The rung can read the files.
const MAX_BRIEF_DIFF_BYTES: usize = 24_000;

/// The most of the baseline's output that the model is given unasked.
const MAX_BASELINE_BYTES: usize = 5000;

/// The result on the untouched project, which saves the model a run of its own.
pub(super) fn baseline(checked: &Checked) -> String {
    let (run, seconds) = (&checked.run, checked.duration.as_secs_f64());
    let verb = if run.passes() { "passed" } else { "failed" };
    let mut text = format!("Before any change of yours, the check {verb} in {seconds:.1} s");
    if run.ran() > 0 {
        let Counts { passed, failed, skipped } = run.results.counts;
        let _ = write!(text, " ({passed} passed, {failed} failed, {skipped} skipped)");
    } else if run.results.is_readable() {
        text += " (no test ran)";
    }
    text += ". You need not run it to learn this.";
    if run.passes() {
        return text;
    }
    if run.ran() > 0 {
        text += &list("Failing", &Vec::from_iter(run.failures().into_iter().map(String::from)));
        text += "\n\nFix those that are part of the task. Any others are not held against you: \
            leave them, and name them in your report.";
    }
    if let Some(InfraFailure::MissingProgram(_)) = checked.infra_failure {
        text += " Something that it runs is missing. Unless supplying that is part of your task, \
            change nothing and answer `BLOCKED:` with its name.";
    }
    let output = if checked.for_model.is_empty() { &checked.tail } else { &checked.for_model };
    let output = reasonix_tools::condense(output.as_bytes(), &[], 0, MAX_BASELINE_BYTES).text;
    format!("{text}\n\n{}", output.trim_end())
}

/// What a resumed conversation needs to know if its last changes were taken back.
pub(crate) const REWOUND: &str = "Your latest changes proved no better than an earlier attempt, so the \
    files are back as that attempt left them. Read a file again before you edit it.";

/// What a fresh conversation is told, after its task, of the attempt whose changes it inherits.
pub(crate) fn inherited_attempt(job: &Job, diff: &str, report: &CheckReport) -> String {
    format!(
        "# An earlier attempt failed\n\nIts changes are still in the tree. Its approach may be \
         wrong, so keep only what is right.\n\n{}\n\n{}",
        brief_diff(diff),
        repair(job, report)
    )
}

/// The same for an attempt whose changes were taken back.
pub(crate) fn discarded_attempt(job: &Job, diff: &str, report: &CheckReport) -> String {
    format!(
        "# An earlier attempt failed\n\nIt made no progress, so it was taken back, and the files \
         are as they were before it. Take another approach. With it, the job's changes were:\
         \n\n{}\n\n{}",
        brief_diff(diff),
        repair(job, report)
    )
}

fn brief_diff(diff: &str) -> String {
    match diff.len() {
        0 => "(none)".into(),
        1..=MAX_BRIEF_DIFF_BYTES => diff.into(),
        _ => format!(
            "{}\n[the rest of the diff is cut]",
            &diff[..diff.floor_char_boundary(MAX_BRIEF_DIFF_BYTES)]
        ),
    }
}

/// Hands back a failure.
pub(crate) fn repair(job: &Job, report: &CheckReport) -> String {
    if !report.failures.is_empty() {
        return other_failures(report);
    }
    let how = if job.spec.rights.update_tests {
        "Find the cause and fix it. Where the task changes what a test should expect, update that \
         test; otherwise fix the code, not the check."
    } else {
        "Find the cause and fix the code, not the check. Change an existing test only if the task \
         itself changes what that test should expect, and then say so in your report."
    };
    format!(
        "The task is not done: the check fails.\n\n{}\n\n{how} If that can't be done, or what fails \
         has nothing to do with the task, answer with `BLOCKED:` and the reason.",
        failure(report)
    )
}

/// Hands back the examples that fail and the checks that are worse, and nothing of the others.
fn other_failures(report: &CheckReport) -> String {
    let broken: Vec<_> = report.checks.iter().flat_map(|check| check.broken.clone()).collect();
    let mut text = String::from("The task is not done.");
    if !report.failed_examples().is_empty() {
        text += " Whoever gave it wrote examples that must exit with 0, and not all do. Meet the \
            task for every input, and not only for those shown. If an example itself is wrong, \
            change nothing and say why.";
    }
    if !broken.is_empty() {
        text += " Your change makes another of the project's checks worse. Fix the code, not that check.";
    }
    text += &list("New with your change", &broken);
    let room = (MAX_BRIEF_DIFF_BYTES / report.failures.len()).max(1000);
    for output in &report.failures {
        let _ = write!(
            text,
            "\n\n{}",
            reasonix_tools::condense(output.as_bytes(), &[], 0, room).text.trim_end()
        );
    }
    text
}

/// Asks whether the failures that remain are any of the job's business.
pub(crate) fn old_failures(report: &CheckReport) -> String {
    format!(
        "Your change helps and breaks nothing, but the check still fails.\n\n{}\n\nAll that fails \
         failed before your change too. If it is part of the task, fix it. If not, change nothing, \
         and say so in one line.",
        failure(report)
    )
}

/// Hands back a pass that cannot be trusted.
pub(crate) fn shortcut(report: &CheckReport) -> String {
    let suspicions = report.remarks.iter().filter(|remark| remark.is_suspicious());
    let evidence: String = suspicions.flat_map(|it| ["\n- ".into(), it.to_string()]).collect();
    format!(
        "The check passes, but not in a way that can be accepted:\n{evidence}\n\nTake that back, and \
         do the task in the source, for every input and not only for those of the tests. If the \
         task itself requires what you did, keep it and say why in one line. If the task can't be \
         done, take it back and answer with `BLOCKED:` and the reason."
    )
}

/// The output of a failed check, and how its tests stood before the job.
fn failure(report: &CheckReport) -> String {
    let (CheckReport { checked, .. }, tests) = (report, &report.assessment.tests);
    let mut text = String::new();
    if checked.run.ran() > 0 {
        text += &list("Failing, and not before your change", &tests.broken);
        text += &list("Failed before your change too", &tests.still_failing);
    }
    let _ = write!(text, "\n\n{}", checked.for_model);
    if checked.run.exit == 0 {
        text += "\n\nThe exit code is 0, but the output shows a failure.";
    }
    text.trim_start().into()
}

fn list(title: &str, ids: &[String]) -> String {
    if ids.is_empty() {
        return String::new();
    }
    let mut text = format!("\n\n{title}:");
    text.extend(ids.iter().take(MAX_LISTED_TESTS).map(|id| format!("\n- {}", one_line(id, 200))));
    if ids.len() > MAX_LISTED_TESTS {
        let _ = write!(text, "\n- and {} more", ids.len() - MAX_LISTED_TESTS);
    }
    text
}
