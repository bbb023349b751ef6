//! Classifies the paths that a job's commands write, to decide how each is tracked.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use reasonix_base::folders::{self, Folder};

use super::{IgnoreRules, Tree, folder_kind};
use crate::path::RelPath;
use crate::store::{FolderKind, ToolFolder};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Class {
    /// Tracked by git, or not ignored.
    Source,
    Ignored,
    InFolder(Arc<ToolFolder>),
    /// The project's own repository, or our records.
    Outside,
}

/// Paths that existed before the job are classified by the ignore rules of that time, so that
/// editing `.gitignore` hides nothing. Paths that the job creates use the current rules.
pub(crate) struct Classifier {
    tree: Arc<Tree>,
    first_rules: IgnoreRules,
    current_rules: IgnoreRules,
    dirs: HashMap<RelPath, Class>,
    /// The keys of the paths that the job's commands created.
    made: HashSet<u64>,
}

impl Classifier {
    pub(crate) fn new(tree: Arc<Tree>) -> Self {
        let (first_rules, current_rules, dirs, made) = Default::default();
        Self { tree, first_rules, current_rules, dirs, made }
    }

    pub(crate) fn of(&mut self, path: &RelPath, is_dir: bool) -> Class {
        let class = if is_dir { self.of_dir(path) } else { self.of_file(path) };
        let may_be_tracked = class != Class::Source && class != Class::Outside;
        if may_be_tracked && !self.tree.is_shared(path) && self.tree.is_tracked(path) {
            return Class::Source;
        }
        class
    }

    pub(crate) fn is_made(&self, path: &RelPath) -> bool {
        self.made.contains(&path.key())
    }

    pub(crate) fn forget_made(&mut self, path: &RelPath) {
        self.made.remove(&path.key());
    }

    pub(crate) fn note_made(&mut self, path: &RelPath) {
        self.made.insert(path.key());
        let Some(marked) = folders::marked_by(path.name()) else { return };
        // Creating a marker such as `pyvenv.cfg` in an existing folder must not stop its files from
        // being tracked.
        let Some(dir) = path.parent().filter(|dir| self.made.contains(&dir.key())) else { return };
        if let (Class::Source | Class::Ignored, Some(kind)) =
            (self.of_dir(&dir), folder_kind(marked, true))
        {
            self.dirs.retain(|inner, _| !inner.is_within(&dir));
            self.dirs.insert(dir.clone(), in_folder(dir, kind));
        }
    }

    /// To be called before `path` is written, and again afterwards.
    pub(crate) fn note_write(&mut self, path: &RelPath) {
        if path.name() == b".gitignore" {
            let dir = path.parent().unwrap_or_default();
            self.first_rules.load(&self.tree, &dir);
            self.current_rules.forget(&dir);
        }
    }

    fn of_file(&mut self, path: &RelPath) -> Class {
        match self.of_dir(&path.parent().unwrap_or_default()) {
            Class::Source if self.is_outside(path) => Class::Outside,
            Class::Source if folders::is_leftover(path.name()) => Class::Ignored,
            Class::Source if self.is_ignored(path, false) => Class::Ignored,
            class => class,
        }
    }

    fn of_dir(&mut self, dir: &RelPath) -> Class {
        let Some(parent) = dir.parent() else { return Class::Source };
        if let Some(class) = self.dirs.get(dir) {
            return class.clone();
        }
        let class = match self.of_dir(&parent) {
            Class::InFolder(folder) if is_cache_inside(&folder, dir) => {
                in_folder(dir.clone(), FolderKind::Cache)
            }
            outer @ (Class::InFolder(_) | Class::Outside) => outer,
            _ if self.tree.is_shared(dir) => {
                let kind = self.tree.folder_kind(dir, true).unwrap_or(FolderKind::Shared);
                in_folder(dir.clone(), kind)
            }
            _ if self.is_outside(dir) => Class::Outside,
            _ if folders::is_repository(dir.name()) => {
                in_folder(dir.clone(), FolderKind::Repository)
            }
            outer => {
                let is_ignored = outer == Class::Ignored || self.is_ignored(dir, true);
                match self.tree.folder_kind(dir, is_ignored) {
                    Some(kind) => in_folder(dir.clone(), kind),
                    None if is_ignored => Class::Ignored,
                    None => Class::Source,
                }
            }
        };
        self.dirs.insert(dir.clone(), class.clone());
        class
    }

    fn is_outside(&self, path: &RelPath) -> bool {
        folders::is_repository(path.bytes())
            || path.name() == b".reasonix"
            || self.tree.excludes(path)
    }

    fn is_ignored(&self, path: &RelPath, is_dir: bool) -> bool {
        let is_new = self.made.contains(&path.key());
        let rules = if is_new { &self.current_rules } else { &self.first_rules };
        rules.ignores(&self.tree, path, is_dir)
    }
}

fn in_folder(path: RelPath, kind: FolderKind) -> Class {
    Class::InFolder(Arc::new(ToolFolder { path, kind }))
}

/// Running the tests writes bytecode among the packages, and folders like `node_modules/.vite`.
fn is_cache_inside(folder: &ToolFolder, dir: &RelPath) -> bool {
    let name = dir.name();
    let is_hidden_in_modules = name.starts_with(b".")
        && !matches!(name, b".bin" | b".pnpm" | b".bun")
        && dir.parent().is_some_and(|parent| parent.name() == b"node_modules");
    folder.kind == FolderKind::Dependencies
        && (is_hidden_in_modules || folders::by_name(name) == Some(Folder::Cache))
}
