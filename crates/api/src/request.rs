//! What can be asked for. Each type is both a tool's arguments and a command's flags.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use reasonix_jobs::Tier;
use serde::Deserialize;

pub const MAX_ATTEMPTS: u32 = 5;

/// A new job: `reasonix_start_task` and `reasonix run`.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct TaskRequest {
    /// What to do, in plain words, or - to read that from stdin
    #[arg(value_name = "TASK", value_parser = NonEmptyStringValueParser::new())]
    pub prompt: String,
    /// The command that tests the work, or "auto" to find the project's tests. If it fails, the
    /// model tries again
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// A command that must exit 0 once the task is done, and that the model cannot see; repeat
    /// for more
    #[arg(long = "example", value_name = "COMMAND")]
    pub examples: Vec<String>,
    /// A command, such as a linter, that must find no new failures; "auto" is the whole test
    /// suite, and "none" turns that off; repeat for more
    /// [default: auto]
    #[arg(long = "check", value_name = "COMMAND")]
    pub checks: Vec<String>,
    /// Let the job change what existing tests expect, or remove them
    #[arg(long)]
    pub update_tests: bool,
    /// Make up to 5 attempts at once, and keep the best. Needs --verify
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_ATTEMPTS)))]
    pub attempts: Option<u32>,
    /// Have a second model review the work once it passes
    #[arg(long)]
    pub review: bool,
    /// flash (cheap, the default) or pro (stronger)
    #[arg(long, short, value_name = "TIER")]
    pub model: Option<Tier>,
    /// Where the job works [default: the current directory]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// Only read and answer; change no file
    #[arg(long)]
    pub read_only: bool,
    /// Change only files that match this, such as "src/**"; repeat for more
    #[arg(long, value_name = "GLOB")]
    pub write: Vec<String>,
    /// Show the model this file at the start, as PATH or PATH:FROM-TO; repeat for more
    #[arg(long, visible_alias = "file", value_name = "PATH")]
    pub files: Vec<String>,
    /// Work in a private copy; your files change only when you apply the job
    #[arg(long)]
    pub isolate: bool,
    /// Let commands reach the network and this machine's services
    #[arg(long)]
    pub network: bool,
    /// Stop once the job has spent this much
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost: Option<f64>,
}

/// A whole plan: `reasonix_start_batch`, and the file of `reasonix batch`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct BatchRequest {
    pub tasks: Vec<BatchTask>,
    /// The file that the plan was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub context: String,
    pub verify: Option<String>,
    pub checks: Vec<String>,
    pub cwd: Option<String>,
    /// Seconds.
    pub wait: Option<f64>,
    pub model: Option<Tier>,
    pub network: bool,
    pub isolate: bool,
    pub max_cost: Option<f64>,
}

/// One task of a plan.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct BatchTask {
    pub prompt: String,
    pub verify: Option<String>,
    pub examples: Vec<String>,
    pub files: Vec<String>,
    pub write: Vec<String>,
    pub update_tests: bool,
    pub attempts: Option<u32>,
    /// The positions, from 1, of the tasks that must land first.
    pub after: Vec<usize>,
}

/// What changes when a job goes on. Whatever is left out is inherited.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct ResumeRequest {
    /// What to do next [default: continue]
    #[arg(value_name = "TEXT")]
    pub instruction: Option<String>,
    /// Switch to this model: flash or pro
    #[arg(long, short, value_name = "TIER")]
    pub model: Option<Tier>,
    /// Another command to check the work, or "auto"
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// A command that must exit 0, in place of the earlier examples; repeat for more
    #[arg(long = "example", value_name = "COMMAND")]
    pub examples: Vec<String>,
    /// A command that must find no new failures, "auto" or "none", in place of the earlier checks; repeat
    /// for more
    #[arg(long = "check", value_name = "COMMAND")]
    pub checks: Vec<String>,
    /// Let the job change what existing tests expect, or with =false stop it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub update_tests: Option<bool>,
    /// Change only files that match this, in place of the earlier globs; repeat for more
    #[arg(long, value_name = "GLOB")]
    pub write: Vec<String>,
    /// Let commands reach the network, or with =false stop them
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub network: Option<bool>,
    /// The most that the new job may spend
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost: Option<f64>,
}

/// What to review: `reasonix_review_changes` and `reasonix review`.
#[derive(Debug, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct ReviewRequest {
    /// What to look at hardest, such as "data loss"
    #[arg(long, value_name = "TEXT")]
    pub focus: Option<String>,
    /// A directory of the project [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// Review everything since this branch left a git ref
    #[arg(long, value_name = "REF", conflicts_with = "job_id")]
    pub base: Option<String>,
    /// Review the changes of one job
    #[arg(long, visible_alias = "job", value_name = "ID")]
    pub job_id: Option<String>,
}

/// A text that is too long for a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum LongText {
    Diff,
    Output,
    Log,
}

impl TryFrom<String> for LongText {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.to_ascii_lowercase().as_str() {
            "diff" => Ok(Self::Diff),
            "output" => Ok(Self::Output),
            "log" => Ok(Self::Log),
            _ => Err("show must be one of diff, output, log."),
        }
    }
}

/// The part of a job that `reasonix_changes` is about, and what to call it in a commit.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ChangesRequest {
    /// Files or folders, absolute or as seen from the job's directory. None means all.
    pub paths: Vec<String>,
    pub message: Option<String>,
}

/// Where a job's changes go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Move {
    Undo,
    Apply,
    Commit,
}

impl TryFrom<String> for Move {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.to_ascii_lowercase().as_str() {
            "undo" => Ok(Self::Undo),
            "apply" => Ok(Self::Apply),
            "commit" => Ok(Self::Commit),
            _ => Err("action must be one of undo, apply, commit."),
        }
    }
}

/// Parses a flag that is an amount of money.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("give US dollars as a positive number, such as 0.25")
}
