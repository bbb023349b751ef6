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
        if cfg!(windows) {
            return script.into();
        }
        format!("trap '{{ pwd -P >|\"${VARIABLE}\" || :; }} 2>/dev/null' EXIT; {script}")
    }

    /// Where the shell ended, unless it was killed or replaced itself.
    pub(crate) fn end(&self) -> Option<PathBuf> {
        // A command could have put a pipe or a link to a secret here.
        if !self.0.symlink_metadata().ok()?.is_file() {
            return None;
        }
        let text = fs::read_to_string(&self.0).ok()?;
        let _ = fs::remove_file(&self.0);
        text.strip_suffix('\n').map(PathBuf::from)
    }
}

/// The variable that tells the shell where its [`Trail`] is.
pub(crate) const VARIABLE: &str = "REASONIX_CWD_FILE";

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-+@".contains(c)
}

/// Whether a path means the same in a script with quotes and without.
pub(crate) fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.chars().all(|c| is_in_name(c) || c == '/'))
}

/// Replaces a directory's path wherever it is whole.
pub(crate) fn replace_path(script: &str, old: &str, new: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in script.match_indices(old) {
        let end = at + old.len();
        if !script[..at].ends_with(is_in_name) && !script[end..].starts_with(is_in_name) {
            replaced.extend([&script[done..at], new]);
            done = end;
        }
    }
    replaced + &script[done..]
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_path_of_the_project_is_replaced() {
        let script = "cd /w/app && cat '/w/app/a' /w/app2 /x/w/app --dir=/w/app";
        assert_eq!(
            replace_path(script, "/w/app", "/copy"),
            "cd /copy && cat '/copy/a' /w/app2 /x/w/app --dir=/copy"
        );
    }
}
