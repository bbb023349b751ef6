//! A second copy of a job's tree, for systems that cannot tell us which process wrote a file.
//!
//! The shadow is brought up to date before each command, and then one side is left alone:
//!
//! ```text
//! a command of a job in place    runs in the shadow. All that differs there afterwards is its work,
//!                                and is carried over to the project, which still has the old bytes
//! a check, or a command          runs in the tree. The shadow still has the old bytes
//! in a private copy
//! ```
//!
//! Caches and compilers' folders, such as `__pycache__` and `target`, are each side's own. Old bytes
//! that this leaves at risk are in a [backup].

pub(crate) mod backup;
mod scan;
mod transfer;

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use reasonix_base::{PathGlobs, create_private_dir};
use reasonix_sandbox::View;
pub(crate) use scan::Difference;

use self::backup::Coverage;
use super::{PrivateCopy, root_at};
use crate::error::{Error, Result};
use crate::operations::OperationLog;
use crate::parallel;
use crate::path::{RelPath, resolve};
use crate::store::clone::can_clone;
use crate::store::node::{self, is_recent, mode_of, nanos};
use crate::store::{Contents, FolderKind, Id, MAX_SMALL_BYTES};
use crate::tree::Tree;

/// Without clones, large untracked files are copied until they add up to this.
const MAX_LARGE_BYTES: u64 = 2 << 30;
/// The stamp of a path at which nothing is.
const ABSENT: u64 = 0;
/// A stamp that matches nothing, so that the path is copied to the shadow again.
const STALE: u64 = u64::MAX;

/// Where a tracker keeps its shadow.
pub struct ShadowPlace {
    /// Other files are written beside it, under names that start with its own. The caller removes them all.
    pub dir: PathBuf,
    /// The sandbox shows the shadow at the project's own path.
    pub is_mounted: bool,
    /// The sandbox keeps a command that runs in the shadow from writing in the project.
    pub holds_commands: bool,
    /// The sandbox keeps every command from writing in the project's repository.
    pub guards_repository: bool,
    /// The untracked files of which the user wants no backup.
    pub replaceable: PathGlobs,
    /// Tells which changes in the project are a landing's, an apply's or an undo's.
    pub operations: OperationLog,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Tree,
    Shadow,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A file or a symlink.
    File,
    Dir,
    /// A repository, or something too big to copy. The shadow has a link to the tree's.
    Linked,
    /// A compiler's folder. The shadow starts from a copy of it, where that is cheap.
    Build,
}

/// What was last seen of one path, on both sides.
#[derive(Clone, Copy)]
struct Pair {
    kind: Kind,
    /// The tool's folder that it is, or lies in. A [backup] has kinds of its own.
    folder: Option<FolderKind>,
    /// By [`Side`].
    stamps: [u64; 2],
    /// The contents of a file that was so new that a further write might not change its stamp.
    recent: Option<Id>,
}

pub(crate) struct Shadow {
    tree: Arc<Tree>,
    pub(crate) root: PathBuf,
    is_mounted: bool,
    /// Commands run in it, and see it at a path of its own.
    is_run_elsewhere: bool,
    /// `Some` for a [backup].
    backup: Option<Coverage>,
    pub(crate) can_clone: bool,
    /// The pairs of each directory, by name.
    dirs: HashMap<RelPath, BTreeMap<Vec<u8>, Pair>>,
    spare_bytes: AtomicU64,
}

impl Shadow {
    /// An empty shadow, in place of any earlier one.
    pub(crate) fn create(tree: Arc<Tree>, place: &ShadowPlace) -> Result<Self> {
        let is_run_elsewhere = !place.is_mounted && !tree.is_copy();
        Ok(Self {
            is_mounted: place.is_mounted,
            ..Self::empty(tree, &place.dir, is_run_elsewhere)?
        })
    }

