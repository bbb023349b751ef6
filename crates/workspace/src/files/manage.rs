//! Creating, deleting, moving and copying files and directories. A link is handled as itself, not as its target.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::confine::guard::Target;
use crate::confine::place::{Link, Place};
use crate::files::atomic::{Created, Staged, announce, staged_beside};
use crate::{Before, Error, Result, Workspace};

const MAX_TREE_ENTRIES: usize = 10_000;
const MAX_TREE_BYTES: u64 = 256 << 20;

/// Something in a tree, by its path below the top.
type Member = (PathBuf, fs::Metadata);

impl Workspace {
    /// Creates a directory and its parents. Returns false if it was there already.
    pub fn create_directory(&self, path: &str, before: Before) -> Result<bool> {
        if !self.read_only && self.locate(Path::new(path), Link::Follow)?.real.is_dir() {
            return Ok(false);
        }
        let target = self.vacant(path)?;
        self.check_scope(&target)?;
        let mut directories = self.missing_parents(&target)?;
        directories.push(target);
        announce(before, &directories)?;
        Created::directories(&self.dir, &directories)?.keep();
        Ok(true)
    }

    /// Deletes a file or a link.
    pub fn delete_file(&self, path: &str, before: Before) -> Result<()> {
        let target = self.target(path, Link::Keep)?;
        if inspect(&target.place)?.is_dir() {
            return Err(Error::IsDirectory(target.place.shown));
        }
        self.delete(&target, before).map(drop)
    }

