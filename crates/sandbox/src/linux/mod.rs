//! Linux: namespaces where they are permitted, Landlock, seccomp and a subreaper.

mod access;
mod filter;
mod guard;
mod handover;
mod launcher;
mod memory;
mod mount;
mod namespaces;
mod probe;
mod processes;
mod view;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

pub(crate) use memory::{resident, share_of_memory, total_memory};
pub(crate) use probe::{probe, run_mode_if_asked};
pub(crate) use processes::{kill, own_executable, start_time};
use reasonix_base::Context;

use self::filter::{Filter, Sockets};
use self::launcher::{ConfinedThread, Confinement};
use crate::duties::{Duties, Findings};
use crate::error::Result;
use crate::layout::Rules;
use crate::level::Mechanism;
pub(crate) use crate::unix::spawn_intermediate;
use crate::unix::{self, Caller};

/// Starts a helper whose stdin is a socket, through which it can hand its commands' calls to the guard.
pub(crate) fn spawn_helper(
    mut helper: Command,
    duties: Duties,
    findings: &Arc<Mutex<Findings>>,
) -> io::Result<Child> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut child = helper.stdin(OwnedFd::from(theirs)).spawn()?;
    if duties.level.guard {
        guard::start(ours.try_clone()?, child.id(), duties, findings.clone())?;
    }
    child.stdin = Some(OwnedFd::from(ours).into());
    Ok(child)
}

/// The helper's main function.
pub(crate) fn serve() -> Result<()> {
    let (caller, setup) = Caller::greet()?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .doing("adopt orphans in", "the helper")?;
    memory::volunteer_for_oom_killer();
    let (layout, level) = (&setup.layout, &setup.level);
    let has_own_network = guard::has_own_network(layout, level);
    let (rules, ruleset) = match level.mechanism {
        Mechanism::Namespaces => {
            namespaces::enter(!has_own_network, || view::remove_work(&setup))?;
            let rules = view::build(&setup)?;
            let ruleset = (level.landlock > 0).then(|| access::behind_mounts(layout, &rules));
            (rules, ruleset.transpose()?)
        }
        Mechanism::Landlock => {
            let rules = access::with_system_paths(layout, level);
            let ruleset = access::alone(layout, &rules, level)?;
            (rules, Some(ruleset))
        }
        Mechanism::Seatbelt | Mechanism::Unconfined(_) => (Rules::new([]), None),
    };
    let sockets = if layout.network || has_own_network {
        Sockets::Any
    } else if level.guard {
        Sockets::Checked
    } else {
        Sockets::Unix
    };
    let traps = if level.guard { guard::traps(&setup, &rules) } else { Vec::new() };
    let is_filtered = level.guard || level.is_confined();
    let filter = is_filtered.then(|| Filter::new(level.is_confined().then_some(sockets), &traps));
    let confinement = Confinement { drops_privileges: level.is_confined(), ruleset, filter };
    let (launcher, listener) =
        ConfinedThread::start(confinement).doing("confine", "the command")?;
    if let Some(listener) = listener {
        handover::send(listener, &rules).doing("hand over to", "the guard")?;
    }
    unix::supervise(caller, launcher)
}
