//! Rules that the user wrote for another host.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{BadGlob, HideRules, IgnoreFile, PathGlobs};
use crate::folders::{self, Folder};
use crate::secret_names::is_dotenv;

/// A made-up file name. A rule that matches it in some folder must be a rule for that whole folder.
const ANY_NAME: &str = "_";

#[derive(Clone, Debug, Default)]
pub(super) struct Imported {
    project: PathBuf,
    /// What each of Claude Code's files denies, and its exceptions.
    denied: Vec<(PathGlobs, PathGlobs)>,
    /// Each ignore file, with the folder that it is in.
    ignored: Vec<(PathBuf, Gitignore)>,
}

impl Imported {
    pub(super) fn new(rules: &HideRules, project: &Path) -> Result<Self, BadGlob> {
        let mut this = Self { project: project.to_owned(), ..Self::default() };
        for globs in &rules.deny_rules {
            let denied = globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!'));
            let exceptions = globs.iter().filter_map(|glob| glob.strip_prefix('!'));
            this.denied.push((
                PathGlobs::exactly(denied, project)?,
                PathGlobs::exactly(exceptions, project)?,
            ));
        }
        for IgnoreFile { folder, lines } in &rules.ignore_files {
            let mut builder = GitignoreBuilder::new(".");
            let _ = builder.case_insensitive(true);
            for line in lines {
                // Like git, pass over a bad pattern and keep the rest.
                let _ = builder.add_line(None, line);
            }
            let list = builder.build().map_err(|cause| BadGlob::new(&lines.join(" "), cause))?;
            this.ignored.extend(
                (!list.is_empty()).then(|| (project.join(folder).components().collect(), list)),
            );
        }
        Ok(this)
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = PathBuf> {
        let denied = self.denied.iter().flat_map(|(denied, _)| denied.roots()).cloned();
        denied.chain(self.ignored.iter().map(|(folder, _)| folder.clone()))
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        self.denied.iter().any(|(denied, except)| denied.matches(path) && !except.matches(path))
            || self.ignored.iter().any(|(folder, list)| Self::is_listed(folder, list, path))
    }

    /// As in git, nothing below a listed folder can be taken off the list again.
    fn is_listed(folder: &Path, list: &Gitignore, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(folder) else { return false };
        let mut folders = inside.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let [as_file, as_folder] = [false, true].map(|it| list.matched(inside, it).is_ignore());
        let is_listed = if as_file != as_folder && path.is_dir() { as_folder } else { as_file };
        (is_listed && path != folder) || folders.any(|it| list.matched(it, true).is_ignore())
    }

    /// Whether a matched path is a dependency, a build or a lock file. One that lies in some other
    /// hidden folder, such as `secrets/build`, is not.
    pub(super) fn is_needed_by_programs(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_in_the_open = |path: &Path| {
            path.parent()
                .is_none_or(|dir| dir == self.project || !self.matches(&dir.join(ANY_NAME)))
        };
        let is_compiled = name.ends_with(b".min.js")
            || name.ends_with(b".min.css")
            || (folders::is_artifact(name) && !name.ends_with(b".log"));
        if (folders::is_lock_file(name) || is_compiled) && is_in_the_open(path) {
            return true;
        }
        let mut places = path.ancestors().take_while(|place| !self.project.starts_with(place));
        places.any(|place| {
            let kind = folders::at(place)
                .or_else(|| place.ends_with("vendor").then_some(Folder::Dependencies));
            let is_needed = match kind {
                None => false,
                Some(Folder::Dependencies) => true,
                Some(Folder::Cache | Folder::Build) => !is_dotenv(path),
                // A rule such as `bin/deploy.pem` names a secret, so it applies to commands too.
                // `dist/**` or `*.js` only keeps a build out of the host's way.
                Some(Folder::BuildIfIgnored) => {
                    let is_script = [&b".js"[..], b".css"].iter().any(|it| name.ends_with(it));
                    let is_whole = self.matches(&place.join(ANY_NAME));
                    (is_whole || is_script) && !is_dotenv(path)
                }
            };
            is_needed && is_in_the_open(place)
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use crate::{Hide, HideRules, IgnoreFile};

    #[test]
    fn programs_read_what_tools_made_and_nothing_else_that_is_listed() {
        let lines = "node_modules/ dist *.lock *.pem .env* !.env.example /secrets/ keys/** *.log";
        let lines = lines.split(' ').map(String::from).collect();
        let ignore_files = vec![IgnoreFile { folder: "".into(), lines }];
        let project = std::path::Path::new("/p");
        let programs = Hide::new(&HideRules { ignore_files, ..HideRules::default() }, project);
        let programs = programs.unwrap();
        let tools = programs.clone().for_file_tools();
        let hidden = |path| [&tools, &programs].map(|hide| hide.matches(&project.join(path)));

        for path in ["node_modules/a/ca.pem", "web/dist", "dist/a.js", "Cargo.lock", ".venv/ca.pem"]
        {
            assert_eq!(hidden(path), [true, false], "{path}");
        }
        for path in ["bin/deploy.pem", "dist/.env", "secrets/dist/a", "keys/uv.lock", "a.log"] {
            assert_eq!(hidden(path), [true, true], "{path}");
        }
        for path in [".env.example", "web/secrets/a", "/other/a.pem", ""] {
            assert_eq!(hidden(path), [false, false], "{path}");
        }
    }
}
