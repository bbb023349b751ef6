//! A policy resolved to real paths: the one description that every platform enforces.

pub(crate) mod caches;
pub(crate) mod paths;
mod rules;
mod survey;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reasonix_base::folders::{self, Folder};
use reasonix_base::{Context, Hide};
use serde::{Deserialize, Serialize};

use self::caches::Caches;
use self::paths::PROTECTED;
pub(crate) use self::rules::{Access, Rules};
use self::survey::Survey;
use crate::error::Result;
use crate::level::Level;
use crate::obstacle::Obstacle;
use crate::policy::{Mode, Policy, View};

/// Where commands may read and write. Paths are free of symlinks, and the deepest rule for a path wins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The real project.
    pub(crate) project: PathBuf,
    pub(crate) view: Option<View>,
    pub(crate) read_only: bool,
    pub(crate) network: bool,
    pub(crate) local_ports: Vec<u16>,
    pub(crate) home: Option<PathBuf>,
    /// The job's own directory. Commands may write only [`Layout::tmp`] and their caches in it.
    pub(crate) temp: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) caches: Caches,
    pub(crate) presence: Option<PathBuf>,
    /// Writable paths besides the tree, `tmp` and the caches.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    /// The repository of a linked worktree or a submodule, and those nested in the project.
    pub(crate) repositories: Vec<PathBuf>,
    /// The real project's dependency folders, where the job may not change it. Tools keep working
    /// files there, as Vite does in `node_modules/.vite-temp`.
    pub(crate) dependencies: Vec<PathBuf>,
    /// Temporary files older than this belong to someone else.
    pub(crate) started: Option<SystemTime>,
}

impl Layout {
    /// Resolves symlinks once, so that a command cannot widen a later command's rights by planting one.
    pub(crate) fn resolve(policy: &Policy, level: &Level) -> Result<Self> {
        let view = match &policy.view {
            Some(view) => Some(View {
                copy: real(&view.copy)?,
                shared: view.shared.clone(),
                scratch: create(&view.scratch)?,
            }),
            None => None,
        };
        let mut layout = Self {
            project: real(&policy.project)?,
            view,
            read_only: policy.read_only,
            network: policy.network || policy.mode == Mode::Off,
            local_ports: policy.local_ports.clone(),
            home: std::env::home_dir().and_then(|home| real(&home).ok()),
            temp: create(&policy.temp)?,
            cache: create(&policy.cache)?,
            presence: policy.presence.clone(),
            writable: existing(policy.writable.iter().cloned()),
            started: Some(SystemTime::now()),
            ..Self::default()
        };
        create(&layout.tmp())?;
        layout.hide_secrets(policy);
        if let Some(home) = &layout.home
            && policy.network
        {
            let stores = paths::download_stores(home);
            layout.writable.extend(stores.iter().filter_map(|store| open_store(store, home)));
        }
        layout.survey_project(level);
        if level.is_confined() {
            let places = caches::Places {
                home: layout.home.as_deref(),
                private: &layout.private_caches(),
                lasting: &layout.cache,
                rules: &layout.rules(),
            };
            layout.caches = Caches::plan(&places, level);
        }
        if !layout.caches.mirrors.is_empty() {
            layout.writable.push(create(&layout.private_caches())?);
        }
        Ok(layout)
    }

    fn hide_secrets(&mut self, policy: &Policy) {
        let credentials = self.home.iter().flat_map(|home| paths::credential_paths(home));
        let mut hidden = existing(credentials.filter(|path| !paths::is_plain_settings(path)));
        hidden.retain(|path| !self.writable.contains(path));
        hidden.extend(existing(policy.hidden.iter().cloned()));
        // A variable such as KUBECONFIG may be set to /dev/null.
        hidden.retain(|path| *path != self.project && (path.is_file() || path.is_dir()));
        hidden.sort();
        hidden.dedup();
        self.hidden = hidden;
    }

    fn survey_project(&mut self, level: &Level) {
        self.repositories = survey::linked_repository(&self.project);
        if !self.read_only && self.view.is_none() {
            let rules = self.rules();
            let nested = Survey::of(&self.project).repositories.into_iter();
            self.repositories.extend(nested.filter(|it| rules.access(it) != Access::None));
            return;
        }
        self.writable.retain(|path| !path.starts_with(&self.project));
        // With watched writes but no mounts, a private copy has its own dependency folders.
        let tree = if level.watches_writes { self.visible_tree(level) } else { &self.project };
        self.dependencies = Survey::of(tree).dependencies;
    }

