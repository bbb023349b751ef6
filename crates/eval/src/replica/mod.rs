//! The stand-in for the user's checkout, in which every job and every test of an evaluation runs.
//!
//! It has one commit's files, a repository with no other commit, and copies of the installed
//! dependencies that point at it. So it needs nothing of the real checkout, which can be hidden whole.

mod checkout;
mod dependencies;
mod installed;
mod leaks;
mod tree;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_base::{Context, Relocation};
use reasonix_changes::{ChangeSet, OnConflict};
use reasonix_config::Config;
use reasonix_service::{Directory, Service};

use self::checkout::Checkout;
use self::installed::Installed;
use self::tree::{ReplicaTree, User};
use super::case::{Sides, SplitCommit};
use super::history::{CommitChange, UserRepository};

pub(super) struct Replica {
    tree: ReplicaTree,
    relocation: Relocation,
    installed: Installed,
    sides: Sides,
    /// Where the history is.
    secrets: Vec<PathBuf>,
    /// The installed and generated files that would give away the present task's answer.
    leaks: Vec<PathBuf>,
}

/// The replica's root, under an evaluation's directory. It has the checkout's name, as some tools
/// go by that, less whatever a script's first line or a shell could not take.
pub(super) fn root_in(dir: &Path, repository: &UserRepository) -> PathBuf {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    dir.join("replica/tree").join(repository.name().replace(|c| !is_plain(c), "_"))
}

impl Replica {
    /// Nothing is copied until a tree is needed.
    pub(super) fn new(
        service: &Service,
        repository: &UserRepository,
        dir: &Path,
        sides: Sides,
        report: Option<&Path>,
    ) -> Result<Self> {
        let root = root_in(dir, repository);
        let relocation = Relocation { from: repository.root.clone(), to: root.clone() };
        let cache = service.store().cache_dir(&root);
        let mut secrets = repository.places()?;
        // An earlier report has the answers' diffs.
        secrets.extend(report.map(Path::to_owned));
        Ok(Self {
            tree: ReplicaTree::new(dir.join("replica"), relocation.clone(), cache)?,
            installed: Installed::survey(repository, &sides.verify)?,
            relocation,
            sides,
            secrets,
            leaks: Vec::new(),
        })
    }

    pub(super) fn directory(&self) -> Directory {
        let project = self.relocation.to.clone();
        let cwd = project.components().chain(self.sides.subdirectory.components()).collect();
        Directory { project, cwd }
    }

    /// The test command, as it is in the replica.
    pub(super) fn verify(&self) -> String {
        self.relocation.text(&self.sides.verify)
    }

    /// A directory for one command's temporary files, which no job can read.
    pub(super) fn scratch(&self) -> PathBuf {
        self.tree.scratch()
    }

    /// Changes when the installed packages do.
    pub(super) fn fingerprint(&self) -> &str {
        &self.installed.fingerprint
    }

    /// A configuration under which commands find the replica's files, and not the answer.
    pub(super) fn confine(&self, config: &Config) -> Config {
        let mut config = config.clone();
        // A task is scored by its own tests, and nobody reads what is unchecked.
        config.checks.clear();
        let settings = &mut config.settings;
        settings.proof_budget = std::time::Duration::ZERO;
        settings.network = false;
        settings.writable = settings.writable.iter().map(|it| self.relocation.path(it)).collect();
        let moved: Vec<_> = settings.hidden.iter().map(|it| self.relocation.path(it)).collect();
        settings.hidden.extend(moved);
        for globs in settings.hide.deny_rules.iter_mut().chain([&mut settings.hide.globs]) {
            let moved: Vec<_> = globs.iter().map(|glob| self.relocation.text(glob)).collect();
            globs.extend(moved);
        }
        settings.hidden.extend(self.secrets.iter().chain(&self.leaks).cloned());

        settings.variables = self.relocation.variables();
        // Uv would otherwise replace the installed packages with those of an older lock file.
        settings.variables.insert("UV_NO_SYNC".into(), "1".into());
        if let Some(paths) = self.python_path(settings.variables.get("PYTHONPATH")) {
            settings.variables.insert("PYTHONPATH".into(), paths);
        }
        config
    }

