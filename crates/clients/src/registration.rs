//! `register`, `unregister` and the review gate: which clients each one concerns.

use std::path::Path;

use crate::client::{self, CLIENTS, HookKind, McpClient, SHARED_CLIENT};
use crate::plan::{self, ConfigScope, Goal};
use crate::run::RegistrationRun;
use crate::status::{self, EntryState};
use crate::{
    ClientEnvironment, ClientOutcome, ClientReport, Error, RegisterOptions, RegistrationReport,
    Result,
};

/// Adds the server to clients, or brings their entries up to date.
pub fn register(env: &ClientEnvironment, options: &RegisterOptions) -> Result<RegistrationReport> {
    ensure_absolute(&options.command)?;
    let RegisterOptions { review_gate, approve, .. } = *options;
    run_selected(env, options, Goal::Registered { review_gate, approve })
}

/// Removes all that [`register`] or the Node server added.
pub fn unregister(
    env: &ClientEnvironment,
    options: &RegisterOptions,
) -> Result<RegistrationReport> {
    run_selected(env, options, Goal::Unregistered)
}

/// Installs or removes the gate's hooks wherever the server is registered, for the user or this project.
/// Claude Code keeps its own, which do nothing while the gate is off.
pub fn set_review_gate(
    env: &ClientEnvironment,
    command: &Path,
    on: bool,
) -> Result<RegistrationReport> {
    ensure_absolute(command)?;
    let options = RegisterOptions { command: command.to_owned(), ..RegisterOptions::default() };
    let mut run = RegistrationRun::start(env, &options, Goal::Gate(on))?;
    let mut reports = Vec::new();
    for client in CLIENTS.iter().filter(|client| {
        client.hooks.is_some_and(|hooks| on || !hooks.always.contains(&HookKind::Stop))
    }) {
        let is_registered = |scope: &ConfigScope| {
            // Other clients write the shared file too, so it alone doesn't show that this one is in use.
            (*scope == ConfigScope::User || plan::is_installed(env, client))
                && status::entries(env, client, *scope)
                    .iter()
                    .any(|entry| entry.state == EntryState::Registered)
        };
        // One hook is enough: a second would review every stop twice.
        let scopes = [ConfigScope::User, ConfigScope::Project]
            .into_iter()
            .filter(is_registered)
            .take(if on { 1 } else { 2 });
        reports.extend(scopes.map(|scope| run.client(client, scope)));
    }
    Ok(run.finish(reports))
}

fn ensure_absolute(command: &Path) -> Result<()> {
    if !command.is_absolute() || command.to_str().is_none() {
        return Err(Error::BadCommand(command.to_owned()));
    }
    Ok(())
}

fn run_selected(
    env: &ClientEnvironment,
    options: &RegisterOptions,
    goal: Goal,
) -> Result<RegistrationReport> {
    let named = options
        .clients
        .iter()
        .map(|name| Ok(client::find(name)?.name))
        .collect::<Result<Vec<_>>>()?;
    let mut run = RegistrationRun::start(env, options, goal)?;
    let mut reports = Vec::new();
    for client in CLIENTS.iter().filter(|client| named.is_empty() || named.contains(&client.name)) {
        let is_shared = client.name == SHARED_CLIENT;
        let scope =
            if options.project || is_shared { ConfigScope::Project } else { ConfigScope::User };
        let is_named = !named.is_empty();
        reports.push(if scope == ConfigScope::Project && client.project_files.is_empty() {
            skipped(client, "it has no project config; leave out --project")
        } else if is_shared && !is_named && !options.project && !has_legacy_entry(env, client) {
            skipped(client, "it needs --project")
        } else if !is_shared
            && !is_named
            && goal != Goal::Unregistered
            && !plan::is_installed(env, client)
        {
            skipped(client, "it isn't installed")
        } else {
            run.client(client, scope)
        });
    }
    Ok(run.finish(reports))
}

/// The project's entry would hide the user's, so the Node server's is replaced even unasked.
fn has_legacy_entry(env: &ClientEnvironment, client: &McpClient) -> bool {
    status::entries(env, client, ConfigScope::Project)
        .iter()
        .any(|entry| entry.state == EntryState::NodeServer)
}

fn skipped(client: &McpClient, reason: &str) -> ClientReport {
    let reason = Some(reason.to_owned());
    ClientReport {
        client: client.title,
        name: client.name,
        status: ClientOutcome::Skipped,
        reason,
        files: Vec::new(),
        notes: Vec::new(),
    }
}
