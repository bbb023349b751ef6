//! A tree that a job works in, and what its repository and its tools make of each path.

mod classes;
mod ignore;
mod origin;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(crate) use classes::{Class, Classifier};
pub(crate) use origin::Origin;
use reasonix_base::folders::{self, Folder};
use reasonix_base::{Context, Lock};

pub(crate) use self::ignore::IgnoreRules;
use crate::error::Result;
use crate::git::{self, Git};
use crate::path::{RelPath, os_string, resolve};
use crate::store::{FolderKind, Id};

/// Starts the name under which an undo or an apply writes a file before renaming it.
pub(crate) const DRAFT_PREFIX: &str = ".reasonix-draft-";

pub(crate) struct Tree {
    pub(crate) root: PathBuf,
    /// Where the repository is: the root itself, or the project of which the root is a private
    /// copy.
    pub(crate) project: PathBuf,
    /// Present if this is a private copy.
    pub(crate) origin: Option<Origin>,
    /// Our own directories, where they lie inside the tree.
    own_dirs: Vec<RelPath>,
    exclude_files: OnceLock<Vec<PathBuf>>,
    /// The keys of tracked files and of the directories above them, in order.
    tracked_keys: OnceLock<Vec<u64>>,
}

impl Tree {
    /// Those of `own_dirs` that lie inside the tree are left out of it.
    pub(crate) fn open(root: &Path, own_dirs: &[&Path]) -> Result<Self> {
        let root = resolve(root);
        let origin = Origin::of(&root)?;
        let project = origin.as_ref().map_or(&root, |origin| &origin.project).clone();
        let inside = own_dirs.iter().filter_map(|dir| dir.strip_prefix(&root).ok());
        let own_dirs = inside.map(RelPath::from_path).filter(|dir| !dir.is_root()).collect();
        let (exclude_files, tracked_keys) = Default::default();
        Ok(Self { root, project, origin, own_dirs, exclude_files, tracked_keys })
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.origin.is_some()
    }

    /// Whether `path` is, or lies in, a folder that a private copy only shows.
    pub(crate) fn is_shared(&self, path: &RelPath) -> bool {
        self.origin.as_ref().is_some_and(|Origin { shared, .. }| {
            shared.contains(path) || path.ancestors().any(|dir| shared.contains(&dir))
        })
    }

    /// Whether `path` is no part of the tree, although it lies below the root.
    pub(crate) fn excludes(&self, path: &RelPath) -> bool {
        self.is_shared(path) || self.own_dirs.iter().any(|dir| path.is_within(dir))
    }

    /// What tool, if any, fills the directory `dir`.
    pub(crate) fn folder_kind(&self, dir: &RelPath, is_ignored: bool) -> Option<FolderKind> {
        let root = if self.is_shared(dir) { &self.project } else { &self.root };
        folder_kind(folders::at(&dir.under(root))?, is_ignored)
    }

    /// The files in git's index, submodules included. A tree without a working git has none.
    pub(crate) fn tracked(&self) -> BTreeSet<RelPath> {
        git::items(&self.index_listing()).map(RelPath::new).collect()
    }

    /// Whether git tracks `path`, or something below it. Git is asked once.
    pub(crate) fn is_tracked(&self, path: &RelPath) -> bool {
        let keys = self.tracked_keys.get_or_init(|| {
            let (mut keys, mut last_dir) = (Vec::new(), None);
            for file in git::items(&self.index_listing()).map(RelPath::new) {
                keys.push(file.key());
                if file.parent() != last_dir {
                    keys.extend(file.ancestors().map(|dir| dir.key()));
                    last_dir = file.parent();
                }
            }
            keys.sort_unstable();
            keys.dedup();
            keys
        });
        keys.binary_search(&path.key()).is_ok()
    }

    /// The blobs of `HEAD`, in order. Unlike those that are only staged, `git gc` will not prune
    /// them.
    pub(crate) fn committed(&self) -> Vec<Id> {
        let listing = self.ask(&["ls-tree", "-r", "-z", "HEAD"]).unwrap_or_default();
        let id = |item: &[u8]| {
            Id::parse(item.get(6..)?.strip_prefix(b" blob ")?.split(|&byte| byte == b'\t').next()?)
        };
        let mut ids: Vec<Id> = git::items(&listing).filter_map(id).collect();
        ids.sort_unstable();
        ids
    }

    /// Whether git's attributes give `path` the merge driver `union`.
    pub(crate) fn merges_by_union(&self, path: &RelPath) -> bool {
        let path = String::from_utf8_lossy(path.bytes());
        let answer = self.ask(&["check-attr", "-z", "merge", "--", &path]);
        answer.is_some_and(|answer| answer.ends_with(b"\0union\0"))
    }

    /// The ignore files that apply to the whole repository, weakest first.
    pub(crate) fn exclude_files(&self) -> &[PathBuf] {
        self.exclude_files.get_or_init(|| {
            let path = |args: &[&str]| {
                Some(self.project.join(os_string(self.ask(args)?.trim_ascii_end())))
            };
            let Some(local) = path(&["rev-parse", "--git-path", "info/exclude"]) else {
                return Vec::new();
            };
            let global = path(&["config", "--path", "core.excludesFile"])
                .or_else(::ignore::gitignore::gitconfig_excludes_path);
            global.into_iter().chain([local]).collect()
        })
    }

    fn index_listing(&self) -> Vec<u8> {
        let listing = self.ask(&["ls-files", "-z", "--recurse-submodules"]);
        listing.or_else(|| self.ask(&["ls-files", "-z"])).unwrap_or_default()
    }

    fn ask(&self, args: &[&str]) -> Option<Vec<u8>> {
        self.project.join(".git").exists().then(|| Git::run(&self.project, args).ok()).flatten()
    }
}

fn folder_kind(folder: Folder, is_ignored: bool) -> Option<FolderKind> {
    match folder {
        Folder::Dependencies => Some(FolderKind::Dependencies),
        Folder::Cache => Some(FolderKind::Cache),
        Folder::Build => Some(FolderKind::Build),
        Folder::BuildIfIgnored => is_ignored.then_some(FolderKind::Output),
    }
}

/// Whether this names a file that a file tool, an undo or an apply is about to rename into place.
pub(crate) fn is_draft(name: &[u8]) -> bool {
    name.starts_with(DRAFT_PREFIX.as_bytes()) || reasonix_workspace::is_staged(name)
}

/// Keeps the file tools, undos and applies of all jobs in one tree apart, without leaving a file in
/// it. Some network file systems cannot lock a directory, and give `None`.
pub(crate) fn lock(root: &Path) -> Result<Option<Lock>> {
    if cfg!(unix) {
        return Ok(Lock::on(File::open(root).doing("open", root)?, root).ok());
    }
    let name = Id::of(resolve(root).as_os_str().as_encoded_bytes());
    Ok(Some(Lock::take(&std::env::temp_dir().join(format!("reasonix-{name}.lock")))?))
}
