//! What the host should know about a job's work, beyond whether it passed.

use std::path::Path;

use reasonix_base::one_line;
use reasonix_changes::ChangeSet;
use reasonix_jobs::{Conclusion, Ending, Event, Mode, Record};

use crate::citations;
use crate::stop::Stop;
use crate::suspicion::{self, uncertain};

/// The warnings and suspicions that a job has earned.
pub(crate) fn remarks(
    job: &Record,
    changes: &ChangeSet,
    ending: &Ending,
    tree: &Path,
) -> Result<Vec<Event>, Stop> {
    let mut remarks = suspicion::remarks(job, changes, &ending.touched, tree)?;
    let mut warnings = changes.uncovered().to_vec();
    warnings.extend(disputed(changes, &ending.touched));
    if job.spec.mode != Mode::Review && ending.conclusion.is_completed() {
        warnings.extend(doubts(job, ending));
        let cwd = tree.join(job.spec.subdirectory());
        warnings.extend(citations::check(&ending.output, &cwd, tree, &ending.touched));
    }
    remarks.extend(warnings.into_iter().map(Event::Warning));
    Ok(remarks)
}

/// The changes that are listed, and would be undone, although they may be someone else's.
fn disputed(changes: &ChangeSet, paths: &[String]) -> Option<String> {
    let mut paths = uncertain(changes, paths);
    let first = paths.next()?;
    let others = Some(paths.count()).filter(|count| *count > 0);
    let others = others.map(|count| format!(" and {count} more")).unwrap_or_default();
    Some(format!("{first}{others}: changed during a command, but perhaps not by it."))
}

/// Reasons to think that a job which says it is done may not be.
fn doubts(job: &Record, ending: &Ending) -> Vec<String> {
    let mut doubts = Vec::new();
    if ending.changes.is_empty() && !job.spec.rights.read_only {
        doubts.push("Nothing changed.".into());
    }
    // A resumed job starts from its chain's work, so a pass at its start says nothing.
    let is_fresh = job.spec.resumed_from().is_none();
    if ending.conclusion == Conclusion::Verified {
        if is_fresh && job.verification.exit_before == Some(0) {
            doubts.push("verify passed before the job too, so it may not test this change.".into());
        }
    } else if let Some(last) = job.last_command.as_ref().filter(|last| last.exit != 0) {
        let command = one_line(&last.command, 80);
        doubts.push(format!("The last command failed with exit {}: {command}", last.exit));
    }
    doubts
}
