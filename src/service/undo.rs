//! Undoing and applying a job's changes.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use reasonix_changes::{ChangeLog, Conflict, Note, Outcome, display_path};
use reasonix_control::place_related;
use reasonix_jobs::{Event, Placement, Record, Writer};

use super::result::ensure_is_work;
use super::{Service, Wait};
use crate::api::evidence::VerifyReply;
use crate::api::{Move, MoveReply};

/// The exit code of a command that its time limit ended.
const TIMED_OUT: i32 = 124;

const CAME_BACK: &str = "Nothing was written, as the job was undone before. The project has the same \
    changes again: to take them out, apply the job and then undo it.";

impl Service {
    /// Undoes or applies an ended job's changes, all or nothing.
    pub(crate) fn move_changes(&self, job: &Record, action: Move, wait: Wait) -> Result<MoveReply> {
        let (id, project) = (job.id(), &job.spec.project);
        ensure!(
            job.ending().is_some(),
            "Job {id} is still {}. Wait for it or cancel it first.",
            job.status()
        );
        ensure_is_work(job)?;
        self.ensure_movable_alone(job)?;
        let store = self.store();
        let changes = self.change_set(job)?;
        let writer = Writer::amend(store, id)?;
        ensure!(
            !store.job(id).is_unmeasured(),
            "Not all of job {id}'s changes could be measured yet, so nothing was written. Its \
             result gives the cause, such as a full disk. Mend that, and repeat this."
        );
        let log = ChangeLog::open(&store.job(id).changes())?;
        // An undo or an apply that was killed has left files in the project, whatever the record says.
        let was_applied = writer.record().placement == Placement::Applied || log.is_unfinished();
        // As when the user stashed the job's work, undid the job, and took the stash out again.
        let has_come_back = action == Move::Undo
            && !was_applied
            && writer.record().placement == Placement::Undone
            && !changes.is_empty()
            && changes.missing_from(project).is_ok_and(|missing| missing.is_empty());
        let (outcome, target, status) = match action {
            // The project doesn't have these changes, though it may have the same from elsewhere.
            Move::Undo if !was_applied => (Ok(Outcome::nothing()), Placement::Undone, "undone"),
            Move::Undo => (changes.undo(project), Placement::Undone, "undone"),
            Move::Apply => (changes.apply(project), Placement::Applied, "applied"),
        };
        let outcome = outcome.map_err(|error| {
            anyhow!("Job {id} is not {status}: {error}. Nothing is lost: mend the cause, and repeat this.")
        })?;

        let shown = |path: &Path| display_path(path, job.spec.subdirectory());
        let mut reply = MoveReply::new(id.clone(), status);
        let (files, skipped, set_aside) = match outcome {
            Outcome::Merged { files, skipped, set_aside } => (files, skipped, set_aside),
            Outcome::Conflict { conflicts } => {
                reply.status = "conflict";
                for conflict in conflicts {
                    reply.warnings.push(format!("{}: {}.", shown(&conflict.path), conflict.reason));
                    reply.conflicts.push(shown(&conflict.path));
                }
                return Ok(reply);
            }
        };
        writer.emit(&Event::Placed(target))?;
        log.mark_finished()?;
        drop(writer);
        place_related(store, job, target, was_applied).map_err(|stop| anyhow!("{stop}"))?;

        reply.files = files.iter().map(|path| shown(path)).collect();
        reply.warnings.extend(has_come_back.then(|| CAME_BACK.to_owned()));
        reply.warnings.extend(skipped.iter().map(|Conflict { path, .. }| {
            format!("{} is not {status}: it is ignored, and has changed since.", shown(path))
        }));
        reply
            .warnings
            .extend(set_aside.map(|dir| format!("The versions that undo overwrote are in {dir}.")));
        let notes = changes.notes().iter().filter(|note| concerns(note, action, job));
        let notes = notes.filter_map(|note| still_true(note.clone(), project));
        reply.warnings.extend(notes.map(|note| note.to_string()));
        if let (Move::Apply, Some(command)) = (action, &job.spec.verify) {
            match self.verify_applied(job, command, wait) {
                Ok((verify, set_aside)) => {
                    reply.warnings.retain(|warning| !set_aside.contains(warning));
                    reply.warnings.extend(set_aside);
                    reply.warnings.extend(unverified(&verify).map(str::to_owned));
                    reply.verify = Some(verify);
                }
                Err(error) => reply.warnings.push(format!("verify could not run: {error:#}")),
            }
        }
        Ok(reply)
    }

    /// In the real tree the job's changes meet everyone else's, so they are checked again. Also
    /// returns the warnings on what the check destroyed.
    fn verify_applied(
        &self,
        job: &Record,
        command: &str,
        wait: Wait,
    ) -> Result<(VerifyReply, Vec<String>)> {
        let config = self.sources.load(Some(&job.spec.project))?;
        config.ensure_trusted()?;
        let mut shown = job.clone();
        shown.progress.current_action = "Running verify".into();
        let observer = RefCell::new(wait.observer);
        let stop = || !observer.borrow_mut()(&shown);
        let ran = reasonix_agent::verify_in_project(
            self.store(),
            &job.spec,
            &config.settings,
            command,
            wait.limit,
            &stop,
        );
        let (ran, set_aside) = ran.map_err(|error| anyhow!(error))?;
        Ok((VerifyReply { command: command.into(), ran }, set_aside))
    }
}

/// Whether a note says something about this undo or apply that its list of files does not.
fn concerns(note: &Note, action: Move, job: &Record) -> bool {
    match note {
        Note::IgnoredEdits(_) | Note::Emptied(_) | Note::Refused(_) => false,
        Note::Built(_) | Note::Installed(_) => action == Move::Undo && !job.spec.is_isolated(),
        Note::InstalledInCopy(_) | Note::NotApplied(_) => action == Move::Apply,
        _ => true,
    }
}

/// A tool may have removed or renamed a folder that it built in, and then nothing stays there.
fn still_true(mut note: Note, project: &Path) -> Option<Note> {
    if let Note::Built(names) = &mut note {
        names.first.retain(|folder| project.join(folder).exists());
        if names.first.is_empty() {
            return None;
        }
    }
    Some(note)
}

/// A host that reads only `status` must not take an apply for a pass.
fn unverified(verify: &VerifyReply) -> Option<&'static str> {
    match verify.ran.exit {
        Some(0) => None,
        Some(TIMED_OUT) => {
            Some("The changes are applied, but verify ran out of time. Run it yourself.")
        }
        _ => {
            Some("The changes are applied, but verify fails in the real tree. undo takes them out.")
        }
    }
}
