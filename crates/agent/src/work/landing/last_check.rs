//! The check with which a batch ends, on the tree that it leaves.
//!
//! Each task was tested in a copy, at the time when it landed. Since then a later one may have broken
//! its check, or the user may have stashed it.

use std::collections::BTreeSet;

use reasonix_base::enter;
use reasonix_changes::{ChangeSet, display_path};
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::{Run, newly_failing};
use reasonix_jobs::{AboutCheck, AboutJob, Event, Outcome, Remark, TaskChanges};

use super::MergeQueue;
use super::candidate::Claim;
use super::trial::MergeTrial;
use crate::check::reach::{self, Reach};
use crate::check::{Checked, Slot, TempCopy};

/// What the last check found.
#[derive(Default)]
pub(in crate::work) struct LastCheck {
    /// The tasks whose outcome must be lowered, by index, with the new outcome.
    pub(in crate::work) tasks: Vec<(usize, Outcome)>,
    /// The batch's own `verify` has got worse.
    pub(in crate::work) is_worse: bool,
}

impl MergeQueue<'_> {
    pub(in crate::work) fn check_at_end(&self, landed: &[TaskChanges]) -> Result<LastCheck, Stop> {
        let (job, trial) = (self.job, &mut *enter(&self.trial));
        let mut findings = LastCheck::default();
        trial.look();
        let gone = trial.gone_from_project(landed)?;
        findings.tasks.extend(gone.iter().map(|index| (*index, Outcome::Unverified)));

        let is_verified = |task: &&TaskChanges| {
            !gone.contains(&task.index)
                && task.job.result().is_some_and(|it| it.outcome == Outcome::Verified)
        };
        let all_claims: Vec<_> =
            landed.iter().filter(is_verified).map(|it| (it.index, Claim::of(&it.job))).collect();
        let batch_check = job.spec.verify.as_ref();
        let own_checks = all_claims.iter().filter_map(|(_, claim)| claim.verify.as_ref());
        for command in own_checks.chain(batch_check).collect::<BTreeSet<_>>() {
            job.emit(Event::Verifying)?;
            let claims = || all_claims.iter().filter(|(_, it)| it.verify.as_ref() == Some(command));
            let is_lost = |claim: &Claim, run: &Run| !claim.lost_fixes(command, run).is_empty();
            let must_pass = claims().any(|(_, claim)| claim.has_passed);
            let mut checked = trial.run_at_end(command)?;
            if trial.is_worse(command, &checked.run, must_pass)
                || claims().any(|(_, it)| is_lost(it, &checked.run))
            {
                checked = trial.run_on_target(command, Slot::take_all(job)?)?;
            }
            let is_worse = trial.is_worse(command, &checked.run, must_pass);
            for (index, claim) in claims() {
                if is_worse || is_lost(claim, &checked.run) {
                    findings.tasks.push((*index, Outcome::VerifyFailed));
                } else if claim.has_passed && !checked.run.passes() {
                    job.warn(AboutJob::failing_anyway(&checked.run))?;
                    // A failure that names no test may hide any number of others.
                    findings
                        .tasks
                        .extend((checked.run.ran() == 0).then_some((*index, Outcome::Unverified)));
                }
            }
            if Some(command) == batch_check {
                let is_unseen = |(_, claim): &&(usize, Claim)| claim.verify.as_ref() != batch_check;
                let unseen: Vec<_> = all_claims.iter().filter(is_unseen).map(|it| it.0).collect();
                if let Some(path) = trial.missed_in_copy(command, landed, &unseen)? {
                    job.remark(Remark::warning(AboutCheck::VerifyMissesCopy).at(path))?;
                    let lowered = unseen.into_iter().map(|index| (index, Outcome::Unverified));
                    // A worse outcome for the same task must come later, to win.
                    findings.tasks.splice(0..0, lowered);
                }
                findings.is_worse = is_worse && gone.is_empty();
                job.emit(Event::Verified { exit: checked.run.exit, tail: checked.tail })?;
            }
        }
        Ok(findings)
    }
}

impl MergeTrial<'_> {
    /// The indices of the tasks of which the project has lost a change, as by `git stash`.
    fn gone_from_project(&self, landed: &[TaskChanges]) -> Result<BTreeSet<usize>, Stop> {
        let (job, mut gone) = (self.job, BTreeSet::new());
        if !self.target.is_project() {
            return Ok(gone);
        }
        let log = job.store.log(&job.spec.project);
        let mut files = BTreeSet::new();
        // A task whose lines a later one rewrote can only be judged together with that one.
        let stacks: Vec<_> = landed.iter().map(|task| task.stack.clone()).collect();
        let lacking_all = log.lacking(&stacks)?;
        for (task, stack) in landed.iter().zip(&stacks) {
            let stack = std::slice::from_ref(stack);
            let changes = ChangeSet::of(stack)?;
            let changed = changes.files().iter().map(|file| file.path.clone());
            let mut lacking: Vec<_> = changed.filter(|path| lacking_all.contains(path)).collect();
            // If nobody else edited the project, a missing line was removed by a later task, which
            // is fine.
            if self.is_edited_by_others {
                lacking.extend(log.lacking(stack)?);
            }
            gone.extend((!lacking.is_empty()).then_some(task.index));
            files.extend(lacking.iter().map(|path| display_path(path, job.spec.subdirectory())));
        }
        if !gone.is_empty() {
            job.warn(AboutJob::GoneFromProject { files: files.into_iter().collect() })?;
        }
        Ok(gone)
    }

    /// A file of the tasks with these indices, if the `verify` of an isolated batch reads none of
    /// theirs in its copy. Their own checks were other commands, and nothing runs in the project.
    fn missed_in_copy(
        &self,
        command: &str,
        landed: &[TaskChanges],
        indices: &[usize],
    ) -> Result<Option<String>, Stop> {
        let job = self.job;
        if indices.is_empty() || self.target.is_project() || !reach::may_miss_copy(job) {
            return Ok(None);
        }
        let tasks = landed.iter().filter(|task| indices.contains(&task.index));
        let changes = ChangeSet::of(&tasks.map(|task| task.stack.clone()).collect::<Vec<_>>())?;
        let (_slot, copy) = (Slot::take(job)?, TempCopy::of(job, &self.target.root)?);
        let usual = copy.check(job, command)?;
        Reach::of(job, &copy, changes.files()).misses_all(command, &usual, &Focus::default())
    }

    /// Runs `command` on the target. In a batch's private copy, the run on an identical merged copy
    /// is reused. The project itself always gets a real run.
    fn run_at_end(&mut self, command: &str) -> Result<Checked, Stop> {
        let stamp = self.look();
        match self.known.get(command) {
            Some((checked, then)) if *then == stamp && !self.target.is_project() => {
                Ok(checked.clone())
            }
            _ => self.run_on_target(command, Slot::take(self.job)?),
        }
    }

    /// Whether `run` fails in some way that the last accepted run of its command did not.
    fn is_worse(&self, command: &str, run: &Run, must_pass: bool) -> bool {
        let Some((Checked { run: accepted, .. }, _)) = self.known.get(command) else {
            return must_pass && !run.passes();
        };
        // A failing test that someone else has added since doesn't count against the batch.
        let is_others = |id: &String| {
            self.is_edited_by_others
                && accepted.results.unnamed().total() == 0
                && run.results.tests.contains_key(id)
                && !accepted.results.tests.contains_key(id)
        };
        !run.passes() && !newly_failing(accepted, run).iter().all(is_others)
    }
}
