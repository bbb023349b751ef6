//! If the user fixes or breaks a test while a job runs, the job gets neither the credit nor the
//! blame.

use crate::compare::Comparison;
use crate::results::{TestState, TestStatus};
use crate::run::{Run, RunIndex};

impl Comparison {
    /// Whether it credits or blames the job for anything.
    pub fn concerns_job(&self) -> bool {
        let Self { fixed, broken, unexplained, shortcuts, skipped, removed, .. } = self;
        [fixed, broken, unexplained, shortcuts, skipped, removed].iter().any(|ids| !ids.is_empty())
    }

    /// Drops each fix and each failure that shows without the job too, and returns those tests.
    /// `without_job` is a run of today's files with the job's edits taken out. It ran later and in
    /// a copy, so it is trusted to drop entries but never to add them.
    pub fn discount(&mut self, before: &Run, without_job: &Run) -> Vec<String> {
        let (then, now) = (RunIndex::of(before), RunIndex::of(without_job));
        let fails = |id: &str| now.fails(id) || now.has_suite_failure(id);
        let is_gone = |id: &str| {
            let is_unrun =
                matches!(now.test(id), TestState::Absent | TestState::Named(TestStatus::Skipped));
            is_unrun && !fails(id) && without_job.ran() > 0
        };
        let has_recovered = |id: &str| {
            let passes =
                matches!(now.test(id), TestState::Named(TestStatus::Passed) | TestState::NotFailed);
            (then.fails(id) || then.has_suite_failure(id))
                && (without_job.passes() || passes && !fails(id))
        };
        let take = |ids: &mut Vec<String>, holds: &dyn Fn(&str) -> bool| -> Vec<String> {
            ids.extract_if(.., |id| holds(id)).collect()
        };
        let failing =
            [take(&mut self.broken, &fails), take(&mut self.unexplained, &fails)].concat();
        self.still_failing.extend(failing.iter().cloned());
        [
            failing,
            take(&mut self.fixed, &has_recovered),
            take(&mut self.shortcuts, &|id| has_recovered(id) || is_gone(id)),
            take(&mut self.skipped, &is_gone),
            take(&mut self.removed, &is_gone),
        ]
        .concat()
    }
}
