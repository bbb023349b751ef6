//! The host's check, run by us. The model has no say in its result.
//!
//! A [`Verifier`] runs `verify` before the job (`baseline`) and after each attempt (`run`). If the
//! job changed tests (`edits`), it also runs old tests on new source and the reverse (`crossed`).
//! `observe` gathers these runs, and `weigh` turns them into a [`CheckReport`]. A passing report is
//! then confirmed by the control, the examples and the `checks` (`confirm`), and gets its list of
//! `unchecked` lines. `reach` makes sure that runs in a copy didn't test the real project instead.
//! `repair` decides what to do about a failing report.

pub(crate) mod baseline;
pub(crate) mod checks;
pub(crate) mod citations;
mod confirm;
mod crossed;
mod edits;
pub(crate) mod examples;
mod infra_failure;
mod judge;
mod meanwhile;
pub(crate) mod messages;
mod observe;
mod outside;
mod project;
pub(crate) mod reach;
mod reinstall;
pub(crate) mod repair;
mod report;
mod run;
mod scope;
pub(crate) mod shared;
mod slots;
mod temp_copy;
mod unchecked;
mod weigh;
mod workbench;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use reasonix_changes::{ChangeSet, display_path};
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::{Assessment, Grade, newly_failing};
use reasonix_jobs::{AboutCheck, Event, NoCrossing, Remark};
use reasonix_sandbox::Obstacle;

pub use self::infra_failure::InfraFailure;
pub(crate) use self::judge::{judge, note_command};
pub(crate) use self::outside::check_in_project;
pub use self::outside::{run_verify, verify_in_project};
use self::reach::Reach;
pub(crate) use self::report::CheckReport;
use self::report::JobEffect;
pub use self::run::Checked;
use self::shared::TreeStamp;
pub(crate) use self::slots::Slot;
pub(crate) use self::temp_copy::TempCopy;
use self::{
    baseline::Baseline, crossed::Crossing, edits::Edits, observe::Measured, run::CheckRunner,
};
use crate::process::job::Job;
use crate::tree::{Worktree, shell};

/// Runs a job's `verify`, examples and checks.
pub(crate) struct Verifier<'a> {
    job: &'a Job,
    worktree: &'a Worktree,
    /// Empty for a job that has only examples.
    command: &'a str,
    baseline: OnceLock<Result<Baseline, Stop>>,
    has_told_baseline: AtomicBool,
    /// A failing `verify` has been seen to read a private copy.
    reads_copy: AtomicBool,
    /// The changes on which `verify` last failed, as a [`fingerprint`].
    failed_on: Mutex<Option<String>>,
}

impl<'a> Verifier<'a> {
    /// `None` if the host gave nothing to check the job by.
    pub(crate) fn of(job: &'a Job, worktree: &'a Worktree) -> Option<Self> {
        let command = job.spec.verify.as_deref().or(job.spec.examples.first().map(|_| ""))?;
        let (baseline, has_told_baseline, reads_copy, failed_on) = Default::default();
        Some(Self { job, worktree, command, baseline, has_told_baseline, reads_copy, failed_on })
    }

    /// Gets the baseline, or waits for the thread that is doing so.
    pub(crate) fn await_baseline(&self) -> Result<(), Stop> {
        self.baseline().map(drop)
    }

    /// Holds a change back until the baseline is in.
    pub(crate) fn before_change(&self) -> Result<(), Stop> {
        if self.baseline.get().is_none() {
            self.job.act("Waiting for verify's first run".into())?;
        }
        self.await_baseline()
    }

    /// Ends the job if the baseline has failed for good. It doesn't wait for one that still runs.
    pub(crate) fn ensure_usable(&self) -> Result<(), Stop> {
        self.baseline.get().map_or(Ok(()), |_| self.await_baseline())
    }

    /// The baseline's result as a message for the model. It is returned once, as soon as the
    /// baseline has finished.
    pub(crate) fn take_news(&self) -> Option<String> {
        let news = self.baseline_news()?;
        (!self.has_told_baseline.swap(true, Ordering::Relaxed)).then_some(news)
    }

