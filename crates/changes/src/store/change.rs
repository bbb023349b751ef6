//! A change to one path, and how prominent it is.

use std::ops::Not;

use reasonix_base::folders;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::node::{Node, as_file, is_program};
use crate::error::Result;
use crate::path::RelPath;

/// Files that steer a test run by being there, which `.gitignore` must not hide.
const STEERING: [&[u8]; 4] = [b"conftest.py", b"pytest.ini", b"sitecustomize.py", b"GNUmakefile"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Change {
    pub(crate) path: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<Node>,
    /// A by-product, whatever happened to it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) quiet: bool,
    /// A check such as `verify` made it, not the job. Undo takes it back, and apply leaves it out.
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
    /// When `before` was modified, in nanoseconds since 1970, if a build may go by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dated: Option<u64>,
    /// The folder under whose name this is reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<ToolFolder>,
}

/// A folder that a tool fills.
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
    /// Ignored and named like a build's, as `out` and `tmp` are, but people keep files there too.
    Output,
    /// Bytecode or test state, not worth a word.
    Cache,
    /// The `.git` of a clone inside the project, or its like.
    Repository,
    /// In a private copy, any other folder that only shows the project's.
    Shared,
}

impl FolderKind {
    /// Whether the folder is of use only as a whole, so that undo restores all of it or none.
    pub(crate) fn is_indivisible(self) -> bool {
        matches!(self, Self::Dependencies | Self::Build | Self::Repository)
    }
}

impl Change {
    pub(crate) fn new(path: RelPath, before: Option<Node>, after: Option<Node>) -> Self {
        Self { path, before, after, ..Self::default() }
    }

    /// A minor change is restored where that is safe, but is never listed and never a conflict.
    /// Builds and tests make and rewrite ignored files all the time. Losing one is news, and so is
    /// a change to settings.
    pub(crate) fn is_minor(&self) -> bool {
        let name = self.path.name();
        let is_lost =
            as_file(&self.before).is_some() && self.after.is_none() && !self.is_artifact();
        let is_news = is_lost || name.starts_with(b".env") || STEERING.contains(&name);
        self.quiet || self.by_check || (self.ignored && !is_news)
    }

    /// Whether this belongs in a list of changed files.
    pub(crate) fn is_listed(&self) -> bool {
        as_file(&self.before) != as_file(&self.after) && !self.is_minor()
    }

    /// Of an ignored or quiet file: whether a build or a run makes it again.
    pub(crate) fn is_artifact(&self) -> bool {
        let is_built_program =
            is_program(&self.before) && (self.after.is_none() || is_program(&self.after));
        let is_in_tool_folder = || self.path.components().any(|it| folders::by_name(it).is_some());
        is_built_program
            || self.folder.is_some()
            || folders::is_artifact(self.path.name())
            || (self.quiet && is_in_tool_folder())
    }

    /// Whether this is an unlisted change to a file that may be someone's own.
    pub(crate) fn is_unlisted_edit(&self) -> bool {
        self.is_minor() && !self.by_check && as_file(&self.before).is_some() && !self.is_artifact()
    }

    /// Whether a person would miss this change: it is to a file, and no build makes it again.
    pub(crate) fn matters(&self) -> bool {
        as_file(&self.before) != as_file(&self.after) && !(self.is_minor() && self.is_artifact())
    }

    /// Takes over the outcome and the marks of a later change to the same path.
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