    /// Deletes a directory, and returns how many files it held.
    pub fn delete_directory(&self, path: &str, recursive: bool, before: Before) -> Result<usize> {
        let target = self.target(path, Link::Keep)?;
        if !inspect(&target.place)?.is_dir() {
            return Err(Error::NotDirectory(target.place.shown));
        }
        if !recursive
            && fs::read_dir(&target.place.real).is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::NotEmpty(target.place.shown));
        }
        self.delete(&target, before)
    }

    fn delete(&self, top: &Target, before: Before) -> Result<usize> {
        let members = self.members(&top.place, "delete and still undo")?;
        let targets = self.admit_all(top, &members)?;
        announce(before, &targets)?;
        // One by one, so that a file that appeared meanwhile, and was not saved, stops the deletion.
        for (done, (target, (_, metadata))) in targets.iter().zip(&members).rev().enumerate() {
            let path = &target.relative;
            let removed = if is_directory_entry(metadata) {
                self.dir.remove_dir(path)
            } else {
                self.dir.remove_file(path)
            };
            removed.map_err(Error::io("delete", &target.place.shown)).map_err(
                |cause| match done {
                    0 => cause,
                    _ => Error::Partial {
                        cause: Box::new(cause),
                        paths: vec![top.place.shown.clone()],
                    },
                },
            )?;
        }
        Ok(count_files(&members))
    }

    /// Moves a file or a directory to a path that doesn't exist yet, or to another spelling of its name.
    pub fn rename(&self, source: &str, destination: &str, before: Before) -> Result<()> {
        let from = self.target(source, Link::Keep)?;
        let members = self.members(&from.place, "move and still undo")?;
        let old = self.admit_all(&from, &members)?;
        if let Some(to) = self.respelling(&from, destination)? {
            announce(before, old.iter().chain(&self.admit_all(&to, &members)?))?;
            return self.respell(&from, &to).map_err(Error::io("move", &from.place.shown));
        }
        let (parents, new) = self.landing(&from.place, destination, &members)?;
        announce(before, old.iter().chain(&parents).chain(&new))?;
        let to = self.vacant(destination)?;
        let created = Created::directories(&self.dir, &parents)?;
        self.dir
            .rename(&from.relative, &self.dir, &to.relative)
            .map_err(Error::io("move", &from.place.shown))?;
        created.keep();
        Ok(())
    }

    /// The destination as it was given, if that leads to `from` itself, as `Utils` may to `utils`.
    fn respelling(&self, from: &Target, destination: &str) -> Result<Option<Target>> {
        let is_same = self.target(destination, Link::Keep)?.relative == from.relative;
        let name = Path::new(destination).file_name();
        let name = name.filter(|name| is_same && Some(*name) != from.relative.file_name());
        name.map(|name| self.admit(self.place(from.place.logical.with_file_name(name)))).transpose()
    }

    /// This takes two steps: to Linux, a rename between two spellings of one file is nothing to do.
    fn respell(&self, from: &Target, to: &Target) -> io::Result<()> {
        let (rename, staged) =
            (|a, b| self.dir.rename(a, &self.dir, b), staged_beside(&to.relative));
        rename(&from.relative, &staged)?;
        rename(&staged, &to.relative).inspect_err(|_| drop(rename(&staged, &from.relative)))
    }

    /// Copies a file or a directory, which may lie outside the root, to a path that doesn't exist yet.
    /// Returns how many files were copied.
    pub fn copy(&self, source: &str, destination: &str, before: Before) -> Result<usize> {
        let from = self.locate(Path::new(source), Link::Follow)?;
        let members = self.members(&from, "copy")?;
        let (parents, new) = self.landing(&from, destination, &members)?;
        announce(before, parents.iter().chain(&new))?;
        self.vacant(destination)?;
        let mut created = Created::directories(&self.dir, &parents)?;
        for (target, (relative, metadata)) in new.iter().zip(&members) {
            let original = self.below(&from, relative);
            self.copy_one(&original.real, metadata, &target.relative)
                .map_err(Error::io("copy", &original.shown))?;
            created.add(target);
        }
        created.keep();
        Ok(count_files(&members))
    }

    fn copy_one(&self, from: &Path, metadata: &fs::Metadata, to: &Path) -> io::Result<()> {
        if metadata.is_dir() {
            return self.dir.create_dir(to);
        }
        if metadata.is_file() {
            return Staged::new(&self.dir, to, fs::File::open(from)?, Some(from))?.commit();
        }
        let link = fs::read_link(from)?;
        #[cfg(not(windows))]
        return self.dir.symlink_contents(link, to);
        #[cfg(windows)]
        if is_directory_entry(metadata) {
            self.dir.symlink_dir(link, to)
        } else {
            self.dir.symlink_file(link, to)
        }
    }

    fn vacant(&self, path: &str) -> Result<Target> {
        let target = self.target(path, Link::Keep)?;
        if target.place.real.symlink_metadata().is_ok() {
            Err(Error::Exists(target.place.shown))
        } else {
            Ok(target)
        }
    }

    /// The parents to create at a destination, and where each member will be.
    fn landing(
        &self,
        from: &Place,
        destination: &str,
        members: &[Member],
    ) -> Result<(Vec<Target>, Vec<Target>)> {
        let to = self.vacant(destination)?;
        if to.place.logical.starts_with(&from.logical) {
            return Err(Error::IntoItself(from.shown.clone()));
        }
        if destination.ends_with('/') && !from.real.is_dir() {
            return Err(Error::IsDirectory(destination.to_owned()));
        }
        let targets = self.admit_all(&to, members)?;
        let mut links =
            targets.iter().zip(members).filter(|(_, (_, metadata))| metadata.is_symlink());
        links.try_for_each(|(link, _)| self.check_new_link(link))?;
        Ok((self.missing_parents(&to)?, targets))
    }

    /// Checks that each member may be changed below `top`.
    fn admit_all(&self, top: &Target, members: &[Member]) -> Result<Vec<Target>> {
        let only_directories = count_files(members) == 0;
        let admit = |(relative, metadata): &Member| {
            let target = self.admit(self.below(&top.place, relative))?;
            if only_directories || !metadata.is_dir() {
                self.check_scope(&target)?;
            }
            Ok(target)
        };
        members.iter().map(admit).collect()
    }

    /// `top` and everything below it, parents first.
    fn members(&self, top: &Place, action: &'static str) -> Result<Vec<Member>> {
        let too_large = |limit| Error::TooLarge { path: top.shown.clone(), action, limit };
        let (mut members, mut pending, mut bytes) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(relative) = pending.pop() {
            let place = self.below(top, &relative);
            if self.secrets.hides(&place.real) {
                return Err(Error::Secret(place.shown));
            }
            let metadata = inspect(&place)?;
            if metadata.is_dir() {
                let failed = Error::io("list", &place.shown);
                for entry in fs::read_dir(&place.real).map_err(failed)?.take(MAX_TREE_ENTRIES + 1) {
                    pending.push(relative.join(entry.map_err(failed)?.file_name()));
                }
            } else if metadata.is_file() {
                bytes += metadata.len();
            } else if !metadata.is_symlink() {
                return Err(Error::Special(place.shown));
            }
            if members.len() + pending.len() > MAX_TREE_ENTRIES {
                return Err(too_large("10,000 files"));
            }
            if bytes > MAX_TREE_BYTES {
                return Err(too_large("256 MiB"));
            }
            members.push((relative, metadata));
        }
        members.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(members)
    }
}

fn inspect(place: &Place) -> Result<fs::Metadata> {
    place.real.symlink_metadata().map_err(Error::io("inspect", &place.shown))
}

fn count_files(members: &[Member]) -> usize {
    members.iter().filter(|(_, metadata)| !metadata.is_dir()).count()
}

/// Windows treats a link to a directory as a directory.
fn is_directory_entry(metadata: &fs::Metadata) -> bool {
    #[cfg(windows)]
    if std::os::windows::fs::FileTypeExt::is_symlink_dir(&metadata.file_type()) {
        return true;
    }
    metadata.is_dir()
}
