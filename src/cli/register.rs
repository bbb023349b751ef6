//! `reasonix register`, `unregister` and `status`.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reasonix_base::program;
use reasonix_clients::{
    ClientEnvironment, ClientOutcome, ClientReport, ClientStatus, EntryState, FileOutcome, Guides,
    RegisterOptions, RegistrationReport,
};
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::{Align, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Table, Terminal};

use super::args::Registration;
use super::{Console, render};

/// From the plugin's folder, so that both ways of installing give the same text.
const GUIDES: Guides = Guides {
    skill: include_str!("../../plugin/skills/reasonix/SKILL.md"),
    run_skill: include_str!("../../plugin/skills/reasonix-run/SKILL.md"),
    subagent: include_str!("../../plugin/agents/reasonix-rescue.md"),
};

type Edit =
    fn(&ClientEnvironment, &RegisterOptions) -> reasonix_clients::Result<RegistrationReport>;

impl Console {
    pub(super) fn register(
        &mut self,
        registration: Registration,
        approve: bool,
        shares_conversation: bool,
    ) -> Result<bool> {
        let (environment, mut options) = self.prepare(registration)?;
        options.approve = approve;
        options.command = own_command(&environment, options.dry_run)?;
        let report = self.edit(reasonix_clients::register, &environment, &options)?;

        let mut aside = self.aside();
        let any = |status| report.clients.iter().any(|client| client.status == status);
        let is_registered = any(ClientOutcome::Registered) || any(ClientOutcome::AlreadyRegistered);
        if !is_registered && !report.failed() && options.clients.is_empty() {
            let names = reasonix_clients::client_names().join(", ");
            aside.line(
                DOUBTFUL,
                format!("No MCP client was found. Name one with --client: {names}."),
            )?;
        }
        // To be asked for a client and register none is a failure, whatever the reason.
        let is_done = !report.failed() && (is_registered || options.clients.is_empty());
        if options.dry_run {
            return Ok(is_done);
        }
        self.provide_key().context("Your API key was not saved")?;
        aside.warnings(self.offer_sandbox_off()?.as_slice())?;
        let reads_its_log = |it: &ClientReport| matches!(it.name, "claude-code" | "codex");
        let mut present = report.clients.iter().filter(|it| it.status != ClientOutcome::Skipped);
        if shares_conversation {
            self.save_sharing(true)?;
        } else if present.any(reads_its_log) {
            self.offer_sharing()?;
        }
        if any(ClientOutcome::Registered) && !self.json {
            aside.line(PLAIN, "Restart your clients to load the server.")?;
            aside.steps([Step::new("To check that all works", "setup")])?;
        }
        Ok(is_done)
    }

    pub(super) fn unregister(&mut self, registration: Registration) -> Result<bool> {
        let (environment, options) = self.prepare(registration)?;
        let report = self.edit(reasonix_clients::unregister, &environment, &options)?;
        let mut aside = self.aside();
        if !report.failed() && report.clients.iter().all(|client| client.files.is_empty()) {
            aside.line(PLAIN, "There is nothing to remove.")?;
        }
        let clients = reasonix_clients::status(&environment)?;
        let mut entries = clients.iter().flat_map(|client| &client.entries);
        if options.clients.is_empty()
            && !options.project
            && entries.any(|entry| entry.project && entry.state == EntryState::Registered)
        {
            aside.line(PLAIN, "This project's own entries stay. To remove them, add --project.")?;
        }
        let is_asked = |it: &&ClientStatus| report.clients.iter().any(|done| done.name == it.name);
        for client in clients.iter().filter(is_asked).filter(|client| client.plugin) {
            let text = format!("The plugin stays in {}. Remove it there.", client.client);
            aside.line(PLAIN, text)?;
        }
        Ok(!report.failed())
    }

