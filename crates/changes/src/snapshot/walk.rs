//! Lists a tree in parallel and sorts its entries into kinds, without reading any file.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use reasonix_base::{Context, enter, folders, if_present};

use super::entry::{self, Entry, Kind, UNTRUSTED};
use super::index::Index;
use super::weight::{self, MAX_FILE_BYTES, Weight};
use crate::error::{Error, Result};
use crate::parallel;
use crate::path::{RelPath, is_reserved_name};
use crate::store::FolderKind;
use crate::store::node::{changed_at, mode_of, now, stamp};
use crate::tree::{self, IgnoreRules, Tree};

/// One directory, as the last snapshot had it and as it is.
pub(crate) struct Listing {
    pub(crate) dir: RelPath,
    pub(super) old: Vec<Entry>,
    pub(crate) new: Vec<Entry>,
}

pub(super) struct Walk<'a> {
    tree: &'a Tree,
    index: &'a Index,
    /// The index is another job's: good for contents, but every entry is judged anew.
    first: bool,
    /// Whether small ignored folders like `dist` are entered. A private copy takes those whole.
    pub(super) enters_outputs: bool,
    /// Files that count whatever the rules say: those that git tracks, and the job's own.
    pins: &'a BTreeSet<RelPath>,
    /// The pins that overruled something.
    pub(super) needed_pins: Mutex<BTreeSet<RelPath>>,
    rules: IgnoreRules,
    stop: &'a AtomicBool,
    started: u64,
}

