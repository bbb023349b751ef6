//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use reasonix_api::{ResumeRequest, ReviewRequest, TaskRequest};

const EXAMPLES: &str = "\
Examples:
  reasonix register     Add the server to your MCP clients, and save your key
  reasonix run \"Fix the failing date test\" --verify \"pytest -q\"
  reasonix watch        See what the workers are doing
  reasonix undo last    Take the latest job's changes back

A job's ID may be the start of one, with or without \"task-\", or \"last\".
Exit codes: 0 success; 1 a failed or suspect job, a BLOCK or a failed check;
2 bad usage.";

const RUN_EXAMPLES: &str = "\
Examples:
  reasonix run \"Fix the failing date test\" --verify \"pytest -q\"
  reasonix run \"Fix the flaky retry logic\" --verify auto --attempts 3
  reasonix run \"Where are sessions expired?\" --read-only
  reasonix run \"Rename Foo to Bar\" --isolate --write \"src/**\" --max-cost 0.20
  reasonix run - --detach < task.md";

const BATCH_EXAMPLES: &str = "\
Examples:
  reasonix batch plan.toml

A plan has the fields of reasonix_start_batch:
  verify = \"pytest -q\"
  [[tasks]]
  prompt = \"Accept ISO week dates in parse_date(), and add a test\"
  [[tasks]]
  prompt = \"Use them in the report's --since flag\"
  after = [1]";

const RESUME_EXAMPLES: &str = "\
Examples:
  reasonix resume last
  reasonix resume last \"Also cover the empty list\" --max-cost 0.50
  reasonix resume last - --detach < more.md";

const REVIEW_EXAMPLES: &str = "\
Examples:
  reasonix review
  reasonix review --base main --focus \"data loss\"
  reasonix review --job last";

const WATCH_EXAMPLES: &str = "\
Examples:
  reasonix watch
  reasonix watch --all
  reasonix watch last";

const JOBS_EXAMPLES: &str = "\
Examples:
  reasonix jobs
  reasonix jobs --all -n 50
  reasonix jobs --json | jq -r '.jobs[].job_id'";

const SHOW_EXAMPLES: &str = "\
Examples:
  reasonix show last
  reasonix show last --wait --json";

const LOGS_EXAMPLES: &str = "\
Examples:
  reasonix logs last | less
  reasonix logs -f last";

const DIFF_EXAMPLES: &str = "\
Examples:
  reasonix diff last
  reasonix diff last --raw | git -C ../other-checkout apply";

const UNDO_EXAMPLES: &str = "\
Examples:
  reasonix cancel last    Stop it; what it has changed stays
  reasonix undo last      Take its changes back, unless they conflict
  reasonix undo last doc  Take back only what it changed in that folder
  reasonix apply last     Bring them in again
  reasonix commit         Commit them, with a commit for each task of a batch";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  reasonix completions bash >> ~/.bash_completion
  reasonix completions zsh > ~/.zfunc/_reasonix
  reasonix completions fish > ~/.config/fish/completions/reasonix.fish";