    /// An entry may hold the only copy of a key, so that is saved before any file is edited.
    fn edit(
        &mut self,
        edit: Edit,
        environment: &ClientEnvironment,
        options: &RegisterOptions,
    ) -> Result<RegistrationReport> {
        let mut report = edit(environment, &RegisterOptions { dry_run: true, ..options.clone() })?;
        if !options.dry_run {
            if let Some(key) = &report.found_key {
                self.rescue_key(key).context(
                    "Nothing was changed, because the API key in a client's entry cannot be saved",
                )?;
            }
            report = edit(environment, options)?;
        }
        if self.json {
            return self.out.json(&report).map(|()| report);
        }
        if options.dry_run {
            self.out.line(DOUBTFUL, "A dry run: nothing is written.")?;
        }
        let idle = [ClientOutcome::Skipped, ClientOutcome::NotRegistered];
        let is_news =
            |it: &&ClientReport| !options.clients.is_empty() || !idle.contains(&it.status);
        let mut said = HashSet::new();
        for client in report.clients.iter().filter(is_news) {
            self.print_client(client, options.dry_run)?;
            for note in client.notes.iter().filter(|note| said.insert(*note)) {
                render::indented(&mut self.out, PLAIN, note)?;
            }
        }
        Ok(report)
    }

    pub(super) fn status(&mut self) -> Result<bool> {
        let clients = reasonix_clients::status(&self.environment())?;
        if self.json {
            return self.out.json(&clients).map(|()| true);
        }
        let mut table = Table::new(&["CLIENT", "STATE", "FILE"].map(|title| (title, Align::Left)));
        let mut problems = Vec::new();
        let mut has_work = false;
        for client in &clients {
            let is_outdated = self.is_outdated(client);
            has_work |= is_outdated || client.installed && !client.registered;
            let (style, state) =
                match (client.registered, client.reason.is_some(), client.installed) {
                    (true, ..) if is_outdated => (DOUBTFUL, "registered, out of date"),
                    (true, ..) if client.plugin => (GOOD, "registered, with the plugin"),
                    (true, ..) => (GOOD, "registered"),
                    (false, true, _) => (BAD, "broken"),
                    (false, false, true) => (PLAIN, "not registered"),
                    (false, false, false) => (DIM, "not installed"),
                };
            let file = client.config_path.as_ref().map(|path| self.tilde(path)).unwrap_or_default();
            table.push([(PLAIN, client.client.into()), (style, state.into()), (DIM, file)]);
            problems
                .extend(client.reason.iter().map(|reason| format!("{}: {reason}", client.client)));
        }
        table.write(&mut self.out)?;
        self.out.warnings(&problems)?;
        if has_work {
            self.out.steps([Step::new("To register them", "register")])?;
        }
        Ok(true)
    }

    /// Whether registering the same command again would change the user's files.
    fn is_outdated(&self, client: &ClientStatus) -> bool {
        let mut ours = client.entries.iter().filter(|it| it.state == EntryState::Registered);
        let Some(command) = ours.find(|it| !it.project).and_then(|it| it.command.as_ref()) else {
            return false;
        };
        let clients = vec![client.name.to_owned()];
        let options =
            RegisterOptions { clients, dry_run: true, command: command.into(), ..self.options() };
        reasonix_clients::register(&self.environment(), &options).is_ok_and(|report| {
            report.clients.iter().any(|it| it.status == ClientOutcome::Registered)
        })
    }

    /// Saves the setting, and installs or removes the hooks. Returns whether all of that worked.
    pub(super) fn set_review_gate(&mut self, on: bool) -> Result<bool> {
        self.service.sources.save("review_gate", on)?;
        let environment = self.environment();
        let report =
            reasonix_clients::set_review_gate(&environment, &own_command(&environment, !on)?, on)?;
        let mut aside = Terminal::stderr();
        for client in &report.clients {
            let failure = client.reason.iter().filter(|_| client.status == ClientOutcome::Error);
            let remarks = failure.chain(&client.notes).cloned();
            aside.warnings(&remarks.collect::<Vec<_>>())?;
        }
        Ok(!report.failed())
    }

