//! What a job's commands are allowed to do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The `sandbox` config key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Enforce as much as the system can, and run no command where that is nothing.
    #[default]
    Auto,
    /// Confine nothing, unless the job is read-only.
    Off,
}

/// The rights of one job's commands. Every path is absolute.
#[derive(Clone, Default)]
pub struct Policy {
    /// The directory that commands may change.
    pub project: PathBuf,
    /// Commands may not change the project either.
    pub read_only: bool,
    /// Commands may reach the network and the machine's own services.
    pub network: bool,
    /// This machine's TCP ports that commands may reach without `network`.
    pub local_ports: Vec<u16>,
    /// Whether commands are confined.
    pub mode: Mode,
    /// The most memory, in MiB, for one command with all its processes. `None` is half the machine's.
    pub memory_mb: Option<u32>,
    /// More paths that commands may change. Naming a credential path reveals it.
    pub writable: Vec<PathBuf>,
    /// Paths that commands may not read, besides [`credential_paths`](crate::credential_paths).
    pub hidden: Vec<PathBuf>,
    /// What the session's commands may not read.
    pub hide: reasonix_base::HideRules,
    /// A directory private to the job, created if missing. Commands write in its `tmp` folder.
    pub temp: PathBuf,
    /// A lasting directory for the project's build and package caches, created if missing.
    pub cache: PathBuf,
    /// Variables that count as part of our own environment.
    pub variables: BTreeMap<String, String>,
    /// Variables to pass although they look secret. A trailing `*` matches any ending.
    pub pass_env: Vec<String>,
    /// Values to keep out of the environment and the output. Those under 8 bytes are ignored.
    pub secrets: Vec<String>,
    /// A file, created if missing, on which each command holds a shared lock until its last process is gone.
    pub presence: Option<PathBuf>,
    /// The private copy of an isolated job.
    pub view: Option<View>,
}

/// A private checkout that commands work in, in place of the project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// The checkout. With [`Level::has_mount_view`](crate::Level::has_mount_view) it appears at the project's path.
    pub copy: PathBuf,
    /// Paths, relative to the project, that are shared with the real project. Shared files are
    /// read-only. Writes in a shared directory go to the copy's own directory, as the upper layer
    /// of an overlay.
    pub shared: Vec<PathBuf>,
    /// For the overlays' working files. It is on the copy's file system.
    pub scratch: PathBuf,
}
