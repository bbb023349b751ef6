//! Tests work together with the tree as it is now, and writes what holds.
//!
//! A group is merged into one copy, and each check runs there once. On a failure the group is
//! halved. A task that fails alone is run once more with nothing else running, and the check is run
//! without it, before it is blamed and a model is paid.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use reasonix_changes::{MergeResult, OnConflict};
use reasonix_control::Stop;
use reasonix_evidence::newly_failing;
use reasonix_jobs::{AboutJob, Event, Evidence, JobId, Work};

use super::candidate::Candidate;
use super::further;
use super::rejection::Rejection;
use super::target::LandingTarget;
use crate::check::shared::{self, TreeStamp};
use crate::check::{Checked, Slot, TempCopy, reach};
use crate::process::job::Job;

/// Each candidate's rejection, or `None` if it landed.
pub(super) type Decisions = HashMap<JobId, Option<Rejection>>;

pub(super) struct MergeTrial<'a> {
    pub(super) job: &'a Job,
    pub(super) target: &'a LandingTarget<'a>,
    /// For each command: its latest run that describes the target, and the target's stamp at the
    /// time.
    pub(super) known: HashMap<String, (Checked, TreeStamp)>,
    /// The commands that have run on the target itself for the group that is on trial.
    fresh: HashSet<String>,
    /// The target as we last saw or left it.
    stamp: Option<TreeStamp>,
    /// Someone else has changed the target since we first saw it.
    pub(super) is_edited_by_others: bool,
    longest_run: Duration,
}

impl<'a> MergeTrial<'a> {
    pub(super) fn new(job: &'a Job, target: &'a LandingTarget<'a>) -> Self {
        let (known, fresh, stamp, is_edited_by_others, longest_run) = Default::default();
        Self { job, target, known, fresh, stamp, is_edited_by_others, longest_run }
    }

    pub(super) fn longest_run(&self) -> Duration {
        self.longest_run
    }

    pub(super) fn measure_baseline(&mut self) -> Result<(), Stop> {
        let Some(command) = self.job.spec.verify.as_deref() else { return Ok(()) };
        let baseline = self.run_on_plain_copy(command)?;
        self.job.ensure_running()?;
        self.longest_run = baseline.duration;
        self.job.emit(Event::Baseline { exit: baseline.run.exit })
    }

    /// Lands or rejects each of `group`, unless the job has to stop.
    pub(super) fn land(
        &mut self,
        group: &[&Candidate],
        decisions: &mut Decisions,
    ) -> Result<(), Stop> {
        self.fresh.clear();
        self.land_part(group, decisions)
    }

    fn land_part(&mut self, part: &[&Candidate], decisions: &mut Decisions) -> Result<(), Stop> {
        let mut group = Vec::new();
        for candidate in part {
            self.job.ensure_running()?;
            match Rejection::of_conflicts(candidate.changes.conflicts_with(&self.target.root)?) {
                None => group.push(*candidate),
                rejection => drop(decisions.insert(candidate.id.clone(), rejection)),
            }
        }
        if self.commands(&group).is_empty() && group.iter().all(|it| it.examples.is_empty()) {
            self.look();
            self.write(&group, decisions)?;
            self.note_own_write();
            return Ok(());
        }
        let stamp = self.look();
        let is_batch = matches!(self.job.spec.work, Work::Batch(_));
        if !is_batch && group[0].passed_on.as_ref() == Some(&stamp) {
            return self.try_for_real(group[0], decisions);
        }

        let copy = TempCopy::of(self.job, &self.target.root)?;
        let (mut merged, mut later) = (Vec::new(), Vec::new());
        for candidate in group {
            match candidate.changes.merge_into(copy.root(), OnConflict::Refuse)? {
                MergeResult::Merged { .. } => merged.push(candidate),
                MergeResult::Conflict { conflicts } if merged.is_empty() => {
                    decisions.insert(candidate.id.clone(), Rejection::of_conflicts(conflicts));
                }
                // It conflicts with another of the group, which may yet be rejected.
                MergeResult::Conflict { .. } => later.push(candidate),
            }
        }
        let tested = self.test(&copy, &merged)?;
        let may_be_blind = self.target.is_project() && reach::may_miss_copy(self.job);
        let needs_project = match &tested {
            Ok(_) if !is_batch => true,
            Ok(runs) => may_be_blind && !further::reads_copy(self.job, &copy, &merged, runs)?,
            Err(_) => false,
        };
        drop(copy);
        match (tested, &merged[..]) {
            _ if needs_project => {
                merged.iter().try_for_each(|candidate| self.try_for_real(candidate, decisions))?;
            }
            (Ok(runs), _) => {
                let is_unchanged = self.look() == stamp;
                let is_all_written = self.write(&merged, decisions)?;
                let now = self.note_own_write();
                // The runs describe the target only if nobody edited it meanwhile, and every
                // candidate was written.
                let is_as_tested = is_unchanged && is_all_written;
                for (command, checked) in runs.iter().filter(|_| is_as_tested) {
                    shared::keep(self.job, command, &now, checked)?;
                }
                self.note_landing(&merged, runs, if is_as_tested { &now } else { &stamp })?;
            }
            (Err(rejection), [only]) if self.is_copys_fault(&rejection)? => {
                self.try_for_real(only, decisions)?;
            }
            (Err(rejection), [only]) => drop(decisions.insert(only.id.clone(), Some(rejection))),
            (Err(_), _) => {
                let (first, second) = merged.split_at(merged.len() / 2);
                self.land_part(first, decisions)?;
                self.land_part(second, decisions)?;
            }
        }
        if later.is_empty() { Ok(()) } else { self.land_part(&later, decisions) }
    }

