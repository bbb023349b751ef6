//! The `hide` globs, read one way for file tools and commands.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// The paths that the worker may not read.
///
/// As in `.gitignore`, a glob without a slash matches at any depth of the project, one with a slash
/// starts at its root, and a match hides all below it. `/...` and `~/...` are absolute. Case is ignored.
#[derive(Clone, Debug, Default)]
pub struct Hide {
    globs: GlobSet,
    roots: Vec<PathBuf>,
}

impl Hide {
    /// Fails on a glob that cannot be parsed.
    pub fn new(globs: &[String], project: &Path) -> Result<Self, globset::Error> {
        let (mut set, mut roots) = (GlobSetBuilder::new(), Vec::new());
        for glob in globs.iter().map(|glob| glob.trim()).filter(|glob| !glob.is_empty()) {
            // Brackets are also part of real names, as in `app/[id]/secret`.
            let literal =
                glob.split('[').map(|it| it.replace(']', "[]]")).collect::<Vec<_>>().join("[[]");
            for spelling in [glob, &literal] {
                for (root, rest) in anchors(spelling, project) {
                    match compile(&root, &rest) {
                        Ok(globs) => globs.into_iter().for_each(|glob| _ = set.add(glob)),
                        Err(error) if spelling == literal => return Err(error),
                        Err(_) => {}
                    }
                    roots.push(root);
                }
            }
        }
        roots.sort();
        roots.dedup_by(|later, earlier| later.starts_with(earlier));
        Ok(Self { globs: set.build()?, roots })
    }

    /// Whether there are no globs.
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether this absolute path is hidden.
    pub fn matches(&self, path: &Path) -> bool {
        self.globs.is_match(path)
    }

    /// Every hidden path is at or below one of these.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }
}

/// The directories that a glob starts in, each with the pattern for what follows.
fn anchors(glob: &str, project: &Path) -> Vec<(PathBuf, String)> {
    let (base, below) = match (glob.strip_prefix("~/"), std::env::home_dir()) {
        (Some(below), Some(home)) => (home, below),
        _ => (project.to_owned(), glob),
    };
    let (root, rest) = split_at_wildcard(base, below.trim_end_matches("/**"));
    // Paths are matched by where they really are, so a link hides its target too.
    let real = dunce::canonicalize(&root).ok().filter(|real| *real != root);
    let mut anchors: Vec<_> = real.into_iter().chain([root]).map(|it| (it, rest.clone())).collect();
    let name = glob.trim_end_matches('/');
    if !name.contains('/') {
        anchors.push((project.to_owned(), format!("/**/{name}")));
    }
    anchors
}

/// The globs for a path and for all below it.
fn compile(root: &Path, rest: &str) -> Result<[Glob; 2], globset::Error> {
    let root = globset::escape(&root.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
    let build = |ending| {
        let glob = format!("{}{rest}{ending}", root.trim_end_matches('/'));
        GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build()
    };
    Ok([build("")?, build("/**")?])
}

/// The plain path that a glob starts with, and the rest of it.
fn split_at_wildcard(mut root: PathBuf, glob: &str) -> (PathBuf, String) {
    let mut rest = String::new();
    for part in Path::new(glob).components().filter(|part| *part != Component::CurDir) {
        let name = part.as_os_str().to_string_lossy();
        if rest.is_empty() && !name.contains(['*', '?', '[', '{']) {
            root.push(part);
        } else {
            rest.extend(["/", &name]);
        }
    }
    (root, rest)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_in_gitignore() {
        let globs =
            [".env", "*.pem", "./top", "secrets/**", "conf/*.key", "/etc/app/", "app/[id]/x"];
        let hide = Hide::new(&globs.map(String::from), Path::new("/a [p]")).unwrap();
        let is_hidden = |path: &str| hide.matches(&Path::new("/a [p]").join(path));
        let hidden = [
            ".env",
            "web/.ENV",
            "a/b.pem",
            "top/x",
            "secrets",
            "conf/a.key",
            "/etc/app/x",
            "app/[id]/x",
        ];
        for path in hidden {
            assert!(is_hidden(path), "{path}");
        }
        for path in [".env.example", "web/top", "web/secrets/a", "conf/a/b.key", "/other/b.pem"] {
            assert!(!is_hidden(path), "{path}");
        }
    }
}
