//! What a job may read and write.

use std::path::{Component, Path, PathBuf};

use crate::confine::globs::Globs;
use crate::{Error, Result};

/// One job's file permissions.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The project, or a private copy of it. Writes are confined to it.
    pub root: PathBuf,
    /// Refuse every change.
    pub read_only: bool,
    /// See [`WriteScope::new`].
    pub write: Vec<Vec<String>>,
    /// Names that are never written, at any depth and in any case, such as `.git` or `.vscode/mcp.json`.
    pub protected: Vec<String>,
    /// Paths that are never read, listed or searched.
    pub secret: Vec<PathBuf>,
    /// Exceptions inside `secret`. The root and an alias's copy are exceptions already.
    pub readable: Vec<PathBuf>,
    /// The real directory behind the commands' `/tmp`. File tools can read its files as `/tmp/NAME`
    /// too.
    pub temp: Option<PathBuf>,
    /// Set for a job that works in a private copy.
    pub alias: Option<Alias>,
}

/// Shows a private copy at the path of the project that it was made from.
#[derive(Clone, Debug)]
pub struct Alias {
    /// The real project.
    pub project: PathBuf,
    /// The copy, which holds the root. Its location is never shown.
    pub copy: PathBuf,
    /// Directories, relative to the project, that are read from the real project and never written.
    pub shared: Vec<PathBuf>,
}

/// The files that a job may change.
#[derive(Clone, Debug)]
pub struct WriteScope {
    sets: Vec<(Globs, String)>,
}

impl WriteScope {
    /// A path is allowed when it matches a glob of every non-empty set. Globs are relative to the
    /// job's directory, and a match covers what is under it. As in `.gitignore`, a wildcard with no
    /// `/`, such as `*.py`, matches at any depth. A plain name means only the one at the top.
    pub fn new(sets: &[Vec<String>]) -> Result<Self> {
        let sets = sets
            .iter()
            .filter(|set| !set.is_empty())
            .map(|set| Ok((compile(set)?, set.join(", "))));
        Ok(Self { sets: sets.collect::<Result<_>>()? })
    }

    /// Whether this path, relative to the job's directory, may be changed.
    pub fn allows(&self, path: impl AsRef<Path>) -> bool {
        self.refusal(path.as_ref()).is_none()
    }

    /// The first set of globs that does not allow the path, as text.
    pub(crate) fn refusal(&self, path: &Path) -> Option<&str> {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        let inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        self.sets
            .iter()
            .find(|(set, _)| !(inside && set.matches(&path)))
            .map(|(_, text)| text.as_str())
    }
}

fn compile(patterns: &[String]) -> Result<Globs> {
    let mut globs = Vec::new();
    for given in patterns {
        let pattern = given.trim().replace('\\', "/");
        if pattern.is_empty() {
            return Err(Error::pattern(given, "it is empty; name a file, a directory or a glob"));
        }
        if pattern.starts_with('!') {
            return Err(Error::pattern(
                given,
                "exclusions are not supported; list what may be changed",
            ));
        }
        let parts: Vec<_> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if pattern.starts_with('/') || Path::new(&pattern).is_absolute() || parts.contains(&"..") {
            return Err(Error::pattern(
                given,
                "it must be relative to the job's directory, and stay inside it",
            ));
        }
        let name = parts.join("/");
        if matches!(name.as_str(), "" | "**") {
            globs.push("**".into());
            continue;
        }
        let floats = name.contains(['*', '?']) && !pattern.trim_end_matches('/').contains('/');
        let depth = if floats { "**/" } else { "" };
        // A real name may hold any of a glob's special characters.
        for spelling in [globset::escape(&name), name] {
            globs.extend([format!("{depth}{spelling}"), format!("{depth}{spelling}/**")]);
        }
    }
    Globs::new(&globs)
}
