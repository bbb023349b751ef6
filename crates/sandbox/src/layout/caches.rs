//! Decides how commands get each of the user's caches.
//!
//! Tools must write to their caches, and work offline only with what the user's hold. So a job
//! sees the user's, and its own writes stay private and end with it. Where that cannot be done, or
//! the user has no such cache, the project has a lasting one of its own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths::path_variable;
use super::rules::{Access, Rules};
use crate::level::Level;

/// The directory that a tool's cache is in by default.
#[derive(Clone, Copy)]
enum Base {
    Home,
    Cache,
    Data,
}

/// What a tool does without the user's cache.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// It reads its cache before it writes there, so a mirror would be filled too late.
    Optional,
    /// It is slow, or fails offline.
    Wanted,
    /// It also loses its settings or programs, so it is never given an empty one instead.
    Essential,
}

/// The variable that moves a cache, its usual place, and how much it is needed.
const KNOWN: &[(&str, Base, &str, Need)] = &[
    ("XDG_CACHE_HOME", Base::Home, ".cache", Need::Optional),
    ("CCACHE_DIR", Base::Cache, "ccache", Need::Optional),
    ("GOCACHE", Base::Cache, "go-build", Need::Wanted),
    ("PIP_CACHE_DIR", Base::Cache, "pip", Need::Optional),
    ("UV_CACHE_DIR", Base::Cache, "uv", Need::Wanted),
    ("UV_TOOL_DIR", Base::Data, "uv/tools", Need::Wanted),
    ("npm_config_cache", Base::Home, ".npm", Need::Wanted),
    ("GRADLE_USER_HOME", Base::Home, ".gradle", Need::Essential),
];

/// Large downloads in the user's cache directory, which must still be found if `XDG_CACHE_HOME` moves.
const INSTALLED: &[(&str, &str)] = &[
    ("COREPACK_HOME", "node/corepack"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("HF_HOME", "huggingface"),
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("POETRY_VIRTUALENVS_PATH", "pypoetry/virtualenvs"),
];

/// One of the user's caches, and the job's directory for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub(crate) users: PathBuf,
    pub(crate) private: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Caches {
    /// Shown at their own paths, by a mount that keeps writes in the private directory.
    pub(crate) overlays: Vec<Shared>,
    /// The tool is pointed at the private directory, which the guard fills with hard links.
    pub(crate) mirrors: Vec<Shared>,
    /// The variables that point tools at their caches.
    pub(crate) variables: Vec<(String, PathBuf)>,
}

pub(super) struct Places<'a> {
    pub(super) home: Option<&'a Path>,
    /// The job's directory for caches. Its parent exists.
    pub(super) private: &'a Path,
    /// The project's directory for caches.
    pub(super) lasting: &'a Path,
    pub(super) rules: &'a Rules,
}

impl Caches {
    pub(super) fn plan(places: &Places, level: &Level) -> Self {
        let mut this = Self::default();
        for (variable, base, name, need) in KNOWN {
            let wanted = path_variable(variable).or_else(|| places.find(*base, name));
            let users = wanted.as_ref().and_then(|path| dunce::canonicalize(path).ok());
            let folder = name.trim_start_matches('.').replace('/', "-");
            let (private, lasting) = (places.private.join(&folder), places.lasting.join(&folder));
            let access = users.as_ref().map(|path| places.rules.access(path));
            let place = match users {
                Some(users) if access == Some(Access::Write) || this.is_overlaid(&users) => users,
                _ if access == Some(Access::None) => lasting,
                Some(users) if level.overlays && !private.starts_with(&users) => {
                    this.overlays.push(Shared { users: users.clone(), private });
                    users
                }
                Some(users) if *need != Need::Optional && can_mirror(&users, places, level) => {
                    this.mirrors.push(Shared { users, private: private.clone() });
                    private
                }
                Some(users) if *need == Need::Essential => users,
                _ => lasting,
            };
            if wanted.and_then(|path| dunce::canonicalize(path).ok()).as_ref() != Some(&place)
                || this.moves("XDG_CACHE_HOME")
            {
                this.variables.push((variable.to_string(), place));
            }
        }
        if this.moves("XDG_CACHE_HOME") {
            let unset = INSTALLED.iter().filter(|(name, _)| std::env::var_os(name).is_none());
            let find = |(name, folder): &(&str, &str)| {
                Some((name.to_string(), in_users_cache(places.home, folder)?))
            };
            this.variables.extend(unset.filter_map(find));
        }
        this
    }

    fn is_overlaid(&self, path: &Path) -> bool {
        self.overlays.iter().any(|overlay| path.starts_with(&overlay.users))
    }

    fn moves(&self, variable: &str) -> bool {
        self.variables.iter().any(|(name, _)| name == variable)
    }
}

impl Places<'_> {
    fn find(&self, base: Base, name: &str) -> Option<PathBuf> {
        let in_home = |dir: &str| self.home.map(|home| home.join(dir));
        let below = |variable, usual| Some(path_variable(variable).or(in_home(usual))?.join(name));
        match base {
            Base::Home => in_home(name),
            Base::Cache => in_users_cache(self.home, name).or(below("XDG_CACHE_HOME", ".cache")),
            Base::Data => below("XDG_DATA_HOME", ".local/share"),
        }
    }
}

/// The folder of this name among the user's caches, if there is one. On a Mac most tools use
/// `~/Library/Caches`, and some, such as uv, `~/.cache`.
pub(crate) fn in_users_cache(home: Option<&Path>, name: &str) -> Option<PathBuf> {
    let in_home = |dir| home.map(|home| home.join(dir));
    let (chosen, mac) = (path_variable("XDG_CACHE_HOME"), in_home("Library/Caches"));
    let bases = if chosen.is_some() { [chosen, mac] } else { [mac, in_home(".cache")] };
    bases.into_iter().flatten().map(|base| base.join(name)).find(|dir| dir.is_dir())
}

/// A mirror needs the guard, and hard links, which cannot cross file systems.
#[cfg(target_os = "linux")]
fn can_mirror(users: &Path, places: &Places, level: &Level) -> bool {
    use std::os::unix::fs::MetadataExt;
    let device = |path: &Path| Some(path.metadata().ok()?.dev());
    level.guard
        && !places.private.starts_with(users)
        && device(users) == places.private.parent().and_then(device)
}

#[cfg(not(target_os = "linux"))]
fn can_mirror(_: &Path, _: &Places, _: &Level) -> bool {
    false
}
