//! Turns the paths that callers give into real ones.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::Dir;
use reasonix_base::{Hide, HideRules, Spellings};

use crate::confine::paths::{canonical, rebase, stored_name, with_slashes};
use crate::confine::protected::Protected;
use crate::confine::secrets::Secrets;
use crate::{Alias, Error, Result, Scope, WriteScope};

const MAX_LINKS: usize = 40;

/// The files of one job.
#[derive(Debug)]
pub struct Workspace {
    /// Every change goes through this handle, so a link swapped in after the checks still can't lead out.
    pub(crate) dir: Dir,
    pub(crate) root: Place,
    /// Where relative paths start: the root, or a directory in it.
    pub(crate) cwd: Place,
    pub(crate) read_only: bool,
    pub(crate) write: WriteScope,
    pub(crate) protected: Protected,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) alias: Option<Alias>,
    temp: Option<PathBuf>,
}

/// An absolute path with its links resolved. It need not exist.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// Where the job believes it to be.
    pub(crate) logical: PathBuf,
    /// Where it is on disk, which differs only under an alias and in `/tmp`.
    pub(crate) real: PathBuf,
    /// Its name in results and errors.
    pub(crate) shown: String,
}

/// What to do when the last part of a path is a symbolic link.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Follow,
    Keep,
}

impl Workspace {
    /// Opens the root, which must exist.
    pub fn open(scope: Scope) -> Result<Self> {
        let name = with_slashes(&scope.root);
        let real = dunce::canonicalize(&scope.root).map_err(Error::io("open", &name))?;
        let dir = Dir::open_ambient_dir(&real, cap_std::ambient_authority())
            .map_err(Error::io("open", &name))?;
        let alias = scope.alias.map(|alias| Alias {
            project: canonical(&alias.project),
            copy: canonical(&alias.copy),
            shared: alias.shared,
        });

        let secrets = Secrets::new(&scope.secret, &scope.readable, &real, alias.as_ref());
        let logical = alias.as_ref().and_then(|alias| rebase(&real, &alias.copy, &alias.project));
        let root =
            Place { logical: logical.unwrap_or_else(|| real.clone()), real, shown: ".".into() };
        Ok(Self {
            dir,
            cwd: root.clone(),
            root,
            read_only: scope.read_only,
            write: WriteScope::new(&scope.write)?,
            protected: Protected::new(&scope.protected),
            secrets: Arc::new(secrets),
            alias,
            temp: scope.temp.as_deref().map(canonical),
        })
    }

    /// Makes relative paths and `write` globs start at this directory below the root.
    pub fn working_in(mut self, directory: &Path) -> Result<Self> {
        self.cwd = Place { shown: ".".into(), ..self.directory(directory)? };
        self.root = self.place(self.root.logical.clone());
        Ok(self)
    }

    /// Hides what these rules match.
    pub fn hiding(mut self, rules: &HideRules) -> Result<Self> {
        let hide = Hide::new(rules, &self.root.logical);
        Arc::make_mut(&mut self.secrets).hide =
            hide.map_err(|error| Error::pattern(&rules.globs.join(", "), error))?.for_file_tools();
        Ok(self)
    }

    /// The root, as the job sees it.
    pub fn root(&self) -> &Path {
        &self.root.logical
    }

    /// Where commands keep their temporary files.
    pub fn temp(&self) -> Option<&Path> {
        self.temp.as_deref()
    }

    /// The one name that all spellings of this path share: links resolved, and relative if in the project.
    pub fn name(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(self.locate(path.as_ref(), Link::Follow)?.shown)
    }

    /// Where this path leads, relative to the root, if that is in the project and may be seen.
    pub fn in_project(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let place = self.locate(path.as_ref(), Link::Follow).ok()?;
        place.logical.strip_prefix(&self.root.logical).ok().map(Path::to_owned)
    }

