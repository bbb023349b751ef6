//! Hard links: a write under one name changes the file under all its names.

use std::collections::{BTreeSet, HashMap};

use super::ledger::Ledger;
use crate::path::RelPath;
use crate::store::FolderKind;
use crate::store::node::{self, has_other_names, inode};
use crate::tree::Class;

#[derive(Default)]
pub(super) struct Links {
    /// The paths of files with several hard links, by inode. Computed lazily, at most once a step.
    names: Option<HashMap<u64, BTreeSet<RelPath>>>,
    /// Paths written since that search, which may be new hard links.
    unexamined: Vec<RelPath>,
}

impl Links {
    pub(super) fn note_name(&mut self, path: &RelPath) {
        if self.names.is_some() {
            self.unexamined.push(path.clone());
        }
    }

    pub(super) fn forget_names(&mut self) {
        (self.names, self.unexamined) = (None, Vec::new());
    }

    /// The other paths in the tree that lead to the file at `path`.
    pub(super) fn other_names(&mut self, ledger: &mut Ledger, path: &RelPath) -> Vec<RelPath> {
        let tree = ledger.tree.clone();
        let shared_inode = |path: &RelPath| {
            let metadata = path.under(&tree.root).symlink_metadata().ok()?;
            has_other_names(&metadata).then(|| inode(&metadata))
        };
        let Some(wanted) = shared_inode(path) else { return Vec::new() };
        if self.names.is_none() {
            self.unexamined = files_worth_keeping(ledger);
        }
        let names = self.names.get_or_insert_default();
        for name in self.unexamined.drain(..) {
            if let Some(inode) = shared_inode(&name) {
                names.entry(inode).or_default().insert(name);
            }
        }
        let others = names.get(&wanted).into_iter().flatten().filter(|name| *name != path);
        others.filter(|name| shared_inode(name) == Some(wanted)).cloned().collect()
    }
}

fn files_worth_keeping(ledger: &mut Ledger) -> Vec<RelPath> {
    let (mut files, mut dirs) = (Vec::new(), vec![RelPath::default()]);
    while let Some(dir) = dirs.pop() {
        for path in node::children(&ledger.tree.root, &dir).unwrap_or_default() {
            if !node::is_real_dir(&path.under(&ledger.tree.root)) {
                files.push(path);
                continue;
            }
            match ledger.classifier.of(&path, true) {
                Class::Outside => {}
                Class::InFolder(folder) if folder.kind != FolderKind::Output => {}
                _ => dirs.push(path),
            }
        }
    }
    files
}
