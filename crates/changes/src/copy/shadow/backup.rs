//! A copy of the project in which nothing runs, for the old bytes that a job's shadow can't vouch for.
//!
//! ```text
//! during a check in the project        it covers what the shadow only links to, such as a dataset
//! during a command without a sandbox   it covers the whole project, which that command can reach
//! ```
//!
//! What a package manager or a compiler makes again is left out. Of what a shadow only links to, a
//! backup tells three kinds apart by their [`FolderKind`]:
//!
//! ```text
//! Shared       the user's data      copied, within a budget unless the disk has clones
//! Repository   `.git`, `.reasonix`  the same, but read-only objects may be hard links
//! Build        a large `out`        copied, smallest first, within half the budget. The rest are
//!                                   hard links, which survive anything but a write into the file
//! ```

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reasonix_base::{PathGlobs, folders};

use super::{Difference, Kind, Shadow, ShadowPlace, Side};
use crate::error::{Error, Result};
use crate::git;
use crate::operations::OperationLog;
use crate::path::{RelPath, is_reserved_name};
use crate::store::node::{changed_at, is_executable, mode_of, nanos, now};
use crate::store::{Change, FolderKind, Node};
use crate::tree::{Class, Classifier, Tree};

/// A file that has been overwritten or deleted in the tree.
pub(crate) struct Replaced {
    pub(crate) path: RelPath,
    /// The size of its old version, if the copy still has that.
    pub(crate) old_len: Option<u64>,
    /// A build or a run has probably just made it again.
    pub(crate) is_by_product: bool,
}

/// What a job may spend on old bytes that are not clones, and what it has spent.
pub(crate) struct Allowance {
    pub(crate) budget: u64,
    /// The size of all the versions of each file that have been set aside.
    pub(crate) spent: BTreeMap<RelPath, u64>,
}

/// What a backup is of.
#[derive(Default)]
pub(super) struct Coverage {
    paths: Vec<RelPath>,
    /// What is left out of them, unless git tracks it.
    replaceable: PathGlobs,
    operations: Option<OperationLog>,
    /// When it was last brought up to date.
    since: u64,
    /// What has been copied of large folders of output.
    output_bytes: u64,
}

impl Coverage {
    pub(super) fn of(paths: Vec<RelPath>) -> Self {
        Self { paths, ..Self::default() }
    }

    /// Has the smallest files of large folders of output copied like those of a small one.
    fn choose_output_to_copy(&mut self, differences: &mut [Difference], limit: u64) {
        let is_linked =
            |it: &&mut Difference| it.writes_file() && it.folder == Some(FolderKind::Build);
        let len = |it: &Difference| it.found.as_ref().map_or(0, Metadata::len);
        let mut files: Vec<_> = differences.iter_mut().filter(is_linked).collect();
        files.sort_by_key(|it| len(it));
        for file in files {
            if self.output_bytes + len(file) <= limit {
                self.output_bytes += len(file);
                file.folder = Some(FolderKind::Output);
            }
        }
    }
}

impl Shadow {
    /// An empty backup beside the shadow at `place`. It covers nothing yet.
    pub(crate) fn backup(project: Arc<Tree>, place: &ShadowPlace) -> Result<Self> {
        let dir = place.dir.with_added_extension("backup");
        let (replaceable, operations) = (place.replaceable.clone(), Some(place.operations.clone()));
        Ok(Self {
            backup: Some(Coverage { replaceable, operations, ..Coverage::default() }),
            // Each large file is to count against the budget.
            spare_bytes: 0.into(),
            ..Self::empty(project, &dir, false)?
        })
    }

    /// Makes a backup match the project in these paths, and pass over all others from now on. Copies
    /// nothing, and fails with [`Error::TooBigToBackUp`], if the data that this takes is past the allowance.
    pub(crate) fn cover(
        &mut self,
        paths: Vec<RelPath>,
        Allowance { budget, spent: mut data }: Allowance,
        stop: &AtomicBool,
    ) -> Result<()> {
        self.backup = self.backup.take().map(|it| Coverage { paths, since: now(), ..it });
        let mut differences = self.scan(Side::Tree, stop)?;
        if let Some(coverage) = &mut self.backup {
            coverage.choose_output_to_copy(&mut differences, budget / 2);
        }
        weigh_data(&differences, &mut data);
        let bytes = data.values().sum();
        match data.into_iter().max_by_key(|(_, bytes)| *bytes) {
            Some((most, _)) if bytes > budget && !self.can_clone && !self.covered().is_empty() => {
                Err(Error::TooBigToBackUp { most: most.to_path(), bytes, budget })
            }
            _ => self.follow(differences, stop),
        }
    }

