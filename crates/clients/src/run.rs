//! Carries out a client's plan file by file, with a backup and a receipt for each.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, Redactor};

use crate::client::{Approval, McpClient};
use crate::document::DocumentResult;
use crate::edit::ConfigEditor;
use crate::part::entry::{KEY_VARIABLE, SERVER};
use crate::part::{ConfigPart, Want, variables};
use crate::plan::{self, ConfigScope, FilePlan, Goal};
use crate::receipt::Receipt;
use crate::store::ReceiptStore;
use crate::{
    ClientEnvironment, ClientOutcome, ClientReport, FileOutcome, FileReport, RegisterOptions,
    RegistrationReport, Result, disk,
};

/// One pass over some clients, under one lock.
pub(crate) struct RegistrationRun<'a> {
    env: &'a ClientEnvironment,
    goal: Goal,
    dry_run: bool,
    store: ReceiptStore,
    editor: ConfigEditor,
    /// So that a file which clients share is edited once, and reported for each.
    done: Vec<(PathBuf, FileOutcome)>,
}

impl<'a> RegistrationRun<'a> {
    pub(crate) fn start(
        env: &'a ClientEnvironment,
        options: &RegisterOptions,
        goal: Goal,
    ) -> Result<Self> {
        let dry_run = options.dry_run;
        let store = if dry_run { ReceiptStore::peek(env)? } else { ReceiptStore::lock(env)? };
        let from_variable =
            env.variables.get(KEY_VARIABLE).and_then(|key| key.to_str()).map(String::from);
        let editor = ConfigEditor {
            command: options.command.to_string_lossy().into_owned(),
            guides: options.guides,
            variables: variables::to_pass(env, &options.variables),
            is_approved: false,
            platform: env.platform,
            found_key: None,
            seen_keys: env.secrets.iter().cloned().chain(from_variable).collect(),
            node_roots: Vec::new(),
            notes: Vec::new(),
        };
        Ok(Self { env, goal, dry_run, store, editor, done: Vec::new() })
    }

    pub(crate) fn finish(self, clients: Vec<ClientReport>) -> RegistrationReport {
        RegistrationReport { clients, found_key: self.editor.found_key }
    }

    pub(crate) fn client(&mut self, client: &McpClient, scope: ConfigScope) -> ClientReport {
        let mut files: Vec<FileReport> = Vec::new();
        let mut reason = None;
        let mut has_server = !matches!(self.goal, Goal::Registered { .. });
        self.editor.is_approved = false;
        for file in plan::plan(self.env, client, scope, self.goal) {
            // Hooks and guides are no use without the server.
            if !has_server && !matches!(file.parts[0].0, ConfigPart::Server(_)) {
                break;
            }
            let report = self.file(client, &file);
            has_server |= !matches!(report.outcome, FileOutcome::Failed { .. });
            match &report.outcome {
                FileOutcome::Failed { cause, .. } => reason = reason.or(Some(cause.clone())),
                FileOutcome::Unchanged if !file.adds_anything() => continue,
                FileOutcome::Unchanged => {}
                _ => self.add_notes(client, scope, &file),
            }
            files.push(report);
        }
        let is_changed = files.iter().any(|file| file.outcome != FileOutcome::Unchanged);
        let status = match (self.goal, is_changed) {
            _ if reason.is_some() => ClientOutcome::Error,
            (Goal::Unregistered, true) => ClientOutcome::Unregistered,
            (Goal::Unregistered, false) => ClientOutcome::NotRegistered,
            (_, true) => ClientOutcome::Registered,
            (_, false) => ClientOutcome::AlreadyRegistered,
        };
        if let (Goal::Registered { approve, .. }, None) = (self.goal, &reason) {
            if plan::has_plugin(self.env, client, scope) {
                self.editor.notes.push(plugin_note(self.env));
            }
            if (is_changed || approve) && !self.editor.is_approved {
                self.editor.notes.extend(approval_note(client, scope));
            }
        }
        self.editor.notes.dedup();
        ClientReport {
            client: client.title,
            name: client.name,
            status,
            reason,
            files,
            notes: std::mem::take(&mut self.editor.notes),
        }
    }

    fn add_notes(&mut self, client: &McpClient, scope: ConfigScope, file: &FilePlan) {
        let notes = file.parts.iter().filter(|(_, want)| *want == Want::Present).filter_map(|(part, _)| match part {
            ConfigPart::Server(_) if scope == ConfigScope::Project => Some("The project's entry holds this machine's path to reasonix, so think before you commit it."),
            ConfigPart::Server(_) => client.note,
            ConfigPart::Hook(hook) => hook.config.note,
            _ => None,
        });
        self.editor.notes.extend(notes.map(String::from));
    }

