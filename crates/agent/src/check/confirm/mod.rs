//! The runs after a `verify` that passed: the host's examples and checks, the control, and probes.
//! All are made on one [`Workbench`], so none of them can write in the user's tree.

mod missed;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use reasonix_base::one_line;
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::{Confirmation, Probed, Proof, Run, newly_failing};
use reasonix_jobs::{AboutCheck, Examples, NoCrossing, Remark, some_tests};

use super::checks::{self, CheckOutcome, TreeVersion};
use super::edits::{Edits, FileEdit};
use super::infra_failure::InfraFailure;
use super::reach;
use super::report::CheckReport;
use super::run::Checked;
use super::unchecked;
use super::workbench::{BenchLayout, Workbench};
use crate::process::job::Job;

/// Adds what these runs show to a report that a host could otherwise accept. `shown` are the
/// examples that the model has seen. With `is_compared_in_copy`, what `verify` does without the job
/// was measured in a private copy.
pub(super) fn confirm(
    job: &Job,
    root: &Path,
    edits: &Edits<'_>,
    shown: &[String],
    is_compared_in_copy: bool,
    report: &mut CheckReport,
) -> Result<(), Stop> {
    let spec = &job.spec;
    let needs_copy = missed::verify_needs_copy(job, is_compared_in_copy, &report.checked.run)?;
    let has_checks = spec.verify.is_some() && spec.checks_to_run().next().is_some();
    let has_tests_to_ask =
        matches!(report.assessment.proof, Some(Proof::Proven | Proof::TestsChanged));
    let mut probed = None;
    if has_tests_to_ask || has_checks || needs_copy || !spec.examples.is_empty() {
        let ran = Workbench::of(job, root, edits.switchable().collect())
            .and_then(|bench| Confirmer::new(job, bench, edits, report).run(edits, shown, report));
        match ran {
            Ok(confirmer) => probed = Some(confirmer),
            Err(stop) => report.give_up(spec, needs_copy, why_not(job, &stop)),
        }
    }
    if report.assessment.may_be_accepted() {
        let is_worth_it =
            matches!(report.assessment.proof, Some(Proof::Proven | Proof::TestsChanged));
        let mut confirmer =
            probed.as_mut().filter(|confirmer| is_worth_it && confirmer.has_passing_tests());
        if confirmer.is_some() {
            job.act("Finding the lines that no test needs".into())?;
        }
        let mut ask =
            |edit: &FileEdit, text: Option<&str>| confirmer.as_mut()?.probe(edit, text).ok()?;
        report.unchecked =
            unchecked::find(edits, &report.assessment, &report.checked.run, shown, &mut ask)?;
        if let Some(confirmer) = probed.filter(|_| reach::may_miss_copy(job)) {
            confirmer.discount_missed(edits, needs_copy, report);
        }
    }
    Ok(())
}

fn why_not(job: &Job, stop: &Stop) -> NoCrossing {
    if job.must_stop() {
        return NoCrossing::OutOfTime;
    }
    NoCrossing::NoCopy { cause: one_line(&stop.to_string(), 200) }
}

