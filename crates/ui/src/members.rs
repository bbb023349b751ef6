//! A row for each task of a batch, or each attempt of a job. The progress display, the result and
//! `watch` all show these.

use anstyle::Style;
use reasonix_base::one_line;
use reasonix_jobs::{LeftOut, Member, MemberState, Outcome, Placement, Record, Work};
use reasonix_service::Service;
use unicode_width::UnicodeWidthStr;

use crate::terminal::{ACCENT, BAD, DIM, DOUBTFUL, GOOD, PLAIN, clip, harmless};

/// The columns of the longest state.
const STATE_COLUMNS: usize = 13;

/// Where one task or attempt stands.
pub struct MemberRow {
    /// From 1, as in a plan's `after`.
    pub number: usize,
    pub title: String,
    pub state: (Style, String),
    /// What it is doing or waiting for. Empty once it has ended.
    pub activity: String,
    /// The latest job that worked on it, if any has.
    pub job: Option<Record>,
}

/// The rows of a batch or a job with attempts. Any other job has none.
pub fn rows(service: &Service, leader: &Record) -> Vec<MemberRow> {
    let row = |(index, member): (usize, &Member)| {
        let job = member.job.as_ref().and_then(|id| service.read(id, None).ok()?);
        let title = match &leader.spec.work {
            Work::Batch(plan) => plan.tasks.get(index).map(|task| one_line(&task.prompt, 200)),
            _ => None,
        };
        let activity = match (&member.state, &job) {
            _ if leader.result().is_some() => String::new(),
            (MemberState::Waiting, _) => awaited(leader, index),
            (_, Some(job)) if job.result().is_none() => one_line(&job.progress.current_action, 200),
            _ => String::new(),
        };
        let is_undone = member.state == MemberState::Kept
            && job.as_ref().is_some_and(|job| service.placement(job) == Placement::Undone);
        let (style, word) =
            if is_undone { (DIM, "undone") } else { state(leader, member, job.as_ref()) };
        MemberRow {
            number: index + 1,
            title: title.unwrap_or_else(|| format!("Attempt {}", index + 1)),
            state: (style, word.into()),
            activity,
            job,
        }
    };
    leader.members.iter().enumerate().map(row).collect()
}

/// The leader's view counts, not the member's own outcome: a `verified` task may still be left out.
fn state(leader: &Record, member: &Member, job: Option<&Record>) -> (Style, &'static str) {
    let (is_batch, has_ended) =
        (matches!(leader.spec.work, Work::Batch(_)), leader.result().is_some());
    match member.state {
        MemberState::Waiting if !has_ended => (DIM, "waiting"),
        MemberState::Waiting | MemberState::LeftOut(LeftOut::WaitsFor(_)) => (DIM, "not started"),
        MemberState::Working if has_ended => (DIM, "stopped"),
        MemberState::Working => match job {
            Some(job) if job.result().is_some() => (ACCENT, "merging"),
            Some(job) if job.started().is_some() => (ACCENT, "running"),
            _ => (DIM, "queued"),
        },
        MemberState::Kept if !is_batch => (GOOD, "kept"),
        MemberState::Kept if member.outcome == Some(Outcome::VerifyFailed) => {
            (BAD, "landed, fails")
        }
        MemberState::Kept => (GOOD, "landed"),
        MemberState::LeftOut(_) if is_batch => (DOUBTFUL, "left out"),
        MemberState::LeftOut(_) => (DIM, "not kept"),
    }
}

/// Such as `After task 1, 2`.
fn awaited(leader: &Record, index: usize) -> String {
    let Work::Batch(plan) = &leader.spec.work else { return String::new() };
    let has_landed =
        |at: usize| leader.members.get(at).is_some_and(|it| it.state == MemberState::Kept);
    let after = plan.tasks.get(index).into_iter().flat_map(|task| &task.after);
    let numbers: Vec<_> =
        after.filter(|at| !has_landed(**at)).map(|at| (at + 1).to_string()).collect();
    if numbers.is_empty() { String::new() } else { format!("After task {}", numbers.join(", ")) }
}

impl MemberRow {
    /// The row as one line, with `detail` at its right. On a screen it is cut to `width`.
    pub fn line(&self, detail: &str, width: Option<usize>) -> [(Style, String); 4] {
        let number = format!("{:>2}  ", self.number);
        let state = format!("{:STATE_COLUMNS$}  ", self.state.1);
        let (mut title, mut detail) =
            (harmless(&self.title).into_owned(), harmless(detail).into_owned());
        if let Some(room) = width.map(|width| width.saturating_sub(number.len() + state.len())) {
            let share = if detail.is_empty() { room } else { room / 2 };
            title = clip(&title, share).into_owned();
            detail = clip(&detail, room.saturating_sub(share + 2)).into_owned();
            if !detail.is_empty() {
                title += &" ".repeat(share.saturating_sub(title.width()));
            }
        }
        let detail = if detail.is_empty() { detail } else { format!("  {detail}") };
        [(DIM, number), (self.state.0, state), (PLAIN, title), (DIM, detail)]
    }
}
