//! `reasonix register`, `unregister` and `status`.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};
use reasonix_clients::{ClientOutcome, Environment, FileOutcome, Options, Report};
use reasonix_llm::Endpoint;

use super::args::Registration;
use super::{Console, render};
use crate::config::variable;
use crate::terminal::{Align, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Table, Terminal};

impl Console {
    pub(super) fn register(&mut self, registration: Registration) -> Result<bool> {
        let dry_run = registration.dry_run;
        let (environment, mut options) = self.prepare(registration)?;
        options.command = own_command(&environment, dry_run)?;
        let report = reasonix_clients::register(&environment, &options)?;
        let key_note = if dry_run { None } else { self.keep_key(report.found_key.clone())? };
        self.print_report(&report, dry_run)?;

        let mut aside = if self.json { Terminal::stderr() } else { Terminal::stdout() };
        key_note.iter().try_for_each(|note| aside.line(PLAIN, note))?;
        if report.clients.iter().all(|client| client.status == ClientOutcome::Skipped) {
            let names = reasonix_clients::client_names().join(", ");
            aside.line(
                DOUBTFUL,
                format!("No MCP client was found. Name one with --client: {names}."),
            )?;
        } else if !dry_run && !self.json {
            aside.line(PLAIN, "Restart your clients to load the server.")?;
            render::next(&mut aside, ["setup".into()])?;
        }
        Ok(!report.failed())
    }

    pub(super) fn unregister(&mut self, registration: Registration) -> Result<bool> {
        let (environment, options) = self.prepare(registration)?;
        let report = reasonix_clients::unregister(&environment, &options)?;
        // It may have been the only copy.
        if let Some(key) = report.found_key.as_ref().filter(|_| !options.dry_run)
            && self.service.sources.saved_key()?.is_none()
        {
            Terminal::stderr().line(PLAIN, self.save_key(key)?)?;
        }
        self.print_report(&report, options.dry_run)?;
        Ok(!report.failed())
    }

    pub(super) fn status(&mut self) -> Result<bool> {
        let clients = reasonix_clients::status(&self.environment())?;
        if self.json {
            return self.out.json(&clients).map(|()| true);
        }
        let mut table = Table::new(&["CLIENT", "STATE", "FILE"].map(|title| (title, Align::Left)));
        let mut problems = Vec::new();
        for client in &clients {
            let (style, state) =
                match (client.registered, client.reason.is_some(), client.installed) {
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
        Ok(self.out.warnings(&problems).map(|()| true)?)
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
            let remarks = failure.chain(&client.notes).map(|it| format!("{}: {it}", client.client));
            aside.warnings(&remarks.collect::<Vec<_>>())?;
        }
        Ok(!report.failed())
    }

    fn environment(&self) -> Environment {
        let sources = &self.service.sources;
        let project =
            self.service.project().or_else(|| env::current_dir().ok()).unwrap_or_default();
        let mut environment =
            Environment::current(sources.home.clone(), project, sources.store.path().into());
        environment.secrets.extend(sources.saved_key().ok().flatten());
        environment
    }

    fn prepare(
        &self,
        Registration { clients, project, dry_run }: Registration,
    ) -> Result<(Environment, Options)> {
        if project {
            self.service.place(None)?;
        }
        let review_gate = self.service.config().is_ok_and(|config| config.review_gate);
        Ok((
            self.environment(),
            Options { clients, project, dry_run, command: PathBuf::new(), review_gate },
        ))
    }

    /// Several clients strip the key from the environment, so the server needs its own copy.
    fn keep_key(&self, found: Option<String>) -> Result<Option<String>> {
        let saved = self.service.sources.saved_key()?;
        let key = variable("DEEPSEEK_API_KEY").or(found.filter(|_| saved.is_none()));
        if let Some(key) = key {
            return (Some(&key) != saved.as_ref()).then(|| self.save_key(&key)).transpose();
        }
        if self.service.sources.load(None)?.ensure_key().is_ok() {
            return Ok(None);
        }
        let typed = match io::stdin().is_terminal() && !self.json {
            true => rpassword::prompt_password("DeepSeek API key (hidden; Enter skips): ")?,
            false => String::new(),
        };
        Ok(Some(match typed.trim() {
            "" => {
                "No API key is saved yet. Set DEEPSEEK_API_KEY and run `reasonix register` again."
                    .into()
            }
            key => self.save_key(key)?,
        }))
    }

    fn save_key(&self, key: &str) -> Result<String> {
        let sources = &self.service.sources;
        Endpoint::new("http://localhost", Some(key.into()))?;
        sources.save("api_key", key)?;
        Ok(format!(
            "Saved your API key in {}, which only you can read.",
            self.tilde(&sources.user_file)
        ))
    }

    fn print_report(&mut self, report: &Report, dry_run: bool) -> Result<()> {
        if self.json {
            return self.out.json(report);
        }
        if dry_run {
            self.out.line(DOUBTFUL, "A dry run: nothing was written.")?;
        }
        for client in report.clients.iter().filter(|it| it.status != ClientOutcome::Skipped) {
            let state = match client.status {
                ClientOutcome::Registered => (GOOD, "registered"),
                ClientOutcome::AlreadyRegistered => (PLAIN, "already registered"),
                ClientOutcome::Unregistered => (GOOD, "unregistered"),
                ClientOutcome::NotRegistered | ClientOutcome::Skipped => {
                    (DIM, "was not registered")
                }
                ClientOutcome::Error => (BAD, "failed"),
            };
            self.out.pieces(&[(BOLD, client.client), (PLAIN, ": "), state])?;
            for file in &client.files {
                let verb = match &file.outcome {
                    FileOutcome::Created => "created",
                    FileOutcome::Updated => "updated",
                    FileOutcome::Removed => "removed",
                    FileOutcome::Unchanged => continue,
                    FileOutcome::Failed { cause, snippet } => {
                        let by_hand =
                            snippet.iter().map(|it| format!("\nOr add this by hand:\n{it}"));
                        render::indented(
                            &mut self.out,
                            PLAIN,
                            &by_hand.fold(cause.clone(), |all, it| all + &it),
                        )?;
                        continue;
                    }
                };
                let path = self.tilde(&file.path);
                self.out.line(DIM, format!("  {verb} {path}"))?;
            }
            render::indented(&mut self.out, PLAIN, &client.notes.join("\n"))?;
        }
        Ok(())
    }

    fn tilde(&self, path: &std::path::Path) -> String {
        match path.strip_prefix(&self.service.sources.home) {
            Ok(rest) => std::path::Path::new("~").join(rest).display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// The path by which clients will start this binary.
fn own_command(environment: &Environment, dry_run: bool) -> Result<PathBuf> {
    let exe = env::current_exe().context("Cannot find the path of this program")?;
    match dry_run {
        true => Ok(reasonix_clients::stable_path(&exe, environment)),
        false => Ok(reasonix_clients::stable_command(&exe, environment)?),
    }
}
