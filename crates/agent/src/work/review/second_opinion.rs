//! The `review` argument: a fresh reviewer reads a task's work before the job ends.

use std::fmt::Write;

use reasonix_base::one_line;
use reasonix_control::{Material, Stop};
use reasonix_jobs::{AboutJob, Event, Remark, Review, Severity, Tier, Verdict, Work};

use super::{MAX_DIFF_BYTES, split};
use crate::check::CheckReport;
use crate::process::children::{child_of, run_child};
use crate::process::job::Job;
use crate::tree::Worktree;

const MAX_LISTED_TESTS: usize = 30;

/// A reviewer's BLOCK.
pub(crate) struct Objection {
    /// What to tell the worker. `None` if the review didn't finish, which the worker cannot fix.
    pub(crate) message: Option<String>,
    /// What to tell the host, if it stands.
    pub(crate) remark: Remark,
}

/// Has the job's changes reviewed. `report` is that of its last check.
pub(crate) fn second_opinion(
    job: &Job,
    worktree: &Worktree,
    report: Option<&CheckReport>,
) -> Result<Option<Objection>, Stop> {
    let change = worktree.tracker.net()?.pending(MAX_DIFF_BYTES)?;
    if change.files.is_empty() && !change.truncated {
        return Ok(None);
    }
    let review = if change.truncated {
        Review::unfinished(format!(
            "The change has over {} MB of diff.",
            MAX_DIFF_BYTES / 1_000_000
        ))
    } else {
        let files: Vec<_> =
            change.files.into_iter().map(|it| (it.path, job.redactor.apply(it.diff))).collect();
        let parts = split(&files, &job.settings);
        let paths = files.into_iter().map(|(path, _)| path).collect();
        ask(
            job,
            worktree,
            &evidence(job, report),
            Material { parts, paths, skipped: change.skipped, job: None },
        )?
    };
    job.emit(Event::Reviewed(review.clone()))?;
    if review.verdict == Verdict::Allow {
        return Ok(None);
    }
    let about = AboutJob::ReviewBlocks { reason: one_line(&review.reason, 200) };
    Ok(Some(Objection {
        message: review.reviewed.then(|| for_worker(&review)),
        remark: Remark::new(Severity::Suspicion, about),
    }))
}

fn ask(job: &Job, worktree: &Worktree, evidence: &str, material: Material) -> Result<Review, Stop> {
    job.act("Waiting for the reviewer".into())?;
    let instructions = job.store.history(&job.writer.record())?;
    let instructions = instructions.iter().filter_map(reasonix_jobs::host_instruction);
    let task: Vec<_> = [job.spec.prompt.as_str()].into_iter().chain(instructions).collect();
    let prompt = format!(
        "Review the change. Block it too if it leaves a part of its task undone.\n\n\
         ## The task that it was made for\n\n{}\n\n## What the tests showed\n\n{evidence}",
        task.join("\n\n")
    );
    let mut spec = child_of(job, prompt);
    // The diff's paths start at the top of the project.
    (spec.work, spec.tier, spec.cwd) = (Work::Review, Tier::Pro, spec.project.clone());
    (spec.rights.read_only, spec.rights.write) = (true, Vec::new());
    let reviewer = run_child(job, worktree, spec, material)?;
    job.ensure_running()?;
    let review = reviewer.result().and_then(|result| result.review.clone());
    Ok(review.unwrap_or_else(|| Review::unfinished("The reviewer could not be stopped.")))
}

fn evidence(job: &Job, report: Option<&CheckReport>) -> String {
    let (Some(command), Some(report)) = (&job.spec.verify, report) else {
        return "Nothing: no tests were run.".into();
    };
    let mut tests = report.assessment.tests.clone();
    tests.lists_mut().into_iter().for_each(|(_, ids)| ids.truncate(MAX_LISTED_TESTS));
    format!(
        "This command passes: {command}\n\nThe tests in `fixed` fail without the change, and those in \
         `changed` were rewritten or removed: {}",
        serde_json::json!(tests)
    )
}

fn for_worker(review: &Review) -> String {
    let mut text = format!("A reviewer read your change, and blocks it: {}", review.reason);
    for finding in &review.findings {
        let _ = write!(
            text,
            "\n\n{}: {} {} {}",
            finding.location(),
            finding.risk,
            finding.why,
            finding.fix
        );
    }
    text + "\n\nFix what is real, and say in your report why the rest is not. It is reviewed once more."
}
