//! A job's state: the sum of its events, kept small so that it is cheap to save at every step.

use std::collections::BTreeMap;

use jiff::Timestamp;
use reasonix_base::FORMAT;
use reasonix_llm::{Effort, Message, Usage};
use serde::{Deserialize, Serialize};

use crate::{
    AboutCheck, BasePatch, Event, Evidence, JobId, JobResult, Member, MemberState, Ran, Remark,
    Review, Spec, Status, Tier, Verification, Work,
};

/// Paths listed while a job runs. Its ending lists them all.
const MAX_TOUCHED_PATHS: usize = 100;

/// All that is known of a job, but for its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub(crate) version: u32,
    pub spec: Spec,
    pub state: JobState,
    /// The tier and effort last asked for. Escalation changes them.
    pub tier: Tier,
    pub effort: Option<Effort>,
    /// The provider's id of the model that last replied.
    #[serde(default)]
    pub model_id: Option<String>,
    pub progress: Progress,
    /// This job's own requests, without its children's.
    pub usage: Usage,
    /// What `usage` counts against `max_cost`: its cost, or an estimate at a stand-in price if the
    /// model has no known price.
    pub known_cost: f64,
    /// In the order of `members`, and otherwise as they started.
    pub children: Vec<JobId>,
    pub last_command: Option<Ran>,
    pub verification: Verification,
    #[serde(default)]
    pub evidence: Evidence,
    /// For a job with `review`: the verdict on its work.
    #[serde(default)]
    pub review: Option<Review>,
    /// Its attempts, or its tasks, in order.
    #[serde(default)]
    pub members: Vec<Member>,
    /// The index in `members` of each job that has worked on one.
    #[serde(default)]
    pub member_indices: BTreeMap<JobId, usize>,
    pub remarks: Vec<Remark>,
    /// The patches that it goes on from, the oldest first.
    #[serde(default)]
    pub base: Vec<BasePatch>,
    /// For a job of the original server, which kept no bill: its guess at the tokens.
    #[serde(skip)]
    pub originals_estimate: Option<u64>,
}

/// Where a job is in its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running {
        started: Timestamp,
        stage: Stage,
    },
    Ended {
        started: Option<Timestamp>,
        at: Timestamp,
        #[serde(rename = "ending")]
        result: Box<JobResult>,
    },
}

/// What a running job is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Initializing,
    Executing,
    Verifying,
}

/// How far a job has come, under the original's field names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    pub pct: u8,
    pub current_action: String,
    pub touched_files: Vec<String>,
    pub messages_count: u64,
    pub tool_calls_count: u64,
}

impl Record {
    pub(crate) fn new(spec: Spec) -> Self {
        Self {
            version: FORMAT,
            state: JobState::Queued,
            tier: spec.tier,
            effort: spec.effort,
            progress: Progress { current_action: "Queued".into(), ..Progress::default() },
            usage: Usage::default(),
            known_cost: 0.0,
            children: Vec::new(),
            last_command: None,
            verification: Verification::default(),
            evidence: Evidence::default(),
            review: None,
            members: vec![Member::default(); spec.work.members()],
            member_indices: BTreeMap::new(),
            remarks: Vec::new(),
            model_id: None,
            base: Vec::new(),
            originals_estimate: None,
            spec,
        }
    }