    fn empty(tree: Arc<Tree>, dir: &Path, is_run_elsewhere: bool) -> Result<Self> {
        PrivateCopy::remove(dir)?;
        create_private_dir(dir)?;
        let dir = resolve(dir);
        let root = if is_run_elsewhere { root_at(&tree.project, &dir)? } else { dir };
        let can_clone = can_clone(&tree.root, &root);
        let spare_bytes = AtomicU64::new(if can_clone { u64::MAX } else { MAX_LARGE_BYTES });
        Ok(Self { is_run_elsewhere, can_clone, spare_bytes, ..Self::left_behind(tree, root, None) })
    }

    /// The shadow, or the backup of some paths, that a dead worker left at `root`, to be read only.
    pub(crate) fn left_behind(
        tree: Arc<Tree>,
        root: PathBuf,
        backup_of: Option<Vec<RelPath>>,
    ) -> Self {
        let backup = backup_of.map(Coverage::of);
        let (is_mounted, is_run_elsewhere, can_clone, dirs, spare_bytes) = Default::default();
        Self { tree, root, is_mounted, is_run_elsewhere, backup, can_clone, dirs, spare_bytes }
    }

    /// Makes the shadow match the tree. Fails with [`Error::Closed`] once `stop` is set.
    pub(crate) fn refresh(&mut self, stop: &AtomicBool) -> Result<()> {
        self.follow(self.scan(Side::Tree, stop)?, stop)
    }

    /// Makes here the differences that were found in the tree.
    fn follow(&mut self, differences: Vec<Difference>, stop: &AtomicBool) -> Result<()> {
        let (files, rest): (Vec<_>, Vec<_>) =
            differences.into_iter().partition(Difference::writes_file);
        for difference in rest {
            self.copy_to_shadow(&difference)?;
            self.note(Side::Tree, &difference);
        }
        let copy = |difference: Difference| {
            if stop.load(Ordering::Relaxed) {
                return Err(Error::Closed);
            }
            self.copy_to_shadow(&difference)?;
            Ok((self.pair_after(Side::Tree, &difference), difference.path))
        };
        for (pair, path) in parallel::map(files, copy)? {
            self.set(&path, pair);
        }
        Ok(())
    }

    /// How a sandbox runs commands in the shadow.
    pub(crate) fn view(&self) -> View {
        // The sandbox mounts the project's own repository by itself.
        let shared =
            self.linked().filter(|path| path.bytes() != b".git").map(|path| path.to_path());
        let scratch = self.root.with_added_extension("overlays");
        View { copy: self.root.clone(), shared: shared.collect(), scratch }
    }

    /// The paths at which the shadow only has a link to the tree.
    pub(crate) fn linked(&self) -> impl Iterator<Item = RelPath> {
        self.dirs.iter().flat_map(|(dir, pairs)| {
            let linked = pairs.iter().filter(|(_, pair)| pair.kind == Kind::Linked);
            linked.map(move |(name, _)| dir.join(name))
        })
    }

    /// Whether `side` had anything at `path` when the two were last compared.
    pub(crate) fn had(&self, side: Side, path: &RelPath) -> bool {
        self.pair(path).is_some_and(|pair| pair.stamps[side as usize] != ABSENT)
    }

    /// Whether `side` is at `path` as it was when the two were last compared.
    pub(crate) fn is_unchanged(&self, side: Side, path: &RelPath) -> bool {
        match (self.pair(path), self.metadata(side, path)) {
            (Some(pair), Some(found)) => !self.has_changed(side, path, pair, &found),
            (_, found) => found.is_none() && !self.had(side, path),
        }
    }

    /// What `side` has at `path`, if real directories lead there.
    pub(crate) fn metadata(&self, side: Side, path: &RelPath) -> Option<Metadata> {
        let root = self.root_of(side);
        path.under(root).symlink_metadata().ok().filter(|_| node::is_reachable(root, path))
    }

