//! Sets up to four runs against each other, test by test.

use std::collections::BTreeSet;

use reasonix_base::count;

use crate::results::{Seen, Status};
use crate::run::{Reading, Run};

/// The runs of one command on a job's files.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    /// The old source with the old tests.
    pub before: &'a Run,
    /// The new source with the new tests.
    pub after: &'a Run,
    /// `None` if no test-side file changed.
    pub crossed: Option<Crossed<'a>>,
}

/// The runs that mix the old files with the new.
#[derive(Clone, Copy)]
pub struct Crossed<'a> {
    /// The old tests on the new source.
    pub old_tests: &'a Run,
    /// The new tests on the old source.
    pub old_source: &'a Run,
}

/// What became of the tests. Each list holds ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// They fail on the old source and pass on the new, in their old form if they have one.
    pub fixed: Vec<String>,
    /// Those of `fixed` that the job wrote or extended.
    pub own: Vec<String>,
    /// They fail, and didn't before.
    pub broken: Vec<String>,
    pub still_failing: Vec<String>,
    /// They fail, and the baseline didn't get as far as them.
    pub unexplained: Vec<String>,
    /// They failed, and are green or gone, yet in their old form they don't pass.
    pub shortcuts: Vec<String>,
    /// They passed, and in their old form they fail.
    pub rewritten: Vec<String>,
    pub skipped: Vec<String>,
    pub removed: Vec<String>,
    /// They are fixed, but their new form passes without the fix.
    pub blunted: Vec<String>,
    /// They failed, and the same tests no longer show them, although no test file is the cause.
    pub vanished: Vec<String>,
    /// How many passing tests have new ids. Some may be removed tests under other names.
    pub added: usize,
}

impl Comparison {
    /// Whether all that fails is known to have failed before.
    pub fn has_only_old_failures(&self) -> bool {
        self.broken.is_empty() && self.unexplained.is_empty()
    }
}

/// What fails in `after`, and is not known to fail in `before`.
pub fn newly_failing(before: &Run, after: &Run) -> Vec<String> {
    let comparison = compare(Runs { before, after, crossed: None });
    [comparison.broken, comparison.unexplained].concat()
}

/// Tells what became of each test that any of the runs names.
pub fn compare(runs: Runs<'_>) -> Comparison {
    let Runs { before, after, crossed } = runs;
    let mut story = Story {
        before: Reading::of(before),
        after: Reading::of(after),
        old_tests: Reading::of(crossed.map_or(after, |it| it.old_tests)),
        old_source: Reading::of(crossed.map_or(before, |it| it.old_source)),
        is_crossed: crossed.is_some(),
        told: Comparison::default(),
    };
    story.failures();
    // On the same tests, an empty run shows the wrong end of the output, as after `| tail`.
    let shows_nothing = after.results.ran_no_test() && after.results.counts.total() == 0;
    if crossed.is_some() || !shows_nothing {
        story.old_tests();
        story.old_wholes();
        story.unnamed_losses();
    }
    if crossed.is_some() {
        let existing = story.told.fixed.len();
        story.new_tests();
        story.told.own = story.told.fixed[existing..].to_vec();
    }
    let is_new = |id: &&str| !story.before.names(id);
    story.told.added = after.results.ids(Status::Passed).filter(is_new).count();
    story.told
}

struct Story<'a> {
    before: Reading<'a>,
    after: Reading<'a>,
    old_tests: Reading<'a>,
    old_source: Reading<'a>,
    is_crossed: bool,
    told: Comparison,
}

