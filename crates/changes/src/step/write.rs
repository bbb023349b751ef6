//! A file tool's step: only the announced paths are read, so it needs no snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Findings, Site};
use crate::activity::Busy;
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::log::Change;
use crate::node::{self, Node, is_dir};
use crate::path::{RelPath, resolve};
use crate::snapshot::litter;

/// As many symlinks in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// The real paths that writing to `paths` can change: a write may go through a symlink, or replace
/// it.
pub(crate) fn roots(site: &Site, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    let tree = &site.snapshots.tree;
    let locate = |path: &Path| -> PathBuf {
        path.parent()
            .zip(path.file_name())
            .map_or_else(|| resolve(path), |(dir, name)| resolve(dir).join(name))
    };
    let relative = |path: &Path| path.strip_prefix(&tree.root).ok().map(RelPath::from_path);
    let mut roots = BTreeSet::new();
    for path in paths {
        let path = path.as_ref();
        if path.is_relative() {
            // A wrong guess at its base would leave the real file unwatched.
            return Err(Error::Relative(path.to_owned()));
        }
        let mut path = locate(path);
        roots.insert(
            relative(&path)
                .ok_or_else(|| Error::Outside { path: path.clone(), tree: tree.root.clone() })?,
        );
        for _ in 0..MAX_LINKS {
            let Some((dir, target)) = path.parent().zip(path.read_link().ok()) else { break };
            path = locate(&dir.join(target));
            roots.extend(relative(&path).filter(|_| !path.is_dir()));
        }
    }
    Ok(roots.into_iter().filter(|root| !root.is_reserved() && !tree.excludes(root)).collect())
}

/// The state of the roots, the directories above them and everything below them, with contents
/// saved in the log.
pub(crate) fn capture<'a>(
    site: &Site,
    roots: &[RelPath],
    saved: impl Fn(&RelPath) -> Option<&'a Blob>,
) -> Result<Vec<(RelPath, Option<Node>)>> {
    let read = |path: &RelPath| {
        Node::read(&path.under(site.root()), |contents| match saved(path) {
            Some(blob) if *blob == contents.blob => Ok(blob.clone()),
            _ => site.pack.add(contents),
        })
    };
    let read_if_reachable =
        |path: &RelPath| if node::is_reachable(site.root(), path) { read(path) } else { Ok(None) };
    let mut states = BTreeMap::new();
    let mut dirs = Vec::new();
    for root in roots {
        for dir in root.ancestors() {
            let state = read_if_reachable(&dir)?;
            states.insert(dir, state);
        }
        let state = read_if_reachable(root)?;
        dirs.extend(is_dir(&state).then(|| root.clone()));
        states.insert(root.clone(), state);
    }
    while let Some(dir) = dirs.pop() {
        for path in node::children(site.root(), &dir)? {
            if path.is_reserved() {
                // Only its presence is noted.
                states.insert(path, Some(Node::Dir { mode: 0 }));
            } else if !site.snapshots.tree.excludes(&path) {
                let state = read(&path)?;
                dirs.extend(is_dir(&state).then(|| path.clone()));
                states.insert(path, state);
            }
        }
    }
    Ok(states.into_iter().filter(|(path, _)| !path.is_root()).collect())
}

/// Removes the half-written files that a killed tool left beside or below its roots.
pub(super) fn remove_staged(site: &Site, roots: &[RelPath], owner: u64) {
    // A live job's look the same, and are about to be renamed.
    let is_alone =
        || !site.activity.others(owner).iter().any(|busy| matches!(busy, Busy::Writing(_)));
    let parents = roots.iter().map(|root| root.ancestors().max().unwrap_or_default());
    let mut dirs: Vec<RelPath> = parents.collect::<BTreeSet<_>>().into_iter().collect();
    while let Some(dir) = dirs.pop() {
        for path in node::children(site.root(), &dir).unwrap_or_default() {
            let real = path.under(site.root());
            if litter::is_staging(path.name()) && path.name().ends_with(b".tmp") && is_alone() {
                let _ = std::fs::remove_file(real);
            } else if roots.iter().any(|root| path.is_within(root)) && node::is_real_dir(&real) {
                dirs.push(path);
            }
        }
    }
}

pub(super) fn measure(
    site: &Site,
    roots: &[RelPath],
    before: &[(RelPath, Option<Node>)],
) -> Result<Findings> {
    let mut before: BTreeMap<RelPath, Option<Node>> = before.iter().cloned().collect();
    let after = capture(site, roots, |path| before.get(path)?.as_ref()?.blob())?;
    let mut changes: Vec<Change> = after
        .into_iter()
        .map(|(path, after)| Change::new(path.clone(), before.remove(&path).flatten(), after))
        .collect();
    changes.extend(before.into_iter().map(|(path, before)| Change::new(path, before, None)));

    let mut findings = Findings::default();
    for mut change in changes.into_iter().filter(|change| change.before != change.after) {
        if change.path.is_reserved() {
            findings.cannot_cover("repositories that were moved or removed", &change.path);
            continue;
        }
        // Litter that only went along with its directory is not what the tool was asked to change.
        let root = roots.iter().rev().find(|root| change.path.is_within(root));
        change.quiet = root.is_some_and(|root| {
            change.path.components().skip(root.components().count()).any(litter::by_name)
        });
        findings.changes.push(change);
    }
    Ok(findings)
}