/// Hands coding tasks to a cheap model, and returns a measured result, a true bill and an undo.
#[derive(Parser)]
#[command(name = "reasonix", version, after_help = EXAMPLES, max_term_width = 100)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// One more config file, which wins over the user's and the project's
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub(super) config: Option<PathBuf>,
    /// Print JSON: for a job, what the MCP tool would return
    #[arg(long, global = true, help_heading = "Global options")]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run one job, with live progress
    #[command(after_help = RUN_EXAMPLES)]
    Run {
        #[command(flatten)]
        request: TaskRequest,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Run a whole plan of tasks, from a file in TOML or JSON
    #[command(after_help = BATCH_EXAMPLES)]
    Batch {
        /// The plan, or - to read it from stdin
        file: PathBuf,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Go on from an ended job, or steer a running one
    #[command(after_help = RESUME_EXAMPLES)]
    Resume {
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        request: ResumeRequest,
        #[command(flatten)]
        attendance: Attendance,
    },
    /// Have the uncommitted changes reviewed: ALLOW or BLOCK
    #[command(after_help = REVIEW_EXAMPLES)]
    Review {
        #[command(flatten)]
        request: ReviewRequest,
        /// Stop waiting after this many seconds; the review goes on
        #[arg(long, value_name = "SECONDS")]
        wait: Option<u64>,
    },
    /// See the jobs live, and cancel, steer, undo or apply them
    #[command(after_help = WATCH_EXAMPLES)]
    Watch {
        /// The job to select first: its id, the start of one, or "last"
        id: Option<String>,
        /// Show the jobs of every project
        #[arg(long, short)]
        all: bool,
    },
    /// List the project's latest jobs
    #[command(after_help = JOBS_EXAMPLES)]
    Jobs {
        /// How many to list
        #[arg(long, short = 'n', value_name = "N", default_value = "10")]
        limit: std::num::NonZeroUsize,
        /// List the jobs of every project
        #[arg(long, short)]
        all: bool,
    },
    /// Show a job's result, or its status while it runs
    #[command(after_help = SHOW_EXAMPLES)]
    Show {
        #[command(flatten)]
        job: JobOrLast,
        /// Wait for the job to end, at most this many seconds
        #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "86400")]
        wait: Option<u64>,
    },
    /// Print a job's transcript, with its children's
    #[command(after_help = LOGS_EXAMPLES)]
    Logs {
        #[command(flatten)]
        job: JobOrLast,
        /// Keep printing until the job ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Print a job's changes as a unified diff
    #[command(after_help = DIFF_EXAMPLES)]
    Diff {
        #[command(flatten)]
        job: JobOrLast,
        /// No colour, and control codes as they are: for a file or `git apply`
        #[arg(long, conflicts_with = "json")]
        raw: bool,
    },
    /// Stop a job and its children. Its changes stay
    #[command(after_help = UNDO_EXAMPLES)]
    Cancel(JobArg),
    /// Revert a job's changes, and keep later edits
    #[command(after_help = UNDO_EXAMPLES)]
    Undo(JobAndPaths),
    /// Bring in the changes of an isolated or undone job
    #[command(after_help = UNDO_EXAMPLES)]
    Apply {
        #[command(flatten)]
        job: JobArg,
        /// Only these files or folders
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Commit a job's own lines, and leave your uncommitted work as it is
    #[command(after_help = UNDO_EXAMPLES)]
    Commit {
        #[command(flatten)]
        part: JobAndPaths,
        /// The commit's message [default: made from the task and its report]
        #[arg(long, short, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        message: Option<String>,
    },
    /// Show what was spent
    Cost {
        /// Count only the last N days
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        days: Option<u16>,
        /// Also price the same tokens at this model, such as claude-opus-5-5
        #[arg(long, visible_alias = "compare", value_name = "MODEL")]
        host_model: Option<String>,
    },
    /// Show what Claude Code and Codex cost you, and what delegation did and could do about it
    Savings(crate::savings::Options),
    /// Replay this repository's commits as tasks, and report what is solved at what cost
    Eval(reasonix_eval::EvalOptions),
    /// Remove old jobs. Live jobs, unapplied work and spending totals stay
    Gc {
        /// Remove jobs that ended this many days ago or more [default: 30]
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Remove the oldest jobs beyond this size too [default: 1024]
        #[arg(long, value_name = "MIB")]
        max_size: Option<u32>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Add the server to your MCP clients, and save your API key
    Register {
        #[command(flatten)]
        registration: Registration,
        /// Also let the clients call our tools without asking
        #[arg(long)]
        approve: bool,
        /// Give workers what you and the host have said, so that a short brief will do
        #[arg(long)]
        share_conversation: bool,
    },
    /// Remove from your MCP clients all that register added
    Unregister(Registration),
    /// Show where the server is registered
    Status,
    /// Check the key, the endpoint, the models, the balance, git and the sandbox
    Setup {
        /// Have uncommitted changes reviewed whenever the host is about to stop
        #[arg(long, conflicts_with = "disable_review_gate")]
        enable_review_gate: bool,
        /// Turn that off
        #[arg(long)]
        disable_review_gate: bool,
    },
    /// Accept this project's .reasonix/config.toml as it is now
    Trust,
    /// Serve MCP on stdio, as a bare `reasonix` does when stdin is no terminal
    Serve {
        /// The longest that a call may wait [default: what the calling client tolerates]
        #[arg(long, value_name = "SECONDS")]
        max_wait: Option<u64>,
    },
    /// What a host's hooks run. They exit 0 whatever goes wrong
    Hook {
        event: crate::hooks::HookEvent,
        /// The client whose format to answer in [default: claude-code]
        #[arg(long, value_name = "NAME")]
        client: Option<String>,
    },
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_EXAMPLES)]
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

/// Whether to stay with a job.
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
