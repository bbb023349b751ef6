//! Runs the members of a leader: the attempts of a job, or the tasks of a batch.

use std::sync::Mutex;

use reasonix_base::enter;
use reasonix_control::{Order, Stop};
use reasonix_jobs::{Event, Follows, JobId, Member, MemberState, Origin, Record, Spec, Work};

use crate::process::children;
use crate::process::job::Job;

/// Starts a leader's members, and passes the host's instructions on to them.
pub(super) struct MemberPool<'a> {
    leader: &'a Job,
    steering: Mutex<Steering>,
}

#[derive(Default)]
struct Steering {
    /// Everything that the host has said, for members that start later.
    instructions: Vec<String>,
    members: Vec<JobId>,
}

impl<'a> MemberPool<'a> {
    pub(super) fn of(leader: &'a Job) -> Self {
        Self { leader, steering: Mutex::default() }
    }

    /// The spec of a member, before the leader adjusts it. All members share the leader's budget.
    pub(super) fn terms(&self, follows: Option<(&Record, String)>) -> Spec {
        let spec = &self.leader.spec;
        // A follow-up stays on the tier and effort that the earlier worker ended on, where its
        // conversation is cached.
        let earlier = follows.as_ref().map(|(it, _)| *it).filter(|it| it.spec.tier == spec.tier);
        let (tier, effort) = earlier.map_or((spec.tier, spec.effort), |it| (it.tier, it.effort));
        let follows =
            follows.map(|(it, instruction)| Follows { from: it.id().clone(), instruction });
        let origin = Origin::Member { parent: spec.id.clone(), root: spec.root().clone(), follows };
        Spec { work: Work::Task, tier, effort, applies_itself: false, ..spec.derive(origin) }
            .isolated()
    }

    /// Runs the member with this index to its end. `is_needless` sees each new state of it, and
    /// cancels it by returning true.
    pub(super) fn run(
        &self,
        index: usize,
        spec: Spec,
        is_needless: &dyn Fn(&Record) -> bool,
    ) -> Result<Record, Stop> {
        let (leader, id) = (self.leader, spec.id.clone());
        let member =
            Member { job: Some(id.clone()), state: MemberState::Working, ..Member::default() };
        self.note(index, member)?;
        let mut has_joined = false;
        children::run(leader, Order::new(spec, leader.settings.clone()), &mut |worker| {
            if !std::mem::replace(&mut has_joined, true) {
                self.join(&id);
            }
            self.relay();
            !is_needless(worker)
        })
    }

    /// Records a member's state.
    pub(super) fn note(&self, index: usize, member: Member) -> Result<(), Stop> {
        self.leader.emit(Event::Member { index, member })
    }

    fn join(&self, id: &JobId) {
        let mut steering = enter(&self.steering);
        steering.instructions.iter().for_each(|text| self.post(id, text));
        steering.members.push(id.clone());
    }

    fn relay(&self) {
        let mut steering = enter(&self.steering);
        // What cannot be read now stays in the inbox, and is reported as unread at the end.
        let _ = self.leader.inbox.drain(|text| {
            let text = &self.leader.redactor.apply_to_task(text.to_owned());
            self.leader.writer.emit(&Event::Message(reasonix_jobs::instruction(text)))?;
            steering.members.iter().for_each(|id| self.post(id, text));
            steering.instructions.push(text.to_owned());
            Ok(())
        });
    }

    fn post(&self, member: &JobId, instruction: &str) {
        // A member that has ended takes no more, which is no fault.
        let _ = self.leader.store.job(member).inbox().post(instruction);
    }
}

/// The member whose job has ended like this.
pub(super) fn ended_as(job: &Record, state: MemberState) -> Member {
    Member {
        job: Some(job.id().clone()),
        state,
        outcome: job.result().map(|result| result.outcome),
        proof: job.proof(),
    }
}
