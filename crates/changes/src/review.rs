//! Collects the diffs that a review must read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::diff::{self, Effort, Side, UnifiedDiff};
use crate::error::Result;
use crate::git::repository;
use crate::path::RelPath;

/// The changes to review. Paths are relative to the top of the tree, with `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pending {
    /// Each changed text file once, in path order.
    pub files: Vec<FileDiff>,
    /// The paths of changed binary files and lock files.
    pub skipped: Vec<String>,
    /// The byte limit was reached, so `files` and `skipped` are incomplete.
    pub truncated: bool,
}

/// One file's unified diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: String,
    pub diff: String,
}

/// Everything uncommitted in the repository around `dir`: staged, unstaged and untracked. With
/// `base`, everything since the merge base of that ref and `HEAD`. Reading stops once there are
/// `max_bytes` of diff.
pub fn pending(dir: &Path, base: Option<&str>, max_bytes: usize) -> Result<Pending> {
    let mut collector = Collector::new(max_bytes);
    repository::collect(dir, base, &mut collector)?;
    Ok(collector.finish())
}

/// The diff between two versions of one file, where `None` means that it does not exist. Binary
/// files and lock files are listed as skipped.
pub fn between(path: &str, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Pending {
    let (path, mut collector) = (RelPath::new(path), Collector::new(usize::MAX));
    let [old, new] = [old, new].map(|bytes| bytes.map(|bytes| Side { mode: Some(0o644), bytes }));
    if collector.wants(&path) {
        collector.add_patch(
            &path,
            UnifiedDiff::new(
                &path,
                old.as_ref(),
                new.as_ref(),
                diff::CONTEXT_LINES,
                &Effort::new(),
            ),
        );
    }
    collector.finish()
}

/// Gathers diffs up to a limit.
pub(crate) struct Collector {
    pub(crate) diffs: BTreeMap<RelPath, String>,
    pub(crate) skipped: BTreeSet<RelPath>,
    pub(crate) room: usize,
    pub(crate) truncated: bool,
}

impl Collector {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { diffs: BTreeMap::new(), skipped: BTreeSet::new(), room: max_bytes, truncated: false }
    }

    /// Whether the changed file `path` is worth reading. A lock file is noted as skipped.
    pub(crate) fn wants(&mut self, path: &RelPath) -> bool {
        if is_lock_file(path) && !path.is_reserved() {
            self.skipped.insert(path.clone());
        }
        !self.truncated && !is_lock_file(path) && !path.is_reserved()
    }

    pub(crate) fn add_patch(&mut self, path: &RelPath, patch: UnifiedDiff) {
        if patch.binary {
            self.skipped.insert(path.clone());
        } else {
            self.add(path, &patch.text);
        }
    }

    /// Records a file that is too large to compare, given the first bytes of each version. A text
    /// file marks the review as truncated, so that it is never skipped silently.
    pub(crate) fn add_oversized(&mut self, path: &RelPath, samples: &[Vec<u8>]) {
        if samples
            .iter()
            .any(|sample| !sample.is_empty() && crate::diff::text::decode(sample).is_some())
        {
            self.truncated = true;
        } else {
            self.skipped.insert(path.clone());
        }
    }

    pub(crate) fn add(&mut self, path: &RelPath, diff: &str) {
        match self.room.checked_sub(diff.len()) {
            Some(_) if diff.is_empty() => {}
            Some(room) => {
                self.room = room;
                self.diffs.entry(path.clone()).or_default().push_str(diff);
            }
            None => self.truncated = true,
        }
    }

    pub(crate) fn finish(self) -> Pending {
        Pending {
            skipped: self
                .skipped
                .iter()
                .filter(|path| !self.diffs.contains_key(path))
                .map(RelPath::to_string)
                .collect(),
            files: self
                .diffs
                .into_iter()
                .map(|(path, diff)| FileDiff { path: path.to_string(), diff })
                .collect(),
            truncated: self.truncated,
        }
    }
}

pub(crate) fn is_lock_file(path: &RelPath) -> bool {
    reasonix_base::folders::is_lock_file(path.name())
}
