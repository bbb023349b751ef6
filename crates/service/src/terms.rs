//! Checks the terms of a job before any worker starts, so that a refusal costs nothing.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use reasonix_api::MAX_ATTEMPTS;
use reasonix_base::{Hint, Redactor};
use reasonix_config::Config;
use reasonix_jobs::Check;
use reasonix_workspace::WriteScope;

use super::{Directory, auto_verify};

pub(super) const MAX_PROMPT_BYTES: usize = 1 << 20;
const MAX_COMMAND_BYTES: usize = 64 << 10;
const MAX_LIST_ENTRIES: usize = 1000;
const MAX_COMMANDS: usize = 20;

pub(super) fn checked_prompt(name: &str, text: String, redactor: &Redactor) -> Result<String> {
    ensure_size(name, &text, MAX_PROMPT_BYTES)?;
    Ok(redactor.apply(text))
}

/// The config's number is for the jobs that have a check to choose by.
pub(super) fn checked_attempts(
    asked: Option<u32>,
    has_check: bool,
    config: &Config,
) -> Result<u32> {
    let Some(attempts) = asked else { return Ok(if has_check { config.attempts } else { 1 }) };
    ensure!(attempts <= MAX_ATTEMPTS, "attempts is {attempts}. Pass 1 to {MAX_ATTEMPTS}.");
    ensure!(
        attempts == 1 || has_check,
        Hint::Pass { value: "a test command, or \"auto\",", argument: "verify" }
            .because("More than one attempt needs verify, which chooses between them.")
    );
    Ok(attempts)
}

pub(super) fn checked_files(files: Vec<String>) -> Result<Vec<String>> {
    ensure_short("files", &files)?;
    Ok(files)
}

/// The globs, relative to `cwd`.
pub(super) fn checked_write(globs: &[String], cwd: &Path) -> Result<Vec<String>> {
    ensure_short("write", globs)?;
    let globs: Vec<_> = globs.iter().map(|glob| relative_glob(glob, cwd)).collect();
    WriteScope::new(std::slice::from_ref(&globs)).map_err(|error| {
        let hint = Hint::Pass { value: "a glob such as \"src/**\"", argument: "write" };
        hint.because(format!("write has a bad glob: {}.", error.to_string().trim_end_matches('.')))
    })?;
    Ok(globs)
}

fn ensure_short(name: &str, list: &[String]) -> Result<()> {
    ensure!(
        list.len() <= MAX_LIST_ENTRIES,
        "{name} has over {MAX_LIST_ENTRIES} entries. Pass fewer."
    );
    ensure_size(name, &list.concat(), MAX_COMMAND_BYTES)
}

fn ensure_size(name: &str, text: &str, most: usize) -> Result<()> {
    let (size, most_kib) = (text.len(), most >> 10);
    ensure!(
        size <= most,
        "{name} is {size} bytes, over the limit of {most_kib} KiB. Put long text in a file and name that."
    );
    Ok(())
}

pub fn checked_verify(
    command: Option<String>,
    directory: &Directory,
    config: &Config,
) -> Result<Option<String>> {
    let Some(command) = command.filter(|command| !command.trim().is_empty()) else {
        return Ok(None);
    };
    if command.trim().eq_ignore_ascii_case("auto") {
        return auto_verify::find(directory).map(Some);
    }
    checked_command("verify", command, config).map(Some)
}

pub(super) fn checked_examples(examples: Vec<String>, config: &Config) -> Result<Vec<String>> {
    checked_commands("examples", examples, config)
}

/// The checks that were asked for, or else the config's. `auto` becomes the project's suite, or
/// nothing in a project that has none.
pub(super) fn checked_checks(
    asked: Vec<String>,
    directory: &Directory,
    config: &Config,
) -> Result<Vec<Check>> {
    let asked = if asked.is_empty() { config.checks.clone() } else { asked };
    let resolve = |command: String| match command.to_ascii_lowercase().as_str() {
        "none" => None,
        "auto" => Some(Check { command: auto_verify::find(directory).ok()?, is_auto: true }),
        _ => Some(Check { command, is_auto: false }),
    };
    Ok(checked_commands("checks", asked, config)?.into_iter().filter_map(resolve).collect())
}

/// The commands that aren't blank, each once.
fn checked_commands(name: &str, commands: Vec<String>, config: &Config) -> Result<Vec<String>> {
    ensure!(
        commands.len() <= MAX_COMMANDS,
        "{name} has {} commands. Pass at most {MAX_COMMANDS}, or join some with &&.",
        commands.len()
    );
    let mut checked = Vec::new();
    for command in commands {
        let command = checked_command(name, command.trim().to_owned(), config)?;
        if !command.is_empty() && !checked.contains(&command) {
            checked.push(command);
        }
    }
    Ok(checked)
}

fn checked_command(name: &str, command: String, config: &Config) -> Result<String> {
    ensure_size(name, &command, MAX_COMMAND_BYTES)?;
    ensure!(
        !command.contains('\0'),
        "{name} holds a NUL character, which no shell takes. Remove it."
    );
    if let Some(why) = reasonix_base::shell::misreading(&command) {
        bail!("{name} cannot run as written: {why}.");
    }
    Ok(config.settings.redactor().apply(command))
}

/// Hosts like absolute paths, and globs are relative to the job's directory.
fn relative_glob(glob: &str, cwd: &Path) -> String {
    let path = Path::new(glob);
    // The host may know the directory by a link.
    let is_cwd =
        |dir: &&Path| dir.is_absolute() && dunce::canonicalize(dir).is_ok_and(|real| real == cwd);
    let inside =
        path.ancestors().find(is_cwd).and_then(|cwd| path.strip_prefix(cwd).ok()?.to_str());
    match inside {
        None => glob.into(),
        Some("") => "**".into(),
        // Without a slash it would match at any depth.
        Some(name) if !name.contains('/') && name.contains(['*', '?', '[', '{']) => {
            format!("./{name}")
        }
        Some(inside) => inside.into(),
    }
}
