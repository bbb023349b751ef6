//! Finds the git data that belongs to a project but lies outside its own `.git`.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

/// Bounds on the search for nested repositories, which the first command waits for.
const MOST_DIRECTORIES: usize = 500;
const MOST_NESTED: usize = 64;

/// Tools clone into these, and must be able to remove what they cloned.
const DISPOSABLE: &[&str] =
    &["node_modules", "target", "build", "_build", "deps", "dist", "out", "tmp", "venv"];

/// The repository of a linked worktree or a submodule.
pub(crate) fn linked(project: &Path) -> Vec<PathBuf> {
    let follow = |base: &Path, file: &str, prefix: &str| {
        let text = fs::read_to_string(Some(base.join(file)).filter(|path| path.is_file())?).ok()?;
        // A stranger's `.git` file could otherwise point at a hidden directory and reveal it.
        dunce::canonicalize(base.join(text.strip_prefix(prefix)?.trim()))
            .ok()
            .filter(|dir| dir.join("HEAD").is_file())
    };
    let own = follow(project, ".git", "gitdir:");
    let common = own.as_ref().and_then(|own| follow(own, "commondir", ""));
    own.into_iter().chain(common).collect()
}

/// The `.git` of each repository inside the project, the shallowest first.
pub(crate) fn nested(project: &Path) -> Vec<PathBuf> {
    let (mut queue, mut found) = (VecDeque::from([project.to_owned()]), Vec::new());
    for _ in 0..MOST_DIRECTORIES {
        let Some(dir) = queue.pop_front() else { break };
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_skipped = name.as_encoded_bytes().starts_with(b".")
                || DISPOSABLE.iter().any(|disposable| name == *disposable);
            if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let git = entry.path().join(".git");
                found
                    .extend(git.symlink_metadata().is_ok_and(|it| !it.is_symlink()).then_some(git));
                queue.push_back(entry.path());
            }
        }
    }
    found.truncate(MOST_NESTED);
    found
}
