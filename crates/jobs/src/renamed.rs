//! Follows a project whose folder has been renamed or moved.
//!
//! Each job has a file in its project's `.reasonix/jobs`, which moves with the folder. If that file
//! is in `/new` and no longer in the job's own project `/old`, then `/old` was renamed to `/new`.

use std::fs;
use std::path::Path;

use crate::error::Result;
use crate::{Event, JobWriter, Record, Store, export};

impl Store {
    /// Whether `project` is where the project of this ended job has moved to.
    pub fn has_moved_to(&self, job: &Record, project: &Path) -> bool {
        job.spec.project != project
            && job.result().is_some()
            && !export::path_in(&job.spec.project, job.id()).exists()
            && export::path_in(project, job.id()).exists()
    }

    /// Gives `project` all the jobs that have moved there.
    pub fn follow_move(&self, project: &Path) -> Result<()> {
        for id in self.ids(Some(project)) {
            let job = self.job(&id).record().ok().flatten();
            let Some(job) = job.filter(|job| self.has_moved_to(job, project)) else { continue };
            let writer = JobWriter::amend(self, &id)?;
            writer.emit(&Event::Moved { project: project.to_owned() })?;
            writer.publish()?;
            let _ = fs::remove_file(self.index_of(&job.spec.project).join(id.as_str()));
        }
        Ok(())
    }
}
