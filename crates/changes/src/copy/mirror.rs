//! One frozen copy of each of a project's files, which all its private copies link to.
//!
//! A private copy never links to the user's own files: an editor that saved one in place would
//! change the copy too.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use reasonix_base::{Lock, create_private_dir};

use super::copy_file;
use crate::error::Result;
use crate::path::RelPath;
use crate::snapshot::{Entry, UNTRUSTED};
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
    pub(super) fn open(cache_dir: &Path, source: &Tree) -> Result<Self> {
        let dir = cache_dir.join("mirror");
        create_private_dir(&dir)?;
        let lock = lock_private(&dir.with_extension("lock"))?;
        let inodes =
            || entries(&dir).flat_map(|entry| entry.metadata()).map(|it| inode(&it)).collect();
        Ok(Self { frozen: source.is_copy().then(inodes), dir, _lock: lock })
    }

    /// Drops the versions that the project no longer has. Copies that link to one keep it.
    pub(super) fn keep_only(&self, files: &[(RelPath, &Entry)]) {
        if self.frozen.is_none() {
            let wanted: HashSet<_> =
                files.iter().map(|(path, entry)| name_of(path, entry)).collect();
            for stale in entries(&self.dir).filter(|entry| !wanted.contains(&entry.file_name())) {
                let _ = fs::remove_file(stale.path());
            }
        }
    }

    /// Makes `to` a link to a frozen copy of the file at `from`. After `None`, it must be copied.
    pub(super) fn link(
        &self,
        path: &RelPath,
        entry: &Entry,
        from: &Path,
        metadata: &Metadata,
        to: &Path,
    ) -> Option<()> {
        if let Some(frozen) = &self.frozen {
            return frozen.contains(&inode(metadata)).then(|| fs::hard_link(from, to).ok())?;
        }
        if entry.stamp == UNTRUSTED || entry.stamp != stamp(metadata) {
            return None;
        }
        let frozen = self.dir.join(name_of(path, entry));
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

fn name_of(path: &RelPath, entry: &Entry) -> OsString {
    format!("{:016x}{:016x}", path.key(), entry.stamp).into()
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}
