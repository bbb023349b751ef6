//! Where a job works, and which project that is.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};
use reasonix_base::{Hint, Refusal};
use reasonix_changes::project_root;
use reasonix_clients::ClientEnvironment;
use reasonix_config::{Config, Sources, expand_home, variable};
use serde::Deserialize;

use super::Service;

/// What is at the top of a project: version control, an agent's files, a manifest or source.
const PROJECT_NAMES: &str = ".git .hg .jj .sl .svn .vscode .idea AGENTS.md CLAUDE.md \
    CMakeLists.txt Cargo.toml Gemfile Makefile composer.json deno.json go.mod package.json pom.xml \
    pubspec.yaml pyproject.toml requirements.txt src tests";
const PROJECT_EXTENSIONS: &str = "c cc cpp cs csproj dart ex exs go gradle h hs ipynb java jl js \
    jsx kt kts lua mjs php py r rb rs scala sh sln sql swift tf ts tsx zig";

/// A directory that a job may work in. Both paths are absolute and free of links.
pub struct Directory {
    pub project: PathBuf,
    pub cwd: PathBuf,
}

/// The arguments by which a call says what it is about.
#[derive(Deserialize)]
pub struct CallTarget {
    pub cwd: Option<String>,
    job_id: Option<String>,
}

impl CallTarget {
    /// Whether the call's meaning depends on where the host is.
    pub fn depends_on_host(&self) -> bool {
        self.job_id.is_none()
            && !self.cwd.as_deref().is_some_and(|cwd| expand_home(cwd).is_absolute())
    }
}

impl Service {
    /// The project of the service's own directory, unless that is no place for one.
    pub fn project(&self) -> Option<PathBuf> {
        self.directory(None).ok().map(|directory| directory.project)
    }

    /// The configuration in the service's own directory.
    pub fn config(&self) -> Result<Config> {
        self.sources.load(self.project().as_deref())
    }

    /// The machine and this project, as registration sees them.
    pub fn clients(&self) -> ClientEnvironment {
        let project = self.project().unwrap_or_else(|| self.directory.clone());
        ClientEnvironment::current(self.sources.home.clone(), project, self.store().path().into())
    }

    /// The same service, seen from another directory.
    pub fn in_directory(&self, directory: PathBuf) -> Self {
        Self { directory, ..self.clone() }
    }

    /// The service for a host that says it is working in these directories.
    pub fn among(&self, roots: &[PathBuf]) -> Result<Self> {
        let own = dunce::canonicalize(&self.directory).unwrap_or_default();
        let has_own = |root: &PathBuf| own.starts_with(root);
        match roots {
            _ if roots.is_empty() || roots.iter().any(has_own) => Ok(self.clone()),
            [only] => Ok(self.in_directory(only.clone())),
            several => {
                let names: Vec<_> = several.iter().map(|root| root.display().to_string()).collect();
                bail!(
                    "Several folders are open: {}. Pass the one to work in as cwd.",
                    names.join(", ")
                )
            }
        }
    }

    /// Refuses a directory that a host may have started us in by accident, such as its own install
    /// folder. A folder with no sign of a project passes if the user has `chosen` it.
    pub fn ensure_is_project(&self, cwd: Option<&str>, chosen: bool) -> Result<()> {
        // What is wrong with any other directory is said when the job starts.
        let Ok(Directory { project, cwd }) = self.directory(cwd) else { return Ok(()) };
        if has_sign_of_project(&project) || chosen && !is_installed_program(&cwd) {
            return Ok(());
        }
        bail!(
            "Refusing to work in {}: the host started this server there, but it shows no sign of \
             being a project. Pass the project's absolute path as cwd.",
            cwd.display()
        )
    }

    /// The path that a `cwd` means, whether or not it exists.
    pub fn resolve(&self, cwd: Option<&str>) -> PathBuf {
        let Some(cwd) = cwd.map(expand_home) else { return self.directory.clone() };
        // The host may have been started below the top of its repository.
        let bases = [self.directory.clone(), project_root(&self.directory)];
        let existing = bases.iter().map(|base| base.join(&cwd)).find(|it| it.exists());
        existing.unwrap_or_else(|| self.directory.join(cwd))
    }

    /// Resolves a `cwd`, once and for all.
    pub fn directory(&self, cwd: Option<&str>) -> Result<Directory> {
        let path = self.resolve(cwd);
        let shown = path.display();
        let cwd = dunce::canonicalize(&path).map_err(|cause| {
            wrong_directory("an existing directory", format!("Cannot work in {shown}: {cause}."))
        })?;
        if !cwd.is_dir() {
            bail!(wrong_directory(
                "a directory",
                format!("Cannot work in {shown}: it is not a directory.")
            ));
        }
        if cwd.to_str().is_none() {
            bail!("Cannot work in {shown}: its name is not UTF-8. Rename it.");
        }
        if self.is_no_project(&cwd) {
            let cause = format!("Refusing to work in {}, which is no project.", cwd.display());
            bail!(wrong_directory("the project's absolute path", cause));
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
            .retain(|path| !(top.starts_with(path.join("worktrees")) && top.join(".git").exists()));
        guarded.extend([home.join(".reasonix"), self.store().path().to_owned()]);
        guarded.extend(self.sources.user_file.parent().map(Path::to_owned));
        dir.parent().is_none()
            || home.starts_with(dir)
            || guarded.iter().any(|path| dir.starts_with(path))
            || dir.iter().any(|name| name == ".git")
    }
}

fn wrong_directory(value: &'static str, cause: String) -> Refusal {
    Hint::Pass { value, argument: "cwd" }.because(cause)
}

/// Whether the directory has an entry with one of these names, or of these extensions.
fn holds(dir: &Path, names: &str, extensions: &str) -> bool {
    let is_listed = |list: &str, word: Option<&OsStr>| {
        word.is_some_and(|word| list.split(' ').any(|listed| word.eq_ignore_ascii_case(listed)))
    };
    let mut paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| is_listed(names, path.file_name()) || is_listed(extensions, path.extension()))
}

fn has_sign_of_project(dir: &Path) -> bool {
    holds(dir, PROJECT_NAMES, PROJECT_EXTENSIONS)
}

/// An Electron application's folder, the inside of a macOS bundle, or any folder of libraries.
fn is_installed_program(dir: &Path) -> bool {
    let is_bundle = |above: &Path| {
        above.ends_with("Contents")
            && above.parent().and_then(Path::extension) == Some("app".as_ref())
    };
    holds(&dir.join("resources"), "app", "asar")
        || dir.ancestors().any(is_bundle)
        || holds(dir, "", "dll dylib pak so")
}

/// The directory that a host means, which desktop hosts don't start their servers in.
pub fn host_directory(sources: &Sources) -> PathBuf {
    let own = env::current_dir().unwrap_or_else(|_| "/".into());
    let is_lost = fs::canonicalize(&own).is_ok_and(|dir| sources.home.starts_with(dir));
    let workspace = || variable("WORKSPACE_FOLDER_PATHS")?.split(',').next().map(str::to_owned);
    let named = variable("CLAUDE_PROJECT_DIR").or_else(|| workspace().filter(|_| is_lost));
    named.map_or_else(|| own.clone(), |named| own.join(named))
}
