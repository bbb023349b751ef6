//! The paths that are never read, listed or searched.

use std::path::{Path, PathBuf};

use reasonix_base::Hide;

use crate::Alias;
use crate::confine::paths::{canonical, canonical_parent, rebase};

const SYSTEM: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Clone, Debug)]
pub(crate) struct Secrets {
    hidden: Vec<PathBuf>,
    exceptions: Vec<PathBuf>,
    /// The user's `hide` globs, which have no exceptions. They are written for the project, and
    /// also apply in its copy.
    pub(crate) hide: Hide,
    alias: Option<Alias>,
}

impl Secrets {
    /// `root` and the paths of `alias` have their links resolved already.
    pub(crate) fn new(
        secret: &[PathBuf],
        readable: &[PathBuf],
        root: &Path,
        alias: Option<&Alias>,
    ) -> Self {
        let mut hidden: Vec<_> = SYSTEM.iter().map(PathBuf::from).collect();
        // A secret may be a link, and then both it and its target are hidden.
        hidden.extend(secret.iter().map(|path| canonical_parent(path)));
        hidden.extend(secret.iter().filter(|path| path.exists()).map(|path| canonical(path)));
        let mut exceptions: Vec<_> = readable.iter().map(|path| canonical(path)).collect();
        exceptions.push(root.to_owned());
        if let Some(alias) = alias {
            let copies: Vec<_> = hidden
                .iter()
                .filter_map(|path| rebase(path, &alias.project, &alias.copy))
                .collect();
            hidden.extend(copies);
            exceptions.push(alias.copy.clone());
        }
        Self { hidden, exceptions, hide: Hide::default(), alias: alias.cloned() }
    }

    /// The most specific rule decides, so a secret may lie inside an exception inside a secret.
    pub(crate) fn hides(&self, real: &Path) -> bool {
        if self.is_named_by_user(real) {
            return true;
        }
        let length = |path: &PathBuf| path.as_os_str().len();
        let hidden =
            self.hidden.iter().filter(|secret| is_under_folded(real, secret)).map(length).max();
        hidden.is_some()
            && hidden
                >= self.exceptions.iter().filter(|open| real.starts_with(open)).map(length).max()
    }

    fn is_named_by_user(&self, real: &Path) -> bool {
        let in_project = || self.alias.as_ref().and_then(|it| rebase(real, &it.copy, &it.project));
        !self.hide.is_empty() && self.hide.matches(in_project().as_deref().unwrap_or(real))
    }

    /// Whether anything below this directory may be hidden.
    pub(crate) fn any_below(&self, real: &Path) -> bool {
        !self.hide.is_empty() || self.hidden.iter().any(|secret| is_under_folded(secret, real))
    }
}

/// Ignores case, as macOS and Windows do.
fn is_under_folded(path: &Path, base: &Path) -> bool {
    let mut parts = path.iter();
    base.iter().all(|expected| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(expected)))
}
