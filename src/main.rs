//! `reasonix`: an MCP server that hands coding tasks to a cheap model, and its command line.

mod api;
mod cli;
mod config;
mod eval;
mod hooks;
mod mcp;
mod page;
mod restrictions;
mod savings;
mod service;
mod sessions;
mod setup;
mod terminal;
mod watch;
mod wording;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The binary is also its own sandbox helper and worker. Neither of these returns if it is.
    reasonix_sandbox::run_helper_if_asked();
    reasonix_agent::run_worker_if_asked();
    cli::main()
}