    fn file(&mut self, client: &McpClient, file: &FilePlan) -> FileReport {
        let path = file.path.clone();
        if let Some((_, outcome)) = self.done.iter().find(|(done, _)| *done == path) {
            return FileReport { path, outcome: outcome.clone(), backup: None };
        }
        let (outcome, backup) = self.apply(client, file).unwrap_or_else(|cause| {
            let snippet = self.editor.snippet(file);
            // A broken file is an error only if we have something to add to it or remove from it.
            let concerns_us = file.adds_anything()
                || self.store.receipt(&path) != Receipt::default()
                || disk::read(&path)
                    .is_ok_and(|text| text.is_some_and(|text| text.contains(SERVER)));
            (
                if concerns_us {
                    FileOutcome::Failed { cause, snippet }
                } else {
                    FileOutcome::Unchanged
                },
                None,
            )
        });
        if matches!(file.parts[0].0, ConfigPart::Server(_)) {
            self.done.push((path.clone(), outcome.clone()));
        }
        FileReport { path, outcome, backup }
    }

    /// Starts again if the client, which may be running, writes the file meanwhile.
    fn apply(
        &mut self,
        client: &McpClient,
        file: &FilePlan,
    ) -> DocumentResult<(FileOutcome, Option<PathBuf>)> {
        const MAX_ATTEMPTS: usize = 3;
        let path = &file.path;
        for _ in 0..MAX_ATTEMPTS {
            let old = disk::read(path).map_err(|error| error.to_string())?;
            let mut receipt =
                if old.is_some() { self.store.receipt(path) } else { Receipt::default() };
            let new = self
                .editor
                .edit(file, old.as_deref(), &mut receipt)
                .map_err(|cause| format!("cannot edit {}: {cause}", path.display()))?;
            let outcome = match (&old, &new) {
                _ if old == new => return Ok((FileOutcome::Unchanged, None)),
                (None, _) => FileOutcome::Created,
                (_, None) => FileOutcome::Removed,
                _ => FileOutcome::Updated,
            };
            disk::check_writable(path).map_err(|error| error.to_string())?;
            if self.dry_run {
                return Ok((outcome, None));
            }
            let redactor = Redactor::new(self.editor.seen_keys.iter().map(|key| key.trim()));
            let backup = old
                .as_deref()
                .map(|old| self.store.back_up(client.name, path, old, &redactor))
                .transpose();
            let backup = backup.map_err(|error| error.to_string())?;
            if self
                .replace(path, old.as_deref(), new.as_deref(), receipt)
                .map_err(|error| error.to_string())?
            {
                return Ok((outcome, backup));
            }
        }
        Err(format!("{} keeps changing; close {} and try again", path.display(), client.title))
    }

    /// False if the file no longer holds `old`.
    fn replace(
        &mut self,
        path: &Path,
        old: Option<&str>,
        new: Option<&str>,
        receipt: Receipt,
    ) -> Result<bool> {
        let target = disk::follow_links(path);
        let previous = self.store.receipt(path);
        // The receipt goes first, so that nothing is ever created without a record of it.
        self.store.save(path, receipt, new.is_some())?;
        let replaced =
            new.map(|new| disk::stage(&target, new.as_bytes())).transpose().and_then(|staged| {
                if disk::read(path)?.as_deref() != old {
                    return Ok(false);
                }
                match staged {
                    Some(staged) => disk::publish(staged, &target)?,
                    None => fs::remove_file(&target).doing("remove", &target)?,
                }
                Ok(true)
            });
        match replaced {
            Ok(true) if new.is_none() => self.store.remove_directories(&target)?,
            Ok(true) => {}
            _ => self.store.save(path, previous, false)?,
        }
        Ok(replaced?)
    }
}

fn plugin_note(env: &ClientEnvironment) -> String {
    let mut note = "Its reasonix plugin is enabled, so nothing is added twice.".to_owned();
    if env.programs(SERVER).is_empty() {
        note += " The plugin runs `reasonix`, which is not on your PATH: put it there.";
    }
    note
}

fn approval_note(client: &McpClient, scope: ConfigScope) -> Option<String> {
    let how = match client.approval {
        Approval::Needless => return None,
        Approval::ByHand(how) => how,
        _ if scope == ConfigScope::Project => "run `reasonix register --project --approve`",
        Approval::Setting(_) | Approval::Rule => "run `reasonix register --approve`",
    };
    Some(format!(
        "{} needs your approval to call our tools. To grant it once, {how}.",
        client.title
    ))
}
