//! The user's own `PATH`, for hosts that were not started from their shell.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// What a desktop session puts on `PATH` without reading the shell's own start-up files.
const SYSTEM: &[&str] = &["/", "/usr", "/usr/local", "/snap", "/opt/homebrew"];
const SYSTEM_TREES: &[&str] = &["/usr/bin", "/var/lib", "/System", "/Library"];
const IN_HOME: &[&str] = &["bin", ".local/bin", ".cargo/bin"];

const MAX_LOGIN_TIME: Duration = Duration::from_secs(5);

/// A login shell reads the profile, and the interactive one that it becomes reads the file where
/// nvm, pyenv and the like add themselves. Bash, zsh and fish all understand this.
const REPORT_PATH: &str = r#"exec "$SHELL" -i -c 'printenv PATH > "$REASONIX_PATH_FILE"'"#;

/// If the host's `PATH` has only the system's directories: the login shell's `PATH`, followed by
/// the host's.
pub(super) fn completed(variables: &BTreeMap<OsString, OsString>) -> Option<OsString> {
    let home = env::home_dir()?;
    let own = variables.get(OsStr::new("PATH"));
    let own: Vec<_> = own.into_iter().flat_map(env::split_paths).collect();
    if cfg!(windows) || !own.iter().all(|directory| is_standard(directory, &home)) {
        return None;
    }
    // A job may make several sandboxes, and a login can take a second.
    static LOGIN: OnceLock<Option<String>> = OnceLock::new();
    let login = LOGIN.get_or_init(|| login_path(variables, &home)).as_ref()?;
    let mut merged: Vec<PathBuf> = Vec::new();
    for directory in env::split_paths(login.trim_end()).chain(own) {
        if directory.is_absolute() && !merged.contains(&directory) {
            merged.push(directory);
        }
    }
    env::join_paths(merged).ok()
}

fn is_standard(directory: &Path, home: &Path) -> bool {
    let is_in = |prefix: &&str| {
        ["bin", "sbin", "games"].iter().any(|name| directory == Path::new(prefix).join(name))
    };
    SYSTEM.iter().any(is_in)
        || SYSTEM_TREES.iter().any(|tree| directory.starts_with(tree))
        || IN_HOME.iter().any(|name| directory == home.join(name))
}

/// The answer goes to a file, as start-up files print banners and leave daemons that hold a pipe open.
fn login_path(variables: &BTreeMap<OsString, OsString>, home: &Path) -> Option<String> {
    let answer = tempfile::tempdir().ok()?;
    let file = answer.path().join("path");
    let shell = variables.get(OsStr::new("SHELL")).map_or(OsStr::new("/bin/bash"), |it| it);
    let mut command = Command::new(shell);
    command.args(["-l", "-c", REPORT_PATH]).current_dir(home);
    command.env_clear().envs(variables).env("SHELL", shell).env("REASONIX_PATH_FILE", &file);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    crate::unix::leave_terminal(&mut command);
    let (mut child, started) = (command.spawn().ok()?, Instant::now());
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > MAX_LOGIN_TIME {
            let _ = child.kill();
        }
        thread::sleep(Duration::from_millis(2));
    }
    fs::read_to_string(file).ok()
}
