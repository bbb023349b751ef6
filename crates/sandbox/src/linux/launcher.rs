//! The one thread of the helper that is confined, and that starts every shell.
//!
//! Linux confines threads, not processes. Shells that share this parent share one Landlock domain,
//! so a command can signal and reach what an earlier one started, and one filter, so one guard
//! serves them all. The helper's other thread stays free to clean up.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, thread};

use landlock::RulesetCreated;
use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitId, WaitIdOptions};
use rustix::thread::{CapabilitySet, CapabilitySets, set_no_new_privs};

use super::filter::Filter;
use super::processes;
use crate::unix::Launcher;

pub(super) struct Confinement {
    pub(super) drops_privileges: bool,
    pub(super) ruleset: Option<RulesetCreated>,
    pub(super) filter: Option<Filter>,
}

impl Confinement {
    /// Confines this thread for good, and returns the filter's listener if it has one.
    fn apply(self) -> io::Result<Option<OwnedFd>> {
        if self.drops_privileges {
            set_no_new_privs(true)?;
            drop_capabilities()?;
        }
        self.ruleset
            .map(|ruleset| ruleset.restrict_self())
            .transpose()
            .map_err(io::Error::other)?;
        let Some(filter) = self.filter else { return Ok(None) };
        // Root needs no `no_new_privs` for a filter, and its unconfined commands are left without.
        filter.install().or_else(|_| {
            set_no_new_privs(true)?;
            filter.install()
        })
    }
}

pub(super) struct ConfinedThread {
    shells: Sender<Command>,
    children: Receiver<io::Result<Child>>,
}

impl ConfinedThread {
    pub(super) fn start(confinement: Confinement) -> io::Result<(Self, Option<OwnedFd>)> {
        // A command that could trace the confined thread would reach the memory of the free one.
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let (confined, listener) = mpsc::channel();
        let (shells, to_start) = mpsc::channel::<Command>();
        let (started, children) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _ = confined.send(confinement.apply());
            for mut shell in to_start {
                let _ = started.send(shell.spawn());
            }
        })?;
        Ok((Self { shells, children }, listener.recv().map_err(io::Error::other)??))
    }
}

impl Launcher for ConfinedThread {
    fn spawn(&mut self, mut shell: Command) -> io::Result<Child> {
        let die_with_helper = || Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?);
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { shell.pre_exec(die_with_helper) };
        self.shells.send(shell).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.children.recv().map_err(io::Error::other)?
    }

    fn processes(&self, spared: &[Pid]) -> Vec<Pid> {
        // Orphans become the helper's children, so having none saves a search of /proc.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if matches!(process::waitid(WaitId::All, peek), Err(Errno::CHILD)) {
            return Vec::new();
        }
        let found = processes::descendants(std::process::id(), spared);
        found.into_iter().filter_map(processes::to_pid).collect()
    }
}

/// Leaves root only what it needs to work on other users' files. With `no_new_privs`, exec gives nothing back.
fn drop_capabilities() -> io::Result<()> {
    let harmless = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::NET_BIND_SERVICE
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID;
    let kept = rustix::thread::capabilities(None)?.permitted & harmless;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
