//! The last step of a confirmation, where a command in a private copy may read the real project.

use reasonix_base::Few;
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::{Run, has_one_step, newly_failing};
use reasonix_jobs::{AboutCheck, NoCrossing, Remark};

use super::{Confirmer, why_not};
use crate::check::checks;
use crate::check::edits::Edits;
use crate::check::reach::{self, Reach};
use crate::check::report::CheckReport;
use crate::check::run::Checked;
use crate::check::temp_copy::TempCopy;
use crate::check::workbench::BenchLayout;
use crate::process::job::Job;

/// Whether the run of `verify` counts only if that command is seen to read a copy.
///
/// One that reads the real project would pass off a broken change as sound in an isolated job, and
/// as an old failure in a job in place. Work that lands gets a run in the project, and needs no more.
pub(super) fn verify_needs_copy(
    job: &Job,
    is_compared_in_copy: bool,
    run: &Run,
) -> Result<bool, Stop> {
    if job.spec.verify.is_none() || !reach::may_miss_copy(job) {
        return Ok(false);
    }
    if !job.spec.is_isolated() {
        return Ok(is_compared_in_copy && !run.passes());
    }
    let root = job.store.job(job.spec.root()).record()?;
    Ok(root.is_none_or(|root| root.spec.is_isolated() && !root.spec.applies_itself))
}

impl Confirmer<'_> {
    /// Takes back what the report says of commands that don't read the job's changes in a copy.
    pub(super) fn discount_missed(
        mut self,
        edits: &Edits<'_>,
        needs_copy: bool,
        report: &mut CheckReport,
    ) {
        let job = self.job;
        let laid_out = self.bench.lay_out(BenchLayout::NEW);
        let reach = Reach::of(job, self.bench.copy(), edits.switchable().map(|edit| &edit.file));
        let by_examples = laid_out.clone().and_then(|()| self.missed_by_examples(&reach));
        let outcomes = std::mem::take(&mut self.checks);
        report.checks = checks::discount_missed(outcomes, &reach, job.spec.is_isolated());
        let by_verify = match job.spec.verify.as_deref().filter(|_| needs_copy) {
            Some(command) => {
                laid_out.and_then(|()| self.missed_by_verify(command, &report.checked.run, reach))
            }
            None => Ok(None),
        };
        // An example may run what an earlier `verify` built, and so seem to read nothing. That must
        // not keep work from landing, where `verify` will be run in the project.
        let examples_decide = needs_copy || job.spec.verify.is_none();
        for (missed, decides) in [(by_verify, true), (by_examples, examples_decide)] {
            report.remarks.push(match missed {
                Ok(None) => continue,
                // The run in the project was sound, but the one without the job was not.
                Ok(Some(_)) if !job.spec.is_isolated() => {
                    Remark::warning(AboutCheck::NoBaseline(NoCrossing::TestsRealTree))
                }
                Ok(Some(remark)) => remark,
                Err(stop) => Remark::warning(AboutCheck::NoControl(why_not(job, &stop))),
            });
            if decides {
                report.assessment.withdraw();
            }
        }
    }

    /// `own` is the run in the job's own tree, whose files are never rerouted.
    fn missed_by_verify(
        &self,
        command: &str,
        own: &Run,
        reach: Reach<'_>,
    ) -> Result<Option<Remark>, Stop> {
        let (job, copy) = (self.job, self.bench.copy());
        // Unless tests are named, what needed a file may have been a linter that runs before them.
        let is_telling = has_one_step(command) || self.tests.iter().any(|it| it.run.ran() > 0);
        let reach = reach.unless(|file| is_telling && self.needed.contains(file));
        let naming = reach::files_naming_project(job, self.bench.source())?;
        if reach.is_empty() && naming.is_empty() {
            return Ok(None);
        }
        job.act("Checking that verify reads the private copy".into())?;
        let usual = self.bench.run(command, job.settings.verify_timeout, &Focus::default())?;
        let is_worse = |checked: &Checked| !newly_failing(own, &checked.run).is_empty();
        // What earlier runs left on the bench must not count against the job, nor a flaky test.
        let afresh = || TempCopy::of(job, self.bench.source())?.check(job, command);
        if !naming.is_empty() && (!copy.is_rerouted() || is_worse(&usual) && is_worse(&afresh()?)) {
            return Ok(Some(Remark::warning(AboutCheck::NamesProject(Few::of(naming, 3)))));
        }
        let unrun = reach.first_unrun(command, &usual)?;
        Ok(unrun.map(|path| Remark::warning(AboutCheck::VerifyMissesCopy).at(path)))
    }

    /// One example that reads the copy is enough, as another may expect its command to fail.
    fn missed_by_examples(&self, reach: &Reach<'_>) -> Result<Option<Remark>, Stop> {
        if !self.job.spec.is_isolated() || self.has_needing_example {
            return Ok(None);
        }
        let mut missed = None;
        for (example, usual) in &self.examples {
            match reach.misses_all(example, usual, &Focus::default())? {
                Some(path) => missed = Some(path),
                // It may have failed on what an earlier example left behind, and not on our files.
                None if missed.is_some()
                    && self.bench.copy().check(self.job, example)?.run.exit != 0 => {}
                None => return Ok(None),
            }
        }
        Ok(missed.map(|path| Remark::warning(AboutCheck::ExamplesMissCopy).at(path)))
    }
}
