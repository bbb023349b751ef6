//! The commands and their flags. A command's comment is its line in the help; `help` has the rest.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use reasonix_api::{ResumeRequest, ReviewRequest, TaskRequest};

/// Hands coding tasks to a cheap model, tests the result, and lets you undo it.
#[derive(Parser)]
#[command(name = "reasonix", version, max_term_width = 80)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// Read this config file too. It overrides yours and the project's
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub(super) config: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long, global = true, help_heading = "Global options")]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Give the model one task, and watch it work
    Run {
        #[command(flatten)]
        request: TaskRequest,
        #[command(flatten)]
        more: MoreWords,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Run several tasks from a plan file, in parallel where possible
    Batch {
        /// The plan, in TOML or JSON, or - to read it from stdin
        file: PathBuf,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Continue an ended job, or send an instruction to a running one
    Resume {
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        request: ResumeRequest,
        #[command(flatten)]
        more: MoreWords,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Have a model review your uncommitted changes: ALLOW or BLOCK
    Review {
        #[command(flatten)]
        request: ReviewRequest,
        /// Stop waiting after this many seconds; the review goes on
        #[arg(long, value_name = "SECONDS")]
        wait: Option<u64>,
    },
    /// See the jobs live, and cancel, steer, undo or apply them
    Watch {
        /// The job to select first: its id, the start of one, or "last"
        id: Option<String>,
        /// Show the jobs of every project
        #[arg(long, short)]
        all: bool,
    },
    /// List the project's latest jobs
    Jobs {
        /// How many to list
        #[arg(long, short = 'n', value_name = "N", default_value = "10")]
        limit: std::num::NonZeroUsize,
        /// List the jobs of every project
        #[arg(long, short)]
        all: bool,
    },
    /// Show a job's result, or its status while it runs
    Show {
        #[command(flatten)]
        job: JobOrLast,
        /// Wait for the job to end, at most this many seconds
        #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "86400")]
        wait: Option<u64>,
    },
    /// Print everything that the model said and did in a job
    Logs {
        #[command(flatten)]
        job: JobOrLast,
        /// Keep printing until the job ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Print a job's changes as a unified diff
    Diff {
        #[command(flatten)]
        job: JobOrLast,
        /// No colour, and control codes as they are: for a file or `git apply`
        #[arg(long, conflicts_with = "json")]
        raw: bool,
    },
    /// Stop a job. What it has changed so far stays
    Cancel(JobArg),
    /// Take a job's changes back, and keep your own edits
    Undo(JobAndPaths),
    /// Put an undone or isolated job's changes into the project
    Apply {
        #[command(flatten)]
        job: JobArg,
        /// Only these files or folders
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Commit a job's changes, without your own uncommitted edits
    Commit {
        #[command(flatten)]
        part: JobAndPaths,
        /// The commit's message [default: made from the task and its report]
        #[arg(long, short, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        message: Option<String>,
    },
    /// Show what the jobs have cost
    Cost {
        /// Count only the last N days
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        days: Option<u16>,
        /// Also price the same tokens at this model, such as claude-opus-5-5
        #[arg(long, visible_alias = "compare", value_name = "MODEL")]
        host_model: Option<String>,
    },
    /// Show what Claude Code and Codex cost, and what delegating saves
    Savings(crate::savings::Options),
    /// Try the model on this repository's past commits, and score it
    Eval(reasonix_eval::EvalOptions),
    /// Delete old jobs, to free disk space
    Gc {
        /// Remove jobs that ended this many days ago or more [default: 30]
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Also remove the oldest jobs until the rest fit in this size [default: 1024]
        #[arg(long, value_name = "MIB")]
        max_size: Option<u32>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Check and save your API key
    Login,
    /// Add the server to your coding agents, such as Claude Code
    Register {
        #[command(flatten)]
        registration: Registration,
        /// Also let the clients call our tools without asking
        #[arg(long)]
        approve: bool,
        /// Send the cheap model what you and your agent have said, so that a task can be as short as "do it"
        #[arg(long)]
        share_conversation: bool,
    },
    /// Remove everything that register added
    Unregister(Registration),
    /// Show which coding agents have the server
    Status,
    /// Check that jobs can run. This spends a few tokens
    Setup {
        /// Have your agent's changes reviewed each time it is about to finish
        #[arg(long, conflicts_with = "disable_review_gate")]
        enable_review_gate: bool,
        /// Turn that review off
        #[arg(long)]
        disable_review_gate: bool,
    },
    /// Allow this project's .reasonix/config.toml, as it is now
    Trust,
    /// Run the MCP server on stdin and stdout
    Serve {
        /// The longest that a call may wait [default: what the calling client tolerates]
        #[arg(long, value_name = "SECONDS")]
        max_wait: Option<u64>,
    },
    /// Answer one of a coding agent's hooks
    Hook {
        event: crate::hooks::HookEvent,
        /// Answer in this client's format [default: claude-code]
        #[arg(long, value_name = "NAME")]
        client: Option<String>,
    },
    /// Print the tab-completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct JobOrLast {
    /// A job's id, the start of one, or "last"
    #[arg(default_value = "last")]
    pub(super) id: String,
}

#[derive(Args)]
pub(super) struct JobAndPaths {
    #[command(flatten)]
    pub(super) job: JobOrLast,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(super) struct JobArg {
    /// A job's id, the start of one, or "last"
    pub(super) id: String,
}

/// The rest of a text that was typed without quotes.
#[derive(Args)]
pub(super) struct MoreWords {
    #[arg(hide = true)]
    more_words: Vec<String>,
}

impl MoreWords {
    /// The whole text, given its first word.
    pub(super) fn after(self, first: String) -> String {
        [vec![first], self.more_words].concat().join(" ")
    }
}

/// Whether to wait for a job.
#[derive(Args)]
pub(super) struct Attendance {
    /// Print the job's id and leave it running
    #[arg(long, short, conflicts_with = "wait")]
    pub(super) detach: bool,
    /// Stop waiting after this many seconds; the job goes on
    #[arg(long, value_name = "SECONDS")]
    pub(super) wait: Option<u64>,
}

#[derive(Args)]
pub(super) struct Registration {
    /// Only this client; repeat for more [default: all that are installed]
    #[arg(long = "client", value_name = "NAME")]
    pub(super) clients: Vec<String>,
    /// Use the project's config files, not your own
    #[arg(long)]
    pub(super) project: bool,
    /// Only say what would change
    #[arg(long)]
    pub(super) dry_run: bool,
}
