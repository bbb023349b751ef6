//! What the host should know about a job's work, beyond whether it passed.

use reasonix_base::one_line;
use reasonix_control::Stop;
use reasonix_jobs::{AboutCheck, Conclusion, Ending, Record, Work};

use crate::check::{citations, suspicion};
use crate::process::job::Job;
use crate::tree::Worktree;

/// Records the warnings and suspicions that a job has earned.
pub(crate) fn judge(job: &Job, worktree: &Worktree, ending: &Ending) -> Result<(), Stop> {
    // A job that cannot be measured is told so as it ends.
    let Ok(changes) = worktree.tracker.net() else { return Ok(()) };
    let (record, tree, cwd) = (job.writer.record(), &worktree.root, job.spec.subdirectory());
    let paths: Vec<_> = changes.files().iter().map(|file| file.display_path(cwd)).collect();
    suspicion::remarks(&record, &changes, &paths, tree)?
        .into_iter()
        .try_for_each(|it| job.remark(it))?;
    if job.spec.work != Work::Review && ending.conclusion.is_completed() {
        let cited = citations::check(&ending.output, &tree.join(cwd), tree, &paths);
        doubts(&record, ending, &paths).into_iter().chain(cited).try_for_each(|it| job.warn(it))?;
    }
    Ok(())
}

/// Reasons to think that a job which says it is done may not be.
fn doubts(job: &Record, ending: &Ending, paths: &[String]) -> Vec<AboutCheck> {
    let mut doubts = Vec::new();
    if paths.is_empty() && !job.spec.rights.read_only {
        doubts.push(AboutCheck::NothingChanged);
    }
    // A resumed job starts from its chain's work, so a pass at its start says nothing.
    let is_fresh = job.spec.resumed_from().is_none();
    if ending.conclusion == Conclusion::Verified {
        if is_fresh && job.verification.exit_before == Some(0) {
            doubts.push(AboutCheck::PassedBefore);
        }
    } else if let Some(last) = job.last_command.as_ref().filter(|last| last.exit != 0) {
        let command = one_line(&last.command, 80);
        doubts.push(AboutCheck::LastCommandFailed { command, exit: last.exit });
    }
    doubts
}
