//! From the process's arguments to a command, under whatever name the binary has.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use reasonix_base::closest;

use super::args::Cli;
use super::help;

/// The grammar, with its help.
pub(super) fn grammar() -> clap::Command {
    help::add_to(Cli::command())
}

pub(super) fn parse() -> Result<Cli, clap::Error> {
    let attempt = |words: Vec<OsString>| {
        let matches = grammar().try_get_matches_from(words).map_err(with_suggestion)?;
        ensure_text_is_in_one_piece(&matches)?;
        Cli::from_arg_matches(&matches)
    };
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

/// Suggests `run` for `rnu`. clap's own measure misses swapped letters in a short name.
fn with_suggestion(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) {
        let grammar = Cli::command();
        let names = grammar.get_subcommands().map(clap::Command::get_name);
        // A whole sentence in place of a command is a task.
        if let Some(name) = closest(typed, names).or(typed.contains(' ').then_some("run")) {
            error.insert(ContextKind::SuggestedSubcommand, ContextValue::String(name.into()));
        }
    }
    error
}

/// A task needs no quotes, as in `run Fix the test`. But in `run "Fix it" --verify npm test`, the
/// word `test` has strayed from its option, and must not silently become part of the task.
fn ensure_text_is_in_one_piece(matches: &ArgMatches) -> Result<(), clap::Error> {
    let (matches, first) = match matches.subcommand() {
        Some(("run", matches)) => (matches, "prompt"),
        Some(("resume", matches)) => (matches, "instruction"),
        _ => return Ok(()),
    };
    let (Some(start), Some(indices), Some(words)) = (
        matches.index_of(first),
        matches.indices_of("more_words"),
        matches.get_many::<String>("more_words"),
    ) else {
        return Ok(());
    };
    let given =
        |id: &&clap::Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
    let is_after_option = matches
        .ids()
        .filter(given)
        .any(|id| id != "id" && matches.index_of(id.as_str()) == Some(start - 1));
    for ((index, word), expected) in indices.zip(words).zip(start + 1..) {
        // In `--verify npm test "Fix it"` the words are adjacent, but the quotes show the real task.
        if index != expected || is_after_option && word.contains(' ') {
            let text = "the text is in several pieces.\n\
                If an option's value has spaces, put it in quotes: --verify \"npm test\".\n\
                For several values, repeat the option.\n";
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, text));
        }
    }
    Ok(())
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