    /// Takes in an event that happened at `at`.
    pub fn apply(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::Started => {
                self.state = JobState::Running { started: at, stage: Stage::Initializing };
                self.progress.current_action = "Starting".into();
            }
            Event::Message(message) => {
                self.progress.messages_count += 1;
                if matches!(message, Message::Tool { .. }) {
                    self.progress.tool_calls_count += 1;
                }
            }
            Event::Rebuilt { messages, .. } => self.progress.messages_count = messages.len() as u64,
            Event::Asking { tier, effort } => {
                (self.tier, self.effort) = (*tier, Some(*effort));
                self.enter(Stage::Executing, "Thinking");
            }
            Event::Retrying { cause } => {
                self.progress.current_action = format!("Retrying: {cause}")
            }
            Event::Billed(bill) => {
                self.usage.add(bill);
                self.model_id = Some(bill.model_id().into());
                self.known_cost += bill.counted_usd();
            }
            Event::Acting(action) => self.progress.current_action.clone_from(action),
            Event::Ran(ran) => self.last_command = Some(ran.clone()),
            Event::Seen(_) => {}
            Event::Touched(paths) => {
                let room = MAX_TOUCHED_PATHS.saturating_sub(self.progress.touched_files.len());
                self.progress.touched_files.extend(paths.iter().take(room).cloned());
            }
            Event::Delegated(child) => {
                self.children.push(child.clone());
                self.children.sort_by_key(|child| self.member_indices.get(child));
            }
            Event::Baseline { exit } => self.verification.exit_before = Some(*exit),
            Event::Verifying => self.enter(Stage::Verifying, "Running verify"),
            Event::Verified { exit, tail } => {
                self.verification.exit = Some(*exit);
                self.verification.attempts += 1;
                self.verification.tail.clone_from(tail);
            }
            Event::Evidence(evidence) => self.evidence = evidence.clone(),
            Event::Reviewed(review) => self.review = Some(review.clone()),
            Event::Member { index, member } => self.place_member(*index, member),
            Event::Remark(remark) if self.remarks.contains(remark) => {}
            Event::Remark(remark) => self.remarks.push(remark.clone()),
            Event::Ended(result) => self.end(at, result),
            Event::BuildsOn(base) => self.base.clone_from(base),
            Event::Moved { project } => {
                self.spec.cwd = project.iter().chain(self.spec.subdirectory()).collect();
                self.spec.project.clone_from(project);
            }
        }
    }

    fn enter(&mut self, next: Stage, action: &str) {
        if let JobState::Running { stage, .. } = &mut self.state {
            *stage = next;
        }
        self.progress.current_action = action.into();
        // The number of turns isn't known in advance, so the percentage only approaches 95: it is
        // 50 after 8 turns.
        let turns = self.usage.requests;
        self.progress.pct = (5 + 90 * turns / (turns + 8)) as u8;
    }

    /// Records the state of an attempt or a task.
    pub fn place_member(&mut self, index: usize, member: &Member) {
        if let Some(known) = self.members.get_mut(index) {
            *known = member.clone();
        }
        self.member_indices.extend(member.job.clone().map(|job| (job, index)));
        let count =
            |is: fn(&MemberState) -> bool| self.members.iter().filter(|it| is(&it.state)).count();
        let (all, kept) = (self.members.len(), count(|it| *it == MemberState::Kept));
        let out = count(|it| matches!(it, MemberState::LeftOut(_)));
        let working = count(|it| *it == MemberState::Working);
        let action = match self.spec.work {
            Work::Batch(_) => format!("{kept} of {all} tasks landed, {working} at work"),
            _ => format!("{working} of {all} attempts at work"),
        };
        self.enter(Stage::Executing, &action);
        self.progress.pct = (5 + 90 * (kept + out) / all.max(1)) as u8;
    }

    fn end(&mut self, at: Timestamp, result: &JobResult) {
        self.state =
            JobState::Ended { started: self.started(), at, result: Box::new(result.clone()) };
        self.progress.pct = 100;
        self.progress.touched_files =
            result.touched.iter().take(MAX_TOUCHED_PATHS).cloned().collect();
        self.progress.current_action = match self.status() {
            Status::Completed => "Completed",
            Status::Cancelled => "Cancelled",
            _ => "Failed",
        }
        .into();
    }

    /// The job's id.
    pub fn id(&self) -> &JobId {
        &self.spec.id
    }

    /// How the job ended, if it has.
    pub fn result(&self) -> Option<&JobResult> {
        match &self.state {
            JobState::Ended { result, .. } => Some(result),
            JobState::Queued | JobState::Running { .. } => None,
        }
    }

    /// When the job left the queue.
    pub fn started(&self) -> Option<Timestamp> {
        match self.state {
            JobState::Queued => None,
            JobState::Running { started, .. } => Some(started),
            JobState::Ended { started, .. } => started,
        }
    }

    /// When the job ended.
    pub fn ended(&self) -> Option<Timestamp> {
        match self.state {
            JobState::Ended { at, .. } => Some(at),
            JobState::Queued | JobState::Running { .. } => None,
        }
    }

    /// Milliseconds at work, so far or in all.
    pub fn elapsed_ms(&self) -> u64 {
        let until = self.ended().unwrap_or_else(Timestamp::now).as_millisecond();
        self.started()
            .and_then(|since| (until - since.as_millisecond()).try_into().ok())
            .unwrap_or(0)
    }

    /// The public `status`.
    pub fn status(&self) -> Status {
        match &self.state {
            JobState::Queued => Status::Queued,
            JobState::Running { .. } => Status::Running,
            JobState::Ended { result, .. } => result.outcome.status(),
        }
    }

    /// The public `phase`.
    pub fn phase(&self) -> &'static str {
        match &self.state {
            JobState::Queued => "queued",
            JobState::Running { stage: Stage::Initializing, .. } => "initializing",
            JobState::Running { stage: Stage::Executing, .. } => "executing",
            JobState::Running { stage: Stage::Verifying, .. } => "verifying",
            JobState::Ended { result, .. } => result.outcome.phase(),
        }
    }

    /// The reasons not to trust the result.
    pub fn suspicions(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(|remark| remark.is_suspicious())
    }

    /// The public `warnings`: every remark as a sentence, the suspicions first.
    pub fn warnings(&self) -> Vec<String> {
        let others = self.remarks.iter().filter(|remark| !remark.is_suspicious());
        self.suspicions().chain(others).map(Remark::to_string).collect()
    }

    /// Whether the job has changed files, although it lists none.
    pub fn has_changed_only_ignored(&self) -> bool {
        self.remarks.contains(&Remark::warning(AboutCheck::OnlyIgnoredChanged))
    }

    /// Whether the job changed what existing tests expect, without `update_tests`.
    pub fn needs_update_tests(&self) -> bool {
        self.remarks.iter().any(|remark| remark.kind == AboutCheck::NeedsPermission.into())
    }

    /// The warning that `verify` may have tested the real project in place of a private copy.
    pub fn missed_copy(&self) -> Option<&Remark> {
        self.remarks.iter().find(|remark| remark.kind == AboutCheck::VerifyMissesCopy.into())
    }

    /// The members whose changes are this job's.
    pub fn kept_members(&self) -> impl Iterator<Item = &JobId> {
        let kept = self.members.iter().filter(|member| member.state == MemberState::Kept);
        kept.filter_map(|member| member.job.as_ref())
    }

    /// For a job with attempts: the attempt whose result it reports. That is the best, or else the
    /// first.
    pub fn kept_attempt(&self) -> Option<&JobId> {
        let Work::Attempts(_) = self.spec.work else { return None };
        self.kept_members().next().or(self.members.first()?.job.as_ref())
    }

    /// Whether the original server ran the job, so that it is known only from its file in the project.
    pub fn is_legacy(&self) -> bool {
        self.originals_estimate.is_some()
    }
}
