//! The shell that runs a script.

use std::env;
use std::io::{PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use reasonix_base::Context;

use crate::error::Result;
use crate::protocol::Script;

/// Linux refuses an argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100_000;

pub(super) fn command(script: &Script, output: PipeWriter) -> Result<Command> {
    let mut command = Command::new(find());
    if script.text.len() > MAX_ARGUMENT_BYTES {
        let made = tempfile::Builder::new().prefix("command-").disable_cleanup(true).tempfile();
        let mut file = made.doing("create a script in", env::temp_dir())?;
        file.write_all(script.text.as_bytes()).doing("write", file.path())?;
        command.arg(file.path());
    } else {
        command.args(["-c", "--", &script.text]);
    }
    command.current_dir(&script.cwd).env("PWD", &script.cwd).envs(script.variables.clone());
    command.stdout(output.try_clone().doing("duplicate", "a pipe")?).stderr(output);
    command.stdin(Stdio::null()).process_group(0);
    Ok(command)
}

fn find() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories =
        env::split_paths(&path).filter(|directory| directory.is_absolute()).chain(["/bin".into()]);
    let is_program = |file: &Path| {
        file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
    };
    directories
        .map(|directory| directory.join("bash"))
        .find(|file| is_program(file))
        .unwrap_or_else(|| "/bin/sh".into())
}
