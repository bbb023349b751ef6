//! Finds what has changed on one side since the two were last compared, by stamps alone.

use std::fs::{self, Metadata};
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_base::folders::{self, Folder};

use super::{ABSENT, Kind, Pair, Shadow, Side};
use crate::copy::shared::is_bundlers_cache;
use crate::copy::survey::{self, MAX_WEIGHED_BYTES, UNTRACKED_LIMIT};
use crate::error::{Error, Result};
use crate::parallel;
use crate::path::{RelPath, is_reserved_name};
use crate::store::FolderKind;
use crate::store::node::changed_at;

/// A path that has changed on one side. A file that became a directory is two of these.
pub(crate) struct Difference {
    pub(crate) path: RelPath,
    pub(crate) kind: Kind,
    /// The tool's folder that it is, or lies in.
    pub(crate) folder: Option<FolderKind>,
    /// `None` if it was removed.
    pub(crate) found: Option<Metadata>,
}

impl Difference {
    pub(crate) fn writes_file(&self) -> bool {
        self.found.is_some() && self.kind == Kind::File
    }

    /// Removals come first, then directories, then the files in them.
    pub(crate) fn phase(&self) -> u8 {
        u8::from(self.found.is_some()) + u8::from(self.writes_file())
    }
}

#[derive(Default)]
struct Visit {
    dir: RelPath,
    folder: Option<FolderKind>,
    /// It is, or lies in, a new directory that was just found light enough to copy.
    is_light: bool,
}

impl Shadow {
    /// The differences on `side`, in an order in which they can be made on the other.
    pub(crate) fn scan(&self, side: Side, stop: &AtomicBool) -> Result<Vec<Difference>> {
        let mut differences = parallel::walk(Visit::default(), |visit| {
            if stop.load(Ordering::Relaxed) { Err(Error::Closed) } else { self.visit(side, &visit) }
        })?;
        differences.sort_by(|a, b| {
            a.phase().cmp(&b.phase()).then_with(|| match (&a.found, &b.found) {
                // Files keep the order of their writes, which tells an install from a later patch.
                (Some(first), Some(second)) if a.writes_file() => {
                    changed_at(first).cmp(&changed_at(second))
                }
                (Some(_), _) => a.path.cmp(&b.path),
                (None, _) => b.path.cmp(&a.path),
            })
        });
        Ok(differences)
    }

    fn visit(&self, side: Side, visit: &Visit) -> Result<(Vec<Difference>, Vec<Visit>)> {
        let (mut differences, mut below) = (Vec::new(), Vec::new());
        // What we may not see has not thereby been deleted.
        let Some(entries) = survey::list(self.root_of(side), &visit.dir)? else {
            return Ok((differences, below));
        };
        let pairs = self.dirs.get(&visit.dir);
        for (name, pair) in pairs.into_iter().flatten() {
            if entries.binary_search_by(|(found, _)| found.cmp(name)).is_err() {
                self.add_removal(side, visit.dir.join(name), pair, &mut differences);
            }
        }
        for (name, found) in entries {
            let path = visit.dir.join(&name);
            if !self.is_of_concern(&path) {
                continue;
            }
            let mut known = pairs.and_then(|pairs| pairs.get(&name));
            if let Some(pair) = known.take_if(|pair| !self.is_still(side, &path, pair, &found)) {
                self.add_removal(side, path.clone(), pair, &mut differences);
                // A link's removal is refused, and so is all that a command put in its place.
                if side == Side::Shadow && pair.kind == Kind::Linked {
                    continue;
                }
            }
            let mut is_light = visit.is_light;
            let sorted = known.map(|pair| (pair.kind, pair.folder));
            let Some((kind, folder)) = sorted.or_else(|| {
                let mut in_shadow = || self.sort(side, visit, &path, &found, &mut is_light);
                match self.backup {
                    Some(_) => self.sort_for_backup(&path, &found, visit.folder, in_shadow),
                    None => in_shadow(),
                }
            }) else {
                continue;
            };
            if kind == Kind::Dir {
                below.push(Visit { dir: path.clone(), folder, is_light });
            }
            let is_own = kind == Kind::Build && side == Side::Shadow;
            if !is_own && known.is_none_or(|pair| self.has_changed(side, &path, pair, &found)) {
                differences.push(Difference { path, kind, folder, found: Some(found) });
            }
        }
        Ok((differences, below))
    }

