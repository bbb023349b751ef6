//! Turns the paths that callers give into real ones.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::Dir;

use crate::confine::paths::{canonical, rebase, with_slashes};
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
        Ok(Self {
            dir,
            root: Place {
                logical: logical.unwrap_or_else(|| real.clone()),
                real,
                shown: ".".into(),
            },
            read_only: scope.read_only,
            write: WriteScope::new(&scope.write)?,
            protected: Protected::new(&scope.protected),
            secrets: Arc::new(secrets),
            alias,
            temp: scope.temp.as_deref().map(canonical),
        })
    }

    /// The root, as the job sees it.
    pub fn root(&self) -> &Path {
        &self.root.logical
    }

    /// Where commands keep their temporary files.
    pub fn temp(&self) -> Option<&Path> {
        self.temp.as_deref()
    }

    /// The one name that all spellings of this path share: links resolved, and relative if inside the root.
    pub fn name(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(self.locate(path.as_ref(), Link::Follow)?.shown)
    }

    /// Whether anything that may be seen, even a broken link, has this path.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.locate(path.as_ref(), Link::Keep)
            .is_ok_and(|place| place.real.symlink_metadata().is_ok())
    }

    /// Resolves links one at a time, as the job's commands would see them, and refuses secrets.
    pub(crate) fn locate(&self, path: &Path, last: Link) -> Result<Place> {
        let given = with_slashes(path);
        let failed = |reason| Error::io("resolve", &given)(io::Error::other(reason));
        if given.contains('\0') {
            return Err(failed("a path can't hold a NUL character"));
        }
        let mut at = self.root.logical.clone();
        let mut rest = self.unalias(path);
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
                    let real = self.on_disk(&at);
                    let follow = last == Link::Follow || remaining.components().next().is_some();
                    match fs::read_link(&real) {
                        Ok(_) if self.secrets.hides(&real) => return Err(Error::Secret(given)),
                        Ok(_) if links == MAX_LINKS => {
                            return Err(failed("its symbolic links form a loop"));
                        }
                        Ok(target) if follow => {
                            links += 1;
                            at.pop();
                            remaining = self.unalias(&target).join(remaining);
                        }
                        // Windows has short names, and a name may be spelled in any case.
                        Err(_) if cfg!(windows) => {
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
        let shown = match logical.strip_prefix(&self.root.logical) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => with_slashes(relative),
            Err(_) => with_slashes(&logical),
        };
        Place { real: self.on_disk(&logical), logical, shown }
    }

    fn unalias(&self, path: &Path) -> PathBuf {
        let logical =
            self.alias.as_ref().and_then(|alias| rebase(path, &alias.copy, &alias.project));
        logical.unwrap_or_else(|| path.to_owned())
    }

    fn on_disk(&self, logical: &Path) -> PathBuf {
        let private = self.alias.as_ref().filter(|_| !self.is_shared(logical));
        private
            .and_then(|alias| rebase(logical, &alias.project, &alias.copy))
            .or_else(|| self.temporary(logical))
            .unwrap_or_else(|| logical.to_owned())
    }

    /// The file that a command made under this name in its private `/tmp`.
    fn temporary(&self, logical: &Path) -> Option<PathBuf> {
        // The project may lie in the real `/tmp`.
        let project = self.alias.as_ref().map_or(&self.root.logical, |alias| &alias.project);
        let is_ours = logical.starts_with(project) || project.starts_with(logical);
        let temp = self.temp.as_ref().filter(|_| !is_ours && logical != Path::new("/tmp"))?;
        rebase(logical, Path::new("/tmp"), temp).filter(|path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn is_shared(&self, logical: &Path) -> bool {
        let Some(alias) = &self.alias else { return false };
        logical
            .strip_prefix(&alias.project)
            .is_ok_and(|path| alias.shared.iter().any(|dir| path.starts_with(dir)))
    }
}
