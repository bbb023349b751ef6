//! Globs in the config that name files, such as those of `hide`.

use std::fmt::Display;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// No program runs without these, so `/lib` can only mean the project's own.
const SYSTEM_FOLDERS: [&str; 10] =
    ["bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "tmp", "usr", "var"];

/// A glob that cannot be parsed, or that can match nothing as it is written.
#[derive(Debug, thiserror::Error)]
#[error("{glob:?} {problem}")]
pub struct BadGlob {
    glob: String,
    problem: String,
}

impl BadGlob {
    pub(super) fn new(glob: &str, cause: impl Display) -> Self {
        Self { glob: glob.into(), problem: format!("is no glob: {cause}") }
    }
}

/// Paths that globs match, with all below them. Case is ignored.
#[derive(Clone, Debug, Default)]
pub struct PathGlobs {
    globs: GlobSet,
    roots: Vec<PathBuf>,
}

impl PathGlobs {
    /// As in `.gitignore`, a glob without a slash matches at any depth of the project, and one with a
    /// slash starts at its root. `~/...` starts at home. `/...` is also read as an absolute path.
    pub fn new(globs: &[String], project: &Path) -> Result<Self, BadGlob> {
        let mut readings = Vec::new();
        for glob in globs.iter().map(|glob| glob.trim()) {
            if let Some(problem) = why_it_matches_nothing(glob, project) {
                let problem = format!("can match nothing: {problem}");
                return Err(BadGlob { glob: glob.into(), problem });
            }
            readings.extend(glob.starts_with('/').then(|| format!(".{glob}")));
            readings.extend((!is_only_anchored(glob, project)).then(|| glob.to_owned()));
        }
        Self::exactly(readings.iter().map(String::as_str), project)
    }

    /// The same, where `/...` is only absolute.
    pub(super) fn exactly<'a>(
        globs: impl Iterator<Item = &'a str>,
        project: &Path,
    ) -> Result<Self, BadGlob> {
        let (mut set, mut roots) = (GlobSetBuilder::new(), Vec::new());
        for glob in globs.filter(|glob| !glob.is_empty()) {
            // Brackets are also part of real names, as in `app/[id]/secret`.
            let literal =
                glob.split('[').map(|it| it.replace(']', "[]]")).collect::<Vec<_>>().join("[[]");
            for spelling in [glob, &literal] {
                for (root, rest) in anchors(spelling, project) {
                    match compile(&root, &rest) {
                        Ok(globs) => globs.into_iter().for_each(|glob| _ = set.add(glob)),
                        Err(error) if spelling == literal => {
                            return Err(BadGlob::new(glob, error.kind()));
                        }
                        Err(_) => {}
                    }
                    roots.push(root);
                }
            }
        }
        let globs = set.build().map_err(|error| BadGlob::new("the list", error.kind()))?;
        Ok(Self { globs, roots: outermost(roots) })
    }

    /// Whether this absolute path is matched.
    pub fn matches(&self, path: &Path) -> bool {
        !self.globs.is_empty() && self.globs.is_match(path)
    }

    /// Every matched path is at or below one of these.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }
}

pub(super) fn outermost(mut roots: Vec<PathBuf>) -> Vec<PathBuf> {
    roots.sort();
    roots.dedup_by(|later, earlier| later.starts_with(earlier));
    roots
}

/// Whether `/name` can only mean the project's own `name`. As an absolute path it would hide the
/// system, or the project itself.
fn is_only_anchored(glob: &str, project: &Path) -> bool {
    let Some(below) = glob.strip_prefix('/') else { return false };
    let name = below.trim_end_matches(['/', '*']);
    let holds_project = !name.contains('/') && project.starts_with(Path::new("/").join(name));
    holds_project || SYSTEM_FOLDERS.contains(&name)
}

/// What to write instead of a glob that is in some other notation.
fn why_it_matches_nothing(glob: &str, project: &Path) -> Option<&'static str> {
    let outside_braces = glob.split('{').map(|part| part.rsplit('}').next().unwrap_or(part));
    let mut escaped = glob.split('\\').skip(1);
    let advice = if glob.starts_with('!') {
        "there are no exceptions, so list only what is meant"
    } else if glob.starts_with("Read(") {
        "write only the path, without Read( )"
    } else if glob.starts_with(['$', '%']) && glob.contains(['/', '\\']) {
        "variables are not expanded, so write the path, with ~/ for your home"
    } else if glob.starts_with('~') && glob.contains('/') && !glob.starts_with("~/") {
        "only ~/ is expanded, so write the whole path"
    } else if glob.starts_with('^') || glob.ends_with('$') {
        "it is a glob such as *.pem, not a regular expression"
    } else if cfg!(unix) && escaped.any(|rest| !rest.starts_with(['[', ']', '{', '}', ' '])) {
        "separate folders with /"
    } else if glob.starts_with(['"', '\'', '“', '‘', '`']) {
        "leave out the inner quotes"
    } else if outside_braces.collect::<String>().contains([',', '，', ';', '\n'])
        || [" .", " *"].iter().any(|next| glob.contains(next))
    {
        r#"give each glob its own quotes, as in ["a", "b"], or write ? for that character"#
    } else if glob.split_once(['*', '?']).is_some_and(|(_, rest)| rest.contains("/../")) {
        "leave out the .. after a wildcard"
    } else {
        return None;
    };
    (!project.join(glob.trim_start_matches('/')).exists()).then_some(advice)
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
        if rest.is_empty() && part == Component::ParentDir {
            root.pop();
        } else if rest.is_empty() && !name.contains(['*', '?', '[', '{']) {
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
        let hide = PathGlobs::new(&globs.map(String::from), Path::new("/a [p]")).unwrap();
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

    #[test]
    fn a_leading_slash_also_means_the_projects_root() {
        let globs = ["/customers.csv", "/lib/", "/app", "/srv/keys", "../later/*.pem"];
        let globs = PathGlobs::new(&globs.map(String::from), Path::new("/app")).unwrap();
        for path in ["/app/customers.csv", "/app/lib/a", "/app/app/a", "/srv/keys", "/later/a.pem"]
        {
            assert!(globs.matches(Path::new(path)), "{path}");
        }
        for path in ["/app/web/customers.csv", "/lib/libc.so", "/app/main.py"] {
            assert!(!globs.matches(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_glob_in_another_notation_is_refused() {
        let read = |glob: &str| PathGlobs::new(&[glob.into()], Path::new("/p"));
        let wrong =
            ["!a", "Read(.env)", "$HOME/a", r"keys\a", r".*\.pem$", ".env, a", ".env *.pem", "{a"];
        wrong.iter().for_each(|glob| assert!(read(glob).is_err(), "{glob}"));
        let right = ["*.{pem,key}", "My Notes/a b", r"app/\[id\]", "~$*.docx", "~/a"];
        right.iter().for_each(|glob| assert!(read(glob).is_ok(), "{glob}"));
    }
}