    /// An environment outside the checkout is not copied, so its editable install leads to the
    /// hidden source. Python has to find the replica's first.
    fn python_path(&self, relocated: Option<&String>) -> Option<String> {
        let mut paths = installed::python_roots(&self.relocation.to);
        paths.extend(self.installed.editable.iter().map(|path| self.relocation.path(path)));
        if paths.is_empty() {
            return None;
        }
        let own = relocated.cloned().or_else(|| env::var("PYTHONPATH").ok());
        let own = own.iter().flat_map(env::split_paths);
        env::join_paths(own.chain(paths)).ok()?.into_string().ok()
    }

    /// The commit itself, to be tested.
    pub(super) fn lay_commit(&mut self, case: &SplitCommit) -> Result<()> {
        let checkout = self.check_out(User::Judge, case, &case.commit.id, &[])?;
        self.start_history(&checkout)?;
        self.install()
    }

    /// The parent's source with a job's work, if any, under the commit's tests. Whatever the job
    /// did to tests is left out.
    pub(super) fn lay_solution(
        &mut self,
        case: &SplitCommit,
        work: Option<&ChangeSet>,
    ) -> Result<()> {
        let checkout = self.check_out(User::Judge, case, &case.parent, &case.tests)?;
        self.start_history(&checkout)?;
        if let Some(work) = work {
            work.merge_into(&self.relocation.to, OnConflict::Overwrite)?;
            for file in work.files() {
                let path = file.path.to_string_lossy().replace('\\', "/");
                if self.sides.is_test(&path) {
                    self.tree.remove(&file.path)?;
                } else if case.edits.iter().all(|edit| edit.path != path) {
                    let old = file.old_bytes()?.unwrap_or_default();
                    self.tree.splice_tests(&path, &String::from_utf8_lossy(&old))?;
                }
            }
            checkout.restore(|path| self.sides.is_test(path))?;
        }
        self.splice_tests(case)?;
        self.install()
    }

    /// The tree that a worker gets, with the work of the job that it goes on from, if any.
    pub(super) fn lay_task(
        &mut self,
        case: &SplitCommit,
        show_tests: bool,
        earlier: Option<&ChangeSet>,
    ) -> Result<()> {
        let tests = if show_tests { &case.tests[..] } else { &[] };
        let checkout = self.check_out(User::Worker, case, &case.parent, tests)?;
        if show_tests {
            self.splice_tests(case)?;
        }
        self.start_history(&checkout)?;
        earlier
            .map(|work| work.merge_into(&self.relocation.to, OnConflict::Overwrite))
            .transpose()?;
        self.install()
    }

    fn check_out(
        &mut self,
        user: User,
        case: &SplitCommit,
        commit: &str,
        changes: &[CommitChange],
    ) -> Result<Checkout> {
        self.tree.clear(user, &self.installed.folders)?;
        self.leaks = leaks::find(&self.installed, &case.edits);
        let Relocation { from, to } = &self.relocation;
        let checkout = Checkout::create(from, commit, changes, to, &self.tree.git_dir())?;
        // The parent may be older than the subdirectory.
        let cwd = self.directory().cwd;
        std::fs::create_dir_all(&cwd).doing("create", &cwd)?;
        Ok(checkout)
    }

    fn splice_tests(&self, case: &SplitCommit) -> Result<()> {
        case.edits.iter().try_for_each(|edit| self.tree.splice_tests(&edit.path, &edit.after))
    }

    fn start_history(&self, checkout: &Checkout) -> Result<()> {
        let untracked = self.installed.folders.iter().chain(&self.installed.files);
        let relative = untracked.flat_map(|path| path.strip_prefix(&self.relocation.from));
        checkout.start_history(&relative.collect::<Vec<_>>())
    }

    fn install(&mut self) -> Result<()> {
        self.tree.install(&self.installed, &self.leaks)
    }

    /// Frees the disk. No job may be running.
    pub(super) fn discard(self) -> Result<()> {
        self.tree.discard()
    }
}
