//! What the person and the host are told of a session's jobs, beyond the replies to its calls.

use std::time::Duration;

use reasonix_base::{count, dollars, one_line, program};
use reasonix_clients::hook::{self, HookInput, HookKind, HostToolCall};
use reasonix_jobs::{Record, Status};
use reasonix_service::sessions::{SessionNotes, sleep_until_wake_up};
use reasonix_service::{Service, Wait};
use serde_json::Value;

const MAX_SUMMARY_CHARS: usize = 200;
/// The job of a call that has just moved to the background is among the latest.
const MAX_JOBS_READ: usize = 100;
/// Codex gives its hook three seconds.
const MAX_TIME_TO_STOP: Duration = Duration::from_secs(2);

/// Lines for the person, and lines for the host's model.
#[derive(Default)]
pub(super) struct News {
    pub(super) person: Vec<String>,
    pub(super) model: Vec<String>,
}

impl News {
    pub(super) fn into_answer(self, event: HookKind) -> Option<String> {
        hook::tell(event, joined(self.person).as_deref(), joined(self.model).as_deref())
    }
}

pub(super) fn joined(lines: impl IntoIterator<Item = String>) -> Option<String> {
    lines.into_iter().reduce(|text, line| text + "\n" + &line)
}

pub(super) fn session(service: &Service, input: &HookInput) -> Option<SessionNotes> {
    input.session_id.as_ref().map(|id| service.sessions().session(id))
}

fn followed(service: &Service, input: &HookInput) -> Vec<Record> {
    let ids = session(service, input).map(|session| session.followed()).unwrap_or_default();
    ids.iter().filter_map(|id| service.read(id, None).ok()?).collect()
}

/// After a call of our tools: the line of a job that has ended, or where a job goes on unseen.
pub(super) fn after_call(service: &Service, input: &HookInput) -> News {
    let Some(call) = &input.call else { return News::default() };
    let Ok(reply) = serde_json::from_str::<Value>(call.reply.as_deref().unwrap_or_default()) else {
        return in_background(service, input, call).unwrap_or_default();
    };
    let job = reply["job_id"].as_str().and_then(|id| service.find(id).ok());
    if let Some((session, job)) = session(service, input).zip(job.as_ref())
        && (reply["outcome"].is_string() || call.tool == "reasonix_cancel_task")
    {
        session.unfollow(job.id());
    }
    let line = line_for_person(service, input, &reply, job.as_ref());
    News { person: Vec::from_iter(line), model: Vec::new() }
}

/// After two minutes Claude Code moves a call to the background. The hook then gets a text of
/// Claude Code's in place of our reply, which says nothing of the job.
fn in_background(service: &Service, input: &HookInput, call: &HostToolCall) -> Option<News> {
    let is_running = |job: &Record| job.result().is_none();
    let is_calls = |job: &Record| {
        call.id.is_some() && job.spec.caller.as_ref().is_some_and(|caller| caller.call == call.id)
    };
    let awaited = || service.find(call.arguments.get("job_id")?.as_str()?).ok();
    let started = service.roots(None).take(MAX_JOBS_READ).find(is_calls);
    let job = started.or_else(awaited).filter(|job| is_running(job) && !job.spec.is_review())?;
    session(service, input).inspect(|session| session.follow(job.id()));

    let (id, tree, program) = (job.id(), job.spec.cwd.display(), program());
    let place = match job.spec.is_isolated() {
        _ if job.spec.rights.read_only => format!("It only reads {tree}."),
        true if !job.spec.applies_itself => format!("It is editing a private copy of {tree}."),
        _ => format!("It is editing {tree}."),
    };
    Some(News {
        person: vec![format!(
            "Reasonix: job {id} goes on in the background. To see it: {program} watch. To stop \
             it: {program} cancel {id}"
        )],
        model: vec![format!(
            "That call is Reasonix job {id}. {place} Until its result arrives by itself, leave \
             its files alone, and neither poll nor start it again. reasonix_cancel_task stops it."
        )],
    })
}

/// At a prompt: the jobs that have ended meanwhile, in the background or by Esc.
pub(super) fn ended(service: &Service, input: &HookInput) -> News {
    let mut news = News::default();
    let Some(session) = session(service, input) else { return news };
    for job in followed(service, input) {
        if job.result().is_none() || !session.unfollow(job.id()) {
            continue;
        }
        let id = job.id();
        let host_knows =
            job.status() != Status::Cancelled && service.store().job(id).is_delivered();
        let Some(line) = line_of(service, input, &job) else { continue };
        if !host_knows {
            news.model.push(format!("{line}\nreasonix_get_result has the result of {id}."));
        }
        news.person.extend((!session.has(&shown(&job))).then_some(line));
    }
    news
}

