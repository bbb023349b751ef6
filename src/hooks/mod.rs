//! What a host runs at set moments of a session.

mod gate;
mod jobs;
mod news;
mod plan;
mod run;
mod tools;
mod turn;

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use reasonix_clients::hook::{self, HookInput, HookKind};
use reasonix_clients::plugin;
use reasonix_jobs::Caller;
use reasonix_service::Service;
use reasonix_service::sessions::CallSite;
use reasonix_transcripts::subagent_log;

use self::gate::Decision;
use self::jobs::joined;
use self::turn::Turn;

const MAX_INPUT_BYTES: u64 = 16 << 20;
const MAX_INPUT_WAIT: Duration = Duration::from_secs(1);

/// The exit code by which a hook in the background has Claude Code read its stderr.
const WAKE_THE_HOST: i32 = 2;

/// The moments at which a host calls us.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum HookEvent {
    /// Says nothing, unless set-up is broken or jobs have ended unseen
    SessionStart,
    /// Answers /reasonix-run, and tells of jobs that have ended. Notes the tree for the review gate
    TurnStart,
    /// Points a call of our tools at the host's directory and session
    PreTool,
    /// Shows the person a job's outcome, cost and undo, and points the host to us after a plan
    PostTool,
    /// With the review gate on, keeps the host from stopping on a change that is blocked
    Stop,
    /// Wakes a host that waits for a long job, before it loses its prompt cache
    KeepWarm,
    /// Tells the person of /reasonix-run when the host's quota ends
    Quota,
    /// Shows the person the job that Esc has stopped
    Interrupt,
}

impl From<HookEvent> for HookKind {
    fn from(event: HookEvent) -> Self {
        match event {
            HookEvent::SessionStart => Self::SessionStart,
            HookEvent::TurnStart => Self::TurnStart,
            HookEvent::PreTool => Self::PreTool,
            HookEvent::PostTool => Self::PostTool,
            HookEvent::Stop => Self::Stop,
            HookEvent::KeepWarm => Self::KeepWarm,
            HookEvent::Quota => Self::Quota,
            HookEvent::Interrupt => Self::Interrupt,
        }
    }
}

pub(crate) fn run(mut service: Service, event: HookEvent, client: Option<&str>) -> Result<()> {
    // A job waits out a busy provider, but a host must not be kept from stopping for that long.
    service.sources.may_wait = false;
    let input = HookInput::parse(&read_input());
    let (clients, event) = (service.clients(), HookKind::from(event));
    // If this fails the host lists a skill twice, which is no reason to withhold the news.
    if event == HookKind::SessionStart
        && plugin::remove_repeated_guides(&clients, client).unwrap_or(false)
    {
        let text = "The reasonix plugin has its own skill, so the copies from `reasonix register` \
            were removed. Without the plugin, that command puts them back.";
        return Ok(writeln!(io::stdout(), "{}", hook::skills_changed(client, text))?);
    }
    if plugin::repeats_hook(&clients, client, event) {
        return Ok(());
    }
    let service = match input.cwd.clone().filter(|cwd| cwd.is_dir()) {
        Some(cwd) => service.in_directory(cwd),
        None => service,
    };
    let client = input.client.or(client);
    if event == HookKind::KeepWarm
        && let Some(wake_up) = jobs::wake_up(&service, &input)
    {
        writeln!(io::stderr(), "{wake_up}")?;
        std::process::exit(WAKE_THE_HOST);
    }
    if let Some(answer) = answer(&service, event, &input, client) {
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}

fn answer(
    service: &Service,
    event: HookKind,
    input: &HookInput,
    client: Option<&str>,
) -> Option<String> {
    let is_about_plan = input.call.as_ref().is_some_and(|call| call.tool == "ExitPlanMode");
    match event {
        HookKind::SessionStart => {
            if !input.compacted {
                gate::note(service, input, Turn::end);
            }
            let news = news::gather(service).into_iter().chain(plan::after_clear(service, input));
            joined(news).map(|news| hook::context(client, &news))
        }
        HookKind::TurnStart => turn_start(service, input, client),
        HookKind::PreTool if is_about_plan => {
            plan::note_proposal(service, input);
            None
        }
        HookKind::PreTool => {
            let call = input.call.clone()?;
            call.id.iter().for_each(|id| service.sessions().note_call(id, &call_site(input)));
            tools::with_cwd(service, call, input.cwd.clone()?).map(hook::rewrite)
        }
        HookKind::PostTool if is_about_plan => {
            hook::tell(event, None, plan::after_approval(service, input).as_deref())
        }
        HookKind::PostTool => jobs::after_call(service, input).into_answer(event),
        HookKind::Interrupt => {
            jobs::after_interrupt(service, input).map(|lines| hook::warn(client, &lines))
        }
        HookKind::Quota => run::note_quota(service, input).map(|tip| hook::notify(&tip)),
        HookKind::Stop => match gate::decide(service, input) {
            Decision::LetGo => None,
            Decision::Block(reason) => Some(hook::block(client, &reason)),
            Decision::Warn(text) => Some(hook::warn(client, &text)),
        },
        // It answers by its exit code: see `run`.
        HookKind::KeepWarm => None,
    }
}

fn turn_start(service: &Service, input: &HookInput, client: Option<&str>) -> Option<String> {
    plan::forget_proposal(service, input);
    // The other clients have this hook only for the gate.
    let is_for_gate = client.is_some_and(|client| !matches!(client, "claude-code" | "codex"));
    if !is_for_gate && let Some(task) = run::task_in(input) {
        let service = service.for_caller(call_site(input).caller);
        return Some(hook::answer_prompt(client, &run::answer(service, input, task)));
    }
    gate::note(service, input, Turn::begin);
    if is_for_gate {
        return None;
    }
    let mut news = jobs::ended(service, input);
    news.person.extend(run::quota_tip(service, input));
    news.model.extend(plan::in_prompt(service, input).filter(|_| client == Some("codex")));
    news.into_answer(HookKind::TurnStart)
}

/// The session, and the call if there is one, that a hook's input is from.
fn call_site(input: &HookInput) -> CallSite {
    let subagent = input.transcript.as_ref().zip(input.agent_id.as_ref());
    CallSite {
        caller: Caller {
            session: input.session_id.clone(),
            call: input.call.as_ref().and_then(|call| call.id.clone()),
            transcript: input.transcript.clone(),
        },
        subagent_log: subagent.map(|(log, agent)| subagent_log(log, agent)),
    }
}

/// What the host sent. One that leaves the pipe open must not hold the hook up.
fn read_input() -> Vec<u8> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        return bytes;
    }
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let (mut stdin, mut buffer) = (io::stdin().take(MAX_INPUT_BYTES), vec![0; 1 << 16]);
        while let Ok(length @ 1..) = stdin.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    let deadline = Instant::now() + MAX_INPUT_WAIT;
    while let Ok(chunk) = chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        bytes.extend(chunk);
        if bytes.trim_ascii_end().ends_with(b"}")
            && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok()
        {
            break;
        }
    }
    bytes
}
