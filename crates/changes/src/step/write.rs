//! A file tool's step: only the announced paths are read, so it needs no snapshot. What else turns
//! up in an announced directory is somebody else's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Findings, Site};
use crate::activity::Busy;
use crate::error::{Error, Result};
use crate::path::{RelPath, resolve};
use crate::snapshot::litter;
use crate::store::blob::Blob;
use crate::store::log::Change;
use crate::store::node::{self, Node};

/// As many symlinks in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// The real paths that writing to `paths` can change, in order: a write may go through a symlink,
/// or replace it.
pub(crate) fn targets(site: &Site, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    let tree = &site.snapshots.tree;
    let locate = |path: &Path| -> PathBuf {
        path.parent()
            .zip(path.file_name())
            .map_or_else(|| resolve(path), |(dir, name)| resolve(dir).join(name))
    };
    let relative = |path: &Path| path.strip_prefix(&tree.root).ok().map(RelPath::from_path);
    let mut targets = BTreeSet::new();
    for path in paths {
        let path = path.as_ref();
        if path.is_relative() {
            // A wrong guess at its base would leave the real file unwatched.
            return Err(Error::Relative(path.to_owned()));
        }
        let mut path = locate(path);
        targets.insert(
            relative(&path)
                .ok_or_else(|| Error::Outside { path: path.clone(), tree: tree.root.clone() })?,
        );
        for _ in 0..MAX_LINKS {
            let Some((dir, target)) = path.parent().zip(path.read_link().ok()) else { break };
            path = locate(&dir.join(target));
            targets.extend(relative(&path).filter(|_| !path.is_dir()));
        }
    }
    Ok(targets.into_iter().filter(|path| !path.is_reserved() && !tree.excludes(path)).collect())
}

/// The state of the targets and the directories above them, with contents saved in the log.
pub(crate) fn capture<'a>(
    site: &Site,
    targets: &[RelPath],
    saved: impl Fn(&RelPath) -> Option<&'a Blob>,
) -> Result<Vec<(RelPath, Option<Node>)>> {
    let read = |path: RelPath| {
        if !node::is_reachable(site.root(), &path) {
            return Ok((path, None));
        }
        let state = Node::read(&path.under(site.root()), |contents| match saved(&path) {
            Some(blob) if *blob == contents.blob => Ok(blob.clone()),
            _ => site.pack.add(contents),
        })?;
        Ok((path, state))
    };
    let above = targets.iter().flat_map(RelPath::ancestors);
    let paths: BTreeSet<RelPath> = above.chain(targets.iter().cloned()).collect();
    paths.into_iter().filter(|path| !path.is_root()).map(read).collect()
}

/// Removes the half-written files that a killed tool left beside its targets.
pub(super) fn remove_staged(site: &Site, targets: &[RelPath], owner: u64) {
    // A live job's look the same, and are about to be renamed.
    let is_alone =
        || !site.activity.others(owner).iter().any(|busy| matches!(busy, Busy::Writing(_)));
    let parents = targets.iter().map(|target| target.ancestors().max().unwrap_or_default());
    for dir in parents.collect::<BTreeSet<_>>() {
        for path in node::children(site.root(), &dir).unwrap_or_default() {
            if reasonix_workspace::is_staged(path.name()) && is_alone() {
                let _ = std::fs::remove_file(path.under(site.root()));
            }
        }
    }
}

pub(super) fn measure(
    site: &Site,
    targets: &[RelPath],
    before: &[(RelPath, Option<Node>)],
) -> Result<Findings> {
    let mut before: BTreeMap<RelPath, Option<Node>> = before.iter().cloned().collect();
    let after = capture(site, targets, |path| before.get(path)?.as_ref()?.blob())?;
    let mut changes: Vec<Change> = after
        .into_iter()
        .map(|(path, after)| Change::new(path.clone(), before.remove(&path).flatten(), after))
        .filter(|change| change.before != change.after)
        .collect();

    // Litter that only went along with other files of its directory is not what the tool was asked
    // to change.
    let went_along = |path: &RelPath| {
        let top = path.ancestors().find(|dir| targets.binary_search(dir).is_ok());
        top.is_some_and(|top| path.components().skip(top.components().count()).any(litter::by_name))
    };
    if changes.iter().any(|change| change.is_listed() && !went_along(&change.path)) {
        changes.iter_mut().for_each(|change| change.quiet = went_along(&change.path));
    }
    Ok(Findings { changes, ..Findings::default() })
}
