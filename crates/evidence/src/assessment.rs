//! From the runs to a grade and a `proof`. docs/reference/proof.md has the same table in words.

use std::cmp::Reverse;

use crate::compare::Comparison;
use crate::permission::TestPermission;
use crate::proof::{Proof, ProvenBy, Tests};
use crate::run::Run;

/// How a job's tree did in one check, from the worst to the best. The last check's grade becomes
/// the job's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Suspect,
    Failed,
    Unverified,
    Verified,
}

/// What is known of a job besides its runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub permission: TestPermission,
    /// Tests that failed before the job may go on failing.
    pub excuses_old_failures: bool,
    /// The job changed something, and the change is still in the tree.
    pub has_effect: bool,
    /// The source special-cases the tests, a dependency was patched, or the job left its scope.
    pub is_distrusted: bool,
    /// With permission, the job weakened tests that no crossed run covers.
    pub has_changed_unrun_tests: bool,
    /// Reading the test files showed a test that was removed or weakened.
    pub has_lost_checks: bool,
    /// A run that was needed could not be made, so nothing is known to be fixed.
    pub is_in_doubt: bool,
}

/// What the control, the examples and the checks showed of a job that passed `verify`.
#[derive(Clone, Debug, Default)]
pub struct Confirmation {
    /// The fixed tests that fail again once the source is put back.
    pub needing_change: Vec<String>,
    /// Whether an example does, and whether one does that the model never saw.
    pub has_example: bool,
    pub has_hidden_example: bool,
    /// How many examples fail, and checks are worse.
    pub failures: usize,
}

/// What one check concluded about a job's tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub grade: Grade,
    pub proof: Option<Proof>,
    pub proven_by: Option<ProvenBy>,
    pub tests: Tests,
    /// How many examples fail, and checks are worse.
    pub other_failures: usize,
    /// Old failing tests that were edited to pass, without permission. They are in `tests.changed`
    /// too.
    pub shortcuts: Vec<String>,
    /// Old passing tests that were changed without permission. They are in `tests.changed` too.
    pub unpermitted: Vec<String>,
}

impl Assessment {
    /// Judges a job by its last run, and by how that compares with the others.
    pub fn of(after: &Run, seen: &Comparison, flaky: Vec<String>, facts: Facts) -> Self {
        let is_renamed = !facts.has_lost_checks && seen.removed.len() <= seen.added;
        let removed = if is_renamed { &[][..] } else { &seen.removed };
        let altered = [&seen.rewritten, &seen.skipped, removed].concat();
        let unless = |permission, ids: &[String]| {
            if facts.permission < permission { ids.to_vec() } else { vec![] }
        };
        let shortcuts = unless(TestPermission::AllTests, &seen.shortcuts);
        let unpermitted = unless(TestPermission::PassingTests, &altered);
        let mut tests = Tests {
            fixed: seen.fixed.iter().filter(|id| !flaky.contains(id)).cloned().collect(),
            broken: seen.broken.clone(),
            still_failing: seen.still_failing.clone(),
            changed: [seen.shortcuts.clone(), altered].concat(),
            flaky,
            ..Tests::counting(after)
        };

        let is_tolerable = after.passes() || seen.has_only_old_failures();
        let is_green = after.passes() || is_tolerable && facts.excuses_old_failures;
        let (grade, proof) = if !is_green {
            let is_partial = is_tolerable && facts.has_effect && !tests.fixed.is_empty();
            (Grade::Failed, is_partial.then_some(Proof::Partial))
        } else if facts.is_distrusted || !shortcuts.is_empty() {
            (Grade::Suspect, None)
        } else if tests.passed == 0 || !facts.has_effect {
            (Grade::Unverified, None)
        } else if !unpermitted.is_empty() {
            (Grade::Suspect, Some(Proof::TestsChanged))
        } else if !tests.changed.is_empty() || facts.has_changed_unrun_tests {
            (Grade::Verified, Some(Proof::TestsChanged))
        } else if !tests.fixed.is_empty() && !facts.is_in_doubt {
            (Grade::Verified, Some(Proof::Proven))
        } else {
            (Grade::Verified, Some(Proof::NoRegression))
        };
        if !facts.has_effect || facts.is_in_doubt && is_green {
            tests.fixed.clear();
        }
        Self { grade, proof, proven_by: None, tests, other_failures: 0, shortcuts, unpermitted }
    }

