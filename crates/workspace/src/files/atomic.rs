//! Changes that either complete or leave nothing behind.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::{Dir, OpenOptions};

use crate::confine::guard::Target;
use crate::{Before, Error, Result};

const STAGED_PREFIX: &str = ".reasonix-";
const STAGED_SUFFIX: &str = ".tmp";

/// Whether this names a file that a tool is about to rename into place.
pub fn is_staged(name: &[u8]) -> bool {
    name.starts_with(STAGED_PREFIX.as_bytes()) && name.ends_with(STAGED_SUFFIX.as_bytes())
}

/// A name in the directory of `path` that this process has not used yet.
pub(crate) fn staged_beside(path: &Path) -> PathBuf {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let (process, number) = (std::process::id(), COUNTER.fetch_add(1, Ordering::Relaxed));
    path.with_file_name(format!("{STAGED_PREFIX}{process}-{number}{STAGED_SUFFIX}"))
}

/// Reports the targets to the caller before any of them changes.
pub(crate) fn announce<'a>(
    before: Before,
    targets: impl IntoIterator<Item = &'a Target>,
) -> Result<()> {
    let paths: Vec<_> = targets.into_iter().map(|target| target.place.real.clone()).collect();
    before(&paths).map_err(Error::NotSaved)
}

/// A complete new file beside its destination. It is removed unless committed.
pub(crate) struct Staged<'a> {
    dir: &'a Dir,
    temporary: PathBuf,
    destination: &'a Path,
}

impl<'a> Staged<'a> {
    /// Takes its access from the file `like`. A full disk fails here, while the old file is still whole.
    pub(crate) fn new(
        dir: &'a Dir,
        destination: &'a Path,
        mut content: impl Read,
        like: Option<&Path>,
    ) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if like.is_some() {
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let (mut file, staged) = loop {
            let temporary = staged_beside(destination);
            match dir.open_with(&temporary, &options) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                opened => break (opened?.into_std(), Self { dir, temporary, destination }),
            }
        };
        io::copy(&mut content, &mut file)?;
        like.map_or(Ok(()), |original| reasonix_base::copy_permissions(original, &file))?;
        file.sync_data()?;
        Ok(staged)
    }

    pub(crate) fn commit(mut self) -> io::Result<()> {
        self.dir.rename(&self.temporary, self.dir, self.destination)?;
        self.temporary.clear();
        Ok(())
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if !self.temporary.as_os_str().is_empty() {
            let _ = self.dir.remove_file(&self.temporary);
        }
    }
}

/// What an operation has created so far. It is removed again unless kept.
pub(crate) struct Created<'a> {
    dir: &'a Dir,
    paths: Vec<&'a Path>,
}

impl<'a> Created<'a> {
    /// Starts with these directories, outermost first.
    pub(crate) fn directories(dir: &'a Dir, targets: &'a [Target]) -> Result<Self> {
        let mut created = Self { dir, paths: Vec::new() };
        for target in targets {
            match dir.create_dir(&target.relative) {
                Ok(()) => created.add(target),
                // Another job made it meanwhile.
                Err(_) if dir.symlink_metadata(&target.relative).is_ok_and(|it| it.is_dir()) => {}
                Err(error) => return Err(Error::io("create", &target.place.shown)(error)),
            }
        }
        Ok(created)
    }

    pub(crate) fn add(&mut self, target: &'a Target) {
        self.paths.push(&target.relative);
    }

    pub(crate) fn keep(mut self) {
        self.paths.clear();
    }
}

impl Drop for Created<'_> {
    fn drop(&mut self) {
        for path in self.paths.iter().rev() {
            let _ = self.dir.remove_file(path).or_else(|_| self.dir.remove_dir(path));
        }
    }
}
