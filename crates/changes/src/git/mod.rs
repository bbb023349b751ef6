//! Runs git. Only the `writer` module changes the user's repository; everything else is read-only.

pub(crate) mod repository;
mod sections;
pub(crate) mod writer;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use crate::error::{Error, Result};

/// The git top level at or above `cwd`, else `cwd` itself.
pub fn project_root(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(cwd).to_owned()
}

/// Variables that say where git and its configuration are, rather than which repository to use.
const KEPT_VARIABLES: [&str; 4] =
    ["GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/// A git command in `dir` that ignores variables such as `GIT_DIR`. It never prompts, fetches or
/// takes optional locks.
pub fn git_command(dir: &Path) -> Command {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("GIT_") && !KEPT_VARIABLES.contains(&name))
        {
            command.env_remove(name);
        }
    }
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]);
    command.arg("-C").arg(dir).args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    command
}

/// The most output that [`ask`] reads from one command.
const MAX_ANSWER_BYTES: u64 = 64 << 20;

/// The standard output of a [`git_command`]. A non-zero exit is an error.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    output_for(command, &[])
}

/// As [`output`], as text without the trailing newline.
pub fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim_end_matches('\n').to_owned())
}

/// As [`output`], with `input` on standard input.
pub fn output_for(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let mut git = Git::spawn(command, "git")?;
    // If git stops reading, its exit code says why.
    let bytes = git.exchange(|stdin| stdin.write_all(input).or(Ok(())))?;
    git.finish().map(|()| bytes)
}

/// Git's standard output in `dir`, whatever its exit code. Empty if git is not installed.
pub fn ask(dir: &Path, args: &[&str], input: &[u8]) -> Vec<u8> {
    let (Ok(mut git), mut bytes) = (Git::start(dir, args), Vec::new()) else { return Vec::new() };
    let stdin = git.child.stdin.take();
    thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        let _ = git.output.by_ref().take(MAX_ANSWER_BYTES).read_to_end(&mut bytes);
        // Killing git unblocks the writing thread, if git is stuck printing and has stopped
        // reading.
        drop(git);
    });
    bytes
}

/// A running git process, which is killed when dropped.
pub(crate) struct Git {
    child: Child,
    pub(crate) output: BufReader<ChildStdout>,
    errors: Option<JoinHandle<Vec<u8>>>,
    what: String,
    /// What to try if it fails.
    hint: &'static str,
}

impl Git {
    pub(crate) fn start(dir: &Path, args: &[&str]) -> Result<Self> {
        let mut command = git_command(dir);
        command.args(args);
        let mut git = Self::spawn(&mut command, &format!("git {}", args.first().unwrap_or(&"")))?;
        git.what += &format!(" in {}", dir.display());
        git.hint = ". Check that `git status` works there";
        Ok(git)
    }

    fn spawn(command: &mut Command, name: &str) -> Result<Self> {
        let cannot_run = |cause: io::Error| {
            Error::Git(format!("cannot run git ({cause}); install it and put it on PATH"))
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_run)?;
        let output = BufReader::new(
            child.stdout.take().ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?,
        );
        // Git can warn about every file, and would block on a full pipe.
        let errors = child.stderr.take().map(|stderr| {
            thread::spawn(|| {
                let lines = BufReader::new(stderr).split(b'\n').map_while(io::Result::ok);
                let kept: Vec<_> = lines.filter(|line| !line.starts_with(b"warning:")).collect();
                kept[..kept.len().min(8)].join(&b' ')
            })
        });
        Ok(Self { child, output, errors, what: format!("`{name}` failed"), hint: "" })
    }

    /// Gives git all its input, and returns all its output.
    fn exchange(
        &mut self,
        input: impl FnOnce(&mut ChildStdin) -> Result<()> + Send,
    ) -> Result<Vec<u8>> {
        let (stdin, mut bytes) = (self.child.stdin.take(), Vec::new());
        thread::scope(|scope| {
            let writer = scope.spawn(|| stdin.map_or(Ok(()), |mut stdin| input(&mut stdin)));
            self.output.read_to_end(&mut bytes).map_err(|cause| self.failure(cause))?;
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        Ok(bytes)
    }

    /// All that a successful run prints.
    pub(crate) fn run(dir: &Path, args: &[&str]) -> Result<Vec<u8>> {
        let mut git = Self::start(dir, args)?;
        let mut bytes = Vec::new();
        git.output.read_to_end(&mut bytes).map_err(|cause| git.failure(cause))?;
        git.finish().map(|()| bytes)
    }

    /// The one line that a successful run prints.
    pub(crate) fn line(dir: &Path, args: &[&str]) -> Result<Vec<u8>> {
        let mut bytes = Self::run(dir, args)?;
        bytes.pop_if(|last| *last == b'\n');
        Ok(bytes)
    }

    /// Asks a running `cat-file --batch` for a blob and gives its length. The caller must then read
    /// it all.
    pub(crate) fn request_blob(&mut self, id: &str) -> Option<u64> {
        self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut line = String::new();
        // The previous blob is followed by a newline.
        while line.trim().is_empty() {
            self.output.read_line(&mut line).ok().filter(|&count| count > 0)?;
        }
        line.trim().split_once(" blob ")?.1.parse().ok()
    }

    /// Waits for git to exit. A non-zero exit is an error.
    pub(crate) fn finish(mut self) -> Result<()> {
        let status = self.child.wait().map_err(|cause| self.failure(cause))?;
        if status.success() {
            return Ok(());
        }
        let errors = self.errors.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        let said = String::from_utf8_lossy(&errors);
        Err(self.failure(format!("{} ({status}){}", said.trim(), self.hint)))
    }

    pub(crate) fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::Git(format!("{}: {cause}", self.what))
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The items of git's `-z` output.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}
