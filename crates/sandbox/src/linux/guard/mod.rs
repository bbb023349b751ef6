//! Sees a command's system calls before they run, while the caller waits.
//!
//! The guard tells the observer of each write, and enforces what Landlock and mounts cannot: `.git`
//! inside a writable project, `chmod`, globs, and telling a test's own port from the user's
//! database. A program can evade it by changing an argument after the check, so it only narrows
//! what the kernel allows. It runs in the sandbox's own process, with one thread for each helper.

mod caller;
mod files;
mod inspect;
mod listener;
mod mirror;
mod operations;
mod permissions;
mod redirect;
mod resolve;
mod sockets;
mod verdict;

use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use reasonix_base::enter;
use rustix::io::Errno;

use self::caller::TrappedCall;
pub(super) use self::caller::can_inspect;
use self::files::Files;
use self::listener::Listener;
use self::sockets::Connections;
use self::verdict::{Answer, Halt, Verdict};
use super::filter::Trap;
use super::{handover, processes};
use crate::duties::{Duties, Findings};
use crate::layout::{Access, Layout, Rules};
use crate::level::{Level, Mechanism};
use crate::obstacle::Obstacle;
use crate::protocol::Setup;

/// How many different refusals are remembered for one command.
const MAX_REFUSALS: usize = 64;

/// Whether commands get a network namespace. That would hide `local_ports`, so if there are any the
/// guard restricts the network instead.
pub(super) fn has_own_network(layout: &Layout, level: &Level) -> bool {
    level.has_mount_view() && !layout.network && (layout.local_ports.is_empty() || !level.guard)
}

/// The calls that the guard must see.
pub(super) fn traps(setup: &Setup, rules: &Rules) -> Vec<Trap> {
    let (layout, level) = (&setup.layout, &setup.level);
    let is_landlock = level.mechanism == Mechanism::Landlock;
    let with = |wanted| rules.0.iter().filter(move |(_, it)| *it == wanted).map(|(path, _)| path);
    // Landlock cannot hide a path that lies in a writable one.
    let is_exposed =
        |hidden: &std::path::PathBuf| with(Access::Write).any(|it| hidden.starts_with(it));
    let redirects = layout.view.is_some() && !level.has_mount_view();
    let reads =
        setup.guards_reads || redirects || (is_landlock && with(Access::None).any(is_exposed));

    let mut traps: Vec<_> = operations::traps(reads, is_landlock || redirects, redirects).collect();
    if level.is_confined() && !layout.network {
        traps.extend(sockets::traps(has_own_network(layout, level)));
    }
    if redirects {
        traps.extend(inspect::numbers().map(Trap::always));
    }
    if is_landlock {
        traps.push(Trap::always(libc::SYS_kill));
    }
    traps
}

/// Serves the helper at the other end of `socket`, until its last process is gone. Should the thread
/// fail, the listener closes, and the kernel fails every trapped call.
pub(super) fn start(
    socket: UnixStream,
    helper: u32,
    duties: Duties,
    findings: Arc<Mutex<Findings>>,
) -> io::Result<()> {
    let serve = move || {
        let Some(handover) = handover::receive(socket) else { return };
        let listener = Listener::new(handover.listener);
        let mut guard = Guard {
            helper,
            connections: Connections::new(
                helper,
                &duties,
                has_own_network(&duties.layout, &duties.level),
            ),
            files: Files::new(duties, handover.rules, handover.root),
        };
        while let Some(call) = listener.next() {
            let answer = guard.answer(&call, &mut enter(&findings));
            listener.respond(call.id, answer);
        }
    };
    thread::Builder::new().name("guard".into()).spawn(serve).map(drop)
}

struct Guard {
    helper: u32,
    files: Files,
    connections: Connections,
}

impl Guard {
    fn answer(&mut self, call: &TrappedCall, findings: &mut Findings) -> Answer {
        let verdict = match call.number {
            libc::SYS_kill => self.judge_signal(call).map(|()| Answer::Continue),
            number if sockets::CALLS.contains(&number) => {
                self.connections.judge(call, &mut self.files).map(|()| Answer::Continue)
            }
            _ => self.files.judge(call, findings),
        };
        verdict.unwrap_or_else(|Halt { error, obstacle }| {
            if let Some(obstacle) = obstacle {
                remember(&mut findings.refused, obstacle);
            }
            error.map_or(Answer::Continue, Answer::Fail)
        })
    }

    /// Stops `pkill node` from killing the host agent on kernels before 6.12, where Landlock cannot
    /// restrict signals.
    fn judge_signal(&self, call: &TrappedCall) -> Verdict {
        let (target, signal) = (call.arguments[0] as i32, call.arguments[1] as i32);
        if target != 0 && signal != 0 && processes::is_stranger(target.unsigned_abs(), self.helper)
        {
            return Err(Halt::error(Errno::PERM));
        }
        Ok(())
    }
}

/// When the list is full, as after `rm -rf .git`, a new refusal replaces the earliest of the same
/// kind.
fn remember(refused: &mut Vec<Obstacle>, obstacle: Obstacle) {
    if refused.contains(&obstacle) {
        return;
    }
    if refused.len() >= MAX_REFUSALS {
        let kind = std::mem::discriminant(&obstacle);
        refused
            .remove(refused.iter().position(|it| std::mem::discriminant(it) == kind).unwrap_or(0));
    }
    refused.push(obstacle);
}