    /// Whether what was found is still the kind of thing that the pair describes.
    fn is_still(&self, side: Side, path: &RelPath, pair: &Pair, found: &Metadata) -> bool {
        match pair.kind {
            Kind::File => !found.is_dir(),
            Kind::Dir | Kind::Build => found.is_dir(),
            Kind::Linked if side == Side::Tree || found.is_symlink() => true,
            // Under a mount there is an empty stand-in, which takes what a command writes there.
            Kind::Linked => {
                let inside = fs::read_dir(path.under(&self.root));
                self.is_mounted && !inside.is_ok_and(|mut entries| entries.next().is_some())
            }
        }
    }

    fn add_removal(&self, side: Side, path: RelPath, pair: &Pair, all: &mut Vec<Difference>) {
        // A file that could not be copied is missing from the shadow, but nobody deleted it.
        let is_no_deletion = pair.stamps[side as usize] == ABSENT || pair.kind == Kind::Build;
        if (side == Side::Shadow && is_no_deletion) || !self.is_of_concern(&path) {
            return;
        }
        for (name, inner) in self.dirs.get(&path).into_iter().flatten() {
            self.add_removal(side, path.join(name), inner, all);
        }
        all.push(Difference { path, kind: pair.kind, folder: pair.folder, found: None });
    }

    /// How a path that is new on `side` is treated. `None` leaves it out.
    fn sort(
        &self,
        side: Side,
        visit: &Visit,
        path: &RelPath,
        found: &Metadata,
        is_light: &mut bool,
    ) -> Option<(Kind, Option<FolderKind>)> {
        let (is_trees, place) = (side == Side::Tree, path.under(self.root_of(side)));
        let is_repository = is_reserved_name(path.name());
        let is_tops = is_repository && visit.dir.is_root();
        if path.name() == b".reasonix"
            || self.tree.excludes(path)
            || (is_tops && (!is_trees || self.tree.is_copy()))
        {
            return None;
        }
        let is_untracked = || !self.tree.is_tracked(path);
        // A backup enters what a shadow only links to.
        let is_in_heavy = matches!(visit.folder, Some(FolderKind::Shared | FolderKind::Build));
        if !found.is_dir() {
            let spend = |spare: u64| spare.checked_sub(found.len());
            let is_too_big = is_trees
                && found.len() > MAX_WEIGHED_BYTES
                && !is_in_heavy
                && visit.folder != Some(FolderKind::Dependencies)
                && is_untracked()
                && self
                    .spare_bytes
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend)
                    .is_err();
            return Some((if is_too_big { Kind::Linked } else { Kind::File }, visit.folder));
        }
        if visit.folder == Some(FolderKind::Dependencies) {
            let is_cache = folders::by_name(path.name()) == Some(Folder::Cache);
            return (!is_cache && !is_bundlers_cache(&place)).then_some((Kind::Dir, visit.folder));
        }
        // A repository that a command made in a private copy is the job's, like any other directory.
        if is_repository && is_trees && !self.tree.is_copy() {
            return Some((Kind::Linked, None));
        }
        let folder = match folders::at(&place) {
            Some(Folder::Dependencies) => return Some((Kind::Dir, Some(FolderKind::Dependencies))),
            Some(Folder::Cache) if is_untracked() => return None,
            Some(Folder::Build) if is_untracked() => return Some((Kind::Build, None)),
            Some(Folder::BuildIfIgnored) if is_untracked() => {
                visit.folder.or(Some(FolderKind::Output))
            }
            _ => visit.folder,
        };
        if is_trees && !*is_light && !is_in_heavy && is_untracked() {
            let bytes = if self.can_clone { u64::MAX } else { UNTRACKED_LIMIT.1 };
            if survey::is_heavy(&place, (UNTRACKED_LIMIT.0, bytes)) {
                return Some((Kind::Linked, folder));
            }
            *is_light = true;
        }
        Some((Kind::Dir, folder))
    }
}
