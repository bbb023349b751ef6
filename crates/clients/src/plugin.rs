//! For a user who has both the plugin and a registration: the plugin's server and hooks give way to
//! the registered ones, and the registered skill and subagent to the plugin's.

use std::path::PathBuf;

use crate::client::{self, DEFAULT_CLIENT, HookKind};
use crate::document::ConfigDocument;
use crate::part::guide::Guide;
use crate::plan::{self, ConfigScope, Goal};
use crate::run::RegistrationRun;
use crate::status::{self, EntryState};
use crate::store::ReceiptStore;
use crate::{ClientEnvironment, FileOutcome, RegisterOptions, Result};

/// Whether our plugin started this process. Codex sets the variable too, for hooks.
fn is_caller(env: &ClientEnvironment) -> bool {
    env.resolve("$CLAUDE_PLUGIN_ROOT").is_some_and(|root| root.join(Guide::Skill.path()).exists())
}

/// Whether this is the plugin's server in a Claude Code that starts a registered one too.
pub fn repeats_server(env: &ClientEnvironment) -> bool {
    let Ok(claude) = client::find(DEFAULT_CLIENT) else { return false };
    let is_registered = |scope| {
        status::entries(env, claude, scope).iter().any(|it| it.state == EntryState::Registered)
    };
    // The user may have switched the registered one off, for this project.
    let is_switched_off = |path: &PathBuf| {
        let Ok(state) = ConfigDocument::open(path) else { return false };
        let project = &state.get(&["projects"])[&*env.project.to_string_lossy()];
        let lists = ["disabledMcpServers", "disabledMcpjsonServers"].map(|key| &project[key]);
        lists.iter().filter_map(|list| list.as_array()).flatten().any(|name| name == "reasonix")
    };
    is_caller(env)
        && env.variables.contains_key("CLAUDECODE")
        && (is_registered(ConfigScope::User) || is_registered(ConfigScope::Project))
        && !plan::possible_files(env, claude, ConfigScope::User).iter().any(is_switched_off)
}

/// Whether this is the plugin's hook in a client that runs a registered one for the same event.
pub fn repeats_hook(env: &ClientEnvironment, client: Option<&str>, event: HookKind) -> bool {
    let Ok(client) = client::find(client.unwrap_or(DEFAULT_CLIENT)) else { return false };
    is_caller(env)
        && ReceiptStore::peek(env).is_ok_and(|it| status::has_hook(env, client, event, &it))
}

/// If the plugin is the caller, removes the user's registered skill and subagent, unless they were
/// edited: a client would list both copies. Returns whether it removed any.
pub fn remove_repeated_guides(env: &ClientEnvironment, client: Option<&str>) -> Result<bool> {
    let client = client::find(client.unwrap_or(DEFAULT_CLIENT))?;
    let files = || plan::plan(env, client, ConfigScope::User, Goal::Handover);
    if !is_caller(env) || !files().iter().any(|file| file.path.exists()) {
        return Ok(false);
    }
    let report = RegistrationRun::start(env, &RegisterOptions::default(), Goal::Handover)?
        .client(client, ConfigScope::User);
    Ok(report.files.iter().any(|file| file.outcome == FileOutcome::Removed))
}
