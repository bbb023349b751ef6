//! A change to one path, and the flags that decide whether it is listed.

use std::ops::Not;

use reasonix_base::folders;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::node::{Node, as_file, is_program};
use crate::error::Result;
use crate::note::Note;
use crate::path::RelPath;

/// Files whose mere presence affects a test run. They are listed even if ignored.
const STEERING: [&[u8]; 4] = [b"conftest.py", b"pytest.ini", b"sitecustomize.py", b"GNUmakefile"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Change {
    pub(crate) path: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<Node>,
    /// A by-product, such as a build artifact. It is never listed.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) quiet: bool,
    /// Made by a check such as `verify`, not by the job. Undo reverts it, and apply skips it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) by_check: bool,
    /// A command changed it, and git ignores it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) ignored: bool,
    /// Someone else may have made it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) uncertain: bool,
    /// A file with hard links was written in place, so its other names changed with it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) in_place: bool,
    /// The modification time of `before`, in nanoseconds since 1970, if a build may depend on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dated: Option<u64>,
    /// The tool folder that contains it. The change is reported under that folder's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<ToolFolder>,
}

/// A folder that a tool fills, such as `node_modules`, `.venv` or `target`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ToolFolder {
    pub(crate) path: RelPath,
    pub(crate) kind: FolderKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FolderKind {
    Dependencies,
    Build,
    /// An ignored folder such as `out` or `tmp`, which may hold both build output and the user's
    /// own files.
    Output,
    /// Bytecode or test state, such as `__pycache__`. Never reported.
    Cache,
    /// The `.git`, or another VCS directory, of a repository nested in the project.
    Repository,
    /// In a private copy, any other folder that is shared with the project.
    Shared,
}

impl ToolFolder {
    /// Says that something was written in it, and that no old bytes were kept.
    pub(crate) fn written(&self) -> Note {
        let note = if self.kind == FolderKind::Shared { Note::NotApplied } else { Note::Built };
        note(self.path.clone().into())
    }
}

impl FolderKind {
    /// Whether undo must restore all of the folder or none of it.
    pub(crate) fn is_indivisible(self) -> bool {
        matches!(self, Self::Dependencies | Self::Build | Self::Repository)
    }
}

impl Change {
    pub(crate) fn new(path: RelPath, before: Option<Node>, after: Option<Node>) -> Self {
        Self { path, before, after, ..Self::default() }
    }

    /// A minor change is restored where that is safe, but is never listed and never conflicts.
    pub(crate) fn is_minor(&self) -> bool {
        self.by_check || self.is_routine()
    }

    /// Builds and tests change ignored files all the time. The exceptions are deleting a file that
    /// is not an artifact, and changing settings such as `.env` or `conftest.py`.
    fn is_routine(&self) -> bool {
        let name = self.path.name();
        let is_lost =
            as_file(&self.before).is_some() && self.after.is_none() && !self.is_artifact();
        let is_news = is_lost || name.starts_with(b".env") || STEERING.contains(&name);
        self.quiet || (self.ignored && !is_news)
    }

    /// Whether this belongs in a list of changed files.
    pub(crate) fn is_listed(&self) -> bool {
        as_file(&self.before) != as_file(&self.after) && !self.is_minor()
    }

    /// For an ignored or quiet file: whether a build or a test run would regenerate it.
    pub(crate) fn is_artifact(&self) -> bool {
        let is_built_program =
            is_program(&self.before) && (self.after.is_none() || is_program(&self.after));
        let is_in_tool_folder = || self.path.components().any(|it| folders::by_name(it).is_some());
        is_built_program
            || self.folder.is_some()
            || folders::is_artifact(self.path.name())
            || (self.quiet && is_in_tool_folder())
    }

    /// Whether this is an unlisted change to a file that a build or a test run would regenerate.
    /// That is a guess from names, so it decides what is reported, and never what is kept.
    pub(crate) fn is_regenerable(&self) -> bool {
        self.is_routine() && self.is_artifact()
    }

    /// Whether a file is gone from a folder of output, and is not known to be a build's.
    pub(crate) fn is_loss_in_output(&self) -> bool {
        self.folder.as_ref().is_some_and(|it| it.kind == FolderKind::Output)
            && self.after.is_none()
            && !folders::is_artifact(self.path.name())
    }

    /// Whether it lies in a folder that undo restores whole or not at all.
    pub(crate) fn is_part_of_whole(&self) -> bool {
        self.folder.as_ref().is_some_and(|it| it.kind.is_indivisible())
    }

    /// The contents that were there before, if we have them.
    pub(crate) fn old_contents(&self) -> Option<&Blob> {
        self.before.as_ref()?.blob().filter(|old| !old.is_hash_only())
    }

    /// Whether this is an unlisted change to an existing file that may be the user's own.
    pub(crate) fn is_unlisted_edit(&self) -> bool {
        self.is_minor() && !self.by_check && as_file(&self.before).is_some() && !self.is_artifact()
    }

    /// Whether this changes a file that a build would not regenerate.
    pub(crate) fn matters(&self) -> bool {
        as_file(&self.before) != as_file(&self.after) && !self.is_regenerable()
    }

    /// Folds in a later change to the same path, taking its `after` and merging its flags.
    pub(crate) fn follow_with(&mut self, next: &Self) {
        self.after.clone_from(&next.after);
        self.ignored = (self.ignored || self.quiet) && (next.ignored || next.quiet);
        self.quiet &= next.quiet;
        self.by_check &= next.by_check;
        self.uncertain |= next.uncertain;
        self.in_place &= next.in_place;
        if !self.quiet {
            self.folder = None;
        }
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Blob> + Clone {
        [&self.before, &self.after].into_iter().flatten().filter_map(Node::blob)
    }

    /// Points both sides at wherever `relocate` puts their contents.
    pub(crate) fn relocate(
        &mut self,
        mut relocate: impl FnMut(&Blob) -> Result<Blob>,
    ) -> Result<()> {
        for node in [&mut self.before, &mut self.after].into_iter().flatten() {
            *node = node.moved(&mut relocate)?;
        }
        Ok(())
    }
}