    pub(crate) fn covered(&self) -> &[RelPath] {
        self.backup.as_ref().map_or(&[], |it| &it.paths)
    }

    /// What a check in the project can destroy and a shadow has no copy of.
    pub(crate) fn at_risk(&self, place: &ShadowPlace) -> Vec<RelPath> {
        let is_at_risk =
            |path: &RelPath| !(place.guards_repository && is_reserved_name(path.bytes()));
        self.linked().chain([RelPath::new(".reasonix")]).filter(is_at_risk).collect()
    }

    /// What has been replaced since a backup was last brought up to date, other than by an operation.
    pub(crate) fn replaced(&self) -> Result<Vec<Replaced>> {
        let mut replaced =
            self.replaced_among(self.scan(Side::Tree, &AtomicBool::new(false))?.iter());
        if let Some(Coverage { operations: Some(log), since, .. }) = &self.backup
            && !replaced.is_empty()
        {
            let mut writes = log.writes_since(*since)?;
            writes.sort_by(|a, b| a.path.cmp(&b.path));
            replaced.retain(|it| !self.is_replaced_by(&writes, &it.path));
        }
        Ok(replaced)
    }

    /// The files that these differences in the tree have overwritten or deleted.
    pub(crate) fn replaced_among<'a>(
        &self,
        changed: impl Iterator<Item = &'a Difference>,
    ) -> Vec<Replaced> {
        let was_file = |path| {
            self.had(Side::Tree, path) && self.pair(path).is_some_and(|it| it.kind == Kind::File)
        };
        let files = changed.filter(|it| it.kind == Kind::File && was_file(&it.path));
        self.worth_keeping(files.map(|Difference { path, .. }| {
            let old = self.metadata(Side::Shadow, path);
            let old = old.filter(|_| self.is_unchanged(Side::Shadow, path));
            (path.clone(), old.map(|it| it.len()))
        }))
    }

    /// Whether one of `writes`, which are in path order, replaced the backup's version of a file,
    /// and one wrote the project's. So it is when another task lands, which keeps the old bytes.
    fn is_replaced_by(&self, writes: &[Change], path: &RelPath) -> bool {
        let here = writes[writes.partition_point(|it| it.path < *path)..].iter();
        let mut here = here.take_while(|it| it.path == *path);
        let [old, new] = [Side::Shadow, Side::Tree]
            .map(|side| self.contents(side, path, &self.metadata(side, path)?));
        let id = |state: &Option<Node>| state.as_ref()?.blob().map(|blob| blob.id);
        here.clone().any(|it| id(&it.before) == old) && here.any(|it| id(&it.after) == new)
    }

    /// What has been replaced since `time`, when a copy that was [left behind](Self::left_behind) matched the tree.
    pub(crate) fn replaced_since(&self, time: u64) -> Result<Vec<Replaced>> {
        let (files, since) = (self.scan(Side::Shadow, &AtomicBool::new(false))?, time..=now());
        let date = |it: &Metadata| it.modified().map_or(0, nanos);
        let replaced = |Difference { path, found, .. }| {
            let old: Metadata = found?;
            let is_untouched = self.metadata(Side::Tree, &path).is_some_and(|new| {
                changed_at(&new) < time && (new.len(), date(&new)) == (old.len(), date(&old))
            });
            // A shadow's file is written by the check's second run, and a backup's through a link.
            let old_len = match self.backup {
                _ if is_untouched => return None,
                None if since.contains(&changed_at(&old)) => return None,
                _ => (!since.contains(&date(&old))).then_some(old.len()),
            };
            Some((path, old_len))
        };
        Ok(self
            .worth_keeping(files.into_iter().filter(Difference::writes_file).filter_map(replaced)))
    }

    /// Those of the files whose old contents are gone, and that are not a tool's own. Each comes with
    /// the size of the old version here.
    fn worth_keeping(&self, files: impl Iterator<Item = (RelPath, Option<u64>)>) -> Vec<Replaced> {
        let mut classifier = Classifier::new(self.tree.clone());
        let judge = |(path, old_len): (RelPath, Option<u64>)| {
            let is_by_product = match classifier.of(&path, false) {
                _ if path.components().any(is_reserved_name) => {
                    // Git holds a lock only for a moment.
                    let is_passing =
                        path.name().ends_with(b".lock") || self.is_refreshed_index(&path);
                    (!is_passing).then_some(false)?
                }
                Class::Source => false,
                Class::Ignored => {
                    let is_program = |side| {
                        self.metadata(side, &path)
                            .is_some_and(|it| it.is_file() && is_executable(mode_of(&it)))
                    };
                    folders::is_artifact(path.name())
                        || (is_program(Side::Tree) && is_program(Side::Shadow))
                }
                // People keep files in folders such as `out`, and no build leaves those deleted.
                Class::InFolder(it) if it.kind == FolderKind::Output => {
                    folders::is_artifact(path.name()) || self.metadata(Side::Tree, &path).is_some()
                }
                Class::InFolder(_) | Class::Outside => return None,
            };
            let differs = old_len.is_none() || !self.is_same(&path);
            differs.then_some(Replaced { path, old_len, is_by_product })
        };
        files.filter_map(judge).collect()
    }

    /// Whether this is an index that stages the same as before. Git rewrites it whenever it looks
    /// at the tree.
    fn is_refreshed_index(&self, path: &RelPath) -> bool {
        let staged = |side| {
            let mut git = git::git_command(&self.tree.root);
            git.arg("--git-dir").arg(path.parent()?.under(&self.tree.root));
            git.env("GIT_INDEX_FILE", path.under(self.root_of(side)));
            self.metadata(side, path)?;
            git::output(git.args(["ls-files", "--stage", "-z"])).ok()
        };
        path.name() == b"index"
            && staged(Side::Tree).is_some_and(|it| Some(it) == staged(Side::Shadow))
    }

    /// Whether `path` is covered, or leads to something that is. A shadow covers everything.
    pub(super) fn is_of_concern(&self, path: &RelPath) -> bool {
        let is_related = |covered: &RelPath| path.is_within(covered) || covered.is_within(path);
        self.backup.as_ref().is_none_or(|it| it.paths.iter().any(is_related))
    }

    /// How a backup treats a new path in a folder of the kind `within`. `in_shadow` says how a shadow
    /// would. `None` leaves it out.
    pub(super) fn sort_for_backup(
        &self,
        path: &RelPath,
        found: &Metadata,
        within: Option<FolderKind>,
        in_shadow: impl FnOnce() -> Option<(Kind, Option<FolderKind>)>,
    ) -> Option<(Kind, Option<FolderKind>)> {
        // Jobs rewrite their status there all the time.
        if path.to_path().ends_with(".reasonix/jobs") || self.tree.excludes(path) {
            return None;
        }
        let is_repositorys =
            within == Some(FolderKind::Repository) || is_reserved_name(path.name());
        // A branch may be named `build` or `node_modules`, so no name counts in a repository.
        let folder = if is_repositorys {
            Some(FolderKind::Repository)
        } else {
            match in_shadow()? {
                (Kind::Build, _) => return None,
                (_, Some(FolderKind::Dependencies)) if self.tree.is_tracked(path) => None,
                (_, Some(FolderKind::Dependencies)) => return None,
                (Kind::Linked, Some(FolderKind::Output)) if found.is_dir() => {
                    Some(FolderKind::Build)
                }
                (Kind::Linked, _) => Some(FolderKind::Shared),
                (_, folder) => folder,
            }
        };
        let is_given_up = self.backup.as_ref()?.replaceable.matches(&path.under(&self.tree.root))
            && !self.tree.is_tracked(path);
        (!is_given_up).then_some((if found.is_dir() { Kind::Dir } else { Kind::File }, folder))
    }
}

/// Whether this is one of the files that a repository adds and deletes, but never writes into.
pub(super) fn is_object(folder: Option<FolderKind>, found: &Metadata) -> bool {
    folder == Some(FolderKind::Repository) && found.permissions().readonly()
}

/// Adds the bytes of data that must be copied to the weight of the outermost folder or file. A
/// repository's parts, such as `.git/lfs`, are weighed one by one.
fn weigh_data(differences: &[Difference], weights: &mut BTreeMap<RelPath, u64>) {
    let is_data =
        |it: &&Difference| matches!(it.folder, Some(FolderKind::Shared | FolderKind::Repository));
    let data = || differences.iter().filter(is_data);
    let dirs: HashSet<_> = data().filter(|it| it.kind == Kind::Dir).map(|it| &it.path).collect();
    for Difference { path, folder, found, .. } in data() {
        if let Some(found) = found.as_ref().filter(|it| it.is_file() && !is_object(*folder, it)) {
            let top = path
                .ancestors()
                .find(|dir| dirs.contains(dir) && !folders::is_repository(dir.name()));
            *weights.entry(top.unwrap_or_else(|| path.clone())).or_default() += found.len();
        }
    }
}
