//! A session as turns: each prompt of the person, with all that the host did about it.

use std::path::Path;

use jiff::Timestamp;

use crate::{Gaps, HostEvent, HostRequest, HostSession, JobReply, LogReader};

/// How far back a request's other lines are sought. Parallel subagents' lines come between them.
const MAX_INTERLEAVED_REQUESTS: usize = 32;

/// The sizes of the end of a log that are tried in turn, so that a hook never reads a whole one.
const TAIL_BYTES: [u64; 3] = [128 << 10, 2 << 20, 32 << 20];

/// One turn, with its subagents' work.
#[derive(Debug, Default)]
pub struct HostTurn {
    pub at: Timestamp,
    /// `None` for requests before the log's first prompt.
    pub prompt: Option<String>,
    pub requests: Vec<HostRequest>,
    /// Whether the host changed a file itself.
    pub edits: bool,
    /// The ids of its calls that start a job.
    pub calls: Vec<String>,
    /// The latest reply that the host got about each job.
    pub jobs: Vec<JobReply>,
    calls_in_background: usize,
}

impl HostTurn {
    fn add_request(&mut self, request: HostRequest) {
        let mut latest = self.requests.iter_mut().rev().take(MAX_INTERLEAVED_REQUESTS);
        match latest.find(|earlier| earlier.id == request.id) {
            Some(earlier) => {
                earlier.does_own_work |= request.does_own_work;
                if request.tokens.output >= earlier.tokens.output {
                    earlier.tokens = request.tokens;
                }
            }
            None => self.requests.push(request),
        }
    }

    fn add_job(&mut self, reply: JobReply) {
        match self.jobs.iter_mut().find(|earlier| earlier.job_id == reply.job_id) {
            Some(earlier) => {
                earlier.is_started |= reply.is_started;
                earlier.outcome = reply.outcome.or(earlier.outcome.take());
                earlier.usage = reply.usage.or(earlier.usage);
            }
            None => self.jobs.push(reply),
        }
    }

    fn add(&mut self, event: HostEvent) {
        match event {
            HostEvent::Request(request) => self.add_request(request),
            HostEvent::Edit => self.edits = true,
            HostEvent::Delegated(call) => self.calls.push(call),
            HostEvent::Job(reply) => self.add_job(reply),
            HostEvent::InBackground => self.calls_in_background += 1,
            _ => {}
        }
    }
}

/// Never empty: the first turn has what precedes the first prompt.
fn turns_of(events: impl Iterator<Item = HostEvent>) -> Vec<HostTurn> {
    let (mut turns, mut current) = (vec![HostTurn::default()], 0);
    for event in events {
        match event {
            HostEvent::Prompt { at, text } => {
                current = turns.len();
                turns.push(HostTurn { at, prompt: Some(text), ..HostTurn::default() });
            }
            // The person may have gone on to other things while the job ran.
            HostEvent::Woken { is_result } => {
                current =
                    turns.iter().rposition(|it| it.calls_in_background > 0).unwrap_or(current);
                let waiting = &mut turns[current].calls_in_background;
                *waiting = waiting.saturating_sub(usize::from(is_result));
            }
            event => turns[current].add(event),
        }
    }
    turns
}

impl HostSession {
    /// Reads all its logs.
    pub fn turns(&self) -> (Vec<HostTurn>, Gaps) {
        let mut gaps = Gaps::default();
        let mut read = |log: &Path| {
            let mut reader = LogReader::open(log).ok();
            let turns = turns_of(reader.iter_mut().flatten());
            gaps += reader.map_or(Gaps { files: 1, ..Gaps::default() }, |reader| reader.gaps());
            turns
        };
        let mut turns = self.log.as_deref().map_or_else(|| vec![HostTurn::default()], &mut read);
        for part in self.subagent_logs.iter().flat_map(|log| read(log)) {
            let Some(started) = part.requests.first().map(|request| request.at) else { continue };
            let index = turns.iter().rposition(|turn| turn.at <= started).unwrap_or(0);
            let turn = &mut turns[index];
            for request in part.requests {
                // The session's own log may have a copy, from before the reply was complete.
                turn.requests.retain(|copy| copy.id != request.id || !copy.is_subagents);
                turn.requests.push(HostRequest { is_subagents: true, ..request });
            }
            turn.edits |= part.edits;
            turn.calls.extend(part.calls);
            part.jobs.into_iter().for_each(|reply| turn.add_job(reply));
        }
        (turns, gaps)
    }
}

/// Finds something in the turns at the end of a log.
fn at_the_end<T>(log: &Path, find: impl Fn(Vec<HostTurn>) -> Option<T>) -> Option<T> {
    let length = log.metadata().ok()?.len();
    let tries =
        TAIL_BYTES.iter().position(|bytes| *bytes >= length).map_or(usize::MAX, |it| it + 1);
    TAIL_BYTES
        .iter()
        .take(tries)
        .find_map(|bytes| find(turns_of(LogReader::tail(log, *bytes).ok()?)))
}

/// The latest request on the log's own context.
pub fn last_request(log: &Path) -> Option<HostRequest> {
    at_the_end(log, |turns| {
        let requests = turns.into_iter().flat_map(|turn| turn.requests);
        // In a subagent's own log, all requests are a subagent's.
        requests.max_by_key(|request| (!request.is_subagents, request.at))
    })
}

/// The turn that made this call, as far as it has come. Subagents' logs are not read.
pub fn turn_of_call(log: &Path, call: &str) -> Option<HostTurn> {
    at_the_end(log, |turns| {
        let made_call = |turn: &HostTurn| turn.calls.iter().any(|it| it == call);
        turns.into_iter().rfind(|turn| turn.prompt.is_some() && made_call(turn))
    })
}
