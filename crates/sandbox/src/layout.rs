//! A policy resolved to real paths: the one description that every platform enforces.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::paths::{self, PROTECTED};
use crate::policy::{Mode, Policy, View};
use crate::repositories;

/// Where commands may read and write. Paths are free of symlinks, and the deepest rule for a path wins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The real project.
    pub(crate) project: PathBuf,
    pub(crate) view: Option<View>,
    pub(crate) read_only: bool,
    pub(crate) network: bool,
    pub(crate) home: Option<PathBuf>,
    /// The job's own directory. Commands may write only [`Layout::tmp`] in it.
    pub(crate) temp: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) presence: Option<PathBuf>,
    /// Writable paths besides the tree, `tmp` and the cache.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    /// The repository of a linked worktree or a submodule, and those nested in the project.
    pub(crate) git_dirs: Vec<PathBuf>,
    /// Temporary files older than this belong to someone else.
    pub(crate) started: Option<SystemTime>,
}

impl Layout {
    /// Resolves symlinks once, so that a command cannot widen a later command's rights by planting one.
    pub(crate) fn resolve(policy: &Policy) -> Result<Self> {
        let project = real(&policy.project)?;
        let home = std::env::home_dir().and_then(|home| real(&home).ok());
        let network = policy.network || policy.mode == Mode::Off;
        let view = match &policy.view {
            Some(view) => Some(View {
                copy: real(&view.copy)?,
                shared: view.shared.clone(),
                scratch: create(&view.scratch)?,
            }),
            None => None,
        };

        let mut writable = existing(policy.writable.iter().cloned());
        let credentials = home.iter().flat_map(|home| paths::credential_paths(home));
        let mut hidden = existing(credentials.filter(|path| !paths::is_plain_settings(path)));
        hidden.retain(|path| !writable.contains(path));
        let (temp, cache) = (create(&policy.temp)?, create(&policy.cache)?);
        hidden.extend(existing(policy.hidden.iter().cloned()));
        // A variable such as KUBECONFIG may be set to /dev/null.
        hidden.retain(|path| *path != project && (path.is_file() || path.is_dir()));
        hidden.sort();
        hidden.dedup();

        if let Some(home) = home.as_ref().filter(|_| policy.network) {
            writable.extend(
                paths::download_stores(home).iter().filter_map(|store| open_store(store, home)),
            );
        }
        if policy.read_only || view.is_some() {
            writable.retain(|path| !path.starts_with(&project));
        }
        let mut git_dirs = repositories::linked(&project);
        if !policy.read_only && view.is_none() {
            let is_open = |git: &PathBuf| !hidden.iter().any(|path| git.starts_with(path));
            git_dirs.extend(repositories::nested(&project).into_iter().filter(is_open));
        }
        let (read_only, started) = (policy.read_only, Some(SystemTime::now()));
        let layout = Self {
            project,
            view,
            read_only,
            network,
            home,
            temp,
            cache,
            presence: policy.presence.clone(),
            writable,
            hidden,
            git_dirs,
            started,
        };
        create(&layout.tmp())?;
        Ok(layout)
    }

    /// The directory that holds the files that commands work on.
    pub(crate) fn tree(&self) -> &Path {
        self.view.as_ref().map_or(&self.project, |view| &view.copy)
    }

    /// The job's temporary files.
    pub(crate) fn tmp(&self) -> PathBuf {
        tmp_in(&self.temp)
    }

    /// Every rule, shallowest first, for commands that see the tree at its own path.
    pub(crate) fn rules(&self) -> Rules {
        let mut rules =
            vec![(self.project.clone(), Access::Read), (self.temp.clone(), Access::Read)];
        let own = [self.tmp(), self.cache.clone()];
        rules.extend(self.writable.iter().cloned().chain(own).map(|path| (path, Access::Write)));
        rules.push((
            self.tree().to_owned(),
            if self.read_only { Access::Read } else { Access::Write },
        ));
        let protected = PROTECTED.iter().map(|name| self.tree().join(name));
        // A protected name may be a symlink to another place in the tree.
        let targets =
            existing(protected.clone()).into_iter().filter(|path| path.starts_with(self.tree()));
        rules.extend(
            protected.chain(targets).chain(self.git_dirs.clone()).map(|path| (path, Access::Read)),
        );
        rules.extend(self.hidden.iter().map(|path| (path.clone(), Access::None)));
        Rules::new(rules)
    }
}

/// What a command may do at and below a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    None,
    Read,
    Write,
}

/// Paths and their access, parents before children. Anything else may be read.
#[derive(Clone, Debug)]
pub(crate) struct Rules(pub(crate) Vec<(PathBuf, Access)>);

impl Rules {
    /// Of two rules for one path, the later holds.
    pub(crate) fn new(rules: impl IntoIterator<Item = (PathBuf, Access)>) -> Self {
        Self(rules.into_iter().collect::<std::collections::BTreeMap<_, _>>().into_iter().collect())
    }

    /// The deepest rule that covers `path`.
    pub(crate) fn find(&self, path: &Path) -> Option<&(PathBuf, Access)> {
        self.0.iter().rev().find(|(root, _)| path.starts_with(root))
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        self.find(path).map_or(Access::Read, |(_, access)| *access)
    }
}

/// The folder of [`Policy::temp`] that is `$TMPDIR` to commands.
pub fn tmp_in(temp: &Path) -> PathBuf {
    temp.join("tmp")
}

fn real(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).context("find", path)
}

fn existing(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.filter_map(|path| real(&path).ok()).collect()
}

fn create(path: &Path) -> Result<PathBuf> {
    reasonix_base::create_private_dir(path).map_err(|it| it.cause).context("create", path)?;
    real(path)
}

/// Creates a store only for a tool that the user has: its parent directory is there.
fn open_store(store: &Path, home: &Path) -> Option<PathBuf> {
    if store.parent() != Some(home) {
        let _ = fs::create_dir(store);
    }
    real(store).ok()
}