    /// This layout, with the files that `hide` currently matches added to `hidden`. For systems
    /// with no guard to match each call.
    pub(crate) fn hiding(&self, hide: &Hide) -> Self {
        let mut layout = self.clone();
        for path in hide.roots().iter().flat_map(|root| hidden_below(root, hide)) {
            let in_copy = path.strip_prefix(&self.project).map(|inside| self.tree().join(inside));
            layout.hidden.extend(existing(in_copy.into_iter().chain([path.clone()])));
        }
        layout
    }

    /// The directory that holds the files that commands work on.
    pub(crate) fn tree(&self) -> &Path {
        self.view.as_ref().map_or(&self.project, |view| &view.copy)
    }

    /// The path at which commands see the tree.
    pub(crate) fn visible_tree(&self, level: &Level) -> &Path {
        if level.has_mount_view() { &self.project } else { self.tree() }
    }

    /// The job's temporary files.
    pub(crate) fn tmp(&self) -> PathBuf {
        tmp_in(&self.temp)
    }

    /// Where the job's writes to the user's caches are kept.
    pub(crate) fn private_caches(&self) -> PathBuf {
        self.temp.join("caches")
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
        let protected = protected.chain(targets).chain(self.repositories.clone());
        rules.extend(protected.map(|path| (path, Access::Read)));
        rules.extend(self.hidden.iter().map(|path| (path.clone(), Access::None)));
        Rules::new(rules)
    }

    /// Why `rules` keep a command from changing `path`. The command sees the tree at `tree`.
    pub(crate) fn obstacle(&self, rules: &Rules, tree: &Path, path: &Path) -> Option<Obstacle> {
        let is_store = |home: &PathBuf| {
            paths::download_stores(home).iter().any(|store| path.starts_with(store))
        };
        // A copy's `.git` may be a link to the project's, so the path can be the real one.
        let is_protected = || {
            let at_top = PROTECTED.iter().map(|name| self.project.join(name));
            at_top.chain(self.repositories.clone()).any(|it| path.starts_with(it))
        };
        Some(match (rules.find(path), path.strip_prefix(tree)) {
            (Some((_, Access::Write)), _) => return None,
            (Some((_, Access::None)), _) => Obstacle::Credential(path.to_owned()),
            (_, Ok(inside)) if self.read_only => Obstacle::ReadOnly(inside.to_owned()),
            (_, Ok(inside)) => Obstacle::Protected(inside.to_owned()),
            _ if is_protected() => Obstacle::Protected(path.to_owned()),
            _ if self.view.is_some() && path.starts_with(&self.project) => {
                Obstacle::RealProject(path.to_owned())
            }
            _ if !self.network && self.home.iter().any(is_store) => {
                Obstacle::PackageStore(path.to_owned())
            }
            _ => Obstacle::Outside(path.to_owned()),
        })
    }
}

/// The folder of [`Policy::temp`] that is `$TMPDIR` to commands.
pub fn tmp_in(temp: &Path) -> PathBuf {
    temp.join("tmp")
}

/// The shallowest paths at or below `root` that `hide` matches, outside dependency folders.
pub(crate) fn hidden_below(root: &Path, hide: &Hide) -> Vec<PathBuf> {
    let (mut pending, mut found) = (vec![root.to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        let folder = path.file_name().and_then(|name| folders::by_name(name.as_encoded_bytes()));
        if hide.matches(&path) {
            found.push(path);
        } else if folder != Some(Folder::Dependencies) && !path.is_symlink() {
            pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    found
}

fn real(path: &Path) -> Result<PathBuf> {
    Ok(dunce::canonicalize(path).doing("find", path)?)
}

fn existing(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.filter_map(|path| real(&path).ok()).collect()
}

fn create(path: &Path) -> Result<PathBuf> {
    reasonix_base::create_private_dir(path)?;
    real(path)
}

/// Creates a store only if its tool is installed, as shown by the store's parent directory.
fn open_store(store: &Path, home: &Path) -> Option<PathBuf> {
    if store.parent() != Some(home) {
        let _ = fs::create_dir(store);
    }
    real(store).ok()
}
