//! The replica's folder between one use and the next: what is kept, and what must not be.
//!
//! A job or a test may have left a link anywhere in it, so no path is used before it is known to
//! stay inside.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_base::folders::{self, Folder};
use reasonix_base::{Context, Relocation, create_private_dir, remove_tree};
use reasonix_evidence::sides;
use reasonix_jobs::fingerprint;

use super::dependencies::DependencyCopier;
use super::installed::Installed;

/// Who a tree is laid out for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum User {
    /// Our own runs of the tests. They reuse each other's builds, which a worker must not see, as
    /// they hold the compiled answer.
    Judge,
    /// A job. It starts with no build, and nothing that it leaves reaches another.
    Worker,
}

pub(super) struct ReplicaTree {
    /// Holds the root, and all that is kept out of it.
    dir: PathBuf,
    relocation: Relocation,
    /// The build and package caches of commands that run in the root.
    cache: PathBuf,
    copier: DependencyCopier,
    user: Option<User>,
    /// Where the judge's builds belong, in the root or not.
    builds: Vec<PathBuf>,
}

impl ReplicaTree {
    /// Starts from nothing, whatever an earlier evaluation left.
    pub(super) fn new(dir: PathBuf, relocation: Relocation, cache: PathBuf) -> Result<Self> {
        remove_tree(&dir)?;
        let copier = DependencyCopier::new(relocation.clone());
        Ok(Self { dir, relocation, cache, copier, user: None, builds: Vec::new() })
    }

    fn root(&self) -> &Path {
        &self.relocation.to
    }

    pub(super) fn git_dir(&self) -> PathBuf {
        self.dir.join("git")
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.dir.join("scratch")
    }

    /// Empties the root for its next user. The copies of these real folders are set aside.
    pub(super) fn clear(&mut self, user: User, dependencies: &[PathBuf]) -> Result<()> {
        create_private_dir(&self.dir.join("aside"))?;
        if self.user.replace(user) == Some(User::Judge) {
            let entries = fs::read_dir(self.root()).into_iter().flatten().flatten();
            // Only a build that calls itself a cache can be trusted to notice that its source changed.
            let is_cache = |dir: &PathBuf| {
                folders::at(dir) == Some(Folder::Build) && dir.join("CACHEDIR.TAG").exists()
            };
            let builds = entries.map(|entry| entry.path()).filter(is_cache);
            self.builds = builds.chain([self.cache.clone()]).collect();
            self.builds.iter().try_for_each(|build| self.set_aside(build))?;
        }
        dependencies.iter().try_for_each(|real| self.set_aside(&self.relocation.path(real)))?;
        remove_tree(&self.cache)?;
        Ok(remove_tree(self.root())?)
    }

    /// Puts the dependencies and generated files among a commit's files, without those in `leaks`.
    pub(super) fn install(&mut self, installed: &Installed, leaks: &[PathBuf]) -> Result<()> {
        for real in installed.folders.iter().chain(&installed.files) {
            let copy = self.relocation.path(real);
            let is_taken = real.is_file() && copy.symlink_metadata().is_ok();
            if has_real_parent(&copy) && !is_taken {
                self.bring_back(&copy)?;
                self.copier.update(real, leaks)?;
            }
        }
        if self.user == Some(User::Judge) {
            self.builds.iter().try_for_each(|build| self.bring_back(build))?;
        }
        Ok(())
    }

    fn set_aside(&self, folder: &Path) -> Result<()> {
        if has_real_parent(folder) && folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let aside = self.place_aside(folder);
            remove_tree(&aside)?;
            fs::rename(folder, aside).doing("move", folder)?;
        }
        Ok(())
    }

    fn bring_back(&self, folder: &Path) -> Result<()> {
        let aside = self.place_aside(folder);
        if aside.exists() {
            remove_tree(folder)?;
            fs::rename(aside, folder).doing("restore", folder)?;
        }
        Ok(())
    }

    fn place_aside(&self, folder: &Path) -> PathBuf {
        self.dir.join("aside").join(fingerprint(folder.as_os_str().as_encoded_bytes()))
    }

    pub(super) fn remove(&self, path: &Path) -> Result<()> {
        let path = self.root().join(path);
        if has_real_parent(&path) {
            remove_tree(&path)?;
        }
        Ok(())
    }

    /// Gives a source file, if it is there, the tests that are inside another version of it.
    pub(super) fn splice_tests(&self, path: &str, version: &str) -> Result<()> {
        let file = self.root().join(path);
        let is_plain = has_real_parent(&file) && !file.is_symlink();
        if is_plain && let Ok(source) = fs::read_to_string(&file) {
            let spliced = sides::splice(path, &source, version);
            if spliced != source {
                fs::write(&file, spliced).doing("write", &file)?;
            }
        }
        Ok(())
    }

    pub(super) fn discard(self) -> Result<()> {
        remove_tree(&self.cache)?;
        Ok(remove_tree(&self.dir)?)
    }
}

/// Whether the folder that holds this path exists, and no link leads to it.
fn has_real_parent(path: &Path) -> bool {
    path.parent().is_some_and(|parent| dunce::canonicalize(parent).is_ok_and(|it| it == parent))
}
