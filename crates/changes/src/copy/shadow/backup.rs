//! A copy of the project in which nothing runs, for the old bytes that a job's shadow can't vouch for.
//!
//! ```text
//! during a check in the project        it covers what the shadow only links to, such as a dataset
//! during a command without a sandbox   it covers the whole project, which that command can reach
//! ```
//!
//! What is too big to copy is cloned, or else hard-linked. A link survives a deletion or a rename over
//! the file, but not a write into it. What a package manager or a compiler makes again is left out.

use std::fs::Metadata;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reasonix_base::folders;

use super::{Difference, Kind, Shadow, ShadowPlace, Side};
use crate::error::Result;
use crate::path::RelPath;
use crate::store::FolderKind;
use crate::store::node::{changed_at, nanos, now};
use crate::tree::{Class, Classifier, Tree};

/// A file of the user's that has been overwritten or deleted in the tree.
pub(crate) struct Replaced {
    pub(crate) path: RelPath,
    /// The size of its old version, if the copy still has that.
    pub(crate) old_len: Option<u64>,
}

impl Shadow {
    /// An empty backup beside the shadow at `place`. It covers nothing yet.
    pub(crate) fn backup(project: Arc<Tree>, place: &ShadowPlace) -> Result<Self> {
        let dir = place.dir.with_added_extension("backup");
        Ok(Self { backup_of: Some(Vec::new()), ..Self::empty(project, &dir, false)? })
    }

    /// Makes a backup match the project in these paths, and pass over all others from now on.
    pub(crate) fn cover(&mut self, paths: Vec<RelPath>, stop: &AtomicBool) -> Result<()> {
        self.backup_of = Some(paths);
        self.refresh(stop)
    }

    pub(crate) fn covered(&self) -> &[RelPath] {
        self.backup_of.as_deref().unwrap_or_default()
    }

    /// What a shadow only links to, but for the project's own repository and for builds.
    pub(crate) fn linked_data(&self) -> Vec<RelPath> {
        let is_data = |path: &RelPath| {
            !folders::is_repository(path.bytes())
                && self.pair(path).is_some_and(|pair| pair.folder.is_none())
        };
        self.linked().filter(is_data).collect()
    }

    /// What has been replaced since a backup was last brought up to date.
    pub(crate) fn replaced(&self) -> Result<Vec<Replaced>> {
        let changed = self.scan(Side::Tree, &AtomicBool::new(false))?.into_iter();
        let files = changed.filter(|it| it.kind == Kind::File && self.had(Side::Tree, &it.path));
        Ok(self.worth_keeping(files.map(|Difference { path, .. }| {
            let old = self.metadata(Side::Shadow, &path);
            let old = old.filter(|_| self.is_unchanged(Side::Shadow, &path));
            Replaced { old_len: old.map(|it| it.len()), path }
        })))
    }

    /// The same for a copy that was [left behind](Self::left_behind), and matched the tree at `time`.
    pub(crate) fn replaced_since(&self, time: u64) -> Result<Vec<Replaced>> {
        let (files, since) = (self.scan(Side::Shadow, &AtomicBool::new(false))?, time..=now());
        let date = |it: &Metadata| it.modified().map_or(0, nanos);
        let replaced = |Difference { path, found, .. }| {
            let old: Metadata = found?;
            let is_untouched = self.metadata(Side::Tree, &path).is_some_and(|new| {
                changed_at(&new) < time && (new.len(), date(&new)) == (old.len(), date(&old))
            });
            // A shadow's file is written by the check's second run, and a backup's through a link.
            let old_len = match self.backup_of {
                _ if is_untouched => return None,
                None if since.contains(&changed_at(&old)) => return None,
                _ => (!since.contains(&date(&old))).then_some(old.len()),
            };
            Some(Replaced { path, old_len })
        };
        Ok(self
            .worth_keeping(files.into_iter().filter(Difference::writes_file).filter_map(replaced)))
    }

    /// Those of the files whose old contents are gone, and that no tool would make again.
    fn worth_keeping(&self, files: impl Iterator<Item = Replaced>) -> Vec<Replaced> {
        let mut classifier = Classifier::new(self.tree.clone());
        let may_be_users = |Replaced { path, .. }: &Replaced| match classifier.of(path, false) {
            Class::Source => true,
            Class::Ignored => !folders::is_artifact(path.name()),
            // People keep files in folders such as `out`, but a check is there to rebuild them.
            Class::InFolder(it) if it.kind == FolderKind::Output => {
                self.backup_of.is_some() && !folders::is_artifact(path.name())
            }
            // Git rewrites its index whenever it looks at a repository.
            Class::InFolder(it) if it.kind == FolderKind::Repository => {
                self.metadata(Side::Tree, path).is_none()
            }
            Class::InFolder(_) | Class::Outside => false,
        };
        let differs = |it: &Replaced| it.old_len.is_none() || !self.is_same(&it.path);
        files.filter(may_be_users).filter(differs).collect()
    }

    /// Whether `path` is covered, or leads to something that is. A shadow covers everything.
    pub(super) fn is_of_concern(&self, path: &RelPath) -> bool {
        let is_related = |covered: &RelPath| path.is_within(covered) || covered.is_within(path);
        self.backup_of.as_ref().is_none_or(|paths| paths.iter().any(is_related))
    }

    /// How a new path is treated, given how a shadow would treat it. `None` leaves it out.
    pub(super) fn sort_for_backup(
        &self,
        path: &RelPath,
        found: &Metadata,
        sorted: (Kind, Option<FolderKind>),
    ) -> Option<(Kind, Option<FolderKind>)> {
        match sorted {
            _ if self.backup_of.is_none() => Some(sorted),
            _ if folders::is_repository(path.bytes()) => None,
            (Kind::Build, _) => None,
            (_, Some(FolderKind::Dependencies)) => {
                self.tree.is_tracked(path).then_some((sorted.0, None))
            }
            (Kind::Linked, _) => {
                let kind = if found.is_dir() { Kind::Dir } else { Kind::File };
                Some((kind, Some(FolderKind::Shared)))
            }
            _ => Some(sorted),
        }
    }
}
