//! The tree that work lands in: the project, or the private copy of an isolated batch.

use std::path::PathBuf;

use reasonix_base::Lock;
use reasonix_changes::{Action, Conflict, MergeResult, OnConflict, display_path};
use reasonix_control::Stop;
use reasonix_jobs::{Event, Work};

use super::candidate::Candidate;
use crate::check::{Checked, TempCopy, check_in_project};
use crate::process::job::Job;

pub(in crate::work) struct LandingTarget<'a> {
    job: &'a Job,
    pub(super) root: PathBuf,
}

impl<'a> LandingTarget<'a> {
    pub(in crate::work) fn of(job: &'a Job) -> Self {
        let is_batch = matches!(job.spec.work, Work::Batch(_));
        let root = if is_batch { job.store.tree_of(&job.spec) } else { job.spec.project.clone() };
        Self { job, root }
    }

    pub(super) fn is_project(&self) -> bool {
        self.root == self.job.spec.project
    }

    /// Runs a command on the target as it is. The project is tested directly and not in a copy: a
    /// test that fails only in copies would otherwise excuse the job that really broke it.
    pub(super) fn check(&self, command: &str) -> Result<Checked, Stop> {
        let job @ Job { store, spec, settings, .. } = self.job;
        if !self.is_project() {
            return TempCopy::of(job, &self.root)?.check(job, command);
        }
        let (timeout, stop) = (settings.verify_timeout, || job.must_stop());
        let ran = check_in_project(store, spec, settings, command, timeout, &stop);
        // Its notes are reported when the job ends.
        ran.map(|(checked, _)| checked).map_err(|error| Stop::failed(error.to_string()))
    }

    /// Writes a candidate's changes. With any conflict, nothing is written.
    pub(super) fn write(&self, candidate: &Candidate) -> Result<Vec<Conflict>, Stop> {
        match self.change(Action::Land, candidate)? {
            MergeResult::Conflict { conflicts } => Ok(conflicts),
            MergeResult::Merged { .. } => {
                let (cwd, known) =
                    (self.job.spec.subdirectory(), self.job.writer.record().progress);
                let paths = candidate.changes.files().iter().map(|it| display_path(&it.path, cwd));
                let new = paths.filter(|path| !known.touched_files.contains(path));
                self.job.emit(Event::Touched(new.collect())).map(|()| Vec::new())
            }
        }
    }

    /// Takes back what [`Self::write`] wrote in the project.
    pub(super) fn withdraw(&self, candidate: &Candidate) -> Result<(), Stop> {
        match self.change(Action::Withdraw, candidate)? {
            MergeResult::Merged { .. } => Ok(()),
            MergeResult::Conflict { .. } => Err(Stop::failed(
                "The result fails its check in the project, and stays there, as its lines have been \
                 edited since. Resume the job to mend it.",
            )),
        }
    }

    fn change(&self, action: Action, candidate: &Candidate) -> Result<MergeResult, Stop> {
        let Job { store, spec, dir, writer, .. } = self.job;
        // A task that starts now must not copy half of this one.
        let _no_copies = Lock::take(&dir.file("tree.lock"))?;
        if !self.is_project() {
            return Ok(candidate.changes.merge_into(&self.root, OnConflict::Refuse)?);
        }
        writer.sync()?;
        let stacks = std::slice::from_ref(&candidate.stack);
        Ok(store.log(&spec.project).perform(action, spec.id.as_str(), stacks, &[])?)
    }
}
