//! Keeps a relocated copy of a folder equal to the real one, at the cost of what has changed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_base::{Context, Relocation, if_present, may_name_checkout, remove_tree};
use reasonix_changes::{copy_file, stamp};

use super::installed::entries_of;

/// Launchers and pointers are short. A larger file among them is a program.
const MAX_POINTER_BYTES: u64 = 1 << 20;

/// Copies from the real checkout into the replica.
pub(super) struct DependencyCopier {
    relocation: Relocation,
    /// The stamp of each copy as we left it. It includes the change time, which no command can set back.
    stamps: HashMap<PathBuf, u64>,
}

impl DependencyCopier {
    pub(super) fn new(relocation: Relocation) -> Self {
        Self { relocation, stamps: HashMap::new() }
    }

    /// Makes the replica's version of `real` equal to it, without the paths in `withheld`.
    pub(super) fn update(&mut self, real: &Path, withheld: &[PathBuf]) -> Result<()> {
        let copy = self.relocation.path(real);
        let source = if_present(real.symlink_metadata()).doing("read", real)?;
        let Some(source) = source.filter(|_| !withheld.iter().any(|path| path == real)) else {
            return Ok(remove_tree(&copy)?);
        };
        let found = if_present(copy.symlink_metadata()).doing("read", &copy)?;
        if source.is_dir() {
            if !found.is_some_and(|found| found.is_dir()) {
                remove_tree(&copy)?;
                fs::create_dir(&copy).doing("create", &copy)?;
            }
            return self.update_folder(real, &copy, withheld);
        }
        let is_intact = found.is_some_and(|it| self.stamps.get(real) == Some(&stamp(&it)));
        if !is_intact && (source.is_file() || source.is_symlink()) {
            remove_tree(&copy)?;
            self.copy(real, &source, &copy).doing("copy", real)?;
            let stamp = stamp(&copy.symlink_metadata().doing("read", &copy)?);
            self.stamps.insert(real.into(), stamp);
        }
        Ok(())
    }

    fn update_folder(&mut self, real: &Path, copy: &Path, withheld: &[PathBuf]) -> Result<()> {
        let entries = entries_of(real);
        let names: HashSet<_> = entries.iter().map(fs::DirEntry::file_name).collect();
        for entry in fs::read_dir(copy).doing("list", copy)?.flatten() {
            if !names.contains(&entry.file_name()) {
                remove_tree(&entry.path())?;
            }
        }
        entries.iter().try_for_each(|entry| self.update(&entry.path(), withheld))
    }

    /// Never a hard link: a job that wrote through one would change the user's file.
    fn copy(&self, real: &Path, source: &Metadata, copy: &Path) -> io::Result<()> {
        if source.is_symlink() {
            let target = self.relocation.link_target(real, &real.read_link()?);
            return reasonix_base::symlink_like(real, &target, copy);
        }
        let is_pointer = may_name_checkout(real) && source.len() <= MAX_POINTER_BYTES;
        let text =
            if is_pointer { fs::read_to_string(real).unwrap_or_default() } else { "".into() };
        let moved = self.relocation.text(&text);
        if moved == text {
            return copy_file(real, source, copy);
        }
        // It gets a new date, so Python won't trust bytecode that still names the real checkout.
        let mut file = File::create_new(copy)?;
        file.write_all(moved.as_bytes())?;
        file.set_permissions(source.permissions())
    }
}
