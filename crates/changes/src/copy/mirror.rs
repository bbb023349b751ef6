//! One frozen copy of each of a project's files, which all its private copies link to.
//!
//! A private copy never links to the user's own sources: an editor that saved one in place would
//! change the copy too.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use reasonix_base::{Lock, create_private_dir};

use super::copy_file;
use super::survey::UNTRUSTED;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::lock_private;
use crate::store::node::{inode, mode_of, stamp};
use crate::tree::Tree;

pub(super) struct Mirror {
    dir: PathBuf,
    /// When a private copy is being copied: the inodes by which its files are known to be frozen.
    frozen: Option<HashSet<u64>>,
    /// Copies are filled in turn, so that each file is frozen once.
    _lock: Lock,
}

impl Mirror {
    pub(super) fn open(dir: PathBuf, source: &Tree) -> Result<Self> {
        create_private_dir(&dir)?;
        let lock = lock_private(&dir.with_extension("lock"))?;
        let inodes =
            || entries(&dir).flat_map(|entry| entry.metadata()).map(|it| inode(&it)).collect();
        Ok(Self { frozen: source.is_copy().then(inodes), dir, _lock: lock })
    }

    /// Drops the versions that the project no longer has. Copies that link to one keep it.
    pub(super) fn keep_only<'a>(&self, files: impl Iterator<Item = (&'a RelPath, u64)>) {
        if self.frozen.is_none() {
            let wanted: HashSet<_> = files.map(|(path, stamp)| name_of(path, stamp)).collect();
            for stale in entries(&self.dir).filter(|entry| !wanted.contains(&entry.file_name())) {
                let _ = fs::remove_file(stale.path());
            }
        }
    }

    /// Makes `to` a link to a frozen copy of the file at `from`. After `None`, it must be copied.
    pub(super) fn link(
        &self,
        path: &RelPath,
        listed_stamp: u64,
        from: &Path,
        metadata: &Metadata,
        to: &Path,
    ) -> Option<()> {
        if let Some(frozen) = &self.frozen {
            return frozen.contains(&inode(metadata)).then(|| fs::hard_link(from, to).ok())?;
        }
        if listed_stamp == UNTRUSTED || listed_stamp != stamp(metadata) {
            return None;
        }
        let frozen = self.dir.join(name_of(path, listed_stamp));
        // The time is set last, so this also tells a file that a kill left half written.
        let describe = |it: &Metadata| (it.len(), it.modified().ok(), mode_of(it));
        match frozen.symlink_metadata() {
            Ok(found) if describe(&found) == describe(metadata) => {}
            found => {
                if found.is_ok() {
                    fs::remove_file(&frozen).ok()?;
                }
                copy_file(from, metadata, &frozen).ok()?;
            }
        }
        fs::hard_link(frozen, to).ok()
    }
}

fn name_of(path: &RelPath, stamp: u64) -> OsString {
    format!("{:016x}{:016x}", path.key(), stamp).into()
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}
