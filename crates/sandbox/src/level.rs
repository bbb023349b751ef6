//! What this system can enforce.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::policy::Mode;

/// The first Landlock version that keeps commands from the unix sockets of other programs.
const LANDLOCK_WITH_UNIX_SOCKETS: u32 = 9;

/// The mechanism that confines commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mechanism {
    Namespaces,
    Landlock,
    Seatbelt,
    /// Nothing, for this reason.
    Unconfined(String),
}

/// What is enforced on commands, and what is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub(crate) mechanism: Mechanism,
    /// The Landlock ABI version; 0 without Landlock.
    pub(crate) landlock: u32,
    /// The guard can inspect a command's system calls before they run.
    pub(crate) guard: bool,
    /// A directory can be shown with a job's writes kept private, by an overlay mount.
    pub(crate) overlays: bool,
    pub(crate) watches_writes: bool,
}

impl From<Mechanism> for Level {
    fn from(mechanism: Mechanism) -> Self {
        Self { mechanism, landlock: 0, guard: false, overlays: false, watches_writes: false }
    }
}

impl Level {
    /// `namespaces`, `landlock`, `landlock-only` (system calls cannot be inspected), `seatbelt` or `unconfined`.
    pub fn name(&self) -> &'static str {
        match self.mechanism {
            Mechanism::Namespaces => "namespaces",
            Mechanism::Landlock if self.guard => "landlock",
            Mechanism::Landlock => "landlock-only",
            Mechanism::Seatbelt => "seatbelt",
            Mechanism::Unconfined(_) => "unconfined",
        }
    }

    /// Whether writes, credentials and the network are confined at all.
    pub fn is_confined(&self) -> bool {
        !matches!(self.mechanism, Mechanism::Unconfined(_))
    }

    /// Why no command may run under `mode`, if none may.
    pub fn refusal(&self, mode: Mode) -> Option<Error> {
        match &self.mechanism {
            Mechanism::Unconfined(why) if mode != Mode::Off => Some(Error::NoSandbox(why.clone())),
            _ => None,
        }
    }

    /// Whether the whole policy is enforced, so that there is nothing to warn of.
    pub fn is_full(&self) -> bool {
        self.not_enforced().is_none()
    }

    /// Whether an isolated job's copy appears at the project's own path.
    pub fn has_mount_view(&self) -> bool {
        matches!(self.mechanism, Mechanism::Namespaces)
    }

    /// Whether an [`Observer`](crate::Observer) hears of every write that commands make in the tree.
    pub fn watches_writes(&self) -> bool {
        self.watches_writes
    }

    /// Whether the guard enforces every rule that the kernel does not, so that only a program
    /// written to get past it can.
    pub fn is_guarded(&self) -> bool {
        self.guard && self.is_confined()
    }

    /// Whether commands are kept from changing the project's `.git`.
    pub fn guards_repository(&self) -> bool {
        self.is_guarded() || matches!(self.mechanism, Mechanism::Namespaces | Mechanism::Seatbelt)
    }

    /// One sentence on what is enforced.
    pub fn enforced(&self) -> &'static str {
        if self.is_confined() {
            "Commands write only to the project, temp and cache directories, cannot read credentials, \
             and reach the network only when allowed."
        } else {
            "Commands have a time limit and do not see secret variables."
        }
    }

    /// One sentence on what is not enforced, unless the level is full.
    pub fn not_enforced(&self) -> Option<String> {
        let gap = match &self.mechanism {
            Mechanism::Namespaces if self.guard => return None,
            Mechanism::Seatbelt => return None,
            Mechanism::Namespaces if self.landlock >= LANDLOCK_WITH_UNIX_SOCKETS => {
                "System calls cannot be inspected here, so commands can create host-agent config, and \
                 `local_ports` has no effect."
            }
            Mechanism::Namespaces => {
                "System calls cannot be inspected here, so commands can create host-agent config and \
                 connect to the unix sockets of other programs, and `local_ports` has no effect."
            }
            Mechanism::Landlock if self.guard => {
                "Without user namespaces, the guards on .git, host-agent config, /tmp and the network \
                 stop mistakes, but not a program written to get past them."
            }
            Mechanism::Landlock => {
                "Without user namespaces, commands can change .git, host-agent config, /tmp and any file's \
                 permissions, and need `network` even for their own loopback ports."
            }
            Mechanism::Unconfined(why) => {
                return Some(format!(
                    "Commands run unconfined, with your access to files and the network: {why}."
                ));
            }
        };
        Some(gap.into())
    }
}

/// Whether an environment variable that rules out a mechanism is set.
pub(crate) fn is_switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
