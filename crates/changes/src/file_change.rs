//! A job's net change to one file, and the ways to show it.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::diff::{self, Effort, Side, UnifiedDiff};
use crate::error::Result;
use crate::path::RelPath;
use crate::store::node::as_file;
use crate::store::{Blob, Change, Node};

/// What happened to a file. It is shown as git's letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

impl ChangeKind {
    pub(crate) fn of(change: &Change) -> Self {
        match (as_file(&change.before), as_file(&change.after)) {
            (None, _) => Self::Added,
            (_, None) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Added => "A",
            Self::Modified => "M",
            Self::Deleted => "D",
        })
    }
}

/// A changed file in brief. It is shown like `M src/a.py +1 -1`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeLine {
    pub kind: ChangeKind,
    /// As seen from the job's directory.
    pub path: String,
    /// Counts of lines, both 0 for binary data.
    pub added: usize,
    pub removed: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
}

/// What the line counts do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Binary,
    Mode { old: u32, new: u32 },
    Symlink,
}

impl fmt::Display for ChangeLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, self.path)?;
        for (sign, count) in [('+', self.added), ('-', self.removed)] {
            if count > 0 {
                write!(out, " {sign}{count}")?;
            }
        }
        match self.detail {
            Some(Detail::Binary) => out.write_str(" (binary)"),
            Some(Detail::Mode { old, new }) => write!(out, " (mode {old:o} to {new:o})"),
            Some(Detail::Symlink) => out.write_str(" (symlink)"),
            None => Ok(()),
        }
    }
}

/// The job's net change to one file or symlink.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// Relative to the tree.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Someone else may have made this change: the command's writes could not be watched, or the
    /// worker died while the file was being written.
    pub uncertain: bool,
    /// A command made the change, and git ignores the file.
    pub ignored: bool,
    pub(crate) location: RelPath,
    pub(crate) old: Option<Node>,
    new: Option<Node>,
}

impl FileChange {
    pub(crate) fn new(change: &Change) -> Self {
        Self {
            path: change.path.to_path(),
            kind: ChangeKind::of(change),
            uncertain: change.uncertain,
            ignored: change.ignored,
            location: change.path.clone(),
            old: as_file(&change.before).cloned(),
            new: as_file(&change.after).cloned(),
        }
    }

    /// The contents before the job (of a symlink, its target), or `None` if the job added the file.
    pub fn old_bytes(&self) -> Result<Option<Vec<u8>>> {
        Ok(Self::side(&self.old)?.map(|side| side.bytes))
    }

    /// The contents after the job, or `None` if the job deleted the file.
    pub fn new_bytes(&self) -> Result<Option<Vec<u8>>> {
        Ok(Self::side(&self.new)?.map(|side| side.bytes))
    }

    /// The size of the larger version, in bytes.
    pub fn size(&self) -> u64 {
        self.blobs().map(|blob| blob.len).max().unwrap_or(0)
    }

    /// The path as seen from `subdir` of the tree: with `/`, and `../` where needed.
    pub fn display_path(&self, subdir: &Path) -> String {
        self.seen_from(subdir).to_string()
    }

    /// This file's part of the unified diff, with its path as seen from `subdir` of the tree.
    pub fn diff(&self, subdir: &Path, context_lines: usize) -> Result<String> {
        Ok(self.patch(&self.seen_from(subdir), context_lines, &Effort::new())?.text)
    }

    /// Restores the file in a private copy to its state before the job.
    pub fn revert_in(&self, copy: &Path) -> Result<()> {
        crate::restore::force(copy, &[(&self.location, self.old.clone())])
    }

    /// A file whose contents cannot be read is still listed, without counts.
    pub(crate) fn line(&self, subdir: &Path, effort: &Effort) -> ChangeLine {
        let UnifiedDiff { added, removed, binary, .. } =
            self.patch(&self.location, 0, effort).unwrap_or_default();
        let detail = match (&self.old, &self.new) {
            _ if binary => Some(Detail::Binary),
            (Some(Node::File { mode: old, .. }), Some(Node::File { mode: new, .. }))
                if old != new =>
            {
                Some(Detail::Mode { old: *old, new: *new })
            }
            (_, Some(Node::Link { .. })) | (Some(Node::Link { .. }), None) => Some(Detail::Symlink),
            _ => None,
        };
        ChangeLine { kind: self.kind, path: self.display_path(subdir), added, removed, detail }
    }

    pub(crate) fn seen_from(&self, subdir: &Path) -> RelPath {
        self.location.seen_from(&RelPath::from_path(subdir))
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        [&self.old, &self.new].into_iter().flatten().filter_map(Node::blob)
    }

    pub(crate) fn patch(
        &self,
        shown_as: &RelPath,
        context_lines: usize,
        effort: &Effort,
    ) -> Result<UnifiedDiff> {
        if self.size() > diff::MAX_BYTES {
            return Ok(UnifiedDiff::too_large(shown_as));
        }
        let (old, new) = (Self::side(&self.old)?, Self::side(&self.new)?);
        Ok(UnifiedDiff::new(shown_as, old.as_ref(), new.as_ref(), context_lines, effort))
    }

    fn side(node: &Option<Node>) -> Result<Option<Side>> {
        Ok(match node {
            Some(Node::File { mode, blob }) => {
                Some(Side { mode: Some(*mode), bytes: blob.read()? })
            }
            Some(Node::Link { blob }) => Some(Side { mode: None, bytes: blob.read()? }),
            _ => None,
        })
    }
}
