//! Lists a tree in parallel and sorts its entries into kinds, without reading any file.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use super::bulk::{self, Weight};
use super::entry::{self, Entry, Kind, UNTRUSTED};
use super::index::Index;
use super::rules::Rules;
use super::{Tree, litter};
use crate::error::{Context, Error, Result, if_present};
use crate::parallel;
use crate::path::{RelPath, is_reserved_name};
use crate::store::lock::enter;
use crate::store::node::{changed_at, mode_of, nanos};

/// The largest files whose contents are kept.
const MAX_TRACKED: u64 = 128 << 20;
pub(super) const MAX_UNTRACKED: u64 = 32 << 20;
const MAX_IGNORED: u64 = 2 << 20;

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
    /// Whether small ignored folders of tools are entered. A private copy shares those instead.
    pub(super) keeps_tools: bool,
    pins: &'a BTreeSet<RelPath>,
    limit: Weight,
    stop: &'a AtomicBool,
    started: u64,
    /// The pins that overruled something.
    pub(super) needed_pins: Mutex<BTreeSet<RelPath>>,
    unkept: OnceLock<HashSet<u64>>,
}

struct Visit {
    dir: RelPath,
    rules: Arc<Rules>,
    /// The directory is ignored, and entered because it is small or for the sake of a pin.
    ignored: bool,
    /// It is ignored, and has just been found small.
    small: bool,
    /// The bulky folders here, if a directory above was weighed.
    bulky: Option<Arc<BTreeSet<RelPath>>>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        index: &'a Index,
        first: bool,
        pins: &'a BTreeSet<RelPath>,
        stop: &'a AtomicBool,
    ) -> Self {
        let has_history = tree.project.join(".git").exists() && !(first && pins.is_empty());
        let limit = if has_history { Weight::BESIDE_TRACKED } else { Weight::ALONE };
        let started = nanos(SystemTime::now());
        Self {
            tree,
            index,
            first,
            keeps_tools: first && !tree.is_copy(),
            pins,
            limit,
            stop,
            started,
            needed_pins: Mutex::default(),
            unkept: OnceLock::new(),
        }
    }

    /// The directories that differ from the index; in a first walk, all of them.
    pub(super) fn run(&self) -> Result<Vec<Listing>> {
        let mut level = vec![Visit {
            dir: RelPath::default(),
            rules: Rules::root(),
            ignored: false,
            small: false,
            bulky: None,
        }];
        let mut listings = Vec::new();
        while !level.is_empty() {
            for (listing, below) in
                parallel::map(std::mem::take(&mut level), |visit| self.visit(visit))?
            {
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
            // What we may not see has not thereby been deleted.
            Err(error)
                if error.kind() == std::io::ErrorKind::PermissionDenied && !visit.dir.is_root() =>
            {
                return Ok((None, Vec::new()));
            }
            found if visit.dir.is_root() => found.doing("list", &path)?,
            found => if_present(found).doing("list", &path)?.unwrap_or_default(),
        };
        let old = self.index.listing(&visit.dir);
        let (mut new, mut below) = (Vec::with_capacity(found.len()), Vec::new());
        let mut newcomers = Weight::default();
        for (name, metadata) in found {
            let earlier = entry::find(&old, &name);
            let known = earlier.filter(|_| !self.first);
            let stamp = entry::stamp(&metadata);
            if let Some(same) =
                known.filter(|known| known.stamp == stamp && !known.ignored && known.has_contents())
            {
                new.push(same.clone());
                continue;
            }
            let path = visit.dir.join(&name);
            if self.tree.excludes(&path) {
                continue;
            }
            let (mode, len) = (mode_of(&metadata), metadata.len());
            let mut entry = Entry {
                name,
                kind: Kind::Sealed,
                ignored: true,
                mode,
                len,
                stamp,
                identity: 0,
                contents: None,
            };
            if is_reserved_name(&entry.name) {
                (entry.len, entry.stamp) = (0, 0);
            } else if metadata.is_dir() {
                below.extend(self.judge_dir(&visit, path, &metadata, known, &mut entry));
            } else if !self.judge_file(&visit, &path, &metadata, known, &mut newcomers, &mut entry)
            {
                continue;
            }
            if entry.has_contents() {
                let unchanged =
                    earlier.filter(|earlier| earlier.stamp == stamp && earlier.kind == entry.kind);
                entry.contents = unchanged.and_then(|earlier| earlier.contents);
                entry.stamp = if self.is_racy(&metadata) { UNTRUSTED } else { stamp };
            }
            if entry.kind != Kind::Dir {
                entry.identity = entry::identity(&metadata);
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
        metadata: &Metadata,
        known: Option<&Entry>,
        entry: &mut Entry,
    ) -> Option<Visit> {
        let known =
            known.filter(|known| matches!(known.kind, Kind::Dir | Kind::Sealed | Kind::Bulk));
        let inside = RelPath::new([dir.bytes(), b"/"].concat());
        let mut pins_after = self.pins.range((Bound::Excluded(&inside), Bound::Unbounded));
        let has_pins = pins_after.next().is_some_and(|pin| pin.is_within(&dir));
        let mut bulky = visit.bulky.clone();
        entry.ignored = known.map_or_else(
            || {
                let is_litter = || {
                    (!has_pins || litter::by_name(dir.name()))
                        && litter::is_dir(&self.tree.root, &dir)
                };
                visit.ignored || visit.rules.ignores(self.tree, &dir, true) || is_litter()
            },
            |known| known.ignored,
        );
        let small = entry.ignored
            && known.is_none()
            && (visit.small || !visit.ignored)
            && (self.keeps_tools || !bulk::is_a_tools(dir.name()))
            && bulk::is_worth_keeping(&self.tree.root, &dir)
            && !self.was_unkept(metadata);
        entry.kind = match known {
            Some(known) if known.kind == Kind::Bulk || !has_pins => known.kind,
            _ if has_pins || small => Kind::Dir,
            _ if entry.ignored => Kind::Sealed,
            _ if self.was_unkept(metadata) => Kind::Bulk,
            _ => {
                let bulky = bulky.get_or_insert_with(|| {
                    let mut found = BTreeSet::new();
                    bulk::weigh(self.tree, &dir, &visit.rules, self.limit, &mut found);
                    Arc::new(found)
                });
                if bulky.contains(&dir) { Kind::Bulk } else { Kind::Dir }
            }
        };
        entry.len = 0;
        entry.stamp = if entry.kind == Kind::Bulk {
            bulk::fingerprint(&dir.under(&self.tree.root))
        } else {
            0
        };
        (entry.kind == Kind::Dir).then(|| Visit {
            rules: visit.rules.enter(dir.clone()),
            dir,
            ignored: entry.ignored,
            small,
            bulky,
        })
    }

    /// Sets the kind of anything but a directory, and says whether it belongs in the snapshot.
    fn judge_file(
        &self,
        visit: &Visit,
        path: &RelPath,
        metadata: &Metadata,
        known: Option<&Entry>,
        newcomers: &mut Weight,
        entry: &mut Entry,
    ) -> bool {
        if !metadata.is_file() && !metadata.is_symlink() {
            return false;
        }
        let known = known.filter(|known| known.has_contents() || known.kind == Kind::Large);
        let pinned = self.pins.contains(path);
        let is_litter = known.is_none() && litter::is_file(&entry.name);
        let ruled_out = known.map_or_else(
            || is_litter || visit.ignored || visit.rules.ignores(self.tree, path, false),
            |known| known.ignored,
        );
        if pinned && (ruled_out || entry.len > MAX_UNTRACKED) {
            enter(&self.needed_pins).insert(path.clone());
        }
        entry.ignored = ruled_out && !pinned;
        if entry.ignored && (is_litter || litter::is_compiled(&entry.name)) {
            return false;
        }
        let is_minor = entry.ignored && !visit.small && !bulk::is_database(&entry.name);
        let is_kept = match known {
            Some(known) if known.kind == Kind::Large && known.stamp == entry.stamp => false,
            Some(known) if known.has_contents() => {
                entry.len <= if entry.ignored { MAX_UNTRACKED } else { MAX_TRACKED }
            }
            _ if pinned => entry.len <= MAX_TRACKED,
            _ if entry.len > if is_minor { MAX_IGNORED } else { MAX_UNTRACKED } => false,
            _ => {
                newcomers.add(1, entry.len);
                !newcomers.exceeds(self.limit) && (known.is_some() || !self.was_unkept(metadata))
            }
        };
        entry.kind = match is_kept {
            true if metadata.is_symlink() => Kind::Link,
            true => Kind::File,
            false => Kind::Large,
        };
        true
    }

    /// Whether this is something that undo could not bring back, under a new name. Undo must not
    /// delete it as new.
    fn was_unkept(&self, metadata: &Metadata) -> bool {
        let identities = || {
            self.index
                .entries()
                .filter(|entry| !entry.has_contents())
                .map(|entry| entry.identity)
                .filter(|&identity| identity != 0)
                .collect()
        };
        // What was made since the last snapshot cannot have been in it, which spares most scans the
        // search.
        let is_old = metadata.created().is_ok_and(|born| nanos(born) <= self.index.taken_at);
        !self.first
            && is_old
            && self.unkept.get_or_init(identities).contains(&entry::identity(metadata))
    }

    /// Timestamps tick coarsely, so a file written just now could be written again and keep its
    /// stamp.
    fn is_racy(&self, metadata: &Metadata) -> bool {
        const MILLISECOND: u64 = 1_000_000;
        let changed = changed_at(metadata);
        let tick = if changed.is_multiple_of(10 * MILLISECOND) {
            2_100 * MILLISECOND
        } else {
            50 * MILLISECOND
        };
        changed.saturating_add(tick) > self.started
    }
}

/// The entries of a directory, in order of name.
fn list(dir: &std::path::Path) -> std::io::Result<Vec<(Vec<u8>, Metadata)>> {
    let mut found = Vec::new();
    for item in fs::read_dir(dir)? {
        let item = item?;
        if litter::is_staging(item.file_name().as_encoded_bytes()) {
            continue;
        }
        found.extend(
            if_present(item.metadata())?
                .map(|metadata| (item.file_name().into_encoded_bytes(), metadata)),
        );
    }
    found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}