struct Confirmer<'a> {
    job: &'a Job,
    bench: Workbench<'a>,
    /// The job's source, with the version of the tests that shows its fix.
    layout: BenchLayout,
    focus: Focus,
    /// The run of `verify` in that layout. `None` without a `verify`, or if it does worse here than
    /// in the job's tree.
    tests: Option<Checked>,
    /// The examples that pass, with their runs.
    examples: Vec<(&'a str, Checked)>,
    checks: Vec<CheckOutcome>,
    /// When `proof_budget_ms` is spent.
    deadline: Instant,
    /// If the job changed one source file, the control has already shown that its old text fails. A
    /// probe with that text needn't run.
    controlled: Option<(&'a FileEdit, String)>,
    /// The files that `verify` was seen to need, which it therefore reads in a copy.
    needed: HashSet<PathBuf>,
    /// The control showed the same of some example.
    has_needing_example: bool,
    /// One of the `checks` has run since `verify` last passed here, and may have left files that
    /// break it.
    may_be_disturbed: bool,
}

impl<'a> Confirmer<'a> {
    fn new(job: &'a Job, bench: Workbench<'a>, edits: &Edits<'_>, report: &CheckReport) -> Self {
        let fixed = &report.assessment.tests.fixed;
        // If the job edited every fixed test so that it passes without the fix, only the old tests
        // can show the fix.
        let new_tests =
            fixed.is_empty() || !fixed.iter().all(|id| report.seen.vacuous.contains(id));
        Self {
            job,
            bench,
            layout: BenchLayout { new_source: true, new_tests },
            focus: focus(&report.checked.run, fixed, edits),
            tests: None,
            examples: Vec::new(),
            checks: Vec::new(),
            deadline: Instant::now(),
            controlled: None,
            needed: HashSet::new(),
            has_needing_example: false,
            may_be_disturbed: false,
        }
    }

    fn run(
        mut self,
        edits: &'a Edits<'_>,
        shown: &[String],
        report: &mut CheckReport,
    ) -> Result<Self, Stop> {
        let spec = &self.job.spec;
        let is_proven = report.assessment.proof == Some(Proof::Proven);
        // An example may run what `verify` builds, so that goes first.
        if is_proven
            || report.assessment.proof == Some(Proof::TestsChanged)
            || !spec.examples.is_empty()
        {
            self.run_tests(report)?;
        }
        self.run_examples(report)?;
        let mut found = Confirmation::default();
        let may_be_proven = is_proven && self.has_passing_tests()
            || report.assessment.proof == Some(Proof::NoRegression) && !self.examples.is_empty();
        // The control runs before the `checks`. A check that builds could leave output that makes
        // the control fail.
        if may_be_proven && report.failed_examples().is_empty() {
            self.run_control(edits, shown, report, &mut found)?;
        }
        self.deadline = Instant::now() + self.job.settings.proof_budget;
        if spec.verify.is_some() && !edits.all.is_empty() {
            self.run_checks(report)?;
        }
        self.has_needing_example = found.has_example;
        found.failures = report.evidence().other_failures();
        report.assessment = report.assessment.clone().confirmed(&report.seen.own, &found);
        Ok(self)
    }

    fn run_tests(&mut self, report: &mut CheckReport) -> Result<(), Stop> {
        let Some(command) = self.job.spec.verify.as_deref() else { return Ok(()) };
        self.job.act("Running verify in a private copy".into())?;
        self.bench.lay_out(self.layout)?;
        let (real, fixed) = (&report.checked.run, &report.assessment.tests.fixed);
        // Some tests fail in any private copy. That matters only if it is one of the fixed tests.
        let failure_in = |copy: &Run| {
            let counts = |id: &String| {
                fixed.is_empty() || fixed.contains(id) || !copy.results.tests.contains_key(id)
            };
            newly_failing(real, copy).into_iter().find(counts)
        };
        let timeout = self.job.settings.verify_timeout;
        let mut checked = self.bench.run(command, timeout, &self.focus)?;
        if failure_in(&checked.run).is_some() || checked.run.results.ran_no_test() {
            self.focus = Focus::default();
            checked = self.bench.run(command, timeout, &self.focus)?;
        }
        match failure_in(&checked.run) {
            None => self.tests = Some(checked),
            Some(test) if report.assessment.proof == Some(Proof::Proven) => {
                report
                    .remarks
                    .push(Remark::warning(AboutCheck::NoControl(NoCrossing::FailsInCopy { test })));
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn run_examples(&mut self, report: &mut CheckReport) -> Result<(), Stop> {
        let (job, mut failed) = (self.job, Vec::new());
        if job.spec.examples.is_empty() {
            return Ok(());
        }
        job.act("Running the examples".into())?;
        for example in &job.spec.examples {
            self.bench.lay_out(BenchLayout::NEW)?;
            let checked =
                self.bench.run_apart(example, job.settings.verify_timeout, &Focus::default())?;
            if let Some(InfraFailure::Refused(cause)) = checked.infra_failure {
                return Err(Stop::failed(cause));
            } else if checked.run.exit == 0 {
                self.examples.push((example, checked));
            } else {
                failed.push(example.clone());
                report.failures.push(checked.for_model);
            }
        }
        report.examples = Some(Examples { passed: self.examples.len(), failed, shown: Vec::new() });
        Ok(())
    }

    fn run_checks(&mut self, report: &mut CheckReport) -> Result<(), Stop> {
        let bench = &mut self.bench;
        let mut run = |version, command: &str, timeout, focus: &Focus| {
            let is_old = version == TreeVersion::Old;
            bench.lay_out(if is_old { BenchLayout::OLD } else { BenchLayout::NEW })?;
            bench.run_apart(command, timeout, focus)
        };
        self.checks = checks::run_all(self.job, self.deadline, &mut run)?;
        for outcome in &self.checks {
            report.failures.extend(outcome.worse().map(|checked| checked.for_model.clone()));
            report.checks.push(outcome.check.clone());
            self.may_be_disturbed = true;
        }
        Ok(())
    }

    /// Takes the job's source changes out, and sees which tests and examples fail now.
    fn run_control(
        &mut self,
        edits: &'a Edits<'_>,
        shown: &[String],
        report: &mut CheckReport,
        found: &mut Confirmation,
    ) -> Result<(), Stop> {
        self.job.act("Running the control, without the change".into())?;
        let without = BenchLayout { new_source: false, ..self.layout };
        self.bench.lay_out(without)?;
        if let Some((command, tests)) = self.job.spec.verify.as_deref().zip(self.tests.as_ref()) {
            let control = self.bench.run(command, tests.probe_timeout(self.job), &self.focus)?;
            let fixed = &report.assessment.tests.fixed;
            found.needing_change = tests.run.needing_change(&control.run, fixed);
            let by_chance = some_tests(fixed).filter(|_| found.needing_change.is_empty());
            report
                .remarks
                .extend(by_chance.map(AboutCheck::PassesWithoutChange).map(Remark::warning));
            if tests.run.probed_by(&control.run) == Probed::Fails {
                self.controlled = edits.only_source_file();
                self.needed.extend(self.controlled.iter().map(|(edit, _)| edit.file.path.clone()));
            }
        }
        let is_hidden = |example: &str| {
            !shown.iter().any(|it| it == example) && !self.job.spec.prompt.contains(example)
        };
        let mut examples = self.examples.clone();
        examples.sort_by_key(|(example, _)| !is_hidden(example));
        for (example, usual) in examples {
            self.bench.lay_out(without)?;
            if self
                .bench
                .run_apart(example, usual.probe_timeout(self.job), &Focus::default())?
                .run
                .exit
                != 0
            {
                (found.has_example, found.has_hidden_example) = (true, is_hidden(example));
                break;
            }
        }
        Ok(())
    }

    fn has_passing_tests(&self) -> bool {
        self.tests.is_some() || !self.examples.is_empty()
    }

    /// Runs the tests and examples with `text` in this file, or with its old contents if that is
    /// `None`. Returns `None` once the time budget is spent.
    fn probe(&mut self, edit: &FileEdit, text: Option<&str>) -> Result<Option<Probed>, Stop> {
        if self
            .controlled
            .as_ref()
            .is_some_and(|(it, old)| it.path == edit.path && Some(&**old) == text)
        {
            return Ok(Some(Probed::Fails));
        }
        let deadline = self.deadline;
        let left = || deadline.saturating_duration_since(Instant::now());
        let is_cut_short =
            |it: &Checked| it.infra_failure == Some(InfraFailure::TimedOut) && left().is_zero();
        if left().is_zero() {
            return Ok(None);
        }
        self.bench.lay_out(self.layout)?;
        if std::mem::take(&mut self.may_be_disturbed) && !self.still_passes(left())? {
            self.deadline = Instant::now();
            return Ok(None);
        }
        self.bench.alter(edit, text)?;
        if let Some((command, tests)) = self.job.spec.verify.as_deref().zip(self.tests.as_ref()) {
            let focus = Focus { stops_at_failure: tests.run.passes(), ..self.focus.clone() };
            let probe =
                self.bench.run(command, tests.probe_timeout(self.job).min(left()), &focus)?;
            match tests.run.probed_by(&probe.run) {
                _ if is_cut_short(&probe) => return Ok(None),
                _ if probe.infra_failure == Some(InfraFailure::TimedOut) => {
                    return Ok(Some(Probed::Fails));
                }
                Probed::Passes => {}
                Probed::Fails => {
                    self.needed.insert(edit.file.path.clone());
                    return Ok(Some(Probed::Fails));
                }
                probed => return Ok(Some(probed)),
            }
        }
        for (example, usual) in self.examples.clone() {
            let probe = self.bench.run_apart(
                example,
                usual.probe_timeout(self.job).min(left()),
                &Focus::default(),
            )?;
            if probe.run.exit != 0 {
                return Ok((!is_cut_short(&probe)).then_some(Probed::Fails));
            }
        }
        Ok(Some(Probed::Passes))
    }

    /// If a check has left something that fails the tests, every probe would fail too, and so every
    /// line would look needed.
    fn still_passes(&self, timeout: Duration) -> Result<bool, Stop> {
        let Some((command, tests)) = self.job.spec.verify.as_deref().zip(self.tests.as_ref())
        else {
            return Ok(true);
        };
        let again = self.bench.run(command, timeout, &self.focus)?;
        Ok(tests.run.probed_by(&again.run) == Probed::Passes)
    }
}

/// The files of the fixed and the changed tests, if the runner says where each fixed test is.
fn focus(run: &Run, fixed: &[String], edits: &Edits<'_>) -> Focus {
    let tests = &run.results.tests;
    let all: BTreeSet<_> = tests.values().filter_map(|test| test.file.clone()).collect();
    let of_fixed: Option<BTreeSet<_>> =
        fixed.iter().map(|id| tests.get(id)?.file.as_ref()).collect();
    let Some(of_fixed) = of_fixed.filter(|files| !files.is_empty()) else {
        return Focus::default();
    };
    let (files, others) =
        all.into_iter().partition(|file| of_fixed.contains(file) || edits.at(file).is_some());
    Focus { files, others, ..Focus::default() }
}
