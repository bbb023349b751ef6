//! Starting and ending a job's worker process.

use std::fs::File;
use std::io;
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde::{Deserialize, Serialize};

use crate::platform;

/// The pipes to a process that is no descendant of ours.
#[derive(Debug)]
pub struct Detached {
    /// Its standard input.
    pub stdin: ChildStdin,
    /// Its standard output.
    pub stdout: ChildStdout,
}

/// Starts the current executable in a new session, in `/`, with our environment and no other descriptor of ours.
///
/// It is started through an intermediate that exits at once, so a host that kills its descendants misses it.
pub fn spawn_detached(args: &[&str], stderr: File) -> io::Result<Detached> {
    let mut command = platform::own_executable()?;
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
    let mut intermediate = platform::spawn_intermediate(command, args)?;
    let pipes = intermediate.stdin.take().zip(intermediate.stdout.take());
    // This fails, harmlessly, if the host left SIGCHLD ignored.
    if intermediate.wait().is_ok_and(|status| !status.success()) {
        return Err(io::Error::other("the intermediate process failed"));
    }
    pipes
        .map(|(stdin, stdout)| Detached { stdin, stdout })
        .ok_or_else(|| io::ErrorKind::BrokenPipe.into())
}

/// Whether the process of [`spawn_detached`] that asks could not get away from the host. On Windows,
/// a host's Job Object may forbid that, and end all its processes when the host exits.
pub fn may_end_with_host() -> bool {
    #[cfg(windows)]
    return platform::job_object::holds_us();
    #[cfg(not(windows))]
    false
}

/// One process, never to be mistaken for a later one with the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pid: u32,
    /// When it started, in the platform's own unit.
    started: Option<u64>,
}

impl ProcessId {
    /// The calling process.
    pub fn current() -> Self {
        let pid = std::process::id();
        Self { pid, started: platform::start_time(pid) }
    }

    /// The system's number for the process.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Kills the process, even a stopped one. One that has already ended is no error.
    pub fn kill(&self) -> io::Result<()> {
        match self.started {
            Some(started) => platform::kill(self.pid, started),
            None => Err(io::Error::other(format!(
                "cannot tell whether process {} is still the same one",
                self.pid
            ))),
        }
    }
}
