//! What two runs in the same place show, one with a change and one without.

use std::collections::HashMap;

use crate::compare::{Comparison, Runs, compare, newly_failing};
use crate::results::{TestState, TestStatus};
use crate::run::{Run, RunIndex};

impl Run {
    /// Those of the `fixed` tests that pass in this run, and don't in `without`. That is the
    /// control: the same files in the same place, but with the job's source put back.
    pub fn needing_change(&self, without: &Self, fixed: &[String]) -> Vec<String> {
        let (with, control) = (RunIndex::of(self), RunIndex::of(without));
        // If the job added a module with tests in it, those tests are absent from the control, not
        // failing.
        let has_fewer = without.results.counts.total() < self.results.counts.total();
        let is_worse = has_fewer || !newly_failing(self, without).is_empty();
        let is_needed = |id: &&String| match control.test(id) {
            _ if with.fails(id) || with.has_suite_failure(id) => false,
            TestState::Named(status) => status == TestStatus::Failed,
            TestState::Blocked => true,
            TestState::NotFailed => has_fewer || control.has_suite_failure(id),
            TestState::Absent | TestState::Unknown => is_worse,
        };
        fixed.iter().filter(is_needed).cloned().collect()
    }

    /// How a probe came out. `self` is the same run without the probe's edit.
    pub fn probed_by(&self, probe: &Self) -> Probed {
        let has_fewer = probe.results.counts.total() < self.results.counts.total();
        if newly_failing(self, probe).is_empty() && !has_fewer {
            Probed::Passes
        } else if self.ran() == 0 || probe.results.counts.failed > self.results.counts.failed {
            Probed::Fails
        } else if probe.results.any_failure() || probe.results.stopped_early || probe.passes() {
            Probed::CannotLoad
        } else if has_fewer {
            Probed::CannotStart
        } else {
            // Every test passed, so what failed is a linter or the like that ran after them.
            Probed::Passes
        }
    }
}

/// What the tests made of a probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probed {
    Passes,
    Fails,
    /// The runner says that the code doesn't build or import.
    CannotLoad,
    /// The command failed before any test runner printed a result.
    CannotStart,
}

/// What a check shows after a job and didn't before it: failing tests, or else a tool's complaints.
/// Each run comes with its output. `None` if the old run ended too soon to tell.
pub fn worsened((before, old): (&Run, &str), (after, new): (&Run, &str)) -> Option<Vec<String>> {
    let Comparison { mut broken, unexplained, .. } = compare(Runs { before, after, crossed: None });
    if !before.results.stopped_early {
        broken.extend(unexplained);
    } else if broken.is_empty() && !unexplained.is_empty() {
        return None;
    }
    if after.passes() || after.ran() > 0 {
        return Some(broken);
    }
    // An edit shifts the line numbers of old complaints, so they are compared without digits.
    let shape = |line: &str| line.replace(|c: char| c.is_ascii_digit() || c.is_whitespace(), "");
    let mut known = HashMap::<String, usize>::new();
    complaints(old).iter().for_each(|line| *known.entry(shape(line)).or_default() += 1);
    let mut added = complaints(new);
    added.retain(|line| {
        let left = known.entry(shape(line)).or_default();
        left.checked_sub(1).inspect(|fewer| *left = *fewer).is_none()
    });
    Some(if added.is_empty() { broken } else { added })
}

/// The lines that point at a place in a file: `a.py:3: error`, `a.ts(3,1): error`, ` --> a.rs:3:1`,
/// or ESLint's `3:1  error`.
fn complaints(output: &str) -> Vec<String> {
    let place = pattern!(r"\.\w+(:[0-9]+|\([0-9]+,[0-9]+\))|^\s+[0-9]+:[0-9]+\s");
    let plain = anstream::adapter::strip_str(output).to_string();
    plain.lines().filter(|line| place.is_match(line)).map(|line| line.trim().to_owned()).collect()
}
