//! A file tool's step. Only the announced paths are read, so it needs no sandbox and no snapshot.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reasonix_base::Spellings;
use reasonix_base::folders::{self, Folder};

use super::keep::Effect;
use super::ledger::Ledger;
use crate::error::{Error, Result};
use crate::path::{RelPath, is_reserved_name, resolve};
use crate::store::record::{Author, Intent};
use crate::store::{Change, node};
use crate::tree::Tree;

/// As many symlinks in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// The real paths that writing to `paths` can change: a write may go through a symlink or replace
/// it, and may reach a file of another spelling.
pub(super) fn targets(tree: &Tree, paths: &[impl AsRef<Path>]) -> Result<BTreeSet<RelPath>> {
    let relative = |path: &Path| path.strip_prefix(&tree.root).ok().map(RelPath::from_path);
    let locate = |path: &Path| -> PathBuf {
        // To resolve a path also respells it on macOS and Windows, so `Utils/a` would be lost as
        // the destination of `utils/a`.
        let is_plain =
            |it: RelPath| it.under(&tree.root) == path && node::is_reachable(&tree.root, &it);
        if relative(path).is_some_and(is_plain) {
            return path.to_owned();
        }
        let parts = path.parent().zip(path.file_name());
        parts.map_or_else(|| resolve(path), |(dir, name)| resolve(dir).join(name))
    };
    let mut targets = BTreeSet::new();
    for path in paths {
        let path = path.as_ref();
        if path.is_relative() {
            // A wrong guess at its base would leave the real file unwatched.
            return Err(Error::Relative(path.to_owned()));
        }
        let mut path = locate(path);
        let outside = || Error::Outside { path: path.clone(), tree: tree.root.clone() };
        targets.insert(relative(&path).ok_or_else(outside)?);
        for _ in 0..MAX_LINKS {
            let Some((dir, target)) = path.parent().zip(path.read_link().ok()) else { break };
            path = locate(&dir.join(target));
            if !path.is_dir() {
                targets.extend(relative(&path));
            }
        }
    }
    let spellings = Spellings::default();
    let listed: Vec<_> = targets.iter().map(|it| it.as_listed(&tree.root, &spellings)).collect();
    targets.extend(listed);
    let is_tracked =
        |path: &RelPath| path.components().next().is_some_and(|top| !is_reserved_name(top));
    targets.retain(|path| is_tracked(path) && !tree.excludes(path));
    Ok(targets)
}

impl Ledger {
    /// Keeps the targets, and notes the directories that are missing above them.
    pub(super) fn intend_for_tool(&mut self, targets: &BTreeSet<RelPath>) -> Result<()> {
        let root = self.tree.root.clone();
        let above = targets.iter().flat_map(RelPath::ancestors);
        let mut paths: BTreeSet<RelPath> =
            above.filter(|dir| !node::is_real_dir(&dir.under(&root))).collect();
        paths.extend(targets.iter().cloned());
        let open = paths.iter().filter(|path| self.pending.contains_key(path));
        self.settle(open.cloned().collect())?;
        let spellings = Spellings::default();
        for path in paths {
            let is_there = node::is_literal(&root, &path, &spellings);
            self.classifier.note_write(&path);
            let quiet = goes_along(&root, &path, targets);
            let change = Change { quiet, ..Change::new(path, None, None) };
            let intent = Intent { change, by: Author::Tool, ..Intent::default() };
            self.intend(intent, if is_there { Effect::Move } else { Effect::Create })?;
        }
        self.log.sync()?;
        self.heartbeat();
        Ok(())
    }

    pub(super) fn pending_for_tool(&self) -> Vec<RelPath> {
        let open = self.pending.iter().filter(|(_, open)| open.intent.by == Author::Tool);
        open.map(|(path, _)| path.clone()).collect()
    }
}

/// Whether this is a tool's leftover that is only moved or deleted with the directory around it.
fn goes_along(root: &Path, path: &RelPath, targets: &BTreeSet<RelPath>) -> bool {
    let Some(top) = path.ancestors().find(|dir| targets.contains(dir)) else { return false };
    let mut below = path.components().skip(top.components().count());
    below.any(|name| match folders::by_name(name) {
        Some(Folder::Cache) => true,
        Some(Folder::Dependencies | Folder::Build) => node::is_real_dir(&top.under(root)),
        Some(Folder::BuildIfIgnored) | None => folders::is_leftover(name),
    })
}
