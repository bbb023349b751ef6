//! The paths that are never read, listed or searched.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::confine::globs::Globs;
use crate::confine::paths::{canonical, canonical_parent, rebase, with_slashes};
use crate::{Alias, Result};

const SYSTEM: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Clone, Debug)]
pub(crate) struct Secrets {
    hidden: Vec<PathBuf>,
    exceptions: Vec<PathBuf>,
    /// The user's `hide`, over real paths. It has no exceptions.
    globs: Globs,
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
        Self { hidden, exceptions, globs: Globs::default() }
    }

    /// See [`crate::Workspace::hiding`]. `roots` are the project and any private copy of it.
    pub(crate) fn hide(&mut self, patterns: &[String], roots: &[&Path]) -> Result<()> {
        let mut globs = Vec::new();
        for pattern in patterns.iter().map(|it| it.trim()).filter(|it| !it.is_empty()) {
            let pattern = match (pattern.strip_prefix("~/"), std::env::home_dir()) {
                (Some(rest), Some(home)) => with_slashes(&home.join(rest)),
                _ => pattern.to_owned(),
            };
            let floats = !pattern.trim_end_matches('/').contains('/');
            let pattern = Path::new(pattern.strip_suffix("/**").unwrap_or(&pattern));
            // An absolute glob into the project holds in its copy too.
            let pattern = pattern.strip_prefix(roots[0]).unwrap_or(pattern);
            let parts: Vec<_> = pattern.iter().filter(|part| *part != ".").collect();
            let is_plain = |part: &&&OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
            let (plain, wild) = parts.split_at(parts.iter().take_while(is_plain).count());
            let wild: String = wild.iter().map(|it| format!("/{}", it.to_string_lossy())).collect();
            for root in roots {
                let start = root.join(PathBuf::from_iter(plain));
                // Where the start is a link, both it and its target are hidden.
                globs.extend(
                    [canonical_parent(&start), canonical(&start)].map(|it| literal(&it) + &wild),
                );
                if floats {
                    globs.push(format!(
                        "{}/**/{}",
                        literal(root),
                        with_slashes(&PathBuf::from_iter(&parts))
                    ));
                }
            }
        }
        let and_below = globs.into_iter().flat_map(|glob| [format!("{glob}/**"), glob]);
        self.globs = Globs::ignoring_case(&and_below.collect::<Vec<_>>())?;
        Ok(())
    }

    /// The most specific rule decides, so a secret may lie inside an exception inside a secret.
    pub(crate) fn hides(&self, real: &Path) -> bool {
        if self.globs.matches(real) {
            return true;
        }
        let length = |path: &PathBuf| path.as_os_str().len();
        let hidden =
            self.hidden.iter().filter(|secret| is_under_folded(real, secret)).map(length).max();
        hidden.is_some()
            && hidden
                >= self.exceptions.iter().filter(|open| real.starts_with(open)).map(length).max()
    }

    /// Whether anything below this directory may be hidden.
    pub(crate) fn any_below(&self, real: &Path) -> bool {
        !self.globs.is_empty() || self.hidden.iter().any(|secret| is_under_folded(secret, real))
    }
}

/// A glob that matches only this path.
fn literal(path: &Path) -> String {
    globset::escape(with_slashes(path).trim_end_matches('/'))
}

/// Ignores case, as macOS and Windows do.
fn is_under_folded(path: &Path, base: &Path) -> bool {
    let mut parts = path.iter();
    base.iter().all(|expected| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(expected)))
}
