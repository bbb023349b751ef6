//! One command and what came of it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A shell command to run.
#[derive(Clone, Debug)]
pub struct Command {
    /// Text for bash, else sh; cmd on Windows.
    pub script: String,
    /// Where it starts: a path under [`Policy::project`](crate::Policy::project), in an isolated job too.
    pub cwd: PathBuf,
    /// How long it may take.
    pub timeout: Duration,
    /// The file that receives long output.
    pub spill: PathBuf,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// The shell exited with this code.
    Code(i32),
    /// This signal killed the shell.
    Signal(i32),
    /// It ran out of time.
    TimedOut,
    /// The caller stopped it.
    Stopped,
}

/// The end and the output of a command: stdout and stderr in order, with secrets redacted.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    /// The first 128 KiB.
    pub head: Vec<u8>,
    /// The last 128 KiB of what follows `head`.
    pub tail: Vec<u8>,
    /// The number of bytes between `head` and `tail`.
    pub omitted: u64,
    /// The output is over 16 KiB and is in [`Command::spill`], with a marked cut past 64 MiB.
    pub spilled: bool,
    /// Why the sandbox is the likely cause of a failure, and the switch that lifts it.
    pub hint: Option<String>,
    /// Protected paths, relative to the project, that changed or appeared while the command ran.
    pub tampered: Vec<String>,
}
