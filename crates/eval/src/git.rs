//! Runs git to its end.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use reasonix_base::one_line;

/// What a git command prints. It must succeed.
pub(super) fn output(command: &mut Command) -> Result<Vec<u8>> {
    output_for(command, &[])
}

/// The same as text, without the last line's end.
pub(super) fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim_end_matches('\n').to_owned())
}

/// What a git command prints, given this input.
pub(super) fn output_for(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("Cannot run git. Install it and put it on PATH")?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit code says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?;
    let complaint = one_line(&String::from_utf8_lossy(&output.stderr), 400);
    ensure!(output.status.success(), "git failed ({}): {complaint}", output.status);
    Ok(output.stdout)
}

/// The items of git's `-z` output.
pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}
