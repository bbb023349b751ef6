//! What is registered where. Reads, and never writes.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::client::{CLIENTS, HookKind, McpClient, SHARED_CLIENT};
use crate::document::ConfigDocument;
use crate::part::entry::{Owner, ServerEntry};
use crate::plan::{self, ConfigScope};
use crate::report::{lossy, lossy_option};
use crate::store::ReceiptStore;
use crate::{ClientEnvironment, Result};

/// One client's registration.
#[derive(Debug, Serialize)]
pub struct ClientStatus {
    /// The name for people: `Claude Code`.
    pub client: &'static str,
    /// The name for `--client`: `claude-code`.
    pub name: &'static str,
    /// Whether the client was found on this machine.
    pub installed: bool,
    /// Whether it has an entry of ours whose command exists, or our plugin.
    pub registered: bool,
    /// The file of its first entry.
    #[serde(
        rename = "configPath",
        skip_serializing_if = "Option::is_none",
        serialize_with = "lossy_option"
    )]
    pub config_path: Option<PathBuf>,
    /// The first problem among its entries, with the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether our plugin is enabled in it.
    pub plugin: bool,
    /// Whether our stop hook is installed.
    pub stop_hook: bool,
    /// The user's entries, then the project's.
    pub entries: Vec<EntryStatus>,
}

/// A file with an entry named `reasonix`, or one that cannot be read.
#[derive(Debug, Serialize)]
pub struct EntryStatus {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Whether it is the project's.
    pub project: bool,
    /// What is in it.
    pub state: EntryState,
    /// The program that the entry starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What is wrong, with the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// The state of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    /// Ours, and its command exists.
    Registered,
    /// Ours, but its command is gone.
    CommandMissing,
    /// It starts the Node server that this program replaces.
    NodeServer,
    /// It starts some other server.
    Foreign,
    /// The file cannot be read or parsed.
    Unreadable,
}

/// The registration of every client, installed or not.
pub fn status(env: &ClientEnvironment) -> Result<Vec<ClientStatus>> {
    let store = ReceiptStore::peek(env)?;
    Ok(CLIENTS.iter().map(|client| client_status(env, client, &store)).collect())
}

fn client_status(
    env: &ClientEnvironment,
    client: &McpClient,
    store: &ReceiptStore,
) -> ClientStatus {
    let mut found = entries(env, client, ConfigScope::User);
    let legacy_files = client.legacy_files.iter().filter_map(|file| env.resolve(file));
    found.extend(
        legacy_files
            .filter_map(|path| entry(env, client, ConfigScope::User, path))
            .filter(|entry| entry.state == EntryState::NodeServer),
    );
    let in_project = entries(env, client, ConfigScope::Project);
    let installed =
        plan::is_installed(env, client) || client.name == SHARED_CLIENT && !in_project.is_empty();
    // The shared file says nothing about a client that isn't here.
    if installed || client.project_files != [crate::client::SHARED_FILE] {
        found.extend(in_project);
    }
    let plugin = plan::has_plugin(env, client, ConfigScope::Project);
    ClientStatus {
        client: client.title,
        name: client.name,
        installed,
        registered: plugin || found.iter().any(|entry| entry.state == EntryState::Registered),
        config_path: found.first().map(|entry| entry.path.clone()),
        reason: found.iter().find_map(|entry| entry.problem.clone()),
        plugin,
        stop_hook: plugin || has_hook(env, client, HookKind::Stop, store),
        entries: found,
    }
}

pub(crate) fn entries(
    env: &ClientEnvironment,
    client: &McpClient,
    scope: ConfigScope,
) -> Vec<EntryStatus> {
    plan::possible_files(env, client, scope)
        .into_iter()
        .filter_map(|path| entry(env, client, scope, path))
        .collect()
}

pub(crate) fn has_hook(
    env: &ClientEnvironment,
    client: &McpClient,
    event: HookKind,
    store: &ReceiptStore,
) -> bool {
    let scopes = [ConfigScope::User, ConfigScope::Project].into_iter();
    scopes.filter_map(|scope| plan::hook(env, client, scope, event)).any(|(path, hook)| {
        ConfigDocument::open(&path)
            .is_ok_and(|file| hook.is_installed(&file, &store.receipt(&path)))
    })
}

fn entry(
    env: &ClientEnvironment,
    client: &McpClient,
    scope: ConfigScope,
    path: PathBuf,
) -> Option<EntryStatus> {
    let project = scope == ConfigScope::Project;
    let entry = match ConfigDocument::open(&path) {
        Ok(document) => ServerEntry::read(&document, &plan::shape(client, scope))?,
        Err(cause) => {
            return Some(EntryStatus {
                path,
                project,
                state: EntryState::Unreadable,
                command: None,
                problem: Some(cause),
            });
        }
    };
    let command = entry.words.first().cloned();
    let program = command.as_deref().unwrap_or_default();
    let exists = if Path::new(program).is_absolute() {
        Path::new(program).is_file()
    } else {
        program.contains(['$', '/']) || !env.programs(program).is_empty()
    };
    let fix = format!("run `reasonix register{}`", if project { " --project" } else { "" });
    let (state, problem) = match entry.owner {
        Owner::Us if exists => (EntryState::Registered, None),
        Owner::Us => {
            (EntryState::CommandMissing, Some(format!("its command {program:?} is gone; {fix}")))
        }
        Owner::NodeServer => (
            EntryState::NodeServer,
            Some(format!("it starts the Node version of this server; {fix}")),
        ),
        Owner::Other => (
            EntryState::Foreign,
            Some(format!("a different server has our name; rename it, then {fix}")),
        ),
    };
    Some(EntryStatus { path, project, state, command, problem })
}
