//! Finding the job that a host or a person means.

use anyhow::{Error, Result, bail};
use reasonix_base::{Hint, one_line};
use reasonix_jobs::{Placement, Record};

use super::Service;

impl Service {
    /// The job with exactly this id, from any project.
    pub fn find(&self, id: &str) -> Result<Record> {
        let found = match id.parse() {
            Ok(id) => self.read(&id, self.project().as_deref())?,
            Err(_) => None,
        };
        found.ok_or_else(|| unknown(id))
    }

    /// The job that a person means by an id, the start of one, or `last`.
    pub fn find_loosely(&self, typed: &str) -> Result<Record> {
        let project = self.project();
        if typed == "last" {
            let latest = self.roots(project.as_deref()).next();
            return latest.ok_or_else(no_jobs);
        }
        let mut ids = [self.store().ids(None), self.store().ids(project.as_deref())].concat();
        ids.retain(|id| {
            let bare = id.as_str().strip_prefix("task-").unwrap_or_default();
            !typed.is_empty() && (id.as_str().starts_with(typed) || bare.starts_with(typed))
        });
        ids.sort_unstable();
        ids.dedup();
        match ids.as_slice() {
            [] => Err(unknown(typed)),
            [only] => self.find(only.as_str()),
            many => bail!(Hint::ListJobs.because(format!(
                "{} jobs start with {typed:?}. Type more of the id.",
                many.len()
            ))),
        }
    }

    /// The same, where a review cannot be meant by `last`: the gate starts them unasked.
    pub fn find_work(&self, typed: &str) -> Result<Record> {
        if typed != "last" {
            return self.find_loosely(typed);
        }
        let latest = self.roots(self.project().as_deref()).find(|job| !job.spec.is_review());
        latest.ok_or_else(no_jobs)
    }

    /// The same, where `last` is the latest job that has changes to undo.
    pub fn find_undoable(&self, typed: &str) -> Result<Record> {
        if typed != "last" {
            return self.find_loosely(typed);
        }
        let project = self.project();
        // A running job is the last one too: skipping it would undo work that it may build on.
        let has_changes = |job: &Record| match job.result() {
            Some(_) => {
                self.placement(job) != Placement::Undone
                    && self.change_set(job).is_ok_and(|it| it.has_anything_to_undo())
            }
            None => !job.spec.rights.read_only,
        };
        let jobs = self.roots(project.as_deref());
        let latest = jobs
            .flat_map(|job| self.applied_alone(&job).into_iter().chain([job]))
            .find(has_changes);
        latest.ok_or_else(|| {
            Hint::ListJobs.because("No job of this project has changes to undo.").into()
        })
    }
}

fn unknown(id: &str) -> Error {
    Hint::ListJobs.because(format!("Unknown job {:?}.", one_line(id, 80))).into()
}

fn no_jobs() -> Error {
    Hint::StartJob.because("This project has no jobs.").into()
}
