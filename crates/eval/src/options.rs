//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use reasonix_api::dollars;

/// The flags of `reasonix eval`.
#[derive(Debug, clap::Args)]
pub struct EvalOptions {
    /// How many tasks to take from the latest commits
    #[arg(long, value_name = "N", default_value = "10")]
    pub(super) last: NonZeroUsize,
    /// The command that runs the tests
    #[arg(long, value_name = "CMD", default_value = "auto")]
    pub(super) verify: String,
    /// Give the worker the commit's tests, besides its message
    #[arg(long)]
    pub(super) show_tests: bool,
    /// Also run the tasks with this config file on top of yours; repeat for more
    #[arg(long, value_name = "CONFIG")]
    pub(super) compare: Vec<PathBuf>,
    /// The most to spend on all runs together, in US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(super) max_cost: Option<f64>,
    /// List the tasks, and ask no model
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Write a page with a plot, and each task's outcome and diff
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
    /// Forget this project's earlier checks and runs (with --dry-run, only the checks)
    #[arg(long)]
    pub(super) fresh: bool,
}
