//! One task of a batch, from its first worker until it lands or is left out.

use std::fmt::Write;

use reasonix_changes::Placement;
use reasonix_control::Stop;
use reasonix_jobs::{
    Halt, LeftOut, Member, MemberState, Origin, Outcome, Plan, Record, Spec, Work,
};

use crate::process::job::Job;
use crate::work::landing::{Landed, MergeQueue, may_land};
use crate::work::pool::{MemberPool, ended_as};

/// The most of an earlier task's report that a later one is given.
const MAX_REPORT_BYTES: usize = 8000;

/// What the tasks of a batch share.
pub(super) struct Tasks<'a> {
    pub(super) job: &'a Job,
    pub(super) plan: &'a Plan,
    pub(super) pool: &'a MemberPool<'a>,
    pub(super) queue: &'a MergeQueue<'a>,
}

impl Tasks<'_> {
    /// Runs a task until it lands or is left out. `earlier` is its state in the batch that this one
    /// resumes.
    pub(super) fn run(&self, index: usize, earlier: &Member) -> Member {
        self.work_and_land(index, earlier).unwrap_or_else(|stop| {
            let job = self.job.writer.record().members.swap_remove(index).job;
            let halt = if self.job.inbox.is_cancelled() { Halt::Cancelled } else { Halt::Failed };
            let state = MemberState::LeftOut(LeftOut::Error(stop.to_string()));
            Member { job, state, outcome: Some(Outcome::Incomplete(halt)), proof: None }
        })
    }

    fn record_of(&self, member: &Member) -> Result<Option<Record>, Stop> {
        let record =
            member.job.as_ref().map(|id| reasonix_control::settle(&self.job.store, id, None));
        Ok(record.transpose()?.flatten())
    }

    fn work_and_land(&self, index: usize, earlier: &Member) -> Result<Member, Stop> {
        let first = || match (self.record_of(earlier)?, &self.job.spec.origin) {
            // Finished work goes straight to the merge queue, unless the host took it back.
            (Some(done), _)
                if may_land(&done) && self.job.store.placement(&done)? != Placement::Undone =>
            {
                Ok(done)
            }
            (Some(unfinished), Origin::Resume { instruction, .. }) => {
                self.work(index, Some((&unfinished, instruction.clone())))
            }
            _ => self.work(index, None),
        };
        let (worker, landed) = self.queue.work_until_landed(index, |follows| match follows {
            None => first(),
            follows => self.work(index, follows),
        })?;
        Ok(match landed {
            Landed::Yes => ended_as(&worker, MemberState::Kept),
            Landed::NotTried => ended_as(&worker, MemberState::LeftOut(LeftOut::ItsOutcome)),
            Landed::Rejected(rejection) => Member {
                outcome: Some(Outcome::VerifyFailed),
                proof: None,
                ..ended_as(&worker, MemberState::LeftOut(rejection.for_host(self.job)))
            },
        })
    }

    /// Runs a worker on the task: a first one, or one that follows an earlier job with a message.
    fn work(&self, index: usize, follows: Option<(&Record, String)>) -> Result<Record, Stop> {
        let task = &self.plan.tasks[index];
        let has_attempts = follows.is_none() && task.attempts > 1;
        let mut spec = Spec {
            work: if has_attempts { Work::Attempts(task.attempts) } else { Work::Task },
            prompt: self.prompt(index)?,
            files: task.files.clone(),
            examples: task.examples.clone(),
            // A batch's checks run on the merged tree alone.
            checks: Vec::new(),
            excuses_old_failures: task.verify.is_none(),
            ..self.pool.terms(follows)
        };
        spec.verify = task.verify.clone().or(spec.verify);
        spec.rights = spec.rights.narrowed(false, task.write.clone());
        spec.rights.update_tests |= task.update_tests;
        self.pool.run(index, spec, &|worker| {
            self.queue.follow(index, Some(worker));
            false
        })
    }

    /// What all tasks share comes first, so that their requests share a cached prefix.
    fn prompt(&self, index: usize) -> Result<String, Stop> {
        let (task, members) = (&self.plan.tasks[index], self.job.writer.record().members);
        let mut prompt = String::new();
        if !self.plan.context.is_empty() {
            write!(prompt, "{}\n\n", self.plan.context)?;
        }
        for earlier in &task.after {
            let record = self.record_of(&members[*earlier])?;
            let report = record.as_ref().and_then(Record::result).map_or("", |it| &it.output);
            let report = &report[..report.floor_char_boundary(MAX_REPORT_BYTES)];
            write!(
                prompt,
                "Step {} of the plan is done, and in the tree. Its report:\n\n{report}\n\n",
                earlier + 1
            )?;
        }
        if !prompt.is_empty() {
            prompt += Plan::OWN_PART;
        }
        Ok(prompt + &task.prompt)
    }
}
