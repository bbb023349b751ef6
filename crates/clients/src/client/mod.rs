//! What we know of a client. Paths are templates for [`Environment::resolve`](crate::Environment::resolve).

mod defaults;
mod table;

use std::time::Duration;

use serde_json::Value;

use self::defaults::CLIENT;
pub(crate) use self::defaults::{
    EARLIER_TIMEOUT_SECONDS, SHARED_FILE, SHARED_SHAPE, TIMEOUT_SECONDS,
};
pub(crate) use self::table::{CLIENTS, DEFAULT_CLIENT, SHARED_CLIENT};
use crate::part::guide::Guide;
use crate::{Error, Result};

pub(crate) struct McpClient {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    aliases: &'static [&'static str],
    /// A program on `PATH` that shows the client is installed though it has never run.
    pub(crate) programs: &'static [&'static str],
    /// Each edition that exists is written; with none, the first.
    pub(crate) editions: &'static [Edition],
    /// Alternative names of the project's config file. The first is used unless another exists.
    pub(crate) project_files: &'static [&'static str],
    pub(crate) shape: Shape,
    pub(crate) hooks: Option<Hooks>,
    /// The client's own folder, for the user and for the project, if it reads skills from there.
    pub(crate) skills_under: Option<[&'static str; 2]>,
    /// The files that it gets there.
    pub(crate) guides: &'static [Guide],
    pub(crate) plugins: Option<Plugins>,
    pub(crate) approval: Approval,
    /// Files that only the Node server wrote to, and that the client doesn't read.
    pub(crate) legacy_files: &'static [&'static str],
    /// How its name starts in an MCP request, in lower case.
    mcp_names: &'static [&'static str],
    /// Seconds that a call may safely take with the client's default settings.
    default_wait: u64,
    /// Whether it starts a server where the user works. Editors often start one in their own folder.
    starts_in_project: bool,
    pub(crate) note: Option<&'static str>,
}

/// One of the forms in which a client is installed, such as VS Code Insiders.
pub(crate) struct Edition {
    pub(crate) directory: &'static str,
    /// Alternative names of its config file, relative to `directory` unless they are templates.
    pub(crate) files: &'static [&'static str],
}

/// A key of a server's entry, and its value.
pub(crate) type EntrySetting = (&'static str, fn() -> Value);

/// How a server's entry is written.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The path of the object that holds the servers.
    pub(crate) container: &'static [&'static str],
    pub(crate) kind: Option<&'static str>,
    /// Whether `command` is one list of the program and its arguments.
    pub(crate) command_is_list: bool,
    pub(crate) timeout: Option<Timeout>,
    /// The key of a list of variables that the client passes on by name.
    pub(crate) passed_variables: Option<&'static str>,
    /// Added unless the user has set them.
    pub(crate) settings: &'static [EntrySetting],
    /// A later version's shape, for a file that already has that container.
    pub(crate) newer: Option<&'static Shape>,
}

#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    /// Its path inside the entry.
    pub(crate) path: &'static [&'static str],
    pub(crate) units_per_second: u64,
    pub(crate) seconds: u64,
    /// The client's own limit, to which it lowers a longer timeout without a word.
    pub(crate) most_seconds: u64,
}

/// How a user lets a client call our tools without asking.
#[derive(Clone, Copy)]
pub(crate) enum Approval {
    /// By a setting in our entry.
    Setting(EntrySetting),
    /// By a rule in `permissions.allow`, in the file that has the hooks.
    Rule,
    /// Only in the client itself, as this says.
    ByHand(&'static str),
    /// It doesn't ask.
    Needless,
}

/// Where a client lists its enabled plugins.
#[derive(Clone, Copy)]
pub(crate) struct Plugins {
    pub(crate) user_file: &'static str,
    pub(crate) project_files: &'static [&'static str],
    pub(crate) key: &'static str,
    /// Whether an entry takes the place of a plugin's server of the same name. If not, both start.
    pub(crate) entry_wins: bool,
}

/// The moments at which a host calls us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookKind {
    /// A session starts.
    SessionStart,
    /// The user has sent a prompt.
    TurnStart,
    /// The host is about to call one of our tools, or to ask for approval of a plan.
    PreTool,
    /// One of our tools has replied, or the plan is approved.
    PostTool,
    /// The host is about to end its turn.
    Stop,
    /// The same moment, for a hook that runs in the background and can wake the host later.
    KeepWarm,
    /// A request to the host's model has failed for good.
    Quota,
    /// The user has pressed Esc.
    Interrupt,
}

#[derive(Clone, Copy)]
pub(crate) struct Hooks {
    pub(crate) user_file: &'static str,
    pub(crate) project_file: Option<&'static str>,
    pub(crate) dialect: Dialect,
    pub(crate) turn_event: &'static str,
    pub(crate) stop_event: &'static str,
    pub(crate) units_per_second: u64,
    pub(crate) windows_shell: WindowsShell,
    /// The hooks that are installed even while the review gate is off.
    pub(crate) always: &'static [HookKind],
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
pub(crate) fn find(name: &str) -> Result<&'static McpClient> {
    let plain = |name: &str| {
        name.to_lowercase().replace([' ', '-', '_', '.'], "").trim_end_matches("cli").to_owned()
    };
    let is_named = |client: &&McpClient| {
        [client.name, client.title]
            .iter()
            .chain(client.aliases)
            .any(|known| plain(known) == plain(name))
    };
    CLIENTS.iter().find(is_named).ok_or_else(|| Error::UnknownClient(name.to_owned()))
}

fn by_mcp_name(name: Option<&str>) -> &'static McpClient {
    let name = name.unwrap_or_default().to_lowercase();
    let is_named = |client: &&McpClient| client.mcp_names.iter().any(|it| name.starts_with(it));
    CLIENTS.iter().find(is_named).unwrap_or(&CLIENT)
}

/// How long one tool call may take in the client that gave this name, with its default settings.
pub fn tolerated_wait(mcp_client_name: Option<&str>) -> Duration {
    Duration::from_secs(by_mcp_name(mcp_client_name).default_wait)
}

/// Whether the client that gave this name starts its servers in the directory that its user chose.
pub fn starts_in_project(mcp_client_name: Option<&str>) -> bool {
    by_mcp_name(mcp_client_name).starts_in_project
}