    /// Whether anything that may be seen, even a broken link, has this path.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.locate(path.as_ref(), Link::Keep)
            .is_ok_and(|place| place.real.symlink_metadata().is_ok())
    }

    /// Resolves links one at a time, as the job's commands would see them, and refuses secrets.
    pub(crate) fn locate(&self, path: &Path, last: Link) -> Result<Place> {
        self.locate_with(path, last, &Spellings::default())
    }

    /// The same, for one of many paths. What exists is spelled as its folder lists it, so that
    /// every rule about a name holds on a disk that ignores case.
    pub(crate) fn locate_with(
        &self,
        path: &Path,
        last: Link,
        spellings: &Spellings,
    ) -> Result<Place> {
        let given = with_slashes(path);
        let failed = |reason| Error::io("resolve", &given)(io::Error::other(reason));
        if given.contains('\0') {
            return Err(failed("a path can't hold a NUL character"));
        }
        let mut at = self.cwd.logical.clone();
        let mut rest = self.unalias(&reasonix_base::shell::native(path));
        let mut links = 0;
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { break };
            let mut remaining = parts.as_path().to_owned();
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = at.pop(),
                Component::Prefix(_) | Component::RootDir => {
                    at.push(part);
                    if cfg!(windows) && part == Component::RootDir {
                        at = canonical(&at);
                    }
                }
                Component::Normal(name) => {
                    at.push(name);
                    let mut real = self.on_disk(&at);
                    let is_known = self.cwd.logical.starts_with(&at);
                    if !is_known && let Some(stored) = stored_name(&real, spellings) {
                        at.set_file_name(stored);
                        real = self.on_disk(&at);
                    }
                    let follow = last == Link::Follow || remaining.components().next().is_some();
                    match fs::read_link(&real) {
                        // A glob may name the link, or the path as spelled through it.
                        Ok(_)
                            if [&real, &real.join(&remaining)]
                                .iter()
                                .any(|it| self.secrets.hides(it)) =>
                        {
                            return Err(Error::Secret(given));
                        }
                        Ok(_) if links == MAX_LINKS => {
                            return Err(failed("its symbolic links form a loop"));
                        }
                        Ok(target) if follow => {
                            links += 1;
                            at.pop();
                            remaining = self.unalias(&target).join(remaining);
                        }
                        // Windows has short names, and a name may be spelled in any case.
                        // A private copy's own name is not the project's.
                        Err(_) if cfg!(windows) && real.file_name() == at.file_name() => {
                            at.set_file_name(canonical(&real).file_name().unwrap_or(name));
                        }
                        _ => {}
                    }
                }
            }
            rest = remaining;
        }
        let place = self.place(at);
        if self.secrets.hides(&place.real) { Err(Error::Secret(given)) } else { Ok(place) }
    }

    /// The place below `base`, with no link followed.
    pub(crate) fn below(&self, base: &Place, relative: &Path) -> Place {
        self.place(base.logical.iter().chain(relative).collect())
    }

    pub(crate) fn place(&self, logical: PathBuf) -> Place {
        let shown = match self.seen_from_cwd(&logical) {
            relative if relative.as_os_str().is_empty() => ".".into(),
            relative => with_slashes(&relative),
        };
        Place { real: self.on_disk(&logical), logical, shown }
    }

    /// A path in the project becomes relative to the working directory. Others stay absolute.
    pub(crate) fn seen_from_cwd(&self, logical: &Path) -> PathBuf {
        let above =
            self.cwd.logical.ancestors().take_while(|it| it.starts_with(&self.root.logical));
        let relative = above.enumerate().find_map(|(levels, directory)| {
            let rest = logical.strip_prefix(directory).ok()?;
            Some(std::iter::repeat_n("..".as_ref(), levels).chain(rest).collect())
        });
        relative.unwrap_or_else(|| logical.to_owned())
    }

    pub(crate) fn directory(&self, path: &Path) -> Result<Place> {
        let place = self.locate(path, Link::Follow)?;
        let metadata = place.real.metadata().map_err(Error::io("list", &place.shown))?;
        if metadata.is_dir() { Ok(place) } else { Err(Error::NotDirectory(place.shown)) }
    }

    fn unalias(&self, path: &Path) -> PathBuf {
        let logical =
            self.alias.as_ref().and_then(|alias| rebase(path, &alias.copy, &alias.project));
        logical.unwrap_or_else(|| path.to_owned())
    }

    fn on_disk(&self, logical: &Path) -> PathBuf {
        let in_copy = match &self.alias {
            // In a shared folder, the copy holds only what the job's commands wrote there.
            Some(alias) => rebase(logical, &alias.project, &alias.copy).filter(|own| {
                let is_written = || match own.symlink_metadata() {
                    Ok(found) if found.is_file() => found.len() > 0 || !logical.exists(),
                    found => found.is_ok() && !logical.exists(),
                };
                !self.is_shared(logical) || is_written()
            }),
            None => None,
        };
        in_copy.or_else(|| self.temporary(logical)).unwrap_or_else(|| logical.to_owned())
    }

    /// The file that a command made under this name in its private `/tmp`.
    fn temporary(&self, logical: &Path) -> Option<PathBuf> {
        // The project may lie in the real `/tmp`.
        let project = self.alias.as_ref().map_or(&self.root.logical, |alias| &alias.project);
        if logical.starts_with(project)
            || project.starts_with(logical)
            || logical == Path::new("/tmp")
        {
            return None;
        }
        rebase(logical, Path::new("/tmp"), self.temp.as_ref()?)
            .filter(|path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn is_shared(&self, logical: &Path) -> bool {
        let Some(alias) = &self.alias else { return false };
        logical
            .strip_prefix(&alias.project)
            .is_ok_and(|path| alias.shared.iter().any(|dir| path.starts_with(dir)))
    }
}
