//! Tells a patch of an installed package from an install, by what was written.
//!
//! A package manager puts files in place and then writes a receipt. So a file that is overwritten
//! after the last receipt is a patch, and so is any change in a step that wrote no receipt.

use std::collections::{BTreeMap, BTreeSet};

use super::keep::Effect;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::FolderKind;
use crate::store::node;
use crate::store::record::Step;
use crate::tree::Tree;

const RECEIPTS: [&[u8]; 5] =
    [b".package-lock.json", b".modules.yaml", b".yarn-integrity", b".yarn-state.yml", b"RECORD"];
/// What a runtime would load, among the files that a step added.
const CODE_ENDINGS: [&str; 7] = [".py", ".pth", ".js", ".cjs", ".mjs", ".ts", ".json"];
/// More than this many files say nothing new.
const MAX_PATCHED_FILES: usize = 100;

/// The writes of one step in folders of packages.
#[derive(Default)]
pub(super) struct PackageWrites {
    installed: BTreeSet<RelPath>,
    /// The keys of the files that the step created.
    created: BTreeSet<u64>,
    /// Possible patches, with the stamp that each had before, where that can be checked.
    suspects: BTreeMap<RelPath, Option<u64>>,
}

impl PackageWrites {
    pub(super) fn note(&mut self, tree: &Tree, path: &RelPath, effect: Effect) {
        let Some(folder) = packages_above(tree, path) else { return };
        let is_new = effect == Effect::Create;
        let is_receipt = is_receipt(path.name())
            || (is_new && path.name() == b"package.json")
            || path.components().any(|name| name.ends_with(b".dist-info"));
        if is_receipt {
            // A workspace has one receipt, at its top, for the `node_modules` of all its members.
            let is_workspaces = path.parent().is_some_and(|dir| dir == folder);
            let covered = folder.parent().filter(|_| is_workspaces).unwrap_or(folder.clone());
            let is_covered = |it: &RelPath| {
                it.is_within(&covered) && it.components().any(|name| name == folder.name())
            };
            self.suspects.retain(|suspect, _| !is_covered(suspect));
            self.installed.insert(folder);
            return;
        }
        if is_new {
            self.created.insert(path.key());
        }
        let is_patch = match effect {
            Effect::Chmod => false,
            _ if self.created.contains(&path.key()) => {
                let is_code = CODE_ENDINGS.iter().any(|it| path.name().ends_with(it.as_bytes()));
                is_code && !self.installed.contains(&folder)
            }
            _ => true,
        };
        if is_patch && self.suspects.len() < MAX_PATCHED_FILES && !self.suspects.contains_key(path)
        {
            self.suspects.insert(path.clone(), Some(contents_stamp(tree, path)));
        }
    }

    /// Says that the writes noted so far are known to have changed their files.
    pub(super) fn trust_writes(&mut self) {
        self.suspects.values_mut().for_each(|stamp| *stamp = None);
    }

    /// What the step's writes amount to.
    pub(super) fn take_step(&mut self, tree: &Tree) -> Step {
        let Self { installed, suspects, .. } = std::mem::take(self);
        let is_patched = |(path, stamp): &(RelPath, Option<u64>)| {
            tree.place_of(path).is_file() && *stamp != Some(contents_stamp(tree, path))
        };
        let patched = suspects.into_iter().filter(is_patched).map(|(path, _)| path).collect();
        let note = if tree.is_copy() { Note::InstalledInCopy } else { Note::Installed };
        let installed = installed.into_iter().filter(|folder| tree.has(folder));
        Step { notes: installed.map(|it| note(it.into())).collect(), patched, ..Step::default() }
    }
}

/// pnpm writes its workspace's state last, under a name with a version.
pub(super) fn is_receipt(name: &[u8]) -> bool {
    RECEIPTS.contains(&name) || name.starts_with(b".pnpm-workspace-state")
}

fn contents_stamp(tree: &Tree, path: &RelPath) -> u64 {
    tree.place_of(path).symlink_metadata().map_or(0, |metadata| node::contents_stamp(&metadata))
}

/// The outermost folder of packages that holds `path`, if it is a package's file or program.
fn packages_above(tree: &Tree, path: &RelPath) -> Option<RelPath> {
    let holds_packages =
        |name: &[u8]| matches!(name, b"node_modules" | b"site-packages" | b"bower_components");
    let mut dirs = path.components().rev().skip(1).peekable();
    // Making a virtual environment again rewrites its activation scripts, and leaves no receipt.
    let may_be_program = matches!(dirs.peek(), Some(name) if matches!(*name, b"bin" | b"Scripts"))
        && !path.name().to_ascii_lowercase().starts_with(b"activate");
    if !may_be_program && !dirs.any(holds_packages) {
        return None;
    }
    path.ancestors().find(|dir| tree.folder_kind(dir, false) == Some(FolderKind::Dependencies))
}
