//! Where a job works, and which project that is.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, anyhow, bail};
use reasonix_changes::project_root;

use super::Service;
use crate::config::{Config, Sources, expand_home, variable};

/// A directory that a job may work in. Both paths are absolute and free of links.
pub(crate) struct Directory {
    pub(crate) project: PathBuf,
    pub(crate) cwd: PathBuf,
}

impl Service {
    /// The project of the service's own directory, unless that is no place for one.
    pub(crate) fn project(&self) -> Option<PathBuf> {
        self.directory(None).ok().map(|directory| directory.project)
    }

    /// The configuration in the service's own directory.
    pub(crate) fn config(&self) -> Result<Config> {
        self.sources.load(self.project().as_deref())
    }

    /// Resolves a `cwd`, once and for all.
    pub(crate) fn directory(&self, cwd: Option<&str>) -> Result<Directory> {
        let path = match cwd.map(expand_home) {
            None => self.directory.clone(),
            Some(cwd) => {
                // The host may have been started below the top of its repository.
                let bases = [self.directory.clone(), project_root(&self.directory)];
                let existing = bases.iter().map(|base| base.join(&cwd)).find(|it| it.exists());
                existing.unwrap_or_else(|| self.directory.join(cwd))
            }
        };
        let shown = path.display();
        let cwd = dunce::canonicalize(&path).map_err(|cause| {
            anyhow!("Cannot work in {shown}: {cause}. Pass an existing directory as cwd.")
        })?;
        if !cwd.is_dir() {
            bail!("Cannot work in {shown}: it is not a directory. Pass a directory as cwd.");
        }
        if cwd.to_str().is_none() {
            bail!("Cannot work in {shown}: its name is not UTF-8. Rename it.");
        }
        if self.is_no_project(&cwd) {
            bail!(
                "Refusing to work in {}, which is no project. Pass the project's absolute path as cwd.",
                cwd.display()
            );
        }
        // A repository of dotfiles doesn't make the whole home directory one project.
        let project = Some(project_root(&cwd)).filter(|root| !self.is_no_project(root));
        Ok(Directory { project: project.unwrap_or_else(|| cwd.clone()), cwd })
    }

    /// The home directory and all above it, and the places that a job's guards would not cover.
    fn is_no_project(&self, dir: &Path) -> bool {
        let home = &self.sources.home;
        let mut guarded = reasonix_sandbox::credential_paths(home);
        // Codex and Cursor keep checkouts in their own directories, beside their credentials.
        let top = project_root(dir);
        guarded
            .retain(|path| !(top.join(".git").exists() && top.starts_with(path.join("worktrees"))));
        guarded.extend([home.join(".reasonix"), self.store().path().to_owned()]);
        guarded.extend(self.sources.user_file.parent().map(Path::to_owned));
        dir.parent().is_none()
            || home.starts_with(dir)
            || guarded.iter().any(|path| dir.starts_with(path))
            || dir.iter().any(|name| name == ".git")
    }
}

/// The directory that a host means, which desktop hosts don't start their servers in.
pub(crate) fn host_directory(sources: &Sources) -> PathBuf {
    let own = env::current_dir().unwrap_or_else(|_| "/".into());
    let is_lost = fs::canonicalize(&own).is_ok_and(|dir| sources.home.starts_with(dir));
    let workspace = || variable("WORKSPACE_FOLDER_PATHS")?.split(',').next().map(str::to_owned);
    let named = variable("CLAUDE_PROJECT_DIR").or_else(|| workspace().filter(|_| is_lost));
    named.map_or_else(|| own.clone(), |named| own.join(named))
}