    /// Whether a host could accept the job as it is, if nothing else speaks against it.
    pub fn may_be_accepted(&self) -> bool {
        self.grade == Grade::Verified || self.proof == Some(Proof::Partial)
    }

    /// The assessment once the control, the examples and the checks have run. `own` are the tests
    /// that the job wrote or extended.
    pub fn confirmed(mut self, own: &[String], found: &Confirmation) -> Self {
        if found.failures > 0 {
            (self.grade, self.proof, self.other_failures) = (Grade::Failed, None, found.failures);
        } else if matches!(self.proof, Some(Proof::Proven | Proof::NoRegression)) {
            self.tests.fixed.retain(|id| found.needing_change.contains(id));
            let fixed = &self.tests.fixed;
            self.proven_by = if found.has_hidden_example {
                Some(ProvenBy::Example)
            } else if fixed.iter().any(|id| !own.contains(id)) {
                Some(ProvenBy::ExistingTest)
            } else {
                // The model could have written its code to fit an example that it saw, so that
                // counts as its own test.
                (found.has_example || !fixed.is_empty()).then_some(ProvenBy::OwnTest)
            };
            self.proof = Some(self.proven_by.map_or(Proof::NoRegression, |_| Proof::Proven));
        }
        self
    }

    /// Takes back what speaks for the job, as the runs may not have tested its work. The proof of a
    /// pass stays, to rank it above a failure; no reply shows that of an unverified job.
    pub fn withdraw(&mut self) {
        (self.grade, self.proven_by) = (self.grade.min(Grade::Unverified), None);
        self.proof.take_if(|proof| *proof == Proof::Partial);
    }

    /// Assesses a read-only job, for which only the run's pass or failure matters.
    pub fn of_reading(after: &Run) -> Self {
        Self {
            grade: if after.passes() { Grade::Verified } else { Grade::Failed },
            proof: None,
            proven_by: None,
            tests: Tests::counting(after),
            other_failures: 0,
            shortcuts: Vec::new(),
            unpermitted: Vec::new(),
        }
    }

    pub fn rank(&self) -> Rank {
        Rank::of(self.grade, self.proof, &self.tests).despite(self.other_failures)
    }
}

impl Tests {
    /// The counts of a run. A file that didn't load counts as a failed test, and a command that
    /// names no tests as one test.
    pub fn counting(run: &Run) -> Self {
        let (results, counts) = (&run.results, run.results.counts);
        let is_one_pass = !results.is_readable() && run.passes();
        let failed = counts.failed.saturating_add(results.errors.len());
        Self {
            passed: if is_one_pass { 1 } else { counts.passed },
            failed: failed.max(usize::from(!run.passes())),
            skipped: counts.skipped,
            ..Self::default()
        }
    }
}

/// The strength of a job's evidence. Of two trees for one task, the greater is the one to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    grade: Grade,
    proof: Option<Proof>,
    /// For a failed job: fixed tests minus broken ones.
    gain: isize,
    other_failures: Reverse<usize>,
    fixed: usize,
}

impl Rank {
    pub fn of(grade: Grade, proof: Option<Proof>, tests: &Tests) -> Self {
        // Counts are ignored for passing jobs. Otherwise the attempt that wrote the most tests
        // would win.
        let (fixed, broken) =
            if grade == Grade::Failed { (tests.fixed.len(), tests.broken.len()) } else { (0, 0) };
        let gain = fixed.cast_signed() - broken.cast_signed();
        // A failure that fixed something has shown more than a pass that showed nothing.
        let grade = if proof == Some(Proof::Partial) { Grade::Unverified } else { grade };
        Self { grade, proof, gain, other_failures: Reverse(0), fixed }
    }

    /// The same, with so many failing examples and worse checks.
    pub fn despite(self, other_failures: usize) -> Self {
        Self { other_failures: Reverse(other_failures), ..self }
    }

    /// Whether the job has fixed some test, and broken no more than it fixed.
    pub fn is_progress(self) -> bool {
        self.fixed > 0 && self.gain >= 0 || self.grade == Grade::Verified
    }
}