impl Story<'_> {
    /// Sorts what fails after the job by whether it failed before.
    fn failures(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        for id in after.results.ids(Status::Failed) {
            let is_new = self.old_tests.test(id) == Seen::Absent;
            let list = match self.before.test(id) {
                Seen::Named(Status::Failed) => {
                    let parts = after.results.tests[id].parts_beyond(&before.results.tests[id]);
                    self.told.broken.extend(parts.into_iter().map(|part| format!("{id} {part}")));
                    &mut self.told.still_failing
                }
                Seen::Blocked if !is_new => &mut self.told.still_failing,
                Seen::Unknown if !is_new && !before.passes() => &mut self.told.unexplained,
                _ => &mut self.told.broken,
            };
            list.push(id.into());
        }
        let has_grown = after.results.unnamed().failed > before.results.unnamed().failed;
        for id in self.after.wholes() {
            let list = if self.before.fails_whole(id) && !has_grown {
                &mut self.told.still_failing
            } else if self.before.cures(id, before) {
                &mut self.told.broken
            } else {
                &mut self.told.unexplained
            };
            list.push(id.into());
        }
        // A crash after an old failure leaves no other trace than the tests that it cut off.
        if !after.passes() && after.results.stopped_early {
            let unreached = |id: &&str| !self.after.names(id) && !self.after.is_blocked(id);
            let lost = before.results.ids(Status::Passed).filter(unreached);
            self.told.unexplained.extend(lost.take(1).map(String::from));
        }
    }

    /// Follows each old test that doesn't fail after the job.
    fn old_tests(&mut self) {
        let (before, after, old_tests) = (self.before.run, self.after.run, self.old_tests.run);
        let ids: BTreeSet<&String> =
            before.results.tests.keys().chain(old_tests.results.tests.keys()).collect();
        // A test with no name has passed only if no test has dropped out of the count.
        let all_ran = old_tests.ran() >= before.ran()
            || !self.is_crossed && after.results.counts.skipped <= before.results.counts.skipped;
        for id in ids {
            let now = self.after.test(id);
            if self.after.fails(id) || now == Seen::Unknown && !after.passes() {
                continue;
            }
            let old_form = self.old_tests.test(id);
            let passes =
                old_form == Seen::Named(Status::Passed) || old_form == Seen::NotFailed && all_ran;
            let fails = self.old_tests.fails(id);
            // Those runs have the same test files. An id may hold a random value, or a cache may
            // replay less than the runner printed.
            let is_merely_absent = !self.old_tests.names(id)
                && !fails
                && old_tests.results.counts.skipped <= before.results.counts.skipped
                && (old_form != Seen::Unknown || old_tests.passes());
            let told = &mut self.told;
            let was_running = match self.before.test(id) {
                Seen::Named(Status::Failed) if !passes => {
                    let is_replaced = old_tests.passes() && old_tests.ran() >= before.ran();
                    let list = match is_merely_absent {
                        true if is_replaced => &mut told.fixed,
                        true => &mut told.vanished,
                        false => &mut told.shortcuts,
                    };
                    list.push(id.clone());
                    continue;
                }
                Seen::Named(_) if is_merely_absent && !passes => false,
                Seen::Absent => false,
                Seen::Blocked | Seen::Unknown if fails && !before.passes() => {
                    told.shortcuts.push(id.clone());
                    continue;
                }
                Seen::Named(Status::Passed) | Seen::NotFailed | Seen::Unknown if fails => {
                    told.rewritten.push(id.clone());
                    continue;
                }
                Seen::Named(Status::Failed) | Seen::Blocked if passes => {
                    told.fixed.push(id.clone());
                    if self.old_source.test(id) == Seen::Named(Status::Passed) {
                        told.blunted.push(id.clone());
                    }
                    true
                }
                Seen::Named(status) => status == Status::Passed,
                _ => passes,
            };
            match now {
                Seen::Named(Status::Skipped) if was_running => told.skipped.push(id.clone()),
                Seen::Absent | Seen::Unknown if was_running => told.removed.push(id.clone()),
                _ => {}
            }
        }
    }

    /// The same for files that didn't load, and for a command that counts as one test.
    fn old_wholes(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        let is_green = |id: &&str| after.passes() || self.after.cures(id, before);
        let told = &mut self.told;
        for id in self.before.wholes().filter(is_green) {
            let is_cured = self.old_tests.cures(id, before);
            let list = match is_cured {
                true => &mut told.fixed,
                false if self.old_tests.run.passes() => &mut told.vanished,
                false => &mut told.shortcuts,
            };
            if !self.before.is_told_by(id, list) {
                list.push(id.into());
            }
            if is_cured && !before.results.is_readable() && self.old_source.run.passes() {
                told.blunted.push(id.into());
            }
        }
        for id in self.old_tests.wholes().filter(is_green) {
            let is_told = [&told.rewritten, &told.shortcuts]
                .into_iter()
                .any(|listed| self.old_tests.is_told_by(id, listed));
            if !is_told && !self.before.fails_whole(id) {
                told.rewritten.push(id.into());
            }
        }
    }

    /// Where a runner only counts its passes, a lower count is all that shows a lost test.
    fn unnamed_losses(&mut self) {
        let (before, after) = (self.before.run, self.after.run);
        let may_differ =
            self.is_crossed || after.results.counts.skipped > before.results.counts.skipped;
        let told = &mut self.told;
        let named = [&told.shortcuts, &told.rewritten, &told.skipped, &told.removed];
        let named: usize = named.into_iter().map(Vec::len).sum();
        let old = if self.is_crossed { self.old_tests.run } else { before };
        let lost = old.ran().saturating_sub(after.ran() + named);
        let has_ended = after.passes() || !after.results.stopped_early && after.ran() > 0;
        if lost > 0 && may_differ && has_ended && old.results.unnamed().passed > 0 {
            told.skipped.push(count(lost, "unnamed test"));
        }
    }

    /// Finds the tests that the job wrote or extended, and that need its source.
    fn new_tests(&mut self) {
        let (after, old_source) = (self.after.run, self.old_source.run);
        let told = &mut self.told;
        let accounted: BTreeSet<String> = [&told.fixed, &told.shortcuts, &told.rewritten]
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        let is_new = |id: &str| match self.before.test(id) {
            Seen::Named(_) => false,
            seen => seen == Seen::Absent || !self.old_tests.names(id),
        };
        // The tests of a new module can't exist without it.
        let has_fewer = old_source.results.counts.total() < after.results.counts.total();
        let passing: BTreeSet<&str> = (old_source.results.ids(Status::Failed))
            .filter(|id| self.after.test(id) == Seen::NotFailed)
            .chain(after.results.ids(Status::Passed))
            .collect();
        let needs_source = |id: &&str| match self.old_source.test(id) {
            Seen::Named(status) => status == Status::Failed,
            Seen::Absent => has_fewer && is_new(id),
            _ => self.old_source.is_blocked(id) && is_new(id),
        };
        let found = passing.into_iter().filter(|id| !accounted.contains(*id)).filter(needs_source);
        told.fixed.extend(found.map(String::from));
        if !told.fixed.is_empty() || !accounted.is_empty() {
            return;
        }
        let cured = self.old_source.wholes().filter(|id| self.after.cures(id, old_source));
        told.fixed.extend(cured.map(String::from));
        let more = after.results.counts.passed.saturating_sub(old_source.results.counts.passed);
        if old_source.passes() && has_fewer && more > 0 && after.results.unnamed().passed > 0 {
            told.fixed.push(count(more, "unnamed test"));
        }
    }
}
