//! Finds the repositories and dependency folders that belong to a project.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::folders::{self, Folder};

use super::paths::{REPOSITORIES, holds_users_repositories};

/// Bounds on the search, which the first command waits for.
const MAX_DIRECTORIES: usize = 500;
const MAX_FOUND: usize = 64;

/// The repository of a linked worktree or a submodule.
pub(super) fn linked_repository(project: &Path) -> Vec<PathBuf> {
    let follow = |base: &Path, file: &str, prefix: &str| {
        let text = fs::read_to_string(Some(base.join(file)).filter(|path| path.is_file())?).ok()?;
        // Require a real git directory: a malicious `.git` file could otherwise point at a hidden
        // directory and expose it.
        dunce::canonicalize(base.join(text.strip_prefix(prefix)?.trim()))
            .ok()
            .filter(|dir| dir.join("HEAD").is_file())
    };
    let own = follow(project, ".git", "gitdir:");
    let common = own.as_ref().and_then(|own| follow(own, "commondir", ""));
    own.into_iter().chain(common).collect()
}

/// What lies in the shallowest directories of a project.
#[derive(Default)]
pub(super) struct Survey {
    /// The `.git`, or the like, of each repository.
    pub(super) repositories: Vec<PathBuf>,
    /// Folders of installed packages.
    pub(super) dependencies: Vec<PathBuf>,
}

impl Survey {
    /// Tools' own folders are not entered.
    pub(super) fn of(project: &Path) -> Self {
        let (mut queue, mut found) = (VecDeque::from([project.to_owned()]), Self::default());
        for _ in 0..MAX_DIRECTORIES {
            let Some(dir) = queue.pop_front() else { break };
            let entries: Vec<_> = fs::read_dir(&dir).into_iter().flatten().flatten().collect();
            if dir != project && entries.iter().any(|entry| entry.file_name() == "pyvenv.cfg") {
                found.dependencies.push(dir);
                continue;
            }
            for entry in entries {
                let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
                // Paths are sent to the helper as JSON, which can only hold UTF-8.
                if name.to_str().is_none() {
                    continue;
                }
                if REPOSITORIES.iter().any(|it| name == *it) && !kind.is_symlink() {
                    found.repositories.push(entry.path());
                } else if kind.is_dir() {
                    let name = name.as_encoded_bytes();
                    match folders::by_name(name) {
                        Some(Folder::Dependencies) => found.dependencies.push(entry.path()),
                        _ if holds_users_repositories(&entry.path()) => {
                            queue.push_back(entry.path())
                        }
                        _ => {}
                    }
                }
            }
        }
        found.repositories.truncate(MAX_FOUND);
        found.dependencies.truncate(MAX_FOUND);
        found
    }
}
