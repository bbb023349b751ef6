//! From the process's arguments to a command, under whatever name the binary has.

use std::env;
use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches};

use super::args::Cli;
use crate::wording::program;

/// The grammar, with help that calls the program what the user does.
pub(super) fn grammar() -> clap::Command {
    let rename = |command: clap::Command| match command.get_after_help().map(ToString::to_string) {
        Some(help) => command.after_help(help.replace("  reasonix ", &format!("  {} ", program()))),
        None => command,
    };
    rename(Cli::command()).bin_name(program()).mut_subcommands(rename)
}

pub(super) fn parse() -> Result<Cli, clap::Error> {
    let attempt =
        |words: Vec<OsString>| Cli::from_arg_matches(&grammar().try_get_matches_from(words)?);
    attempt(env::args_os().collect()).or_else(|error| {
        // A task such as "- fix this" looks like a flag. A mistyped flag must stay an error.
        let (sentences, mut words): (Vec<_>, Vec<_>) = env::args_os().partition(is_sentence);
        words.push("--".into());
        words.extend(sentences);
        attempt(words).map_err(|_| error)
    })
}

fn is_sentence(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    let name = word.split('=').next().unwrap_or_default();
    name.starts_with('-') && name.contains(|c: char| c.is_whitespace() || !c.is_ascii())
}

/// Whether arguments that don't parse were meant for `hook`.
pub(super) fn is_hook_call() -> bool {
    let grammar = Cli::command();
    let command = env::args_os().skip(1).find_map(|word| grammar.find_subcommand(word));
    command.is_some_and(|command| command.get_name() == "hook")
}
