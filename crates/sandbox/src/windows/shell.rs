//! The shell that runs a script: Git's bash, or else cmd.exe.

use std::env;
use std::io::{self, PipeWriter, Write};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};

use reasonix_base::{Context, shell};
use tempfile::{NamedTempFile, TempPath};

use crate::error::Result;
use crate::protocol::Script;

/// What bash exits with for a missing program.
const NOT_FOUND: i32 = 127;
/// What a batch file exits with then, as does the `python` that only advertises the Store.
const NOT_FOUND_ON_WINDOWS: i32 = 9009;

pub(super) struct Shell {
    process: Child,
    _launcher: Option<TempPath>,
}

impl Shell {
    pub(super) fn start(script: &Script, output: PipeWriter) -> Result<Self> {
        let (mut command, launcher) = match shell::git_bash() {
            Some(bash) => {
                let file = launcher(&script.text).doing("create a script in", env::temp_dir())?;
                let mut command = Command::new(bash);
                // Without quotes, bash would read an apostrophe or a bracket in the path as its own.
                command.raw_arg(format!("\"{}\"", shell::spelled(&file)));
                (command, Some(file))
            }
            None => (cmd(&script.text), None),
        };
        command.current_dir(&script.cwd).envs(script.variables.clone()).stdin(Stdio::null());
        command.stdout(output.try_clone().doing("duplicate", "a pipe")?).stderr(output);
        let process = command.spawn().doing("start", command.get_program())?;
        Ok(Self { process, _launcher: launcher })
    }

    pub(super) fn wait(mut self) -> Result<i32> {
        Ok(self.process.wait().doing("wait for", "the shell")?.code().unwrap_or(1))
    }
}

/// A file that has bash run `text` as on any other system. On a command line of Windows, the text
/// would lose backslashes and could not pass 32 KiB.
fn launcher(text: &str) -> io::Result<TempPath> {
    let mut file = NamedTempFile::with_prefix("command-")?;
    let script = format!("exec \"$BASH\" -c -- '{}' bash\n", text.replace('\'', r"'\''"));
    file.write_all(script.as_bytes())?;
    Ok(file.into_temp_path())
}

fn cmd(text: &str) -> Command {
    let mut command = Command::new(env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into()));
    // With /S, cmd drops the outer quotes and takes the rest as typed.
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{}\"", text.trim()));
    command
}

/// The exit code as bash would give it, for a command whose output ended in `tail`. If cmd.exe missed
/// a program, there is also the line that bash would print, as that is the same in every language.
pub(super) fn conventional(code: i32, tail: &[u8]) -> (i32, Option<Vec<u8>>) {
    let may_be_missing = shell::is_cmd() && matches!(code, 1 | NOT_FOUND_ON_WINDOWS);
    match may_be_missing.then(|| missing_program(tail)).flatten() {
        Some(name) => (NOT_FOUND, Some([b"cmd.exe: ", name, b": command not found\n"].concat())),
        None => (if code == NOT_FOUND_ON_WINDOWS { NOT_FOUND } else { code }, None),
    }
}

/// The program of which cmd.exe complains at the end of `output`. Its words depend on the user's
/// language, so it is asked for an example.
fn missing_program(output: &[u8]) -> Option<&[u8]> {
    const NAME: &str = "reasonix-no-such-program";
    let example = cmd(&format!("{NAME} 2>&1")).stdin(Stdio::null()).output().ok()?.stdout;
    let start = example.windows(NAME.len()).position(|it| it == NAME.as_bytes())?;
    let (before, after) = (&example[..start], example[start + NAME.len()..].trim_ascii_start());
    let line = output.strip_suffix(after)?.rsplit(|&byte| byte == b'\n').next()?;
    line.strip_prefix(before)?.split(|&byte| byte == b' ').next()
}
