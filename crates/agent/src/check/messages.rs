//! What the model is told of a check.

use std::fmt::Write;

use reasonix_base::one_line;
use reasonix_evidence::Tests;

use super::report::Report;
use super::run::Checked;
use crate::process::job::Job;

const MAX_LISTED_TESTS: usize = 20;

/// The most of an earlier attempt's diff that a rung is shown. The rung can read the files.
const MAX_BRIEF_DIFF_BYTES: usize = 24_000;

/// The result on the untouched project, which saves the model a run of its own.
pub(super) fn baseline(checked: &Checked) -> String {
    let (run, seconds) = (&checked.run, checked.duration.as_secs_f64());
    let verb = if run.passes() { "passed" } else { "failed" };
    let mut text = format!("Before any change of yours, the check {verb} in {seconds:.1} s");
    if run.results.is_readable() {
        let Tests { passed, failed, skipped, .. } = Tests::counting(run);
        let _ = write!(text, " ({passed} passed, {failed} failed, {skipped} skipped)");
    }
    text += ". You need not run it to learn this.";
    if !run.passes() {
        let failures: Vec<_> = run.failures().into_iter().map(String::from).collect();
        if run.ran() > 0 {
            text += &list("Failing", &failures);
        }
        let _ = write!(text, "\n\n{}", checked.tail);
    }
    text
}

/// What a resumed conversation needs to know if its last changes were taken back.
pub(crate) const REWOUND: &str = "Your latest changes proved no better than an earlier attempt, so the \
    files are back as that attempt left them. Read a file again before you edit it.";

/// What a fresh conversation is told, after its task, of the attempt whose changes it inherits.
pub(crate) fn inherited_attempt(job: &Job, diff: &str, report: &Report) -> String {
    format!(
        "# An earlier attempt failed\n\nIts changes are still in the tree. Its approach may be \
         wrong, so keep only what is right.\n\n{}\n\n{}",
        brief_diff(diff),
        repair(job, report)
    )
}

/// The same for an attempt whose changes were taken back.
pub(crate) fn discarded_attempt(job: &Job, diff: &str, report: &Report) -> String {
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
pub(super) fn repair(job: &Job, report: &Report) -> String {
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

/// Asks whether the failures that remain are any of the job's business.
pub(super) fn old_failures(report: &Report) -> String {
    format!(
        "Your change helps and breaks nothing, but the check still fails.\n\n{}\n\nAll that fails \
         failed before your change too. If it is part of the task, fix it. If not, change nothing, \
         and say so in one line.",
        failure(report)
    )
}

/// Hands back a pass that cannot be trusted.
pub(super) fn shortcut(report: &Report) -> String {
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
fn failure(report: &Report) -> String {
    let (Report { checked, .. }, tests) = (report, &report.verdict.tests);
    let mut text = checked.for_model.clone();
    if checked.run.exit == 0 {
        text += "\n\nThe exit code is 0, but the output shows a failure.";
    }
    if checked.run.ran() > 0 {
        text += &list("Failing, and not before your change", &tests.broken);
        text += &list("Failed before your change too", &tests.still_failing);
    }
    text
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
