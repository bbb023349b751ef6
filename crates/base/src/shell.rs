//! Which shell runs commands. That is bash, except on a Windows without Git, which has cmd.exe alone.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What a host or a model must know if [`is_cmd`].
pub const ABOUT_CMD: &str = "Commands run in cmd.exe, not in bash.";

/// On Windows, the bash that comes with Git. The `bash.exe` on `PATH` is often WSL's, which would
/// run commands in another system.
pub fn git_bash() -> Option<&'static Path> {
    static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let path = env::var_os("PATH").filter(|_| cfg!(windows))?;
        let mut with_git = env::split_paths(&path).filter(|dir| dir.join("git.exe").is_file());
        with_git.find_map(|dir| {
            // Git is in `cmd`, `bin` or `mingw64/bin` of its folder, or has a shim of Scoop's.
            let folders = ["..", "../..", "../apps/git/current"];
            folders
                .iter()
                .find_map(|it| dunce::canonicalize(dir.join(it).join("bin/bash.exe")).ok())
        })
    });
    BASH.as_deref()
}

/// Whether commands run in cmd.exe.
pub fn is_cmd() -> bool {
    cfg!(windows) && git_bash().is_none()
}

/// Why the shell would leave out part of this command and still report success, if it would.
pub fn misreading(command: &str) -> Option<&'static str> {
    (is_cmd() && has_separator_of_bash(command)).then_some(
        "without Git for Windows, commands run in cmd.exe, which runs nothing after a `;` or a line \
         break. Join commands with &&, or put the `;` in double quotes, or install Git for Windows",
    )
}

fn has_separator_of_bash(command: &str) -> bool {
    let mut unquoted = command.split('"').step_by(2);
    command.trim().contains('\n') || unquoted.any(|part| part.contains(';'))
}

/// A path as the shell takes it. To bash, a backslash is an escape.
pub fn spelled(path: &Path) -> String {
    let path = path.to_string_lossy();
    match (cfg!(windows), is_cmd()) {
        (true, true) => path.replace('/', "\\"),
        (true, false) => path.replace('\\', "/"),
        (false, _) => path.into_owned(),
    }
}

/// A path that the shell printed, as the system takes it. Git's bash prints `C:\src` as `/c/src`.
pub fn native(path: &Path) -> PathBuf {
    let rooted = path.to_str().filter(|_| cfg!(windows)).and_then(|path| path.strip_prefix('/'));
    match rooted.and_then(|path| path.split_once('/')) {
        Some((drive, rest)) if drive.len() == 1 => format!("{drive}:/{rest}").into(),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::has_separator_of_bash;

    #[test]
    fn only_a_separator_that_cmd_would_pass_over_counts() {
        for command in ["echo Running; pytest", "cd app\npytest", "echo \"a\" ; pytest"] {
            assert!(has_separator_of_bash(command), "{command}");
        }
        for command in ["python -c \"import a; a.b()\"", "cd app && pytest\r\n"] {
            assert!(!has_separator_of_bash(command), "{command}");
        }
    }
}
