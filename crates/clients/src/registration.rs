//! `register`, `unregister` and the review gate: which clients each one concerns.

use std::path::{Path, PathBuf};

use crate::client::{self, CLIENTS, Client, SHARED_CLIENT};
use crate::plan::{self, Goal, Scope};
use crate::run::Run;
use crate::status::{self, EntryState};
use crate::{ClientOutcome, ClientReport, Environment, Error, Report, Result};

/// What to register or unregister.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Names or aliases. Empty means the installed clients.
    pub clients: Vec<String>,
    /// Use the project's config files, not the user's.
    pub project: bool,
    /// Report what would change, and write nothing.
    pub dry_run: bool,
    /// The absolute path of our binary: see [`stable_command`](crate::stable_command). `unregister` ignores it.
    pub command: PathBuf,
    /// Whether clients other than Claude Code get the stop hook. `unregister` ignores it.
    pub review_gate: bool,
}

/// Adds the server to clients, or brings their entries up to date.
pub fn register(env: &Environment, options: &Options) -> Result<Report> {
    run_selected(
        env,
        options,
        absolute(&options.command)?,
        Goal::Registered { review_gate: options.review_gate },
    )
}

/// Removes all that [`register`] or the Node server added.
pub fn unregister(env: &Environment, options: &Options) -> Result<Report> {
    run_selected(env, options, "", Goal::Unregistered)
}

/// Installs or removes the stop hook wherever the server is registered, for the user or this project.
/// Claude Code keeps its hook, which does nothing while the gate is off.
pub fn set_review_gate(env: &Environment, command: &Path, on: bool) -> Result<Report> {
    let mut run = Run::start(env, absolute(command)?, Goal::Gate(on), false)?;
    let mut reports = Vec::new();
    for client in
        CLIENTS.iter().filter(|client| client.hooks.is_some_and(|hooks| on || !hooks.always))
    {
        let is_registered = |scope: &Scope| {
            // Other clients write the shared file too, so it alone doesn't show that this one is in use.
            (*scope == Scope::User || plan::is_installed(env, client))
                && status::entries(env, client, *scope)
                    .iter()
                    .any(|entry| entry.state == EntryState::Registered)
        };
        // One hook is enough: a second would review every stop twice.
        let scopes = [Scope::User, Scope::Project].into_iter().filter(is_registered).take(if on {
            1
        } else {
            2
        });
        reports.extend(scopes.map(|scope| run.client(client, scope)));
    }
    Ok(run.finish(reports))
}

fn absolute(command: &Path) -> Result<&str> {
    command
        .to_str()
        .filter(|_| command.is_absolute())
        .ok_or_else(|| Error::BadCommand(command.to_owned()))
}

fn run_selected(env: &Environment, options: &Options, command: &str, goal: Goal) -> Result<Report> {
    let named = options
        .clients
        .iter()
        .map(|name| Ok(client::find(name)?.name))
        .collect::<Result<Vec<_>>>()?;
    let mut run = Run::start(env, command, goal, options.dry_run)?;
    let mut reports = Vec::new();
    for client in CLIENTS.iter().filter(|client| named.is_empty() || named.contains(&client.name)) {
        let is_shared = client.name == SHARED_CLIENT;
        let scope = if options.project || is_shared { Scope::Project } else { Scope::User };
        let is_named = !named.is_empty();
        reports.push(if scope == Scope::Project && client.project_files.is_empty() {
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
fn has_legacy_entry(env: &Environment, client: &Client) -> bool {
    status::entries(env, client, Scope::Project)
        .iter()
        .any(|entry| entry.state == EntryState::NodeServer)
}

fn skipped(client: &Client, reason: &str) -> ClientReport {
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
