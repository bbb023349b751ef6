//! The directory that a session's commands start in, and paths as commands see them.

use std::fs;
use std::path::{Path, PathBuf};

/// A file in which a shell leaves the directory that it ended in.
pub(crate) struct Trail(pub(crate) PathBuf);

impl Trail {
    /// `script`, made to leave the trail however it exits. The addition shares the first line, so
    /// that the shell's line numbers stay true. cmd.exe has no such hook.
    pub(crate) fn laid_by(&self, script: &str) -> String {
        let _ = fs::remove_file(&self.0);
        if reasonix_base::shell::is_cmd() {
            return script.into();
        }
        let real = if cfg!(windows) { "-W" } else { "-P" };
        format!("trap '{{ pwd {real} >|\"${VARIABLE}\" || :; }} 2>/dev/null' EXIT; {script}")
    }

    /// Where the shell ended, unless it was killed or replaced itself.
    pub(crate) fn end(&self) -> Option<PathBuf> {
        // A command could have put a pipe or a link to a secret here.
        if !self.0.symlink_metadata().ok()?.is_file() {
            return None;
        }
        let text = fs::read_to_string(&self.0).ok()?;
        let _ = fs::remove_file(&self.0);
        let end = text.strip_suffix('\n')?;
        // Windows has other names for a directory, such as its short one.
        if cfg!(windows) { dunce::canonicalize(end).ok() } else { Some(end.into()) }
    }
}

/// The variable that tells the shell where its [`Trail`] is.
pub(crate) const VARIABLE: &str = "REASONIX_CWD_FILE";

/// A short, plain name for a directory.
#[cfg(unix)]
pub(crate) fn link_in_tmp(directory: &Path) -> Option<tempfile::TempPath> {
    let link = |path: &Path| std::os::unix::fs::symlink(directory, path);
    Some(tempfile::Builder::new().prefix("reasonix-").make_in("/tmp", link).ok()?.into_temp_path())
}

#[cfg(not(unix))]
pub(crate) fn link_in_tmp(_: &Path) -> Option<tempfile::TempPath> {
    None
}

/// A name for a directory that needs no quotes, if the system has one. Otherwise its own.
pub fn plain_name(directory: &Path) -> PathBuf {
    #[cfg(windows)]
    return crate::platform::plain_name(directory);
    #[cfg(not(windows))]
    directory.into()
}