    /// The tasks' own checks, which are usually the quicker ones, and then the batch's.
    fn commands(&self, group: &[&Candidate]) -> Vec<String> {
        let batch = self.job.spec.verify.as_ref().filter(|_| !group.is_empty());
        let own =
            group.iter().filter_map(|it| it.claim.verify.as_ref()).filter(|it| Some(*it) != batch);
        let mut seen = HashSet::new();
        own.chain(batch).filter(|command| seen.insert(*command)).cloned().collect()
    }

    /// Runs each check on the merged copy, and stops at the first that `group` is to blame for.
    fn test(
        &mut self,
        copy: &TempCopy,
        group: &[&Candidate],
    ) -> Result<Result<Vec<(String, Checked)>, Rejection>, Stop> {
        let (job, mut runs) = (self.job, Vec::new());
        for command in self.commands(group) {
            let run = || copy.check(job, &command);
            let mut checked = self.run(Slot::take(job)?, run)?;
            let mut tests = self.blame(&command, &checked, group, false)?;
            if !tests.is_empty() && group.len() == 1 {
                checked = self.run(Slot::take_all(job)?, run)?;
                tests = self.blame(&command, &checked, group, true)?;
            }
            if !tests.is_empty() {
                return Ok(Err(Rejection::Fails { command, tests, checked: checked.into() }));
            }
            runs.push((command, checked));
        }
        let checks = match further::test(job, (&self.target.root, copy), group, &runs)? {
            Ok(checks) => checks,
            Err(rejection) => return Ok(Err(rejection)),
        };
        if !checks.is_empty() {
            job.emit(Event::Evidence(Evidence { checks, ..job.writer.record().evidence }))?;
        }
        Ok(Ok(runs))
    }

    /// The tests that fail because of `group`, which is not in the target yet. With `is_final`, the
    /// run without it is made afresh rather than reused.
    fn blame(
        &mut self,
        command: &str,
        checked: &Checked,
        group: &[&Candidate],
        is_final: bool,
    ) -> Result<Vec<String>, Stop> {
        let lost = group.iter().flat_map(|it| it.claim.lost_fixes(command, &checked.run));
        let mut tests: Vec<_> = lost.collect();
        if checked.run.passes() || (!tests.is_empty() && group.len() > 1) {
            return Ok(tests);
        }
        let stamp = self.look();
        let is_known = self.known.get(command).is_some_and(|(_, then)| *then == stamp);
        if !is_known || (is_final && !self.fresh.contains(command)) {
            let without = match self.target.is_project() || is_final {
                true => self.run_on_target(command, Slot::take_all(self.job)?)?,
                false => self.run_on_plain_copy(command)?,
            };
            self.fresh.insert(command.into());
            self.known.insert(command.into(), (without, self.stamp.clone().unwrap_or(stamp)));
        }
        tests.extend(newly_failing(&self.known[command].0.run, &checked.run));
        tests.sort_unstable();
        tests.dedup();
        Ok(tests)
    }

    /// Whether the failing tests pass in the project but fail in any copy of it. Then only a run in
    /// the project can decide.
    fn is_copys_fault(&self, rejection: &Rejection) -> Result<bool, Stop> {
        let Rejection::Fails { command, tests, .. } = rejection else { return Ok(false) };
        let fails_in = |run: &Checked, id: &String| run.run.failures().contains(id.as_str());
        let passes_in_project = self.target.is_project()
            && self
                .known
                .get(command)
                .is_some_and(|(it, _)| !tests.iter().any(|id| fails_in(it, id)));
        Ok(passes_in_project && {
            let plain = self.run_on_plain_copy(command)?;
            tests.iter().all(|id| fails_in(&plain, id))
        })
    }

