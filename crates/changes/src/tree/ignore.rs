//! Git's ignore rules. A directory's are read when a path in it is first asked about.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use reasonix_base::enter;

use super::Tree;
use crate::path::RelPath;

#[derive(Default)]
pub(crate) struct IgnoreRules(Mutex<HashMap<RelPath, Arc<DirRules>>>);

struct DirRules {
    patterns: Option<Gitignore>,
    /// The rules of an outer repository stop at a nested one.
    is_repository: bool,
}

impl IgnoreRules {
    /// Whether a rule matches `path` itself. The caller knows whether a directory above is ignored.
    pub(crate) fn ignores(&self, tree: &Tree, path: &RelPath, is_dir: bool) -> bool {
        for dir in std::iter::successors(path.parent(), RelPath::parent) {
            let rules = self.of(tree, &dir);
            if let Some(patterns) = &rules.patterns {
                let verdict = patterns.matched(path.seen_from(&dir).to_path(), is_dir);
                if !verdict.is_none() {
                    return verdict.is_ignore();
                }
            }
            if rules.is_repository {
                break;
            }
        }
        false
    }

    /// Reads the rules of `dir` now, if that has not happened yet.
    pub(super) fn load(&self, tree: &Tree, dir: &RelPath) {
        self.of(tree, dir);
    }

    pub(super) fn forget(&self, dir: &RelPath) {
        enter(&self.0).remove(dir);
    }

    fn of(&self, tree: &Tree, dir: &RelPath) -> Arc<DirRules> {
        if let Some(rules) = enter(&self.0).get(dir) {
            return rules.clone();
        }
        let rules = Arc::new(read(tree, dir));
        enter(&self.0).insert(dir.clone(), rules.clone());
        rules
    }
}

fn read(tree: &Tree, dir: &RelPath) -> DirRules {
    let git_dir = dir.under(&tree.project).join(".git");
    let is_repository = git_dir.exists();
    let mut files = Vec::new();
    if is_repository {
        files.extend_from_slice(tree.exclude_files());
        if !dir.is_root() {
            files.pop();
            files.push(git_dir.join("info/exclude"));
        }
    }
    files.push(dir.under(&tree.root).join(".gitignore"));
    // Reading a FIFO would hang.
    files.retain(|file| file.is_file());
    DirRules { patterns: if files.is_empty() { None } else { compile(&files) }, is_repository }
}

fn compile(files: &[PathBuf]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for bytes in files.iter().filter_map(|file| std::fs::read(file).ok()) {
        // Like git, skip a bad pattern or a comment in another encoding, and keep the rest.
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().ok()
}