    /// The baseline's result, if it is in and is that of the tree that the job began with.
    fn baseline_news(&self) -> Option<String> {
        let baseline = self.baseline.get()?.as_ref().ok()?;
        baseline.is_current.then(|| messages::baseline(&baseline.checked))
    }

    /// Checks the job's tree as it is now.
    pub(crate) fn check(&self) -> Result<CheckReport, Stop> {
        let Self { job, worktree, .. } = *self;
        job.emit(Event::Verifying)?;
        let baseline = self.baseline()?;
        // From now on the baseline would be stale news to the model.
        self.has_told_baseline.store(true, Ordering::Relaxed);
        // A server that the model left running may have old code loaded, and the tests would talk
        // to it.
        worktree.shell(job).iter().for_each(|shell| shell.end_background());
        let mut slot = Slot::take(job)?;
        let checked = self.run()?;
        if job.spec.rights.read_only {
            self.note(&checked)?;
            let is_empty = checked.run.passes() && checked.run.results.ran_no_test();
            let remarks = if is_empty { weigh::no_test_ran(&checked) } else { Vec::new() };
            return Ok(CheckReport {
                remarks,
                ..CheckReport::new(Assessment::of_reading(&checked.run), checked)
            });
        }

        let report = self.examine(checked, baseline, &mut slot);
        if job.has_run_in_copy.load(Ordering::Relaxed) {
            reinstall::after_altered_runs(job, || self.run())?;
        }
        // A job that ran out of time in a crossed run keeps its result, but a cancelled one doesn't.
        if job.inbox.is_cancelled() { Err(Stop::CANCELLED) } else { report }
    }

    /// Makes the further runs that tell what `checked` means.
    fn examine(
        &self,
        mut checked: Checked,
        baseline: &Baseline,
        slot: &mut Slot,
    ) -> Result<CheckReport, Stop> {
        let Self { job, worktree, .. } = *self;
        let changes = worktree.tracker.net()?;
        let mut flaky = Vec::new();
        if self.may_be_chance(&checked, &baseline.checked, &changes)? {
            job.act("Running verify again, in case a test is flaky".into())?;
            slot.widen(job)?;
            let again = self.run()?;
            flaky = checked.run.flaky(&again.run);
            checked = again;
        }
        if !checked.run.passes() && !changes.is_empty() {
            checked = self.rerouted_run(&checked).unwrap_or(checked);
            job.ensure_running()?;
        }
        self.note(&checked)?;

        let edits = Edits::read(&job.spec, &worktree.root, &changes)?;
        let mut reverted = changes.missing_from(&worktree.root)?;
        reverted.retain(|path| !baseline.reworked.contains(path));
        let (cwd, before) = (job.spec.subdirectory(), &baseline.checked.run);
        let is_stale = !job.spec.is_isolated()
            && meanwhile::has_other_edits(worktree, cwd, before, baseline.began);
        if is_stale {
            baseline::forget(job);
        }
        let measured = Measured {
            is_stale,
            infra_failure: self.infra_failure(&checked, &baseline.checked),
            reverted: reverted
                .iter()
                .map(|path| display_path(path, job.spec.subdirectory()))
                .collect(),
            baseline,
            checked,
            flaky,
        };
        let mut report = weigh::weigh(observe::observe(measured, &edits, self.crossing(&edits))?);
        // Examples can fail a job that changed nothing, or whose `verify` ran no test.
        let is_open = report.assessment.grade == Grade::Unverified && !job.spec.examples.is_empty();
        if report.effect != JobEffect::Reverted && (report.assessment.may_be_accepted() || is_open)
        {
            let (shown, in_copy) = (examples::shown(job), is_stale || !baseline.is_current);
            confirm::confirm(job, &worktree.root, &edits, &shown, in_copy, &mut report)?;
        } else if let Some(path) = self.missed_by_failure(&edits, &report) {
            report.remarks.push(Remark::warning(AboutCheck::VerifyMissesCopy).at(path));
        }
        Ok(report)
    }

