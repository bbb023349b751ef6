//! What a batch as a whole came to.

use reasonix_base::one_line;
use reasonix_control::Stop;
use reasonix_evidence::Proof;
use reasonix_jobs::{Event, Evidence, Halt, JobResult, Member, MemberState, Outcome, Plan};

use crate::process::job::Job;

/// How much of a task's report the batch's repeats. The task's own result has all of it.
const MAX_REPORT_CHARS: usize = 4000;

/// `ended` is whether the batch's `verify` has got worse, or why it stopped before it could tell.
pub(super) fn of(job: &Job, plan: &Plan, ended: Result<bool, Stop>) -> JobResult {
    let record = job.writer.record();
    let members = &record.members;
    // The batch's proof is the weakest of its tasks', and `None` if any task has none.
    let proof = members.iter().map(|member| member.proof).min().flatten();
    let noted = job.emit(Event::Evidence(Evidence { proof, ..record.evidence.clone() }));
    let output = reports(job, plan, members);
    let is_worse = match ended.and_then(|is_worse| noted.map(|()| is_worse)) {
        Ok(is_worse) => is_worse,
        Err(stop) => return stop.into_result(output),
    };
    let outcome_of = |member: &Member| member.outcome.unwrap_or(Outcome::Incomplete(Halt::Failed));
    let left_out = members.iter().position(|member| member.state != MemberState::Kept);
    let is_failing =
        |member: &Member| !matches!(outcome_of(member), Outcome::Verified | Outcome::Unverified);
    match left_out.or(members.iter().position(is_failing)) {
        Some(index) => {
            let error = format!(
                "Task {} needs attention. Resume the batch, or that task by its id.",
                index + 1
            );
            let task =
                members[index].job.as_ref().and_then(|id| job.store.job(id).record().ok()?);
            let cause = task.and_then(|task| task.result()?.cause);
            JobResult { cause, ..JobResult::new(outcome_of(&members[index]), output, Some(error)) }
        }
        None if is_worse => {
            let error = "Every task landed, but verify has new failures in the project.";
            JobResult::new(Outcome::VerifyFailed, output, Some(error.into()))
        }
        None if members.iter().all(|member| outcome_of(member) == Outcome::Verified) => {
            JobResult::new(Outcome::Verified, output, None)
        }
        None => JobResult::new(Outcome::Unverified, output, None),
    }
}

/// Each worker's report, on a line. A long text is cut from its end, so proven tasks go last.
fn reports(job: &Job, plan: &Plan, members: &[Member]) -> String {
    let is_settled =
        |member: &Member| member.state == MemberState::Kept && member.proof == Some(Proof::Proven);
    let mut indices: Vec<_> = (0..plan.tasks.len()).collect();
    indices.sort_by_key(|index| {
        (is_settled(&members[*index]), members[*index].state == MemberState::Kept)
    });
    let report = |index: usize| {
        let member = &members[index];
        let record = job.store.job(member.job.as_ref()?).record().ok()??;
        let report = one_line(&record.result()?.output, MAX_REPORT_CHARS);
        (!report.is_empty()).then(|| format!("{}. {report}", index + 1))
    };
    indices.into_iter().filter_map(report).collect::<Vec<_>>().join("\n")
}
