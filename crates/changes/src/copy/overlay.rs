//! Reads the sandbox's overlay mounts from outside the sandbox, by combining their layers.
//!
//! The project's folder is the lower layer, and the copy's is the upper. The upper holds what was
//! written, a *whiteout* for each path that was deleted, and a mark on each *opaque* directory,
//! which was made anew and so hides the lower one.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, if_present};

pub(super) use self::marks::{is_opaque, is_whiteout, make_opaque, make_whiteout};
use super::copy_file;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::node::{self, is_real_dir, mode_of, set_mode, symlink};
use crate::tree::Tree;

impl Tree {
    /// Whether `path` is, or lies in, a folder that an overlay shows.
    pub(crate) fn is_overlaid(&self, path: &RelPath) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.is_overlaid) && self.is_shared(path)
    }

    /// The directory that holds what commands see at `path`: the root, or else the project.
    pub(crate) fn layer_of(&self, path: &RelPath) -> &Path {
        if !self.is_overlaid(path) {
            return &self.root;
        }
        for step in path.ancestors().chain([path.clone()]).skip_while(|it| !self.is_shared(it)) {
            let place = step.under(&self.root);
            match place.symlink_metadata() {
                Err(_) => return &self.project,
                Ok(found) if found.is_dir() && !is_opaque(&place) => {}
                Ok(_) => break,
            }
        }
        &self.root
    }

    /// Where on disk the file is that commands see at `path`.
    pub(crate) fn place_of(&self, path: &RelPath) -> PathBuf {
        path.under(self.layer_of(path))
    }

    /// Whether commands see anything at `path`.
    pub(crate) fn has(&self, path: &RelPath) -> bool {
        self.place_of(path).symlink_metadata().is_ok_and(|found| !is_whiteout(&found))
    }

    /// Everything that commands see below `top`, each directory before its contents.
    pub(crate) fn descendants(&self, top: &RelPath) -> Result<Vec<RelPath>> {
        let mut found = node::descendants(&self.root, top)?;
        if self.is_overlaid(top) {
            found.extend(node::descendants(&self.project, top)?);
            found = BTreeSet::from_iter(found).into_iter().filter(|it| self.has(it)).collect();
        }
        Ok(found)
    }
}

/// Copies one entry of a layer. A directory is created empty.
pub(super) fn copy_entry(from: &Path, metadata: &Metadata, to: &Path) -> io::Result<()> {
    if metadata.is_dir() {
        fs::create_dir(to).and_then(|()| set_mode(to, mode_of(metadata) | 0o700))
    } else if metadata.is_symlink() {
        symlink(&from.read_link()?, to)
    } else if metadata.is_file() {
        copy_file(from, metadata, to)
    } else if is_whiteout(metadata) {
        make_whiteout(to)
    } else {
        Ok(())
    }
}

/// Gives another copy the upper layer of the folder `dir`.
pub(super) fn copy_writes(source: &Path, dest: &Path, dir: &RelPath) -> Result<()> {
    for path in node::descendants(source, dir)? {
        let (from, to) = (path.under(source), path.under(dest));
        let copy = || {
            copy_entry(&from, &from.symlink_metadata()?, &to)?;
            if is_real_dir(&from) && is_opaque(&from) { make_opaque(&to) } else { Ok(()) }
        };
        if_present(copy()).doing("copy", &from)?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
mod marks {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    use rustix::fs::{CWD, FileType, Mode, XattrFlags};

    use super::*;

    const OPAQUE: &str = "user.overlay.opaque";

    pub(crate) fn is_whiteout(metadata: &Metadata) -> bool {
        metadata.file_type().is_char_device() && metadata.rdev() == 0
    }

    pub(crate) fn make_whiteout(place: &Path) -> io::Result<()> {
        Ok(rustix::fs::mknodat(CWD, place, FileType::CharacterDevice, Mode::empty(), 0)?)
    }

    pub(crate) fn is_opaque(dir: &Path) -> bool {
        let mut value = [0];
        rustix::fs::lgetxattr(dir, OPAQUE, &mut value).is_ok() && value == *b"y"
    }

    pub(crate) fn make_opaque(dir: &Path) -> io::Result<()> {
        Ok(rustix::fs::lsetxattr(dir, OPAQUE, b"y", XattrFlags::empty())?)
    }
}

/// Only Linux has overlays.
#[cfg(not(target_os = "linux"))]
mod marks {
    use super::*;

    pub(crate) fn is_whiteout(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn make_whiteout(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn is_opaque(_: &Path) -> bool {
        false
    }

    pub(crate) fn make_opaque(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