    /// A run in a temporary copy that can stand for a `failed` one, which a script may have led from
    /// the job's own copy to the project. `None` if it does worse, as the temporary copy may be why.
    fn rerouted_run(&self, failed: &Checked) -> Option<Checked> {
        let Self { job, worktree, command, .. } = *self;
        if failed.infra_failure.is_some()
            || reach::files_naming_project(job, &worktree.root).ok()?.is_empty()
        {
            return None;
        }
        let checked = TempCopy::of(job, &worktree.root).ok()?.check(job, command).ok()?;
        let is_no_worse = newly_failing(&failed.run, &checked.run).is_empty();
        (is_no_worse && checked.infra_failure.is_none()).then_some(checked)
    }

    /// A changed file, if `verify` fails just as it did before and reads none of them in the copy.
    /// The change may then be right. If that run cannot be made, the failure stands unexplained.
    fn missed_by_failure(&self, edits: &Edits<'_>, report: &CheckReport) -> Option<String> {
        let Self { job, worktree, command, .. } = *self;
        let is_as_before = report.assessment.grade == Grade::Failed
            && report.infra_failure.is_none()
            && report.assessment.tests.broken.is_empty()
            && report.effect == JobEffect::Changed;
        let is_in_doubt = job.spec.is_isolated() && reach::may_miss_copy(job);
        if !is_as_before || !is_in_doubt || self.reads_copy.load(Ordering::Relaxed) {
            return None;
        }
        let copy = TempCopy::of(job, &worktree.root).ok()?;
        let reach = Reach::of(job, &copy, edits.switchable().map(|edit| &edit.file));
        let usual = copy.check(job, command).ok()?;
        let missed = reach.misses_all(command, &usual, &Focus::default()).ok()?;
        self.reads_copy.store(missed.is_none(), Ordering::Relaxed);
        missed
    }

    fn note(&self, checked: &Checked) -> Result<(), Stop> {
        let event = Event::Verified { exit: checked.run.exit, tail: checked.tail.clone() };
        if self.command.is_empty() { Ok(()) } else { self.job.emit(event) }
    }

    fn baseline(&self) -> Result<&Baseline, Stop> {
        self.baseline.get_or_init(|| self.measure_baseline()).as_ref().map_err(Stop::clone)
    }

    fn measure_baseline(&self) -> Result<Baseline, Stop> {
        let Self { job, worktree, command, .. } = *self;
        let began = SystemTime::now();
        if command.is_empty() {
            let (checked, reworked) = (Checked::of_nothing(), Vec::new());
            return Ok(Baseline { checked, began, doubt: None, is_current: false, reworked });
        }
        let changes = worktree.tracker.net()?;
        let mut doubt = None;
        let mut measure = || {
            let _slot = Slot::take(job)?;
            if changes.is_empty() {
                return self.run();
            }
            if let Some(inherited) = baseline::inherited(job, command) {
                return Ok(inherited);
            }
            let edits = Edits::read(&job.spec, &worktree.root, &changes)?;
            Ok(self.crossing(&edits).baseline().unwrap_or_else(|stop| {
                doubt = Some(NoCrossing::NoCopy { cause: stop.to_string() });
                Checked::refused(command, stop.to_string())
            }))
        };
        let checked = match TreeStamp::of_source(&job.dir).filter(|_| job.spec.parent().is_some()) {
            Some(source) => shared::run(job, command, &source, measure)?,
            None => measure()?,
        };
        job.ensure_running()?;
        if doubt.is_none() {
            baseline::store(job, &checked)?;
            job.emit(Event::Baseline { exit: checked.run.exit })?;
        }
        if let Some(failure) = baseline::hopeless_failure(job, &checked) {
            self.note(&checked)?;
            let error = format!(
                "verify could not run: {failure}. If the job is to supply it, resume it as it is."
            );
            return Err(Stop::cannot_verify(error));
        }
        let reworked = changes.missing_from(&worktree.root)?;
        Ok(Baseline { checked, began, doubt, is_current: changes.is_empty(), reworked })
    }

