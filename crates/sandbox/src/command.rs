//! One command and what came of it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::obstacle::Obstacle;

/// A shell command to run.
#[derive(Clone, Debug)]
pub struct Command {
    /// Text for bash, else for sh or cmd.exe.
    pub script: String,
    /// Where it starts: a path under [`Policy::project`](crate::Policy::project), in an isolated job too.
    pub cwd: PathBuf,
    /// Environment variables for this command alone.
    pub variables: Vec<(String, String)>,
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
    /// What the sandbox was seen to refuse. Much of it is harmless, as tools try lock files and caches.
    pub refused: Vec<Obstacle>,
    /// The obstacle that the command most likely depended on.
    pub cause: Option<Obstacle>,
    /// Protected files, relative to the project, that the command changed. They have been put back.
    pub tampered: Vec<String>,
    /// Protected files that changed while the command ran, by git or by someone unknown.
    pub changed_meanwhile: Vec<String>,
    /// The session's background processes were ended since its last command.
    pub lost_background: bool,
    /// The end of what earlier commands' background processes have printed since it was last told.
    pub background_output: String,
    /// Where the session's next command starts, if this one moved. It is relative to
    /// [`Command::cwd`] when it lies below it.
    pub moved_to: Option<PathBuf>,
}
