//! Finished work that asks to land.

use std::collections::BTreeSet;

use reasonix_changes::{ChangeSet, Side, Stack};
use reasonix_control::Stop;
use reasonix_evidence::Run;
use reasonix_jobs::{JobId, Record};

use crate::check::shared::TreeStamp;
use crate::process::job::Job;

pub(super) struct Candidate {
    pub(super) id: JobId,
    /// Its patches that are not in the project yet.
    pub(super) stack: Stack,
    pub(super) changes: ChangeSet,
    pub(super) claim: Claim,
    pub(super) examples: Vec<String>,
    /// The tree on which its `verify` passed.
    pub(super) passed_on: Option<TreeStamp>,
}

/// What a job's own check showed, which must still be so wherever its work lands.
pub(super) struct Claim {
    pub(super) verify: Option<String>,
    fixed: BTreeSet<String>,
    pub(super) has_passed: bool,
    had_passed_before: bool,
}

impl Candidate {
    pub(super) fn of(job: &Job, worker: &Record) -> Result<Self, Stop> {
        let log = job.store.log(&job.spec.project);
        let patches = [job.store.stack(worker)?];
        log.recover(&patches)?;
        let mut stack = Stack::new();
        for patch in patches.into_iter().flatten() {
            stack.extend((log.position(&patch)?.side != Side::In).then_some(patch));
        }
        let claim = Claim::of(worker);
        Ok(Self {
            id: worker.id().clone(),
            changes: ChangeSet::of(std::slice::from_ref(&stack))?,
            passed_on: TreeStamp::of_source(&job.store.job(worker.id()))
                .filter(|_| claim.has_passed),
            examples: worker.spec.examples.clone(),
            stack,
            claim,
        })
    }
}

impl Claim {
    pub(super) fn of(worker: &Record) -> Self {
        Self {
            verify: worker.spec.verify.clone(),
            fixed: worker.evidence.tests.iter().flat_map(|it| &it.fixed).cloned().collect(),
            has_passed: worker.verification.exit == Some(0),
            had_passed_before: worker.verification.exit_before == Some(0),
        }
    }

    /// The tests that the job fixed, but that fail in this run of `command`. They need their own
    /// rule, since a test that also fails without the job is normally excused.
    pub(super) fn lost_fixes(&self, command: &str, run: &Run) -> Vec<String> {
        if self.verify.as_deref() != Some(command) || run.passes() {
            return Vec::new();
        }
        let is_suite_lost = run.ran() == 0 && self.has_passed && !self.had_passed_before;
        let lost =
            run.failures().into_iter().filter(|id| is_suite_lost || self.fixed.contains(*id));
        lost.map(String::from).collect()
    }
}