    /// Runs the command in the job's own tree.
    fn run(&self) -> Result<Checked, Stop> {
        let Self { job, worktree, command, .. } = *self;
        job.ensure_running()?;
        if command.is_empty() {
            return Ok(Checked::of_nothing());
        }
        let shell = match worktree.shell(job) {
            Ok(shell) => shell,
            Err(cause) => return Ok(Checked::refused(command, cause.clone())),
        };
        job.has_run_in_copy.store(false, Ordering::Relaxed);
        let timeout = job.settings.verify_timeout;
        if !job.spec.rights.read_only {
            worktree.tracker.before_check()?;
        }
        let is_at_projects_path = !job.spec.is_isolated() || temp_copy::hides_real_tree(job);
        let seen_root = if is_at_projects_path { &job.spec.project } else { &worktree.root };
        let runner = CheckRunner {
            shell,
            shadow: worktree.tracker.view(),
            cwd: &seen_root.join(job.spec.subdirectory()),
            written: &[worktree.root.clone(), job.dir.scratch().join("overlays")],
            redactor: job.redactor.keys(),
        };
        let mut reported = Ok(());
        let checked = runner.check(command, timeout, &|| job.must_stop(), |ran| {
            reported = shell::report(job, ran);
        });
        let repeat = |shadow| shell.repeat(shadow, command, timeout, &|| job.must_stop());
        worktree.tracker.after_check(repeat)?;
        reported?;
        job.ensure_running()?;
        Ok(checked)
    }

    fn crossing<'e>(&'e self, edits: &'e Edits<'_>) -> Crossing<'e> {
        Crossing {
            job: self.job,
            root: &self.worktree.root,
            command: self.command,
            edits: &edits.all,
        }
    }

    /// Whether to run a failed `verify` again in case it is flaky: it has failed only once on these
    /// files, and we would otherwise pay for a repair.
    fn may_be_chance(
        &self,
        checked: &Checked,
        baseline: &Checked,
        changes: &ChangeSet,
    ) -> Result<bool, Stop> {
        if checked.run.passes() || checked.infra_failure.is_some() {
            return Ok(false);
        }
        let is_old = newly_failing(&baseline.run, &checked.run).is_empty();
        let tree = Some(fingerprint(changes)?);
        let mut failed_on = self.failed_on.lock().unwrap_or_else(PoisonError::into_inner);
        let has_failed_here = std::mem::replace(&mut *failed_on, tree.clone()) == tree;
        Ok(!(has_failed_here
            || is_old && (changes.is_empty() || self.job.spec.excuses_old_failures)))
    }

    /// Why a failed check could not test the code. `None` if the job caused that itself, since it
    /// can then be repaired.
    fn infra_failure(&self, checked: &Checked, baseline: &Checked) -> Option<InfraFailure> {
        let is_as_before = checked.run.exit == baseline.run.exit;
        match &checked.infra_failure {
            _ if checked.run.passes() => None,
            // If the baseline fitted in memory, the job's change is what made the check exceed the
            // limit.
            Some(InfraFailure::Sandbox(Obstacle::Memory(_)))
                if baseline.infra_failure != checked.infra_failure =>
            {
                None
            }
            Some(InfraFailure::Refused(_) | InfraFailure::Sandbox(_)) => {
                checked.infra_failure.clone()
            }
            Some(_) if is_as_before && baseline.infra_failure.is_some() => {
                checked.infra_failure.clone()
            }
            None if is_as_before && checked.run.ran() == 0 => {
                let (root, cwd) = (&self.worktree.root, self.job.spec.subdirectory());
                let exists =
                    |path: &str| !project::matching_paths(path, &root.join(cwd), root).is_empty();
                let finds_none = [checked, baseline].iter().all(|it| it.run.results.ran_no_test());
                InfraFailure::missing_file(self.command, &checked.for_model, exists)
                    .or(finds_none.then_some(InfraFailure::NoTests))
            }
            _ => None,
        }
    }
}

/// Equal for two states of a job's tree that have the same files.
pub(crate) fn fingerprint(changes: &ChangeSet) -> Result<String, Stop> {
    // The diff has the paths and modes, but of a binary file it says only that it differs.
    let mut parts = changes.diff("".as_ref())?;
    for file in changes.files() {
        parts += &reasonix_jobs::fingerprint(&file.new_bytes()?.unwrap_or_default());
    }
    Ok(reasonix_jobs::fingerprint(parts.as_bytes()))
}
