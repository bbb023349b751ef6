//! What a host runs when a session starts, and when it is about to stop.

mod gate;

use std::io::{self, IsTerminal, Read, Write};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use reasonix_agent::one_line;
use reasonix_clients::hook::{self, HookInput};

use self::gate::Decision;
use crate::service::Service;

const LARGEST_INPUT: u64 = 16 << 20;
const JOBS_LOOKED_AT: usize = 10;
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
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(LARGEST_INPUT).read_to_end(&mut bytes)?;
    }
    let input = HookInput::parse(&bytes);
    let client = input.client.or(client);
    let service = match input.cwd.clone().filter(|cwd| cwd.is_dir()) {
        Some(cwd) => Service::new(service.sources, cwd),
        None => service,
    };
    let answer = match event {
        HookEvent::SessionStart => news(&service).map(|news| hook::context(client, &news)),
        HookEvent::Stop => match gate::decide(&service, &input) {
            Ok(Decision::LetGo) => None,
            Ok(Decision::Block(reason)) => Some(hook::block(client, &reason)),
            Ok(Decision::Warn(text)) => Some(hook::warn(client, &text)),
            Err(error) => Some(hook::warn(
                client,
                &format!("The reasonix review gate could not run: {error:#}"),
            )),
        },
    };
    Ok(answer.map_or(Ok(()), |answer| writeln!(io::stdout(), "{answer}"))?)
}

/// What the host should know at the start of a session, if anything. It reads only local files.
fn news(service: &Service) -> Option<String> {
    let usable = service.config().and_then(|it| it.ensure_trusted().and_then(|()| it.ensure_key()));
    let mut news: Vec<_> =
        usable.err().map(|it| format!("reasonix cannot run jobs: {it:#}")).into_iter().collect();
    let project = service.project();
    let jobs = project.iter().flat_map(|project| service.roots(Some(project)).take(JOBS_LOOKED_AT));
    for job in jobs.filter(|job| !job.is_legacy() && !job.spec.is_review()) {
        let dir = service.store().job(job.id());
        let is_recent =
            job.ended().is_some_and(|at| Timestamp::now().duration_since(at) < UNSEEN_FOR);
        if let Some(ending) = job.ending().filter(|_| is_recent && !dir.is_delivered()) {
            let (id, outcome, task) =
                (job.id(), ending.conclusion.outcome(), one_line(&job.spec.prompt, 80));
            news.push(format!("The reasonix job {id} ({task:?}) ended unseen, as {outcome}. reasonix_get_result has its result."));
            dir.mark_delivered();
        }
    }
    (!news.is_empty()).then(|| news.join("\n"))
}
