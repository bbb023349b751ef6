//! Git's ignore rules, read only when a path turns up that the last snapshot doesn't know.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Tree;
use crate::path::RelPath;

/// The rules in force inside one directory.
pub(super) struct Rules {
    dir: RelPath,
    outer: Option<Arc<Rules>>,
    own: OnceLock<Own>,
}

struct Own {
    patterns: Option<Gitignore>,
    /// The rules of an outer repository stop at a nested one.
    is_repository: bool,
}

impl Rules {
    pub(super) fn root() -> Arc<Self> {
        Arc::new(Self { dir: RelPath::default(), outer: None, own: OnceLock::new() })
    }

    pub(super) fn enter(self: &Arc<Self>, dir: RelPath) -> Arc<Self> {
        Arc::new(Self { dir, outer: Some(Arc::clone(self)), own: OnceLock::new() })
    }

    pub(super) fn ignores(&self, tree: &Tree, path: &RelPath, is_dir: bool) -> bool {
        let own = self.own.get_or_init(|| self.load(tree));
        if let Some(patterns) = &own.patterns {
            let verdict = patterns.matched(path.seen_from(&self.dir).to_path(), is_dir);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        !own.is_repository
            && self.outer.as_ref().is_some_and(|outer| outer.ignores(tree, path, is_dir))
    }

    fn load(&self, tree: &Tree) -> Own {
        let git_dir = self.dir.under(&tree.project).join(".git");
        let is_repository = git_dir.exists();
        let mut files = Vec::new();
        if is_repository {
            files.extend_from_slice(tree.exclude_files());
            if !self.dir.is_root() {
                files.pop();
                files.push(git_dir.join("info/exclude"));
            }
        }
        files.push(self.dir.under(&tree.root).join(".gitignore"));
        // Reading a FIFO would hang.
        files.retain(|file| file.is_file());
        Own { patterns: (!files.is_empty()).then(|| compile(&files)).flatten(), is_repository }
    }
}

fn compile(files: &[impl AsRef<Path>]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for bytes in files.iter().filter_map(|file| std::fs::read(file).ok()) {
        // Like git, pass over a bad pattern, or a comment in another encoding, and keep the rest.
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().ok()
}
