//! The command line.

mod args;
mod changes;
mod cost;
mod gc;
mod help;
mod jobs;
mod key;
mod login;
mod logs;
mod parse;
mod plan;
mod register;
mod render;
mod result;
mod sandbox;
mod setup;
mod sharing;

use std::env;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use reasonix_api::Move;
use reasonix_base::program;
use reasonix_config::Sources;
use reasonix_service::{Service, host_directory};
use reasonix_ui::steps::{Explanation, explain};
use reasonix_ui::terminal::{BAD, Terminal};

use self::args::{Cli, Command};
use crate::{hooks, mcp};

const BAD_USAGE: u8 = 2;

/// A mistake in a command that its grammar cannot catch.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadUsage(&'static str);

/// What every command works with. A command returns whether what it reports is a success.
struct Console {
    service: Service,
    out: Terminal,
    json: bool,
}

pub(crate) fn main() -> ExitCode {
    let cli = match parse::parse() {
        Ok(cli) => cli,
        // To a host, a hook's exit 2 means "block", which a typo must not do for ever.
        Err(error) if parse::is_hook_call() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let is_hook = matches!(cli.command, Some(Command::Hook { .. }));
    match run(cli) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let (mut out, Explanation { message, step }) = (Terminal::stderr(), explain(&error));
            let _ = out.labelled(BAD, "error", message).and_then(|()| out.steps(step));
            match error.downcast_ref() {
                _ if is_hook => ExitCode::SUCCESS,
                _ if error.is::<BadUsage>() => BAD_USAGE.into(),
                Some(reasonix_clients::Error::UnknownClient(_)) => BAD_USAGE.into(),
                _ => ExitCode::FAILURE,
            }
        }
    }
}

/// Writes what is meant for a program, with no change.
fn print_exactly(bytes: &[u8]) -> Result<bool> {
    Ok(io::Write::write_all(&mut io::stdout(), bytes).map(|()| true)?)
}

/// An error with a context is about some other pipe than stdout, and is a true failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run(cli: Cli) -> Result<bool> {
    let command = match cli.command {
        Some(command) => command,
        None if io::stdin().is_terminal() => {
            return Ok(parse::grammar().print_help().map(|()| true)?);
        }
        None => Command::Serve { max_wait: None },
    };
    let sources = Sources::locate(cli.config.as_deref())?;
    let directory = match command {
        Command::Serve { .. } | Command::Hook { .. } => host_directory(&sources),
        _ => env::current_dir().context("Cannot find the current directory")?,
    };
    let service = Service::new(sources, directory);
    let mut console = Console { service, out: Terminal::stdout(), json: cli.json };
    match command {
        Command::Run { mut request, more, attendance } => {
            request.prompt = more.after(request.prompt);
            console.run(request, &attendance)
        }
        Command::Batch { file, attendance } => console.batch(&file, attendance),
        Command::Resume { job, mut request, more, attendance } => {
            request.instruction = request.instruction.map(|first| more.after(first));
            console.resume(&job.id, request, &attendance)
        }
        Command::Review { request, wait } => console.review(request, wait),
        Command::Jobs { limit, all } => console.jobs(limit.get(), all),
        Command::Show { job, wait } => console.show(&job.id, wait),
        Command::Logs { job, follow } => console.logs(&job.id, follow),
        Command::Diff { job, raw } => console.diff(&job.id, raw),
        Command::Watch { .. } if cli.json => {
            Err(BadUsage("watch has no JSON. The jobs command has.").into())
        }
        Command::Watch { id, all } => {
            reasonix_watch::run(console.service, all, id.as_deref()).map(|()| true)
        }
        Command::Cancel(job) => console.cancel(&job.id),
        Command::Undo(part) => console.move_changes(Move::Undo, part.job.id, part.paths, None),
        Command::Apply { job, paths } => console.move_changes(Move::Apply, job.id, paths, None),
        Command::Commit { part, message } => {
            console.move_changes(Move::Commit, part.job.id, part.paths, message)
        }
        Command::Cost { days, host_model } => console.cost(days, host_model),
        Command::Savings(options) => {
            crate::savings::run(&console.service, &options, &mut console.out, cli.json)
        }
        Command::Eval(options) => {
            reasonix_eval::run(&console.service, &options, &mut console.out, cli.json)
        }
        Command::Gc { older_than, max_size, dry_run } => console.gc(older_than, max_size, dry_run),
        Command::Register { registration, approve, share_conversation } => {
            console.register(registration, approve, share_conversation)
        }
        Command::Unregister(registration) => console.unregister(registration),
        Command::Login => console.login(),
        Command::Status => console.status(),
        Command::Setup { enable_review_gate: on, disable_review_gate: off } => {
            console.setup((on || off).then_some(on))
        }
        Command::Trust => console.trust(),
        Command::Serve { max_wait } => serve(console.service, max_wait),
        Command::Hook { event, client } => {
            hooks::run(console.service, event, client.as_deref()).map(|()| true)
        }
        Command::Completions { shell } => {
            // `generate` panics when its output is a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parse::grammar(), program(), &mut script);
            print_exactly(&script)
        }
    }
}

fn serve(service: Service, max_wait: Option<u64>) -> Result<bool> {
    // A bad config is for the first job to report: it must not cost the host its list of tools.
    let config = service.config().unwrap_or_default();
    let ours = tracing_subscriber::filter::Targets::new().with_target("reasonix", config.log_level);
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    {
        use tracing_subscriber::prelude::*;
        // Only our own events: the protocol library's would quote prompts, which may hold the key.
        tracing_subscriber::registry().with(layer.log_internal_errors(false)).with(ours).init();
    }
    let max_wait = max_wait.map(Duration::from_secs);
    mcp::serve(service.for_host(), max_wait, config.shares_conversation()).map(|()| true)
}
