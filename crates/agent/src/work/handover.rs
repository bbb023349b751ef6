//! Changes that pass from one job to another tree: to a task's next worker, or to the project.

use std::fmt::Write;

use reasonix_changes::{ChangeLog, OnConflict, Outcome, display_path};
use reasonix_control::Stop;
use reasonix_jobs::{AboutJob, Event, JobId, Placement};
use reasonix_llm::Message;

use crate::process::job::Job;
use crate::tree::Worktree;

/// The most of a conflicting diff that a worker is shown. It wrote the diff, and can read the rest.
const MAX_DIFF_BYTES: usize = 24_000;

/// Brings an earlier job's changes into this one's tree. Those that conflict are left out, and the
/// returned message shows them to the model.
pub(super) fn take_over(
    job: &Job,
    worktree: &Worktree,
    from: &JobId,
) -> Result<Option<Message>, Stop> {
    let changes = ChangeLog::open(&job.store.job(from).changes())?.net()?;
    let outcome = worktree.tracker.land(&changes, OnConflict::LeaveOut)?;
    worktree.note_touched(job)?;
    let (Outcome::Conflict { conflicts } | Outcome::Merged { skipped: conflicts, .. }) = outcome;
    if conflicts.is_empty() {
        return Ok(None);
    }
    let cwd = job.spec.subdirectory();
    let files: Vec<_> =
        conflicts.iter().map(|conflict| display_path(&conflict.path, cwd)).collect();
    let mut text = format!(
        "Your changes to these files conflict, so they are not in the tree: {}. Read those files again. \
         This was your change:\n\n",
        files.join(", ")
    );
    let diff = job.redactor.apply(changes.diff(cwd)?);
    write!(text, "{}", &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)])?;
    let message = Message::user(text);
    job.emit(Event::Message(message.clone()))?;
    Ok(Some(message))
}

/// Applies the job's changes to the project, unless the user has edited the same lines meanwhile.
pub(super) fn apply_to_project(job: &Job) -> Result<(), Stop> {
    job.act("Applying the result".into())?;
    job.writer.sync()?;
    let log = ChangeLog::open(&job.dir.changes())?;
    match log.net()?.apply(&job.spec.project)? {
        Outcome::Conflict { conflicts } => {
            let shown = |path| display_path(path, job.spec.subdirectory());
            job.warn(AboutJob::NotApplied {
                files: conflicts.iter().map(|it| shown(&it.path)).collect(),
            })
        }
        Outcome::Merged { .. } => {
            job.emit(Event::Placed(Placement::Applied))?;
            log.mark_finished()?;
            Ok(reasonix_control::place_related(
                &job.store,
                &job.writer.record(),
                Placement::Applied,
                false,
            )?)
        }
    }
}
