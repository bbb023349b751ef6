//! `reasonix`: an MCP server that hands coding tasks to a cheap model, and its command line.

mod cli;
mod hooks;
mod mcp;
mod savings;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The binary is also its own sandbox helper and worker. Neither of these returns if it is.
    reasonix_sandbox::run_helper_if_asked();
    reasonix_agent::run_worker_if_asked();
    reasonix_base::adopt_program_name();
    cli::main()
}
