//! The paths that the user keeps from the worker, read one way for file tools and commands.

mod globs;
mod imported;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::globs::{BadGlob, PathGlobs};
use self::imported::Imported;

/// The rules as they were written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HideRules {
    /// The `hide` key, as [`PathGlobs::new`] reads it.
    pub globs: Vec<String>,
    /// The deny rules in each of Claude Code's files, as globs. `/...` is absolute, and `!...` is an
    /// exception to that file's other rules.
    pub deny_rules: Vec<Vec<String>>,
    pub ignore_files: Vec<IgnoreFile>,
}

/// A file such as `.cursorignore`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IgnoreFile {
    /// Where it is, from the project's root.
    pub folder: PathBuf,
    pub lines: Vec<String>,
}

impl<T: Into<String>> FromIterator<T> for HideRules {
    fn from_iter<I: IntoIterator<Item = T>>(globs: I) -> Self {
        Self { globs: globs.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// The paths that the worker may not read.
#[derive(Clone, Debug, Default)]
pub struct Hide {
    own: PathGlobs,
    imported: Imported,
    roots: Vec<PathBuf>,
    is_for_file_tools: bool,
}

impl Hide {
    /// What programs may not read. People deny a host `node_modules` to save tokens, so an imported
    /// rule leaves out dependencies, builds and lock files.
    pub fn new(rules: &HideRules, project: &Path) -> Result<Self, BadGlob> {
        let own = PathGlobs::new(&rules.globs, project)?;
        let imported = Imported::new(rules, project)?;
        let roots = globs::outermost(own.roots().iter().cloned().chain(imported.roots()).collect());
        Ok(Self { own, imported, roots, is_for_file_tools: false })
    }

    /// What the worker's file tools may not read: all that any rule matches.
    pub fn for_file_tools(self) -> Self {
        Self { is_for_file_tools: true, ..self }
    }

    /// Whether there are no rules.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// Whether this absolute path is hidden.
    pub fn matches(&self, path: &Path) -> bool {
        self.own.matches(path)
            || (self.imported.matches(path)
                && (self.is_for_file_tools || !self.imported.is_needed_by_programs(path)))
    }

    /// Every hidden path is at or below one of these.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }
}
