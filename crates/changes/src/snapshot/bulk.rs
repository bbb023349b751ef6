//! Finds untracked folders that are too big to keep, and notices when they change.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::rules::Rules;
use super::{Tree, entry, litter};
use crate::path::{RelPath, is_reserved_name};

/// A change beyond this many entries of a bulky folder goes unnoticed.
const WATCHED_ENTRIES: usize = 20_000;

/// An amount of untracked files.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    files: u64,
    bytes: u64,
}

impl Weight {
    /// The most that one folder may hold beside tracked files: more is data, or a download.
    pub(super) const BESIDE_TRACKED: Self = Self { files: 5_000, bytes: 256 << 20 };
    /// The most where nothing is tracked, so that the folder may be the project itself.
    pub(super) const ALONE: Self = Self { files: 100_000, bytes: 1 << 30 };
    /// The most that is kept of a folder that git ignores.
    const IGNORED: Self = Self { files: 500, bytes: 16 << 20 };
    /// The most that is kept of an ignored folder named like a build's, such as `bin` or `tmp`.
    const OUTPUT: Self = Self { files: 100, bytes: 1 << 20 };

    pub(super) fn add(&mut self, files: u64, bytes: u64) {
        self.files += files;
        self.bytes += bytes;
    }

    pub(super) fn exceeds(self, limit: Self) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }
}

/// Adds to `bulky` the smallest folders at or below `dir` that exceed `limit`, and returns the
/// weight of the rest.
pub(super) fn weigh(
    tree: &Tree,
    dir: &RelPath,
    outer: &Arc<Rules>,
    limit: Weight,
    bulky: &mut BTreeSet<RelPath>,
) -> Weight {
    let rules = outer.enter(dir.clone());
    let mut weight = Weight::default();
    for item in fs::read_dir(dir.under(&tree.root)).into_iter().flatten().flatten() {
        let path = dir.join(item.file_name().as_encoded_bytes());
        let Ok(metadata) = item.metadata() else { continue };
        if !metadata.is_dir() {
            weight.add(
                1,
                if metadata.len() > super::walk::MAX_UNTRACKED { 0 } else { metadata.len() },
            );
        } else if !is_reserved_name(path.name())
            && !rules.ignores(tree, &path, true)
            && !litter::is_dir(&tree.root, &path)
        {
            let inner = weigh(tree, &path, &rules, limit, bulky);
            weight.add(inner.files, inner.bytes);
        }
        if weight.exceeds(limit) {
            bulky.insert(dir.clone());
            // Several bulky folders make their parent one, which bounds this walk.
            return Weight { files: limit.files / 4, bytes: 0 };
        }
    }
    weight
}

/// Whether builds, editors or other agents write in an ignored folder of this name.
pub(crate) fn is_a_tools(name: &[u8]) -> bool {
    name.starts_with(b".") || litter::is_output_dir(name)
}

/// Of ignored files, one that nothing can make again.
pub(crate) fn is_database(name: &[u8]) -> bool {
    [".db", ".sqlite", ".sqlite3", ".duckdb"].iter().any(|end| name.ends_with(end.as_bytes()))
}

/// Whether an ignored folder may hold someone's own files, and is small enough to keep.
pub(super) fn is_worth_keeping(root: &Path, dir: &RelPath) -> bool {
    if litter::is_dir(root, dir) {
        return false;
    }
    let limit = if litter::is_output_dir(dir.name()) { Weight::OUTPUT } else { Weight::IGNORED };
    let (mut pending, mut weight) = (vec![dir.under(root)], Weight::default());
    while let Some(dir) = pending.pop() {
        for item in fs::read_dir(dir).into_iter().flatten().flatten() {
            let Ok(metadata) = item.metadata() else { continue };
            weight.add(1, metadata.len());
            if weight.exceeds(limit) || item.file_name() == ".git" {
                return false;
            }
            pending.extend(metadata.is_dir().then(|| item.path()));
        }
    }
    true
}

/// A stamp for the folder's entries, the shallowest first.
pub(super) fn fingerprint(dir: &Path) -> u64 {
    let mut queue = VecDeque::from([dir.to_owned()]);
    let (mut sum, mut left) = (0_u64, WATCHED_ENTRIES);
    while let Some(dir) = queue.pop_front().filter(|_| left > 0) {
        sum =
            sum.wrapping_add(dir.symlink_metadata().map_or(0, |metadata| entry::stamp(&metadata)));
        for item in fs::read_dir(dir).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let Ok(metadata) = item.metadata() else { continue };
            sum = sum.wrapping_add(entry::stamp(&metadata));
            if metadata.is_dir() && item.file_name() != ".git" {
                queue.push_back(item.path());
            }
        }
    }
    sum
}
