//! Which patches make up a job's changes. Where they are is for the project's log to say.
//!
//! ```text
//! stack(job)    = what it builds on + its children's + its kept attempt's stack + its own
//! stacks(batch) = the stack of each of its tasks that landed
//! ```

use std::path::{Path, PathBuf};

use reasonix_changes::{Action, ChangeSet, OperationLog, Patch, Placement, Side, Stack};

use crate::disk::names_in;
use crate::error::Result;
use crate::{
    BasePatch, JobDir, JobId, Member, MemberState, Origin, Record, Spec, Store, Work, fingerprint,
};

/// A task of a batch, with its changes.
pub struct TaskChanges {
    pub index: usize,
    /// The latest job that worked on it, which may be a resume of its id.
    pub job: Record,
    pub stack: Stack,
    /// The batch landed it, or the user applied it.
    pub has_landed: bool,
    /// The user undid it by its own id, so an apply of the batch leaves it out.
    pub is_undone_alone: bool,
}

impl Store {
    /// The log of what went into a project and out of it.
    pub fn log(&self, project: &Path) -> OperationLog {
        let name = fingerprint(project.as_os_str().as_encoded_bytes());
        OperationLog::new(&self.logs(), &name, project)
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.path().join("log")
    }

    /// What a job wrote itself.
    pub fn patch(&self, spec: &Spec) -> Patch {
        Patch::new(spec.id.to_string(), self.job(&spec.id).changes(), !spec.is_isolated())
    }

    /// The patches that a job builds on, as far as clean-up has left them.
    pub fn base_of(&self, job: &Record) -> Result<Stack> {
        let mut stack = Stack::new();
        for BasePatch { job, without } in &job.base {
            let patch = self.job(job).record()?.map(|earlier| self.patch(&earlier.spec));
            stack.extend(patch.map(|patch| Patch { without: without.clone(), ..patch }));
        }
        Ok(stack)
    }

    /// All the patches of a job that is no batch. Its own is the last.
    pub fn stack(&self, job: &Record) -> Result<Stack> {
        let mut stack = self.base_of(job)?;
        for id in &job.children {
            let is_kept = matches!(job.spec.work, Work::Attempts(_))
                && job.kept_members().any(|kept| kept == id);
            let Some(child) = self.job(id).record()? else { continue };
            let shares_tree = matches!(child.spec.origin, Origin::Child { .. });
            if is_kept || (shares_tree && !child.spec.rights.read_only) {
                stack.extend(self.stack(&child)?);
            }
        }
        stack.push(self.patch(&job.spec));
        Ok(stack)
    }

    /// A job's changes, as they are shown, applied and committed.
    pub fn stacks(&self, job: &Record) -> Result<Vec<Stack>> {
        self.stacks_with(job, |task| task.has_landed && !task.is_undone_alone)
    }

    /// All that an undo of the job takes out or discards. That includes work that was left out,
    /// which clean-up would otherwise keep for ever, and what checks in the project destroyed.
    pub fn stacks_to_undo(&self, job: &Record) -> Result<Vec<Stack>> {
        let mut stacks = self.stacks_with(job, |_| true)?;
        for id in job.base.iter().map(|base| &base.job).chain([job.id()]) {
            stacks.extend(self.check_patches(id).into_iter().map(|patch| vec![patch]));
        }
        Ok(stacks)
    }

    /// What was destroyed by each check that ran in the project when the job landed or was applied,
    /// and by commands that left its temporary copies.
    pub fn check_patches(&self, id: &JobId) -> Vec<Patch> {
        let dir = self.job(id).checks();
        let patch = |name: &String| Patch::new(format!("{id}/{name}"), dir.join(name), true);
        names_in(&dir).iter().map(patch).collect()
    }

    /// The net changes of a job.
    pub fn changes(&self, job: &Record) -> Result<ChangeSet> {
        Ok(ChangeSet::of(&self.stacks(job)?)?)
    }

    /// Where a job's changes are.
    pub fn placement(&self, job: &Record) -> Result<Placement> {
        let stacks = self.stacks_with(job, |task| task.has_landed)?;
        Ok(self.log(&job.spec.project).placement(&stacks)?)
    }

    /// The tasks of a batch that have had a worker, in the order in which their latest ones began.
    pub fn tasks(&self, batch: &Record) -> Result<Vec<TaskChanges>> {
        let mut tasks = Vec::new();
        if let Work::Batch(_) = batch.spec.work {
            for (index, member) in batch.members.iter().enumerate() {
                tasks.extend(self.task(index, member)?);
            }
        }
        tasks.sort_by(|a, b| a.job.id().cmp(b.job.id()));
        Ok(tasks)
    }

    fn stacks_with(&self, job: &Record, is_wanted: fn(&TaskChanges) -> bool) -> Result<Vec<Stack>> {
        let tasks = self.tasks(job)?.into_iter().filter(is_wanted).map(|task| task.stack);
        Ok([self.stack(job)?].into_iter().chain(tasks).collect())
    }

    fn task(&self, index: usize, member: &Member) -> Result<Option<TaskChanges>> {
        let job = member.job.as_ref().map(|id| self.job(id).record()).transpose()?;
        let Some(mut job) = job.flatten() else { return Ok(None) };
        let log = self.log(&job.spec.project);
        let mover = |by: &str| by.parse().map_or(Ok(None), |id| self.job(&id).record());
        // If the host finished the task by resuming its id, that job is the task's now.
        for operation in log.history(&self.patch(&job.spec))? {
            let operation = operation?;
            if matches!(operation.action, Action::Apply | Action::Land)
                && let Some(resume) = mover(&operation.by)?
                && resume.base.iter().any(|base| base.job == *job.id())
                && resume.spec.parent().is_none()
            {
                job = resume;
                break;
            }
        }
        let own = self.patch(&job.spec);
        let side = log.position(&own)?.side;
        let last = log.history(&own)?.next().transpose()?;
        let last_mover = last.map(|operation| mover(&operation.by)).transpose()?.flatten();
        let is_by_batch = last_mover.is_some_and(|it| matches!(it.spec.work, Work::Batch(_)));
        Ok(Some(TaskChanges {
            index,
            stack: self.stack(&job)?,
            has_landed: member.state == MemberState::Kept
                || matches!(side, Side::In | Side::Undone),
            is_undone_alone: matches!(side, Side::Undone | Side::Discarded) && !is_by_batch,
            job,
        }))
    }
}

impl JobDir {
    /// The folder with a patch for each check that ran in the project outside the job's own
    /// tracking, as after `apply`.
    pub fn checks(&self) -> PathBuf {
        self.file("checks")
    }
}
