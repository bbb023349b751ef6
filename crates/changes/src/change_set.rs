//! A job's net changes, and the ways to show them.

use std::path::{Path, PathBuf};

use crate::diff::{self, Effort, Patch, Side};
use crate::error::Result;
use crate::net_changes::{self, Net};
use crate::path::RelPath;
use crate::restore::{self, Outcome};
use crate::review::{Collector, Pending};
use crate::store::blob::Pack;
use crate::store::log::Direction;
use crate::store::node::{Node, as_file};

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// The job's net change to one file or symlink.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// Relative to the tree.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Someone else may have made it: another job's command overlapped ours, or the worker died in
    /// the step.
    pub uncertain: bool,
    /// Counts of lines, both 0 for binary data.
    added: usize,
    removed: usize,
    binary: bool,
    location: RelPath,
    old: Option<Node>,
    new: Option<Node>,
    pack: Pack,
}

impl FileChange {
    /// The contents before the job (of a symlink, its target), or `None` if the job added the file.
    pub fn old_bytes(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.side(&self.old)?.map(|side| side.bytes))
    }

    /// The contents after the job, or `None` if the job deleted the file.
    pub fn new_bytes(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.side(&self.new)?.map(|side| side.bytes))
    }

    /// The size of the larger version, in bytes.
    pub fn size(&self) -> u64 {
        [&self.old, &self.new]
            .into_iter()
            .flatten()
            .filter_map(Node::blob)
            .map(|blob| blob.len)
            .max()
            .unwrap_or(0)
    }

    /// The path as seen from `subdir` of the tree: with `/`, and `../` where needed.
    pub fn display_path(&self, subdir: &Path) -> String {
        self.location.seen_from(&RelPath::from_path(subdir)).to_string()
    }

    fn line(&self, subdir: &Path) -> String {
        let letter = match self.kind {
            ChangeKind::Added => 'A',
            ChangeKind::Modified => 'M',
            ChangeKind::Deleted => 'D',
        };
        let mut line = format!("{letter} {}", self.display_path(subdir));
        for (sign, count) in
            [('+', self.added), ('-', self.removed)].into_iter().filter(|&(_, count)| count > 0)
        {
            line += &format!(" {sign}{count}");
        }
        match (&self.old, &self.new) {
            _ if self.binary => line += " (binary)",
            (Some(Node::File { mode: old, .. }), Some(Node::File { mode: new, .. }))
                if old != new =>
            {
                line += &format!(" (mode {old:o} to {new:o})");
            }
            (_, Some(Node::Link { .. })) | (Some(Node::Link { .. }), None) => line += " (symlink)",
            _ => {}
        }
        line
    }

    fn side(&self, node: &Option<Node>) -> Result<Option<Side>> {
        Ok(match node {
            Some(Node::File { mode, blob }) => {
                Some(Side { mode: Some(*mode), bytes: self.pack.read(blob)? })
            }
            Some(Node::Link { blob }) => Some(Side { mode: None, bytes: self.pack.read(blob)? }),
            _ => None,
        })
    }

    fn patch(&self, shown_as: &RelPath, effort: &Effort) -> Result<Patch> {
        if self.size() > diff::MAX_BYTES {
            return Ok(Patch::too_large(shown_as));
        }
        Ok(Patch::new(
            shown_as,
            self.side(&self.old)?.as_ref(),
            self.side(&self.new)?.as_ref(),
            effort,
        ))
    }
}

/// Everything that a job changed, net of its own reversals and of other people's edits.
#[derive(Debug)]
pub struct ChangeSet {
    log_dir: PathBuf,
    nets: Vec<Net>,
    files: Vec<FileChange>,
    uncovered: Vec<String>,
}

impl ChangeSet {
    pub(crate) fn read(log_dir: &Path) -> Result<Self> {
        let (nets, uncovered) = net_changes::fold(log_dir)?;
        let effort = Effort::new();
        let mut files = Vec::new();
        for change in nets.iter().map(|net| &net.change).filter(|change| change.is_listed()) {
            let (old, new) = (as_file(&change.before).cloned(), as_file(&change.after).cloned());
            let kind = match (&old, &new) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            let file = FileChange {
                path: change.path.to_path(),
                kind,
                added: 0,
                removed: 0,
                uncertain: change.uncertain,
                binary: false,
                location: change.path.clone(),
                old,
                new,
                pack: Pack::in_dir(log_dir),
            };
            let Patch { added, removed, binary, .. } = file.patch(&change.path, &effort)?;
            files.push(FileChange { added, removed, binary, ..file });
        }
        Ok(Self { log_dir: log_dir.to_owned(), nets, files, uncovered })
    }

    /// The changed files and symlinks, in path order. Directories and by-products are restored, but
    /// not listed.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Whether no file changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Sentences on what the job did that is not listed, or that undo cannot cover. Their paths are
    /// relative to the tree.
    pub fn uncovered(&self) -> &[String] {
        &self.uncovered
    }

    /// A line for each file, like `M src/a.py +1 -1`. `subdir` is relative to the tree, and paths
    /// are seen from it.
    pub fn lines(&self, subdir: &Path) -> Vec<String> {
        self.files.iter().map(|file| file.line(subdir)).collect()
    }

    /// The unified diff. `subdir` is relative to the tree, and paths are seen from it.
    pub fn diff(&self, subdir: &Path) -> Result<String> {
        let (subdir, effort) = (RelPath::from_path(subdir), Effort::new());
        self.files
            .iter()
            .map(|file| Ok(file.patch(&file.location.seen_from(&subdir), &effort)?.text))
            .collect()
    }

    /// The changes as input for a review, up to `max_bytes` of diff.
    pub fn pending(&self, max_bytes: usize) -> Result<Pending> {
        let (mut collector, effort) = (Collector::new(max_bytes), Effort::new());
        for file in &self.files {
            if !collector.wants(&file.location) {
                continue;
            }
            if file.size() <= diff::MAX_BYTES {
                collector.add_patch(&file.location, file.patch(&file.location, &effort)?);
                continue;
            }
            let blobs = [&file.old, &file.new].into_iter().flatten().filter_map(Node::blob);
            let samples = blobs.map(|blob| file.pack.sample(blob)).collect::<Result<Vec<_>>>()?;
            collector.add_oversized(&file.location, &samples);
        }
        Ok(collector.finish())
    }

    /// Takes the job's changes out of `tree`, keeping later edits. All or nothing, and safe to
    /// repeat.
    pub fn undo(&self, tree: &Path) -> Result<Outcome> {
        restore::merge(tree, &self.log_dir, &self.nets, Direction::Undo)
    }

    /// Puts the job's changes into `tree`, keeping other edits. All or nothing, and safe to repeat.
    pub fn apply(&self, tree: &Path) -> Result<Outcome> {
        restore::merge(tree, &self.log_dir, &self.nets, Direction::Apply)
    }

    /// Forces the job's versions into a fresh private copy, whatever it holds at those paths.
    pub fn write_into(&self, copy: &Path) -> Result<()> {
        restore::force(copy, &Pack::in_dir(&self.log_dir), &self.nets)
    }
}
