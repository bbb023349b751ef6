//! What a host runs at set moments of a session.

mod gate;
mod news;
mod tools;
mod turn;

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use reasonix_clients::hook::{self, Event, HookInput};
use reasonix_clients::plugin;

use self::gate::Decision;
use self::turn::Turn;
use crate::service::Service;

const MAX_INPUT_BYTES: u64 = 16 << 20;
const MAX_INPUT_WAIT: Duration = Duration::from_secs(1);

/// The moments at which a host calls us.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum HookEvent {
    /// Says nothing, unless set-up is broken or jobs have ended unseen
    SessionStart,
    /// With the review gate on, notes the tree, so that only the turn's changes are reviewed
    TurnStart,
    /// Points a call of our tools at the directory that the host is in
    PreTool,
    /// Shows the person a job's outcome, cost and undo
    PostTool,
    /// With the review gate on, keeps the host from stopping on a change that is blocked
    Stop,
}

impl From<HookEvent> for Event {
    fn from(event: HookEvent) -> Self {
        match event {
            HookEvent::SessionStart => Self::SessionStart,
            HookEvent::TurnStart => Self::TurnStart,
            HookEvent::PreTool => Self::PreTool,
            HookEvent::PostTool => Self::PostTool,
            HookEvent::Stop => Self::Stop,
        }
    }
}

pub(crate) fn run(mut service: Service, event: HookEvent, client: Option<&str>) -> Result<()> {
    // A job waits out a busy provider, but a host must not be kept from stopping for that long.
    service.sources.may_wait = false;
    let input = HookInput::parse(&read_input());
    let (clients, event) = (service.clients(), Event::from(event));
    // If this fails the host lists a skill twice, which is no reason to withhold the news.
    if event == Event::SessionStart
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
    match answer(&service, event, input, client) {
        Some(answer) => Ok(writeln!(io::stdout(), "{answer}")?),
        None => Ok(()),
    }
}

fn answer(
    service: &Service,
    event: Event,
    input: HookInput,
    client: Option<&str>,
) -> Option<String> {
    match event {
        Event::SessionStart => {
            if !input.compacted {
                gate::note(service, &input, Turn::end);
            }
            news::gather(service).map(|news| hook::context(client, &news))
        }
        Event::TurnStart => {
            gate::note(service, &input, Turn::begin);
            None
        }
        Event::PreTool => tools::with_cwd(service, input.call?, input.cwd?).map(hook::rewrite),
        Event::PostTool => {
            tools::line_for_person(service, &input.call?).map(|line| hook::warn(client, &line))
        }
        Event::Stop => match gate::decide(service, &input) {
            Decision::LetGo => None,
            Decision::Block(reason) => Some(hook::block(client, &reason)),
            Decision::Warn(text) => Some(hook::warn(client, &text)),
        },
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
