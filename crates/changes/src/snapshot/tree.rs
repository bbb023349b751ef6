//! A tree to be measured, and what its repository knows about it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::copy::Origin;
use crate::error::Result;
use crate::git::{self, Git};
use crate::path::{RelPath, os_string, resolve};
use crate::store::blob::Id;

pub(crate) struct Tree {
    pub(crate) root: PathBuf,
    /// Where the repository is: the root itself, or the project of which the root is a private
    /// copy.
    pub(crate) project: PathBuf,
    /// Paths that are never looked at.
    excluded: BTreeSet<RelPath>,
    exclude_files: OnceLock<Vec<PathBuf>>,
}

impl Tree {
    /// Those of `own_dirs` that lie inside the tree are left out of it.
    pub(crate) fn open(root: &Path, own_dirs: &[&Path]) -> Result<Self> {
        let root = resolve(root);
        let (project, mut excluded) = Origin::of(&root)?.map_or_else(
            || (root.clone(), BTreeSet::new()),
            |origin| (origin.project, origin.shared),
        );
        let inside =
            own_dirs.iter().filter_map(|dir| dir.strip_prefix(&root).ok()).map(RelPath::from_path);
        excluded.extend(inside.filter(|dir| !dir.is_root()));
        Ok(Self { root, project, excluded, exclude_files: OnceLock::new() })
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.root != self.project
    }

    /// Whether `path` is, or lies below, something that is never looked at.
    pub(crate) fn excludes(&self, path: &RelPath) -> bool {
        !self.excluded.is_empty()
            && (self.excluded.contains(path)
                || path.ancestors().any(|dir| self.excluded.contains(&dir)))
    }

    /// The files in git's index, submodules included. A tree without a working git has none.
    pub(super) fn tracked(&self) -> BTreeSet<RelPath> {
        let listing = self
            .ask(&["ls-files", "-z", "--recurse-submodules"])
            .or_else(|| self.ask(&["ls-files", "-z"]));
        git::items(&listing.unwrap_or_default()).map(RelPath::new).collect()
    }

    /// The blobs of `HEAD`, in order. Unlike those that are only staged, `git gc` will not prune
    /// them.
    pub(super) fn committed(&self) -> Vec<Id> {
        let listing = self.ask(&["ls-tree", "-r", "-z", "HEAD"]).unwrap_or_default();
        let id = |item: &[u8]| {
            Id::parse(item.get(6..)?.strip_prefix(b" blob ")?.split(|&byte| byte == b'\t').next()?)
        };
        let mut ids: Vec<Id> = git::items(&listing).filter_map(id).collect();
        ids.sort_unstable();
        ids
    }

    /// The ignore files that apply to the whole repository, weakest first.
    pub(super) fn exclude_files(&self) -> &[PathBuf] {
        self.exclude_files.get_or_init(|| {
            let path = |args: &[&str]| {
                Some(self.project.join(os_string(self.ask(args)?.trim_ascii_end())))
            };
            let Some(local) = path(&["rev-parse", "--git-path", "info/exclude"]) else {
                return Vec::new();
            };
            let global = path(&["config", "--path", "core.excludesFile"])
                .or_else(ignore::gitignore::gitconfig_excludes_path);
            global.into_iter().chain([local]).collect()
        })
    }

    fn ask(&self, args: &[&str]) -> Option<Vec<u8>> {
        self.project.join(".git").exists().then(|| Git::run(&self.project, args).ok()).flatten()
    }
}
