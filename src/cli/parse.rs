//! From the process's arguments to a command, under whatever name the binary has.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

use clap::{CommandFactory, FromArgMatches};
use reasonix_ui::wording::program;

use super::args::Cli;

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
    let given: Vec<_> = env::args_os().collect();
    // Where that can't be done, the sandbox is all that hides this process.
    let _ = conceal_examples(&given);
    attempt(given.clone()).or_else(|error| {
        // A task such as "- fix this" looks like a flag. A mistyped flag must stay an error.
        let (sentences, mut words): (Vec<_>, Vec<_>) = given.into_iter().partition(is_sentence);
        words.push("--".into());
        words.extend(sentences);
        attempt(words).map_err(|_| error)
    })
}

/// Blanks each `--example` in the command line that `ps` shows, which a worker's commands can read
/// where there are no namespaces. Linux lets a process rewrite that through `/proc`.
fn conceal_examples(words: &[OsString]) -> Option<()> {
    let mut spans = Vec::new();
    let (mut offset, mut follows_flag) = (0, false);
    for word in words.iter().map(|word| word.as_encoded_bytes()) {
        if follows_flag || word.starts_with(b"--example=") {
            spans.push((offset, word.len()));
        }
        (offset, follows_flag) = (offset + word.len() as u64 + 1, word == b"--example");
    }
    spans.first()?;
    // `arg_start` is field 48 in proc(5), and the name in brackets is field 2.
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let start: u64 = stat.rsplit_once(") ")?.1.split(' ').nth(48 - 3)?.parse().ok()?;
    let mut memory = File::options().write(true).open("/proc/self/mem").ok()?;
    spans.into_iter().try_for_each(|(offset, length)| {
        memory.seek(SeekFrom::Start(start + offset)).ok()?;
        memory.write_all(&vec![b'*'; length]).ok()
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
