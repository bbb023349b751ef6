//! What the host should know about a job's work as it ends, beyond whether it passed.

use reasonix_base::one_line;
use reasonix_changes::{ChangeSet, display_path};
use reasonix_control::Stop;
use reasonix_evidence::{Run, Tests, results, sides};
use reasonix_jobs::{AboutCheck, Event, JobResult, Outcome, Ran, Record, Remark, Spec, Work};

use super::edits::Edits;
use super::report::CheckReport;
use super::run::end_of;
use super::{citations, scope, weigh};
use crate::process::job::Job;
use crate::tree::Worktree;
use crate::tree::shell::Finished;

/// Enough for the lines that an answer rests on, such as a total or the last error.
const MAX_ANSWER_TAIL_BYTES: usize = 600;

/// Records the evidence and the remarks that a job has earned. `report` is the check of the tree
/// that it ends with, if there was one.
pub(crate) fn judge(
    job: &Job,
    worktree: &Worktree,
    result: &JobResult,
    report: Option<CheckReport>,
) -> Result<(), Stop> {
    // If the changes can't be measured, `record_result` reports that when the job ends.
    let Ok(changes) = worktree.tracker.net() else { return Ok(()) };
    let (spec, root) = (&job.spec, &worktree.root);
    let remarks = if let Some(report) = report {
        let mut evidence = report.evidence();
        // With examples alone, no test ran.
        evidence.tests = evidence.tests.filter(|_| spec.verify.is_some());
        if let Some(earlier) = job.writer.record().evidence.examples {
            evidence.examples.get_or_insert_default().shown = earlier.shown;
        }
        job.emit(Event::Evidence(evidence))?;
        report.remarks
    } else {
        let edits = Edits::read(spec, root, &changes)?;
        let mut remarks = scope::remarks(spec, &edits)?;
        remarks
            .extend(edits.findings().iter().map(|it| weigh::weakened(it, true, edits.allows(it))));
        remarks.extend(edits.signals(None).iter().map(weigh::special_case));
        remarks
    };
    remarks.into_iter().try_for_each(|remark| job.remark(remark))?;

    if spec.work == Work::Review || !result.outcome.is_completed() {
        return Ok(());
    }
    let paths: Vec<_> =
        changes.files().iter().map(|it| it.display_path(spec.subdirectory())).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let is_idle = paths.is_empty() && !changes.has_unlisted_changes() && !spec.rights.read_only;
    let last_command = failed_last_command(&job.writer.record(), result);
    let cited = citations::check(&result.output, &root.join(spec.subdirectory()), root, &paths);
    let warnings =
        is_idle.then_some(AboutCheck::NothingChanged).into_iter().chain(last_command).chain(cited);
    let mut remarks = warnings.map(Remark::warning).chain(added_ignored(&changes, spec));
    remarks.try_for_each(|remark| job.remark(remark))
}

/// Commands make ignored files all the time. One is worth a warning if the job did nothing else, or
/// if it is code: the tests may pass because of it, yet no commit will have it.
fn added_ignored(changes: &ChangeSet, spec: &Spec) -> Option<Remark> {
    let paths = changes.added_ignored_files().map(|it| display_path(&it, spec.subdirectory()));
    let mut news = paths.filter(|path| changes.is_empty() || sides::is_code(path));
    let first = news.next()?;
    Some(Remark::warning(AboutCheck::AddedIgnored { more: news.count() }).at(first))
}

/// Records one of the model's own commands, and returns whether it passed. `pytest | tail` may
/// have failed although it exits with 0.
pub(crate) fn note_command(job: &Job, script: &str, finished: &Finished) -> Result<bool, Stop> {
    let output = finished.full_output();
    let run = Run::new(script, finished.exit(), results::read(&output, &[], &job.spec.cwd));
    let tail = if job.spec.rights.read_only {
        end_of(&output, MAX_ANSWER_TAIL_BYTES)
    } else {
        String::new()
    };
    job.emit(Event::Ran(Ran {
        command: one_line(&job.redactor.apply(script.to_owned()), 200),
        exit: run.exit,
        failed_tests: if run.results.any_failure() { Tests::counting(&run).failed } else { 0 },
        tail: job.redactor.apply(tail),
    }))?;
    Ok(run.passes())
}

/// Without a check of ours, the model's own last command is the only sign that it isn't done.
fn failed_last_command(job: &Record, result: &JobResult) -> Option<AboutCheck> {
    let last = job.last_command.as_ref()?;
    let command = one_line(&last.command, 80);
    if job.spec.verify.is_some() || result.outcome == Outcome::Verified {
        None
    } else if last.exit != 0 {
        Some(AboutCheck::LastCommandFailed { command, exit: last.exit })
    } else {
        let failed = last.failed_tests;
        (failed > 0).then_some(AboutCheck::LastCommandHidFailure { command, failed })
    }
}