    pub(super) fn warn_if_gate_has_no_hook(&self) -> Result<()> {
        let statuses = reasonix_clients::status(&self.environment())?;
        if !statuses.iter().any(|client| client.stop_hook) {
            let warning =
                format!("No client has the gate's hook yet. Run `{} register`.", program());
            Terminal::stderr().warnings(&[warning])?;
        }
        Ok(())
    }

    /// Where a remark goes: with the rest, unless that is JSON.
    pub(super) fn aside(&self) -> Terminal {
        if self.json { Terminal::stderr() } else { Terminal::stdout() }
    }

    fn environment(&self) -> ClientEnvironment {
        let mut environment = self.service.clients();
        environment.secrets.extend(self.service.sources.saved_key().ok().flatten());
        if let Ok(config) = self.service.config() {
            environment.secrets.extend_from_slice(config.settings.redactor().secrets());
        }
        environment
    }

    fn prepare(
        &self,
        Registration { clients, project, dry_run }: Registration,
    ) -> Result<(ClientEnvironment, RegisterOptions)> {
        if project {
            self.service.directory(None)?;
        }
        Ok((self.environment(), RegisterOptions { clients, project, dry_run, ..self.options() }))
    }

    /// What follows from the config. A broken one must not keep anyone from registering.
    fn options(&self) -> RegisterOptions {
        let options = RegisterOptions { guides: GUIDES, ..RegisterOptions::default() };
        let Ok(config) = self.service.config() else { return options };
        // A stranger's project must not choose which of the user's variables a client passes on.
        let mut variables = Vec::new();
        if config.ensure_trusted().is_ok() {
            variables.extend(config.key_variables().map(String::from));
            variables.extend(config.settings.pass_env.iter().cloned());
        }
        RegisterOptions { review_gate: config.review_gate, variables, ..options }
    }

    fn print_client(&mut self, client: &ClientReport, dry_run: bool) -> Result<()> {
        let tense = |done: &str| if dry_run { format!("would be {done}") } else { done.into() };
        let (style, state) = match client.status {
            ClientOutcome::Registered => (GOOD, tense("registered")),
            ClientOutcome::AlreadyRegistered => (PLAIN, "already registered".into()),
            ClientOutcome::Unregistered => (GOOD, tense("unregistered")),
            ClientOutcome::NotRegistered => (DIM, "was not registered".into()),
            ClientOutcome::Skipped => {
                (DOUBTFUL, format!("skipped, as {}", client.reason.as_deref().unwrap_or_default()))
            }
            ClientOutcome::Error => (BAD, "failed".into()),
        };
        self.out.pieces(&[(BOLD, client.client), (PLAIN, ": "), (style, &state)])?;
        for file in &client.files {
            let verb = match &file.outcome {
                FileOutcome::Created => "create",
                FileOutcome::Updated => "update",
                FileOutcome::Removed => "remove",
                FileOutcome::Unchanged => continue,
                FileOutcome::Failed { cause, snippet } => {
                    render::indented(&mut self.out, PLAIN, cause)?;
                    if let Some(snippet) = snippet {
                        self.out.line(PLAIN, "  Fix that and try again, or add this by hand:")?;
                        for line in snippet.lines() {
                            self.out.unwrapped(&[(PLAIN, format!("  {line}"))])?;
                        }
                    }
                    continue;
                }
            };
            let (result, path) = (if dry_run { "" } else { "d" }, self.tilde(&file.path));
            self.out.line(DIM, format!("  {verb}{result} {path}"))?;
        }
        Ok(())
    }

    pub(super) fn tilde(&self, path: &Path) -> String {
        match path.strip_prefix(&self.service.sources.home) {
            Ok(rest) => Path::new("~").join(rest).display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// The path by which clients will start this binary.
fn own_command(environment: &ClientEnvironment, dry_run: bool) -> Result<PathBuf> {
    let exe = env::current_exe().context("Cannot find the path of this program")?;
    if dry_run {
        return Ok(reasonix_clients::stable_path(&exe, environment));
    }
    Ok(reasonix_clients::stable_command(&exe, environment)?)
}
