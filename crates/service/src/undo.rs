//! Undoing and applying a job's changes.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use reasonix_api::evidence::VerifyReply;
use reasonix_api::some_of;
use reasonix_api::{ChangesRequest, Move, MoveReply};
use reasonix_base::{Hint, one_line};
use reasonix_changes::{Action, ChangeSet, MergeResult, Note, Side};
use reasonix_jobs::{Placement, Record};

use super::result::ensure_is_work;
use super::{Service, Wait};

/// The exit code of a command that its time limit ended.
const TIMED_OUT: i32 = 124;

const CAME_BACK: &str = "Nothing was written, as the job was undone before. The project has the same \
    changes again: to take them out, apply the job and then undo it.";

impl Service {
    /// Undoes, applies or commits an ended job's changes, all or nothing.
    pub fn move_changes(
        &self,
        job: &Record,
        action: Move,
        request: &ChangesRequest,
        wait: Wait,
    ) -> Result<MoveReply> {
        let id = job.id();
        ensure!(
            job.result().is_some(),
            Hint::WaitFor(id.to_string()).because(format!(
                "Job {id} is still {}. Wait for it or cancel it first.",
                job.status()
            ))
        );
        ensure_is_work(job)?;
        ensure!(
            request.message.is_none() || action == Move::Commit,
            "message is for a commit. Leave it out, or set action to commit."
        );
        self.ensure_movable_alone(job)?;
        let paths = self.checked_paths(job, &request.paths)?;
        let dir = self.store().job(id);
        // Clean-up must not remove the job meanwhile.
        let held = dir.hold()?;
        ensure!(
            !dir.is_unmeasured(),
            "Not all of job {id}'s changes could be measured yet, so nothing was written. Its \
             result gives the cause, such as a full disk. Mend that, and repeat this."
        );
        let mut reply = match action {
            Move::Undo => self.undo(job, &paths)?,
            Move::Apply => self.perform(job, Action::Apply, &paths)?,
            Move::Commit => self.commit(job, request.message.as_deref(), &paths)?,
        };
        drop(held);
        if let (Move::Apply, Some(command), []) = (action, &job.spec.verify, &reply.conflicts[..]) {
            match self.verify_applied(job, command, wait) {
                Ok((verify, destroyed)) => {
                    reply.warnings.retain(|warning| !destroyed.contains(warning));
                    reply.warnings.extend(destroyed);
                    reply.warnings.extend(unverified(&verify).map(str::to_owned));
                    reply.verify = Some(verify);
                }
                Err(error) => reply.warnings.push(format!("verify could not run: {error:#}")),
            }
        }
        Ok(reply)
    }

    /// `paths` as they lie in the project. One that the job never changed is probably mistyped.
    fn checked_paths(&self, job: &Record, paths: &[String]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() && !job.is_legacy() {
            return Ok(Vec::new());
        }
        let changes = self.all_changes(job)?;
        let locate = |typed: &String| {
            let mut whole = PathBuf::new();
            for part in job.spec.cwd.join(typed).components() {
                if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
            }
            let path = whole.strip_prefix(&job.spec.project).ok().filter(|it| changes.touches(it));
            path.map(Path::to_owned).ok_or_else(|| {
                let cwd = job.spec.subdirectory();
                let files: Vec<_> = changes.files().iter().map(|it| it.display_path(cwd)).collect();
                let changed = if files.is_empty() { "no file".into() } else { some_of(&files) };
                anyhow!(
                    "Job {} changed nothing at {:?}, so nothing was written. It changed {changed}.",
                    job.id(),
                    one_line(typed, 200)
                )
            })
        };
        paths.iter().map(locate).collect()
    }

    fn undo(&self, job: &Record, paths: &[PathBuf]) -> Result<MoveReply> {
        let (store, project) = (self.store(), &job.spec.project);
        let side = store.log(project).position(&store.patch(&job.spec))?.side;
        let mut reply = self.perform(job, Action::Undo, paths)?;
        if !reply.files.is_empty() || !reply.conflicts.is_empty() {
            let advice = if reply.conflicts.is_empty() {
                "Run the tests, or undo that too"
            } else {
                "Undo that first"
            };
            let warning =
                |names| format!("Built on this job, and still in the project: {names}. {advice}.");
            reply.warnings.extend(self.built_on(job)?.map(warning));
        } else if side == Side::Undone && store.placement(job)? == Placement::Undone {
            // The job is undone, yet its changes may be in the project again, as when the user has
            // redone the fix by hand.
            let changes = self.change_set(job)?;
            let is_back = !changes.is_empty() && changes.missing_from(project)?.is_empty();
            reply.warnings.extend(is_back.then(|| CAME_BACK.to_owned()));
        }
        Ok(reply)
    }

    fn perform(&self, job: &Record, action: Action, paths: &[PathBuf]) -> Result<MoveReply> {
        let (store, id, project) = (self.store(), job.id(), &job.spec.project);
        let (status, stacks) = match action {
            Action::Undo => ("undone", store.stacks_to_undo(job)?),
            _ => ("applied", store.stacks(job)?),
        };
        // A check in the project may have been killed with its writes still open.
        for patch in stacks.iter().flatten().filter(|patch| patch.is_in_place) {
            patch.recover(project, &store.snapshot_cache(project))?;
        }
        let notes = ChangeSet::of(&stacks)?.notes().to_vec();
        let outcome = store.log(project).perform(action, id.as_str(), &stacks, paths).map_err(|error| {
            anyhow!("Job {id} is not {status}: {error}. Nothing is lost: mend the cause, and repeat this.")
        })?;
        let (files, skipped, set_aside) = match outcome {
            MergeResult::Merged { files, skipped, set_aside } => (files, skipped, set_aside),
            MergeResult::Conflict { conflicts } => return Ok(MoveReply::conflict(job, &conflicts)),
        };
        let mut reply = MoveReply::new(job, status, &files, &skipped);
        let other_versions = |dir| {
            format!("Versions of files that undo overwrote or could not put back are in {dir}.")
        };
        reply.warnings.extend(set_aside.map(other_versions));
        let notes =
            notes.into_iter().filter(|note| paths.is_empty() && concerns(note, action, job));
        reply
            .warnings
            .extend(notes.filter_map(|it| still_true(it, project)).map(|it| it.to_string()));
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
        let (ran, destroyed) = ran.map_err(|error| anyhow!(error))?;
        Ok((VerifyReply { command: command.into(), ran }, destroyed))
    }
}

/// Whether a note says something about this undo or apply that its list of files does not.
fn concerns(note: &Note, action: Action, job: &Record) -> bool {
    match note {
        Note::IgnoredEdits(_) | Note::Emptied(_) | Note::Refused(_) | Note::DestroyedByCheck(_) => {
            false
        }
        Note::Built(_) | Note::Installed(_) | Note::ChangedByCheck(_) => {
            action == Action::Undo && !job.spec.is_isolated()
        }
        Note::ByProductsAside(_) => action == Action::Undo,
        Note::InstalledInCopy(_) | Note::NotApplied(_) => action == Action::Apply,
        _ => true,
    }
}

/// A tool may have removed or renamed a folder that it built in, and then nothing stays there.
fn still_true(mut note: Note, project: &Path) -> Option<Note> {
    if let Note::Built(names) = &mut note {
        names.first.retain(|folder| project.join(folder.to_path()).exists());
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