    /// Writes a candidate and checks the project itself. If it fails there, it is taken out again.
    fn try_for_real(
        &mut self,
        candidate: &Candidate,
        decisions: &mut Decisions,
    ) -> Result<(), Stop> {
        self.job.ensure_running()?;
        let before = self.look();
        let mut rejection = Rejection::of_conflicts(self.target.write(candidate)?);
        let mut runs = Vec::new();
        for command in self.commands(&[candidate]) {
            if rejection.is_some() {
                break;
            }
            // A resume would take work that is in the project as tested.
            let (checked, is_excused) = (self.run_with(candidate, &command, &before))
                .or_else(|stop| self.target.withdraw(candidate).and(Err(stop)))?;
            if !is_excused {
                self.target.withdraw(candidate)?;
                self.note_own_write();
                let tests = self.blame(&command, &checked, &[candidate], true)?;
                rejection = match tests.is_empty() {
                    true => Rejection::of_conflicts(self.target.write(candidate)?),
                    false => {
                        let (command, checked) = (command.clone(), checked.clone().into());
                        Some(Rejection::Fails { command, tests, checked })
                    }
                };
            }
            runs.push((command, checked));
        }
        if rejection.is_none() {
            let now = self.note_own_write();
            self.note_landing(&[candidate], runs, &now)?;
        }
        decisions.insert(candidate.id.clone(), rejection);
        Ok(())
    }

    /// Runs a command on the project with `candidate` in it, and again alone if it fails. Also
    /// returns whether it is no worse than it was on the tree `before`.
    fn run_with(
        &mut self,
        candidate: &Candidate,
        command: &str,
        before: &TreeStamp,
    ) -> Result<(Checked, bool), Stop> {
        let known = self.known.get(command).filter(|(_, then)| then == before);
        let known = known.map(|(it, _)| it.run.clone());
        let is_excused = |checked: &Checked| {
            checked.run.passes()
                || (candidate.claim.lost_fixes(command, &checked.run).is_empty()
                    && known.as_ref().is_some_and(|it| newly_failing(it, &checked.run).is_empty()))
        };
        let mut checked = self.run_on_target(command, Slot::take(self.job)?)?;
        if !is_excused(&checked) {
            checked = self.run_on_target(command, Slot::take_all(self.job)?)?;
        }
        let is_excused = is_excused(&checked);
        Ok((checked, is_excused))
    }

    /// Returns whether all of `group` were written.
    fn write(&self, group: &[&Candidate], decisions: &mut Decisions) -> Result<bool, Stop> {
        let mut is_all_written = true;
        for candidate in group {
            self.job.ensure_running()?;
            let rejection = Rejection::of_conflicts(self.target.write(candidate)?);
            is_all_written &= rejection.is_none();
            decisions.insert(candidate.id.clone(), rejection);
        }
        Ok(is_all_written)
    }

    /// Records the runs with which `group` landed. They describe the target for as long as it has
    /// `stamp`.
    fn note_landing(
        &mut self,
        group: &[&Candidate],
        runs: Vec<(String, Checked)>,
        stamp: &TreeStamp,
    ) -> Result<(), Stop> {
        for (command, checked) in runs {
            let had_passed =
                |it: &&Candidate| it.claim.has_passed && it.claim.verify.as_ref() == Some(&command);
            if !checked.run.passes() && group.iter().any(had_passed) {
                self.job.warn(AboutJob::failing_anyway(&checked.run))?;
            }
            if Some(&command) == self.job.spec.verify.as_ref() {
                self.job
                    .emit(Event::Verified { exit: checked.run.exit, tail: checked.tail.clone() })?;
            }
            self.known.insert(command, (checked, stamp.clone()));
        }
        Ok(())
    }

    pub(super) fn run_on_target(&mut self, command: &str, slot: Slot) -> Result<Checked, Stop> {
        let target = self.target;
        let checked = self.run(slot, || target.check(command))?;
        self.note_own_write();
        Ok(checked)
    }

    /// A run on a copy of the target with nothing merged in, which is what a task begins with.
    fn run_on_plain_copy(&self, command: &str) -> Result<Checked, Stop> {
        let (job, root) = (self.job, &self.target.root);
        shared::run(job, command, &TreeStamp::of(root), || {
            let _slot = Slot::take(job)?;
            TempCopy::of(job, root)?.check(job, command)
        })
    }

    fn run(&mut self, _: Slot, run: impl Fn() -> Result<Checked, Stop>) -> Result<Checked, Stop> {
        let checked = run()?;
        self.longest_run = self.longest_run.max(checked.duration);
        self.job.ensure_running().map(|()| checked)
    }

    /// The target's stamp now.
    pub(super) fn look(&mut self) -> TreeStamp {
        let earlier = self.stamp.take();
        let now = self.note_own_write();
        self.is_edited_by_others |= earlier.is_some_and(|earlier| earlier != now);
        now
    }

    fn note_own_write(&mut self) -> TreeStamp {
        self.stamp.insert(TreeStamp::of(&self.target.root)).clone()
    }
}
