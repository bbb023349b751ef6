//! What to do about a failed check: send it back, move to a stronger model, or stop.

use std::collections::VecDeque;

use reasonix_control::{Rung, Settings};
use reasonix_evidence::Rank;
use reasonix_jobs::Spec;

/// What is wrong with a tree, as far as that decides the remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It is accepted, or no model could mend it.
    None,
    /// `verify` fails, or a check is worse.
    Fails,
    Example,
    /// The job fixed some tests, and all that still fail did so before.
    OldFailures,
    /// `verify` can't run, perhaps for want of a file that the job should have made.
    Infra,
    Shortcut,
}

/// What the model is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Repair,
    /// The same, but it may answer that an example is wrong.
    MeetExample,
    ExplainOldFailures,
    TakeBackShortcut,
    /// A fresh conversation takes over.
    Escalate(Rung),
}

impl Remedy {
    /// Whether the model may answer without changing anything, and so end the repairs.
    pub(super) fn may_be_declined(self) -> bool {
        !matches!(self, Self::Repair | Self::Escalate(_))
    }
}

/// The remedies that a job has left.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ladder {
    pub(super) repairs: u32,
    pub(super) rungs: VecDeque<Rung>,
    has_sent_shortcut_back: bool,
    has_sent_infra_failure_back: bool,
    /// The rank of the tree whose old failures the model was last asked about.
    asked_about_old_failures: Option<Rank>,
}

impl Ladder {
    pub(crate) fn of(spec: &Spec, settings: &Settings) -> Self {
        let meaning = |rung: Rung| (rung.tier, settings.effort_of(rung));
        let first = meaning(Rung { tier: spec.tier, effort: spec.effort });
        // With `escalation = ["pro", "pro:max"]`, a job that starts on `pro` escalates only to
        // `pro:max`.
        let start = settings.escalation.iter().rposition(|rung| meaning(*rung) == first);
        let rungs = settings.escalation.iter().copied().skip(start.map_or(0, |at| at + 1));
        Self { repairs: settings.repair_rounds, rungs: rungs.collect(), ..Self::default() }
    }

    /// `None` if the job should end on a tree with this fault.
    pub(super) fn next(&mut self, fault: Fault, rank: Rank) -> Option<Remedy> {
        let is_first = |has_been: &mut bool| !std::mem::replace(has_been, true);
        match fault {
            Fault::None => None,
            Fault::Shortcut => {
                is_first(&mut self.has_sent_shortcut_back).then_some(Remedy::TakeBackShortcut)
            }
            Fault::OldFailures => {
                // If the model fixed more old failures after being asked, they were part of its
                // task after all, so ask again.
                let is_gaining =
                    self.asked_about_old_failures.replace(rank).is_none_or(|last| rank > last);
                (is_gaining && self.take_repair()).then_some(Remedy::ExplainOldFailures)
            }
            // We already have a tree with only old failures. If the model then makes it worse, go
            // back to that rather than pay for more repairs.
            _ if self.asked_about_old_failures.is_some() => None,
            Fault::Infra => (is_first(&mut self.has_sent_infra_failure_back) && self.take_repair())
                .then_some(Remedy::Repair),
            Fault::Example if self.take_repair() => Some(Remedy::MeetExample),
            Fault::Fails if self.take_repair() => Some(Remedy::Repair),
            Fault::Example | Fault::Fails => self.rungs.pop_front().map(Remedy::Escalate),
        }
    }

    fn take_repair(&mut self) -> bool {
        self.repairs.checked_sub(1).inspect(|left| self.repairs = *left).is_some()
    }
}
