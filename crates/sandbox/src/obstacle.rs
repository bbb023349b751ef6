//! What the sandbox can put in a command's way, and the switch that lifts each.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Something that a command was denied. It displays as a sentence with the cause and the switch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// Another machine, or a name lookup.
    Network,
    /// A TCP port on which another program on this machine listens.
    LocalPort(u16),
    /// Another program's server, by a unix socket or on a port that is not known.
    LocalService,
    /// 127.0.0.1 by way of an IPv6 socket, which no rule of Seatbelt can tell from another machine.
    MappedLoopback,
    /// A write at this path, outside all that is writable.
    Outside(PathBuf),
    /// A write at this path, in a package manager's downloads.
    PackageStore(PathBuf),
    /// A write at this path, in the project of a read-only job.
    ReadOnly(PathBuf),
    /// A write at this path, in the real project, by a command that works in a copy or a shadow.
    RealProject(PathBuf),
    /// A write at this path, in version control's data or a host's config.
    Protected(PathBuf),
    /// `git stash`, which fails without a word.
    Stash,
    /// A credential, or our own config or state, at this path.
    Credential(PathBuf),
    /// A path that a `hide` glob matches.
    Hidden(PathBuf),
    /// An environment variable that looks secret.
    Variable(String),
    /// `sudo` and the like.
    Privileges,
    /// A sandbox of the command's own, which macOS cannot nest in ours.
    NestedSandbox,
    /// More memory than this many MiB.
    Memory(u32),
    /// A write that could not be recorded, for this reason.
    NotKept(String),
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

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |path: &std::path::Path| reasonix_base::one_line(&path.to_string_lossy(), 200);
        match self {
            Self::Network => {
                f.write_str("The sandbox blocks the network. The job's `network` argument allows it.")
            }
            Self::LocalPort(port) => write!(
                f,
                "The sandbox blocks local port {port}, where another program listens. Add {port} to \
                 `local_ports` in the config, or give the job `network`."
            ),
            Self::LocalService => f.write_str(
                "The sandbox blocks servers that this job did not start itself, on this machine too. \
                 The job's `network` argument allows them.",
            ),
            Self::MappedLoopback => f.write_str(
                "The macOS sandbox blocks 127.0.0.1 where a program dials it over IPv6, as gRPC does. \
                 Connect to `localhost` instead, or give the job `network`.",
            ),
            Self::Outside(path) => write!(
                f,
                "The sandbox allows writes only in the project and $TMPDIR. Add {} to `writable` in \
                 the config to allow it.",
                shown(path)
            ),
            Self::PackageStore(_) => f.write_str(
                "Package stores are read-only without the network. The job's `network` argument allows both.",
            ),
            Self::ReadOnly(_) => f.write_str(
                "This job is read-only (`read_only`): commands can write only under $TMPDIR.",
            ),
            Self::RealProject(path) => write!(
                f,
                "Commands work in a private copy, and cannot change the real project, here {}. Use a path \
                 relative to the job's directory. A folder that is only a symlink in the copy is the real one.",
                shown(path)
            ),
            Self::Protected(path) => write!(
                f,
                "Commands may read but not change .git and host-agent config, here {}, so leave commits, \
                 stashes and checkouts to the host. Only `sandbox = \"off\"` in the config allows it.",
                shown(path)
            ),
            Self::Stash => f.write_str(
                "Commands cannot change .git, so `git stash` did nothing; `git show HEAD:PATH` prints a \
                 committed file. Only `sandbox = \"off\"` in the config allows a stash.",
            ),
            Self::Credential(path) => write!(
                f,
                "The sandbox hides {}. Only `writable` or `sandbox` in the config reveals it.",
                shown(path)
            ),
            Self::Hidden(path) => write!(
                f,
                "{} is hidden from the worker, by `hide` in the config, an ignore file or a deny rule of Claude Code.",
                shown(path)
            ),
            Self::Variable(name) => write!(
                f,
                "{name} looks secret, so commands don't get it. Add it to `pass_env` in the config to pass it."
            ),
            Self::Privileges => f.write_str(
                "Commands cannot gain privileges. Only `sandbox = \"off\"` in the config allows sudo.",
            ),
            Self::NestedSandbox => f.write_str(
                "macOS cannot nest a program's own sandbox in ours. Turn that one off, as with \
                 `swift build --disable-sandbox`, or set `sandbox = \"off\"` in the config.",
            ),
            Self::Memory(limit) => write!(
                f,
                "A command took more than {limit} MiB of memory, and was ended. If it needs that \
                 much, raise `command_memory_mb` in the config."
            ),
            Self::NotKept(reason) => f.write_str(reason),
        }
    }
}
