//! Makes a difference that was found on one side on the other side too.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Mutex;

use reasonix_base::{
    Context, Relocation, create_private_dir, enter, if_present, is_off_limits, remove_tree,
};

use super::backup::is_object;
use super::{Difference, Kind, Shadow, Side};
use crate::copy::fill::{self, ANY, LIGHT};
use crate::copy::{Sharing, copy_file, relocate, shared};
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::restore;
use crate::store::node::{self, is_real_dir, mode_of, set_mode, symlink};
use crate::store::{FolderKind, Node, unique};
use crate::tree::DRAFT_PREFIX;

impl Shadow {
    /// A file that we may not read, or that has gone meanwhile, is left out.
    pub(super) fn copy_to_shadow(&self, difference: &Difference) -> Result<()> {
        let Difference { path, kind, folder, found } = difference;
        let to = path.under(&self.root);
        // A command may have put a symlink where a directory was.
        if !node::is_reachable(&self.root, path) {
            return Ok(());
        }
        let copied = in_writable_dir(&to, || {
            let is_kept =
                found.is_some() && matches!(kind, Kind::Dir | Kind::Build) && is_real_dir(&to);
            if !is_kept {
                remove_tree(&to).map_err(|error| error.cause)?;
            }
            let Some(found) = found else { return Ok(()) };
            match kind {
                Kind::File => self.copy_file_to_shadow(path, found, *folder),
                Kind::Dir => make_dir(&to, found),
                // No command runs in the shadow of a private copy.
                Kind::Linked | Kind::Build if self.tree.is_copy() || is_kept => Ok(()),
                Kind::Linked => {
                    let sharing =
                        if self.is_mounted { Sharing::MountPoints } else { Sharing::Links };
                    // Without the link, commands only miss that file.
                    let _ = shared::show(&self.tree.root, &self.root, path, sharing);
                    Ok(())
                }
                Kind::Build => self.copy_build(path, found),
            }
        });
        match if_present(copied) {
            Err(error) if is_off_limits(&error) => Ok(()),
            copied => Ok(copied.map(drop).doing("copy", path.under(&self.tree.root))?),
        }
    }

    fn copy_file_to_shadow(
        &self,
        path: &RelPath,
        found: &Metadata,
        folder: Option<FolderKind>,
    ) -> io::Result<()> {
        let (from, to) = (path.under(&self.tree.root), path.under(&self.root));
        if let Some((relocation, kind)) = self.relocation().zip(folder)
            && relocate::is_possible(&self.tree.root, &self.root)
            && relocate::applies_to(&from, found, kind, &self.tree.root)
            && let Some(moved) = relocate::contents(&from, found, &relocation)
        {
            return relocate::write(&moved, found, &to);
        }
        let is_package = || folder == Some(FolderKind::Dependencies) && !self.tree.is_tracked(path);
        match folder.filter(|_| found.is_file() && !self.can_clone) {
            // A link fails from another disk, and the file is then noted as one that we don't have.
            Some(FolderKind::Build) => fs::hard_link(from, to).or(Ok(())),
            // These are replaced and not written into, so a hard link is as good as a copy.
            Some(_) if is_package() || is_object(folder, found) => {
                fs::hard_link(&from, &to).or_else(|_| copy_entry(&from, found, &to))
            }
            _ => copy_entry(&from, found, &to),
        }
    }

    /// Saves the shadow's commands a build from nothing.
    fn copy_build(&self, dir: &RelPath, found: &Metadata) -> io::Result<()> {
        let limit = if self.can_clone { ANY } else { LIGHT };
        let Some(contents) = fill::list(&self.tree.root, dir, limit) else { return Ok(()) };
        for (path, metadata) in [(dir.clone(), found.clone())].into_iter().chain(contents) {
            let (from, to) = (path.under(&self.tree.root), path.under(&self.root));
            if_present(if metadata.is_dir() {
                fs::create_dir(to)
            } else {
                copy_entry(&from, &metadata, &to)
            })?;
        }
        Ok(())
    }

    /// Puts this copy's version of a file at the same path under `dir`.
    pub(crate) fn copy_out(&self, path: &RelPath, dir: &Path) -> Result<()> {
        let (from, to) = (path.under(&self.root), path.under(dir));
        create_private_dir(to.parent().unwrap_or(dir))?;
        remove_tree(&to)?;
        let found = from.symlink_metadata().doing("inspect", &from)?;
        let written = match self.tree.contents_moved_from(&self.root, &from) {
            Some(moved) => relocate::write(&moved, &found, &to),
            // Nothing runs in a backup, so nothing will write into the file.
            None if self.backup.is_some() && fs::hard_link(&from, &to).is_ok() => Ok(()),
            None => copy_entry(&from, &found, &to),
        };
        Ok(written.doing("copy", &from)?)
    }