/// Right after Esc, while the server is stopping the job. This hook cannot speak to the model,
/// which hears of it with the next prompt.
pub(super) fn after_interrupt(service: &Service, input: &HookInput) -> Option<String> {
    let (session, mut jobs) = (session(service, input)?, followed(service, input));
    let wait = Wait { limit: MAX_TIME_TO_STOP, observer: &mut |_| true };
    let latest = service.wait_for(jobs.pop()?, wait).ok();
    let ended = jobs.iter().chain(&latest).filter(|job| job.result().is_some());
    joined(
        ended.filter(|job| session.set(&shown(job))).filter_map(|job| line_of(service, input, job)),
    )
}

/// The session's note that the person has seen a job's line.
fn shown(job: &Record) -> String {
    format!("shown-{}", job.id())
}

fn line_of(service: &Service, input: &HookInput, job: &Record) -> Option<String> {
    let reply = serde_json::to_value(service.result(job.clone(), None).ok()?).ok()?;
    line_for_person(service, input, &reply, Some(job))
}

/// Sleeps while an idle host waits for a job. Returns what to wake it with, if that pays.
pub(super) fn wake_up(service: &Service, input: &HookInput) -> Option<String> {
    // With nothing in the background, no request will follow the job's end.
    let log = input.transcript.as_ref().filter(|_| input.background_tasks > 0)?;
    let mut running = followed(service, input);
    running.retain(|job| job.result().is_none());
    let job = running.last()?;
    let is_waiting = || running.iter().any(|job| service.store().job(job.id()).is_alive());
    let prices = service.prices_for_wake_ups()?;
    sleep_until_wake_up(log, job.spec.created, &prices, is_waiting).then(|| {
        format!(
            "Reasonix job {} is still running. This is no error: it only keeps your prompt cache \
             warm. Reply \"Waiting.\" and call no tool.",
            job.id()
        )
    })
}

/// The outcome, cost and undo of a job that has ended, in one line. None of it is the worker's text.
pub(super) fn line_for_person(
    service: &Service,
    input: &HookInput,
    reply: &Value,
    job: Option<&Record>,
) -> Option<String> {
    let field = |name: &str| reply[name].as_str().map(|text| one_line(text, MAX_SUMMARY_CHARS));
    let (id, outcome, summary) = (field("job_id")?, field("outcome")?, field("summary")?);
    let is_stopped = reply["status"] == "cancelled";
    let outcome = if is_stopped { "stopped".into() } else { outcome };
    let proof = field("proof").map(|proof| format!(", {proof}")).unwrap_or_default();
    let mut parts = vec![format!("Reasonix: {outcome}{proof}. {summary}")];
    parts.extend(hosts_cost(service, input, job));
    parts.extend(is_stopped.then(|| format!("To go on: {} resume {id}", program())));
    if reply["changes"].as_array().is_some_and(|changes| !changes.is_empty()) {
        let is_out = job.is_some_and(|job| !service.placement(job).is_in_project());
        let verb = if is_out { "apply" } else { "undo" };
        let joint = if is_stopped { "| " } else { "" };
        parts.push(format!("{joint}To {verb}: {} {verb} {id}", program()));
    }
    Some(parts.join(" "))
}

/// What the host has spent in the turn that started a job, if its log and its prices are known.
fn hosts_cost(service: &Service, input: &HookInput, job: Option<&Record>) -> Option<String> {
    let caller = job.and_then(|job| job.spec.caller.as_ref());
    let this_call = || input.call.as_ref()?.id.as_ref();
    let call = caller.and_then(|caller| caller.call.as_ref()).or_else(this_call)?;
    let turn = reasonix_transcripts::turn_of_call(input.transcript.as_ref()?, call)?;
    let prices = service.config().ok()?.settings.flash.prices;
    let cost: f64 = turn.requests.iter().map(|it| it.cost(&prices)).sum::<Option<f64>>()?;
    let requests = count(turn.requests.len(), "request");
    Some(format!("Host so far: {requests}, {}.", dollars(Some(cost))))
}
