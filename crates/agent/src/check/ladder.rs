//! What to do about a report: send it back, move to a stronger model, or stop.

use std::vec;

use reasonix_control::Rung;
use reasonix_evidence::{Outcome, Rank};
use reasonix_jobs::{AboutCheck, Remark};

use super::hindrance::Hindrance;
use super::messages;
use super::report::{Effect, Report};
use crate::process::job::Job;

/// The next step after a check that did not end the job.
pub(crate) enum Remedy {
    /// The same conversation has to put this right.
    Repair(String),
    /// The same conversation gets one chance to do better, but the result could stand as it is.
    Query(String),
    /// A fresh conversation takes over.
    Escalate(Rung),
}

/// The remedies that a job has left.
pub(crate) struct Ladder<'a> {
    job: &'a Job,
    repairs: u32,
    rungs: vec::IntoIter<Rung>,
    has_sent_shortcut_back: bool,
    has_sent_hindrance_back: bool,
    /// The rank of the report whose old failures the model was last asked about.
    asked_about_old_failures: Option<Rank>,
}

impl<'a> Ladder<'a> {
    pub(crate) fn of(job: &'a Job) -> Self {
        let settings = &job.settings;
        let meaning = |rung: Rung| (rung.tier, settings.effort_of(rung));
        let first = meaning(Rung { tier: job.spec.tier, effort: job.spec.effort });
        // A job that starts on a rung of the ladder only goes up from there.
        let start = settings.escalation.iter().rposition(|rung| meaning(*rung) == first);
        let rungs: Vec<_> =
            settings.escalation.iter().copied().skip(start.map_or(0, |at| at + 1)).collect();
        Self {
            job,
            repairs: settings.repair_rounds,
            rungs: rungs.into_iter(),
            has_sent_shortcut_back: false,
            has_sent_hindrance_back: false,
            asked_about_old_failures: None,
        }
    }

    /// `None` if the job should end on this report.
    pub(crate) fn next(&mut self, report: &Report) -> Option<Remedy> {
        // A job that can change nothing can repair nothing, and whoever took its change out meant to.
        if self.job.spec.rights.read_only
            || report.effect == Effect::Reverted
            || self.job.must_stop()
        {
            return None;
        }
        match report.verdict.outcome {
            Outcome::Verified | Outcome::Unverified => None,
            Outcome::Suspect => self.after_suspicion(report),
            Outcome::Failed => self.after_failure(report),
        }
    }

    /// The next rung, if there is one.
    fn escalate(&mut self) -> Option<Remedy> {
        self.rungs.next().map(Remedy::Escalate)
    }

    fn after_suspicion(&mut self, report: &Report) -> Option<Remedy> {
        // The model has no way to take back a breach, or to reinstall a package that it patched.
        let is_patch = |remark: &Remark| remark.kind == AboutCheck::PackagePatched.into();
        let can_be_mended = report.remarks.iter().any(|it| it.is_suspicious() && !is_patch(it));
        let is_first = can_be_mended && !std::mem::replace(&mut self.has_sent_shortcut_back, true);
        is_first.then(|| Remedy::Query(messages::shortcut(report)))
    }

    fn after_failure(&mut self, report: &Report) -> Option<Remedy> {
        let (tests, rank) = (&report.verdict.tests, report.verdict.rank());
        let has_done_work = !tests.fixed.is_empty()
            || !tests.changed.is_empty() && self.job.spec.rights.update_tests;
        if report.has_only_old_failures && has_done_work {
            // Old failures that give way one after another were part of the task after all.
            let is_gaining =
                self.asked_about_old_failures.replace(rank).is_none_or(|last| rank > last);
            let is_worth_asking = is_gaining && report.hindrance.is_none() && self.take_repair();
            return is_worth_asking.then(|| Remedy::Query(messages::old_failures(report)));
        }
        if self.asked_about_old_failures.is_some() {
            return None;
        }
        let repair = || Remedy::Repair(messages::repair(self.job, report));
        if let Some(hindrance) = &report.hindrance {
            let may_be_jobs = match hindrance {
                // It explains one failure, and perhaps not the others.
                Hindrance::Sandbox(_) => tests.failed > 1,
                Hindrance::MissingFile(path) => {
                    self.job.spec.prompt.contains(path.rsplit('/').next()?)
                }
                // The task may have been to write them.
                Hindrance::NoTests => true,
                _ => false,
            };
            let repair = repair();
            let is_first =
                may_be_jobs && !std::mem::replace(&mut self.has_sent_hindrance_back, true);
            return (is_first && self.take_repair()).then_some(repair);
        }
        let repair = repair();
        if self.take_repair() { Some(repair) } else { self.escalate() }
    }

    fn take_repair(&mut self) -> bool {
        self.repairs.checked_sub(1).inspect(|left| self.repairs = *left).is_some()
    }
}
