//! What we know of a client. Paths are templates for [`Environment::resolve`](crate::Environment::resolve).

mod table;

use std::time::Duration;

use self::table::CLIENT;
pub(crate) use self::table::{CLIENTS, SHARED_CLIENT, SHARED_FILE, SHARED_SHAPE};
use crate::{Error, Result};

pub(crate) struct Client {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    aliases: &'static [&'static str],
    /// A program on `PATH` that shows the client is installed though it has never run.
    pub(crate) programs: &'static [&'static str],
    /// Each edition that exists is written; with none, the first.
    pub(crate) editions: &'static [Edition],
    /// Other names for one file: the first is used unless another exists.
    pub(crate) project_files: &'static [&'static str],
    pub(crate) shape: Shape,
    pub(crate) hooks: Option<Hooks>,
    /// The subagent's file, for the user and for the project.
    pub(crate) subagent: Option<[&'static str; 2]>,
    /// Files that only the Node server wrote to, and that the client doesn't read.
    pub(crate) legacy_files: &'static [&'static str],
    /// How its name starts in an MCP request.
    mcp_name: Option<&'static str>,
    /// Seconds that a call may safely take with the client's default settings.
    default_wait: u64,
    pub(crate) note: Option<&'static str>,
}

/// One installation or edition of a client.
pub(crate) struct Edition {
    pub(crate) directory: &'static str,
    /// Other names for one file, relative to `directory` unless they are templates.
    pub(crate) files: &'static [&'static str],
}

/// How a server's entry is written.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) container: &'static str,
    pub(crate) kind: Option<&'static str>,
    /// Whether `command` is one list of the program and its arguments.
    pub(crate) command_is_list: bool,
    pub(crate) timeout: Option<Timeout>,
    /// A list of variables that the client passes on by name.
    pub(crate) passed_variables: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    pub(crate) key: &'static str,
    pub(crate) units_per_second: u64,
    pub(crate) seconds: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Hooks {
    pub(crate) user_file: &'static str,
    pub(crate) project_file: Option<&'static str>,
    pub(crate) dialect: Dialect,
    pub(crate) stop_event: &'static str,
    pub(crate) units_per_second: u64,
    pub(crate) windows_shell: WindowsShell,
    /// Whether both hooks are installed even while the review gate is off.
    pub(crate) always: bool,
    pub(crate) note: Option<&'static str>,
}

/// Whose config layout and output format a client's hooks use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Claude,
    Cursor,
    Kimi,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WindowsShell {
    /// The client can start a program without one.
    None,
    PowerShell,
    Cmd,
}

/// The names that `--client` takes.
pub fn client_names() -> Vec<&'static str> {
    CLIENTS.iter().map(|client| client.name).collect()
}

/// Looks a client up by its name, title or an alias, whatever the case and punctuation.
pub(crate) fn find(name: &str) -> Result<&'static Client> {
    let plain = |name: &str| {
        name.to_lowercase().replace([' ', '-', '_', '.'], "").trim_end_matches("cli").to_owned()
    };
    let is_named = |client: &&Client| {
        [client.name, client.title]
            .iter()
            .chain(client.aliases)
            .any(|known| plain(known) == plain(name))
    };
    CLIENTS.iter().find(is_named).ok_or_else(|| Error::UnknownClient(name.to_owned()))
}

/// How long one tool call may take in the client that gave this name, with its default settings.
pub fn tolerated_wait(mcp_client_name: Option<&str>) -> Duration {
    let name = mcp_client_name.unwrap_or_default().to_lowercase();
    let client = CLIENTS
        .iter()
        .find(|client| client.mcp_name.is_some_and(|prefix| name.starts_with(prefix)));
    Duration::from_secs(client.unwrap_or(&CLIENT).default_wait)
}