    /// Tells the tree's version of `path` from any later one. Keeping it by a hard link makes no new version.
    pub(crate) fn version_in_tree(&self, path: &RelPath) -> Option<u64> {
        let version = |it: Metadata| if it.is_dir() { 0 } else { node::contents_stamp(&it) };
        self.metadata(Side::Tree, path).map(version)
    }

    /// Makes a command's change in the tree. Fails with [`Error::Raced`] unless the tree still has
    /// that `version`.
    pub(crate) fn copy_to_tree(&self, difference: &Difference, version: Option<u64>) -> Result<()> {
        let Difference { path, found, .. } = difference;
        let (from, to) = (path.under(&self.root), path.under(&self.tree.root));
        let is_free =
            || node::is_reachable(&self.tree.root, path) && self.version_in_tree(path) == version;
        let Some(found) = found.as_ref().filter(|found| !found.is_dir()) else {
            let state = found.as_ref().map(|dir| Node::Dir { mode: mode_of(dir) });
            return if is_free() { restore::put(&to, &state) } else { Err(Error::Raced(to)) };
        };
        let back = self.relocation().map(|it| Relocation { from: it.to, to: it.from });
        let moved = back.and_then(|back| relocate::contents(&from, found, &back));
        let draft = to.with_file_name(format!("{DRAFT_PREFIX}{:016x}", unique()));
        let write = || {
            match &moved {
                Some(moved) => relocate::write(moved, found, &draft)?,
                None => copy_entry(&from, found, &draft)?,
            }
            if found.is_file() && to.symlink_metadata().is_ok_and(|old| old.is_file()) {
                // The owner and the extended attributes are the user's, and the mode is the command's.
                let _ = File::open(&draft).and_then(|it| reasonix_base::copy_permissions(&to, &it));
                fs::set_permissions(&draft, found.permissions())?;
            }
            // Asked last, so that hardly any time is left for a save to fall in between.
            is_free().then(|| fs::rename(&draft, &to)).transpose()
        };
        let write_and_tidy = || (write(), fs::remove_file(&draft)).0;
        let written = if is_free() { in_writable_dir(&to, write_and_tidy) } else { Ok(None) };
        written.doing("write", &to)?.ok_or(Error::Raced(to))
    }

    /// Gives the tree's file the date and the mode of the shadow's, which has the same bytes.
    pub(crate) fn copy_metadata_to_tree(&self, path: &RelPath, found: &Metadata) -> Result<()> {
        let to = path.under(&self.tree.root);
        if found.is_symlink() {
            return Ok(());
        }
        let file = File::options().read(true).write(cfg!(windows)).open(&to);
        // A date is no data, so a failure to set it is no reason to stop.
        let _ = file.and_then(|file| file.set_modified(found.modified()?));
        Ok(set_mode(&to, mode_of(found)).doing("set the mode of", &to)?)
    }

    /// From the project to the shadow, if commands see the shadow at a path of its own.
    fn relocation(&self) -> Option<Relocation> {
        self.is_run_elsewhere
            .then(|| Relocation { from: self.tree.root.clone(), to: self.root.clone() })
    }
}

fn copy_entry(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    if found.is_symlink() { symlink(&from.read_link()?, to) } else { copy_file(from, found, to) }
}

fn make_dir(dir: &Path, like: &Metadata) -> io::Result<()> {
    if !is_real_dir(dir) {
        fs::create_dir(dir)?;
    }
    set_mode(dir, mode_of(like))
}

/// Runs `write`. If the directory of `place` is read-only, it is opened for that moment.
fn in_writable_dir<T>(place: &Path, write: impl Fn() -> io::Result<T>) -> io::Result<T> {
    /// Two threads must not open and close one directory at once.
    static OPENED: Mutex<()> = Mutex::new(());
    let (result, dir) = (write(), place.parent().unwrap_or(place));
    if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        return result;
    }
    let _opened = enter(&OPENED);
    let mode = mode_of(&dir.metadata()?);
    if mode & 0o200 != 0 {
        return result;
    }
    set_mode(dir, mode | 0o200)?;
    let result = write();
    set_mode(dir, mode).and(result)
}
