//! What a host runs when a session starts, and when it is about to stop.

mod gate;

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use reasonix_base::one_line;
use reasonix_clients::hook::{self, HookInput};

use self::gate::Decision;
use crate::service::Service;

const LARGEST_INPUT: u64 = 16 << 20;
const LONGEST_WAIT_FOR_INPUT: Duration = Duration::from_secs(1);
const JOBS_LOOKED_AT: usize = 50;
const MOST_JOBS_NAMED: usize = 10;
const UNSEEN_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The moments at which a host calls us.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum HookEvent {
    /// Says nothing, unless set-up is broken or jobs have ended unseen
    SessionStart,
    /// With the review gate on, keeps the host from stopping on a change that is blocked
    Stop,
}

pub(crate) fn run(service: Service, event: HookEvent, client: Option<&str>) -> Result<()> {
    let input = HookInput::parse(&read_input());
    let client = input.client.or(client);
    let service = match input.cwd.clone().filter(|cwd| cwd.is_dir()) {
        Some(cwd) => Service::new(service.sources, cwd),
        None => service,
    };
    let answer = match event {
        HookEvent::SessionStart => news(&service).map(|news| hook::context(client, &news)),
        HookEvent::Stop => match gate::decide(&service, &input) {
            Decision::LetGo => None,
            Decision::Block(reason) => Some(hook::block(client, &reason)),
            Decision::Warn(text) => Some(hook::warn(client, &text)),
        },
    };
    Ok(answer.map_or(Ok(()), |answer| writeln!(io::stdout(), "{answer}"))?)
}

/// What the host sent. One that leaves the pipe open must not hold the hook up.
fn read_input() -> Vec<u8> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        return bytes;
    }
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let (mut stdin, mut buffer) = (io::stdin().take(LARGEST_INPUT), vec![0; 1 << 16]);
        while let Ok(length @ 1..) = stdin.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    let deadline = Instant::now() + LONGEST_WAIT_FOR_INPUT;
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

/// What the host should know at the start of a session, if anything. It reads only local files.
fn news(service: &Service) -> Option<String> {
    let usable = service.config().and_then(|it| it.ensure_trusted().and_then(|()| it.ensure_key()));
    let mut news: Vec<_> =
        usable.err().map(|it| format!("reasonix cannot run jobs: {it:#}")).into_iter().collect();
    let project = service.project();
    let jobs = project.iter().flat_map(|project| service.roots(Some(project)).take(JOBS_LOOKED_AT));
    let unseen = jobs.filter(|job| {
        job.ended().is_some_and(|at| Timestamp::now().duration_since(at) < UNSEEN_FOR)
            && !(job.is_legacy() || job.spec.is_review())
            && !service.store().job(job.id()).is_delivered()
    });
    for job in unseen.take(MOST_JOBS_NAMED) {
        let (id, task) = (job.id(), one_line(&job.spec.prompt, 80));
        news.extend(job.ending().map(|ending| {
            format!(
                "The reasonix job {id} ({task:?}) ended unseen, as {}. reasonix_get_result has its \
                 result.",
                ending.conclusion.outcome()
            )
        }));
        service.store().job(id).mark_delivered();
    }
    (!news.is_empty()).then(|| news.join("\n"))
}
