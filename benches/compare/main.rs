//! Measures this server, and any other beside it, on the same scripted jobs.
//!
//! `cargo bench -- --baseline "node /path/to/server.mjs"` prints the tables of
//! docs/internals/benchmarks.md.

#![allow(clippy::print_stdout, reason = "the tables are the output")]

mod click;
mod footprint;
mod measures;
mod model;
mod project;
mod server;
mod session;
mod table;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::measures::{Bench, Measure};
use crate::server::Server;

/// Measures this server, and any other beside it, on the same scripted jobs.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Options {
    /// What to measure [default: everything]
    #[arg(value_enum)]
    measures: Vec<Measure>,
    /// The command line of another MCP server with the same tools, to compare with
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// Another build of reasonix, to measure instead of this one
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_reasonix"))]
    #[arg(hide_default_value = true)]
    server: PathBuf,
    /// Cargo passes this for `cargo bench`, and not for `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    if !std::env::args_os().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    ensure!(cfg!(target_os = "linux"), "The benchmark reads /proc, so it runs only on Linux.");
    let baseline = options.baseline.as_deref().map(Server::other).transpose()?;
    let bench = Bench::new(Server::ours(&options.server)?, baseline)?;

    let mut tables = table::Tables::default();
    for measure in Measure::value_variants() {
        if options.measures.is_empty() || options.measures.contains(measure) {
            let started = Instant::now();
            eprint!("{measure:?}... ");
            measure.run(&bench, &mut tables).with_context(|| format!("{measure:?} failed"))?;
            eprintln!("{:.0?}", started.elapsed());
        }
    }
    println!("\n{}\n{tables}", footprint::machine());
    Ok(())
}
