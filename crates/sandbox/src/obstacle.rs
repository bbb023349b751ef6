//! What the sandbox can put in a command's way, and the switch that lifts each.

use std::path::{Path, PathBuf};

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Something that a command was denied. It displays as a sentence with the cause and the switch.
#[derive(Clone, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// Another machine, or a name lookup.
    #[display("The sandbox blocks the network. The job's `network` argument allows it.")]
    Network,
    /// A TCP port on which another program on this machine listens.
    #[display(
        "The sandbox blocks local port {_0}, where another program listens. Add {_0} to \
         `local_ports` in the config, or give the job `network`."
    )]
    LocalPort(u16),
    /// Another program's server, by a unix socket or on a port that is not known.
    #[display(
        "The sandbox blocks servers that this job did not start itself, on this machine too. The \
         job's `network` argument allows them."
    )]
    LocalService,
    /// 127.0.0.1 by way of an IPv6 socket, which no rule of Seatbelt can tell from another machine.
    #[display(
        "The macOS sandbox blocks 127.0.0.1 where a program dials it over IPv6, as gRPC does. \
         Connect to `localhost` instead, or give the job `network`."
    )]
    MappedLoopback,
    /// A write at this path, outside all that is writable.
    #[display(
        "The sandbox allows writes only in the project and $TMPDIR. Add {} to `writable` in the \
         config to allow it.",
        shown(_0)
    )]
    Outside(PathBuf),
    /// A write at this path, in a package manager's downloads.
    #[display(
        "Package stores are read-only without the network. The job's `network` argument allows \
         both."
    )]
    PackageStore(PathBuf),
    /// A write at this path, in the project of a read-only job.
    #[display("This job is read-only (`read_only`): commands can write only under $TMPDIR.")]
    ReadOnly(PathBuf),
    /// A write at this path, in the real project, by a command that works in a copy or a shadow.
    #[display(
        "Commands work in a private copy, and cannot change the real project, here {}. Use a \
         path relative to the job's directory. A folder that is only a symlink in the copy is the \
         real one.",
        shown(_0)
    )]
    RealProject(PathBuf),
    /// A write at this path, in version control's data or a host's config.
    #[display(
        "Commands may read but not change .git and host-agent config, here {}, so leave commits, \
         stashes and checkouts to the host. Only `sandbox = \"off\"` in the config allows it.",
        shown(_0)
    )]
    Protected(PathBuf),
    /// `git stash`, which fails without a word.
    #[display(
        "Commands cannot change .git, so `git stash` did nothing; `git show HEAD:PATH` prints a \
         committed file. Only `sandbox = \"off\"` in the config allows a stash."
    )]
    Stash,
    /// A credential, or our own config or state, at this path.
    #[display(
        "The sandbox hides {}. Only `writable` or `sandbox` in the config reveals it.",
        shown(_0)
    )]
    Credential(PathBuf),
    /// A path that a `hide` glob matches.
    #[display(
        "{} is hidden from the worker, by `hide` in the config, an ignore file or a deny rule of \
         Claude Code.",
        shown(_0)
    )]
    Hidden(PathBuf),
    /// An environment variable that looks secret.
    #[display(
        "{_0} looks secret, so commands don't get it. Add it to `pass_env` in the config to pass \
         it."
    )]
    Variable(String),
    /// `sudo` and the like.
    #[display(
        "Commands cannot gain privileges. Only `sandbox = \"off\"` in the config allows sudo."
    )]
    Privileges,
    /// A sandbox of the command's own, which macOS cannot nest in ours.
    #[display(
        "macOS cannot nest a program's own sandbox in ours. Turn that one off, as with `swift \
         build --disable-sandbox`, or set `sandbox = \"off\"` in the config."
    )]
    NestedSandbox,
    /// More memory than this many MiB.
    #[display(
        "A command took more than {_0} MiB of memory, and was ended. If it needs that much, \
         raise `command_memory_mb` in the config."
    )]
    Memory(u32),
    /// A write that could not be recorded, for this reason.
    #[display("{_0}")]
    NotKept(String),
}

fn shown(path: &Path) -> String {
    reasonix_base::one_line(&path.to_string_lossy(), 200)
}

impl Obstacle {
    /// Whether it is a connection that was refused.
    pub fn is_connection(&self) -> bool {
        matches!(
            self,
            Self::Network | Self::LocalPort(_) | Self::LocalService | Self::MappedLoopback
        )
    }

    /// The file that was refused, if it is one.
    pub(crate) fn path(&self) -> Option<&PathBuf> {
        match self {
            Self::Outside(path)
            | Self::PackageStore(path)
            | Self::ReadOnly(path)
            | Self::RealProject(path)
            | Self::Protected(path)
            | Self::Credential(path)
            | Self::Hidden(path) => Some(path),
            _ => None,
        }
    }
}
