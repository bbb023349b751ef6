//! Brings the changes that a job goes on from into its tree.

use std::fmt::Write;

use reasonix_changes::{ChangeSet, MergeResult, OnConflict, RelPath, Side, display_path};
use reasonix_control::Stop;
use reasonix_jobs::{AboutJob, Event, JobId, JobResult, Origin, Outcome, RemarkKind};
use reasonix_llm::Message;

use crate::process::job::Job;
use crate::tree::Worktree;

/// The most of a conflicting diff that a worker is shown. It wrote the diff, and can read the rest.
const MAX_DIFF_BYTES: usize = 24_000;

/// Earlier edits that conflict with the tree, and that the worker has to make again.
#[derive(Default)]
pub(super) struct LeftOutEdits {
    /// As seen from the job's directory.
    files: Vec<String>,
    /// Shows them to the model.
    pub(super) message: Option<Message>,
}

/// Brings the patches that the job builds on into its tree. Those that are applied to the project
/// are in any copy already. The others are merged in, except for files that conflict.
pub(super) fn take_over(job: &Job, worktree: &Worktree) -> Result<LeftOutEdits, Stop> {
    let (log, mut record) = (job.store.log(&job.spec.project), job.writer.record());
    let mut held = Vec::new();
    for patch in job.store.base_of(&record)? {
        held.extend(
            (job.spec.is_isolated() && log.position(&patch)?.side != Side::In).then_some(patch),
        );
    }
    let changes = ChangeSet::of(std::slice::from_ref(&held))?;
    let (MergeResult::Conflict { conflicts } | MergeResult::Merged { skipped: conflicts, .. }) =
        changes.merge_into(&worktree.root, OnConflict::LeaveOut)?;
    let mut left_out = LeftOutEdits { files: dropped_earlier(job), message: None };
    if !conflicts.is_empty() {
        let is_held = |job: &JobId| held.iter().any(|patch| patch.id == job.as_str());
        for base in record.base.iter_mut().filter(|base| is_held(&base.job)) {
            base.without.extend(conflicts.iter().map(|it| RelPath::from_path(&it.path)));
        }
        job.emit(Event::BuildsOn(record.base.clone()))?;

        let cwd = job.spec.subdirectory();
        let files: Vec<_> = conflicts.iter().map(|it| display_path(&it.path, cwd)).collect();
        let mut text = format!(
            "Your changes to these files conflict, so they are not in the tree: {}. Read those files \
             again, and make your change there. It was:\n\n",
            files.join(", ")
        );
        let theirs = changes.files().iter().filter(|it| files.contains(&it.display_path(cwd)));
        let diff = theirs.map(|file| file.diff(cwd, reasonix_changes::CONTEXT_LINES));
        let diff = job.redactor.apply(diff.collect::<Result<_, _>>()?);
        write!(text, "{}", &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)])?;
        job.emit(Event::Message(left_out.message.insert(Message::user(text)).clone()))?;
        left_out.files.extend(files);
    }
    worktree.tracker.include(job.store.base_of(&record)?)?;
    worktree.note_touched(job).map(|()| left_out)
}

/// The files that this task's previous worker left out too. The host has not been told of them yet.
fn dropped_earlier(job: &Job) -> Vec<String> {
    let Origin::Member { follows: Some(follows), .. } = &job.spec.origin else { return Vec::new() };
    let earlier = job.store.job(&follows.from).record().ok().flatten();
    let files = earlier.into_iter().flat_map(|it| it.remarks).filter_map(|it| match it.kind {
        RemarkKind::Job(AboutJob::EditDropped { files }) => Some(files),
        _ => None,
    });
    files.flatten().collect()
}

impl LeftOutEdits {
    /// Tells the host of the edits that the worker never made again. No test may need them, as with
    /// a line in a changelog, and then a pass says nothing of them.
    pub(super) fn report(
        mut self,
        job: &Job,
        worktree: &Worktree,
        result: &mut JobResult,
    ) -> Result<(), Stop> {
        let cwd = job.spec.subdirectory();
        let touched: Vec<_> =
            worktree.tracker.touched().iter().map(|it| display_path(it, cwd)).collect();
        self.files.retain(|file| !touched.contains(file));
        if self.files.is_empty() {
            return Ok(());
        }
        if result.outcome == Outcome::Verified {
            result.outcome = Outcome::Unverified;
        }
        job.warn(AboutJob::EditDropped { files: self.files })
    }
}

/// Puts the changes of a job that is not in the project into a reviewer's copy. Where they
/// conflict with it, the job's version of the file wins.
pub(super) fn show(job: &Job, worktree: &Worktree, author: &JobId) -> Result<(), Stop> {
    let author = job.store.job(author).record()?;
    let changes = author.map(|author| job.store.changes(&author)).transpose()?;
    changes.map(|changes| changes.merge_into(&worktree.root, OnConflict::Overwrite)).transpose()?;
    Ok(())
}