#[derive(Default)]
struct Visit {
    dir: RelPath,
    is_ignored: bool,
    /// This directory, or one above it that is ignored alike, has just been weighed.
    is_light: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        index: &'a Index,
        first: bool,
        pins: &'a BTreeSet<RelPath>,
        stop: &'a AtomicBool,
    ) -> Self {
        let (needed_pins, rules) = Default::default();
        Self {
            tree,
            index,
            first,
            enters_outputs: first,
            pins,
            needed_pins,
            rules,
            stop,
            started: now(),
        }
    }

    /// The directories that differ from the index; in a first walk, all of them.
    pub(super) fn run(&self) -> Result<Vec<Listing>> {
        let (mut level, mut listings) = (vec![Visit::default()], Vec::new());
        while !level.is_empty() {
            let visited = parallel::map(std::mem::take(&mut level), |visit| self.visit(visit))?;
            for (listing, below) in visited {
                listings.extend(listing);
                level.extend(below);
            }
        }
        Ok(listings)
    }

    fn visit(&self, visit: Visit) -> Result<(Option<Listing>, Vec<Visit>)> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        let path = visit.dir.under(&self.tree.root);
        let found = match list(&path) {
            found if visit.dir.is_root() => found.doing("list", &path)?,
            // What we may not see has not thereby been deleted.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return Ok((None, Vec::new()));
            }
            found => if_present(found).doing("list", &path)?.unwrap_or_default(),
        };
        let old = self.index.listing(&visit.dir);
        let (mut new, mut below) = (Vec::with_capacity(found.len()), Vec::new());
        let mut newcomers = Weight::default();
        for (name, metadata) in found {
            let (earlier, stamp) = (entry::find(&old, &name), stamp(&metadata));
            let known = if self.first { None } else { earlier };
            if let Some(same) =
                known.filter(|it| it.stamp == stamp && !it.ignored && it.has_contents())
            {
                new.push(same.clone());
                continue;
            }
            let path = visit.dir.join(&name);
            let is_special = !(metadata.is_dir() || metadata.is_file() || metadata.is_symlink());
            if is_special || self.tree.excludes(&path) {
                continue;
            }
            let (mode, kind) = (mode_of(&metadata), Kind::Sealed);
            let mut entry =
                Entry { name, kind, ignored: true, mode, len: 0, stamp: 0, contents: None };
            if is_reserved_name(&entry.name) {
                // Only its presence is noted.
            } else if metadata.is_dir() {
                below.extend(self.judge_dir(&visit, path, known, &mut entry));
            } else {
                (entry.len, entry.stamp) = (metadata.len(), stamp);
                self.judge_file(&visit, &path, &metadata, known, &mut newcomers, &mut entry);
            }
            if entry.has_contents() {
                let unchanged = earlier.filter(|it| it.stamp == stamp && it.kind == entry.kind);
                entry.contents = unchanged.and_then(|it| it.contents);
                entry.stamp = if self.is_racy(&metadata) { UNTRUSTED } else { stamp };
            }
            new.push(entry);
        }
        Ok(((self.first || new != old).then_some(Listing { dir: visit.dir, old, new }), below))
    }

    /// Sets the kind of a directory, and returns the visit to it if it is to be entered.
    fn judge_dir(
        &self,
        visit: &Visit,
        dir: RelPath,
        known: Option<&Entry>,
        entry: &mut Entry,
    ) -> Option<Visit> {
        let inside = RelPath::new([dir.bytes(), b"/"].concat());
        let mut pins_after = self.pins.range((Bound::Excluded(&inside), Bound::Unbounded));
        let has_pins = pins_after.next().is_some_and(|pin| pin.is_within(&dir));
        let (place, mut is_light) = (dir.under(&self.tree.root), false);
        match known.filter(|known| matches!(known.kind, Kind::Dir | Kind::Sealed | Kind::Bulk)) {
            Some(known) => {
                let is_opened = has_pins && known.kind == Kind::Sealed;
                (entry.ignored, entry.kind) =
                    (known.ignored, if is_opened { Kind::Dir } else { known.kind });
            }
            None => {
                let is_ruled_out = visit.is_ignored || self.rules.ignores(self.tree, &dir, true);
                let folder = self.tree.folder_kind(&dir, is_ruled_out);
                entry.ignored = is_ruled_out || folder.is_some();
                let is_sealed =
                    folder.is_some_and(|it| it != FolderKind::Output || !self.enters_outputs);
                is_light = !has_pins
                    && !is_sealed
                    && ((visit.is_light && visit.is_ignored == entry.ignored)
                        || !weight::is_bulky(&place, Weight::limit(entry.ignored)));
                entry.kind = match folder {
                    _ if has_pins || is_light => Kind::Dir,
                    Some(_) => Kind::Sealed,
                    None => Kind::Bulk,
                };
            }
        }
        if entry.kind == Kind::Bulk {
            entry.stamp = weight::fingerprint(&place);
        }
        (entry.kind == Kind::Dir).then_some(Visit { dir, is_ignored: entry.ignored, is_light })
    }

    /// Sets the kind of a file or a symlink.
    fn judge_file(
        &self,
        visit: &Visit,
        path: &RelPath,
        metadata: &Metadata,
        known: Option<&Entry>,
        newcomers: &mut Weight,
        entry: &mut Entry,
    ) {
        let known = known.filter(|known| known.has_contents() || known.kind == Kind::Large);
        let is_pinned = self.pins.contains(path);
        let is_ruled_out = known.map(|known| known.ignored).unwrap_or_else(|| {
            visit.is_ignored
                || folders::is_leftover(&entry.name)
                || self.rules.ignores(self.tree, path, false)
        });
        if is_pinned && is_ruled_out {
            enter(&self.needed_pins).insert(path.clone());
        }
        entry.ignored = is_ruled_out && !is_pinned;
        let has_room = match known {
            Some(known) => known.has_contents() || known.stamp != entry.stamp,
            None if is_pinned => true,
            None => {
                newcomers.add(metadata);
                !newcomers.exceeds(Weight::limit(visit.is_ignored))
            }
        };
        entry.kind = if !has_room || entry.len > MAX_FILE_BYTES {
            Kind::Large
        } else if metadata.is_symlink() {
            Kind::Link
        } else {
            Kind::File
        };
    }

    /// Timestamps tick coarsely, so a file written just now could be written again and keep its
    /// stamp. A time in whole hundredths suggests a file system that counts in seconds.
    fn is_racy(&self, metadata: &Metadata) -> bool {
        const MILLISECOND: u64 = 1_000_000;
        let changed = changed_at(metadata);
        let tick = if changed.is_multiple_of(10 * MILLISECOND) { 2_100 } else { 50 };
        changed.saturating_add(tick * MILLISECOND) > self.started
    }
}

/// The entries of a directory, in order of name.
fn list(dir: &Path) -> io::Result<Vec<(Vec<u8>, Metadata)>> {
    let mut found = Vec::new();
    for item in fs::read_dir(dir)? {
        let item = item?;
        let name = item.file_name().into_encoded_bytes();
        if !tree::is_draft(&name) {
            found.extend(if_present(item.metadata())?.map(|metadata| (name, metadata)));
        }
    }
    found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}