    /// Whether the two sides have the same thing at `path`, whatever its mode and date.
    pub(crate) fn is_same(&self, path: &RelPath) -> bool {
        match [Side::Tree, Side::Shadow].map(|side| self.metadata(side, path)) {
            [Some(ours), Some(theirs)] if ours.file_type() == theirs.file_type() => {
                let contents = |side| self.contents(side, path, &ours);
                ours.is_dir()
                    || (ours.len() == theirs.len()
                        && contents(Side::Tree)
                            .is_some_and(|it| Some(it) == contents(Side::Shadow)))
            }
            [ours, theirs] => ours.is_none() && theirs.is_none(),
        }
    }

    /// Notes that a difference found on `side` is now on both sides.
    pub(crate) fn note(&mut self, side: Side, difference: &Difference) {
        self.set(&difference.path, self.pair_after(side, difference));
    }

    /// Gives up a difference in the shadow. The next refresh puts the tree's version there.
    pub(crate) fn discard(&mut self, Difference { path, kind, folder, found }: &Difference) {
        let own = found.as_ref().map_or(ABSENT, |it| stamp(*kind, *folder, it));
        self.set(
            path,
            Some(Pair { kind: *kind, folder: *folder, stamps: [STALE, own], recent: None }),
        );
    }

    fn pair_after(&self, side: Side, difference: &Difference) -> Option<Pair> {
        let Difference { ref path, kind, folder, ref found } = *difference;
        let found = found.as_ref()?;
        let other = if side == Side::Tree { Side::Shadow } else { Side::Tree };
        let copied = path.under(self.root_of(other)).symlink_metadata().ok();
        let mut stamps = [copied.as_ref().map_or(ABSENT, |it| stamp(kind, folder, it)); 2];
        stamps[side as usize] = stamp(kind, folder, found);
        // A file that names its tree's path differs between the sides, mostly in its length too.
        let is_recent = found.is_file()
            && found.len() <= MAX_SMALL_BYTES
            && copied.is_some_and(|it| it.len() == found.len())
            && !backup::is_object(folder, found)
            && is_recent(found.modified().map_or(0, nanos));
        let recent = is_recent.then(|| self.contents(other, path, found)).flatten();
        Some(Pair { kind, folder, stamps, recent })
    }

    fn has_changed(&self, side: Side, path: &RelPath, pair: &Pair, found: &Metadata) -> bool {
        pair.stamps[side as usize] != stamp(pair.kind, pair.folder, found)
            || pair.recent.is_some_and(|id| self.contents(side, path, found) != Some(id))
    }

    fn contents(&self, side: Side, path: &RelPath, like: &Metadata) -> Option<Id> {
        Some(Contents::read(&path.under(self.root_of(side)), like.is_symlink()).ok()?.blob.id)
    }

    fn root_of(&self, side: Side) -> &Path {
        if side == Side::Tree { &self.tree.root } else { &self.root }
    }

    fn pair(&self, path: &RelPath) -> Option<&Pair> {
        self.dirs.get(&path.parent()?)?.get(path.name())
    }

    fn set(&mut self, path: &RelPath, pair: Option<Pair>) {
        let pairs = self.dirs.entry(path.parent().unwrap_or_default()).or_default();
        match pair {
            Some(pair) => drop(pairs.insert(path.name().to_vec(), pair)),
            None => drop((pairs.remove(path.name()), self.dirs.remove(path))),
        }
    }
}

/// Changes when the entry changes in a way that the other side must follow.
fn stamp(kind: Kind, folder: Option<FolderKind>, metadata: &Metadata) -> u64 {
    match kind {
        Kind::Linked | Kind::Build => 1,
        Kind::Dir => u64::from(mode_of(metadata)) + 1,
        // The full stamp also changes when another job's shadow makes a hard link to the file.
        Kind::File if folder == Some(FolderKind::Dependencies) => {
            (node::contents_stamp(metadata) ^ (u64::from(mode_of(metadata)) << 52)).max(1)
        }
        Kind::File if folder == Some(FolderKind::Build) => node::contents_stamp(metadata).max(1),
        // Git gives an object a new date when it needs it again.
        Kind::File if backup::is_object(folder, metadata) => {
            (node::inode(metadata) ^ metadata.len().rotate_left(32)).max(1)
        }
        Kind::File => node::stamp(metadata),
    }
}
