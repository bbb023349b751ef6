//! What this system can enforce.

use serde::{Deserialize, Serialize};

use crate::platform;
use crate::policy::Mode;

/// The mechanism that confines commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mechanism {
    Namespaces(Kernel),
    Landlock(Kernel),
    Seatbelt,
    /// Nothing, for this reason.
    Unconfined(String),
}

/// What a Linux kernel offers besides namespaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Kernel {
    /// The Landlock ABI version; 0 without Landlock.
    pub(crate) landlock: u32,
    /// The helper can inspect a command's system calls before they run.
    pub(crate) guard: bool,
}

impl Kernel {
    /// Whether Landlock keeps commands from the unix sockets of other programs.
    pub(crate) fn scopes_unix_sockets(self) -> bool {
        self.landlock >= 9
    }
}

/// What is enforced on commands, and what is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level(pub(crate) Mechanism);

/// Finds what this system enforces under `mode`, by trying it. `REASONIX_NO_NAMESPACES=1` rules out namespaces.
pub fn probe(mode: Mode) -> Level {
    Level(match mode {
        Mode::Off => Mechanism::Unconfined("the config says sandbox = \"off\"".into()),
        Mode::Auto | Mode::Required => platform::probe(),
    })
}

impl Level {
    /// `namespaces`, `landlock`, `landlock-only` (system calls cannot be inspected), `seatbelt` or `unconfined`.
    pub fn name(&self) -> &'static str {
        match self.0 {
            Mechanism::Namespaces(_) => "namespaces",
            Mechanism::Landlock(Kernel { guard: true, .. }) => "landlock",
            Mechanism::Landlock(_) => "landlock-only",
            Mechanism::Seatbelt => "seatbelt",
            Mechanism::Unconfined(_) => "unconfined",
        }
    }

    /// Whether writes, credentials and the network are confined at all.
    pub fn is_confined(&self) -> bool {
        !matches!(self.0, Mechanism::Unconfined(_))
    }

    /// Whether the whole policy is enforced, so that there is nothing to warn of.
    pub fn is_full(&self) -> bool {
        self.not_enforced().is_none()
    }

    /// Whether an isolated job's copy appears at the project's own path.
    pub fn has_mount_view(&self) -> bool {
        matches!(self.0, Mechanism::Namespaces(_))
    }

    /// Whether an [`Observer`](crate::Observer) hears of every write that commands make in the tree.
    pub fn watches_writes(&self) -> bool {
        false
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
        let gap = match &self.0 {
            Mechanism::Namespaces(kernel) if kernel.guard || kernel.scopes_unix_sockets() => {
                return None;
            }
            Mechanism::Seatbelt => return None,
            Mechanism::Namespaces(_) => {
                "Commands can connect to the unix sockets of other programs."
            }
            Mechanism::Landlock(Kernel { guard: true, .. }) => {
                "Without user namespaces, the guards on .git, host-agent config, /tmp and the network \
                 stop mistakes, but not a program written to get past them."
            }
            Mechanism::Landlock(_) => {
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
