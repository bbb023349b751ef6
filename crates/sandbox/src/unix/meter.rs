//! Measures the memory that each command holds, with all its processes.
//!
//! An address-space limit would break the JVM, Go and Node, which reserve far more than they use,
//! and it applies to each process separately. We are seldom allowed to create a cgroup. So resident
//! memory is sampled.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid};

use crate::{memory, platform};

/// Measuring takes at most 1/N of one CPU's time.
const MIN_IDLE_FACTOR: u32 = 10;

/// What a platform tells of one process.
pub(crate) struct Resident {
    pub(crate) parent: Option<Pid>,
    /// Memory that no file backs. Pages that it shares with a fork may be counted in full.
    pub(crate) bytes: u64,
}

/// A command that has gone past the limit.
pub(super) struct Runaway {
    pub(super) shell: Pid,
    /// Parents first.
    pub(super) processes: Vec<Pid>,
}

/// A command is identified by its shell's pid, even after the shell has exited.
#[derive(Default)]
pub(super) struct Meter {
    limit: u64,
    latest: Option<Pid>,
    /// The command of each process at the last sample, and of each shell.
    owners: HashMap<Pid, Pid>,
    /// Commands that exceeded the limit. Processes that they forked while being killed are killed
    /// too.
    ended: HashSet<Pid>,
    /// `None` while no process is alive, or if the limit is more than the machine has.
    due: Option<Instant>,
}

impl Meter {
    /// Notes a new command. Processes that can't be traced to an earlier one count as its own.
    pub(super) fn begin(&mut self, shell: Pid, limit_mb: u32) {
        (self.limit, self.latest) = (u64::from(limit_mb) << 20, Some(shell));
        self.owners.insert(shell, shell);
        self.ended.remove(&shell);
        if self.limit < physical_memory() {
            self.due.get_or_insert_with(|| Instant::now() + memory::safe_pause(self.limit));
        }
    }

    /// The time until the next sample.
    pub(super) fn time_left(&self) -> Option<Duration> {
        self.due.map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// Measures the processes that `list` gives, parents first, and returns the commands to end.
    pub(super) fn sample(&mut self, list: impl FnOnce() -> Vec<Pid>) -> Vec<Runaway> {
        let started = Instant::now();
        let commands = self.by_command(list());
        let is_idle = commands.is_empty();
        let (mut runaways, mut most) = (Vec::new(), 0);
        for (shell, members) in commands {
            let mut bytes: u64 = members.iter().map(|(_, it)| it.bytes).sum();
            // The exact figure needs a walk of every page table, so it is only computed once the
            // estimate is over the limit.
            if bytes > self.limit {
                bytes = members.iter().map(|(pid, it)| platform::share_of_memory(*pid, it)).sum();
            }
            most = most.max(bytes);
            if bytes > self.limit || self.ended.contains(&shell) {
                self.ended.insert(shell);
                runaways
                    .push(Runaway { shell, processes: members.iter().map(|it| it.0).collect() });
            }
        }
        let pause = memory::safe_pause(self.limit.saturating_sub(most));
        let pause =
            pause.max(started.elapsed() * MIN_IDLE_FACTOR).min(memory::safe_pause(u64::MAX));
        self.due = (!is_idle).then(|| Instant::now() + pause);
        runaways
    }

    fn by_command(&mut self, pids: Vec<Pid>) -> HashMap<Pid, Vec<(Pid, Resident)>> {
        let before = std::mem::take(&mut self.owners);
        let mut commands: HashMap<_, Vec<_>> = HashMap::new();
        for pid in pids {
            let Some(resident) = platform::resident(pid) else { continue };
            // An orphan has lost its parent, but is still in its shell's process group.
            let owner = (before.get(&pid))
                .or_else(|| self.owners.get(&resident.parent?))
                .or_else(|| before.get(&process::getpgid(Some(pid)).ok()?));
            let Some(shell) = owner.copied().or(self.latest) else { continue };
            self.owners.extend([(pid, shell), (shell, shell)]);
            commands.entry(shell).or_default().push((pid, resident));
        }
        commands
    }
}

/// The machine's memory in bytes, or `u64::MAX` if unknown.
pub(crate) fn physical_memory() -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(u64::MAX);
    ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
}
