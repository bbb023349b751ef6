//! Snapshots of a whole tree, for commands whose writes cannot be watched.
//!
//! A snapshot is a stat cache: a file is read only when its stamp has changed. Contents go to a
//! pack that all of a project's jobs share. A large tree borrows instead whatever `HEAD` holds byte
//! for byte.

mod entry;
mod index;
mod walk;
mod weight;

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use entry::{Entry, Kind, UNTRUSTED};
use index::{Batch, Index};
use reasonix_base::enter;
pub(crate) use walk::Listing;
use walk::Walk;

use crate::error::{Error, Result};
use crate::parallel;
use crate::path::RelPath;
use crate::store::node::stamp_at;
use crate::store::{Blob, Contents, FolderKind, Id, Pack};
use crate::tree::Tree;

/// Up to this much is copied rather than borrowed, and so survives even the loss of `.git`.
const MAX_COPIED_BYTES: u64 = 32 << 20;

/// A path that differs between two snapshots.
pub(crate) struct Difference {
    pub(crate) path: RelPath,
    pub(crate) old: Option<Entry>,
    pub(crate) new: Option<Entry>,
}

/// A tree as it is, held as its difference from an index.
pub(crate) struct Scan {
    index: Index,
    listings: Vec<Listing>,
    pins: BTreeSet<RelPath>,
}

impl Scan {
    pub(crate) fn differences(&self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for Listing { dir, old, new } in &self.listings {
            let changed =
                new.iter().map(|entry| (entry, entry::find(old, &entry.name), Some(entry)));
            let gone = old
                .iter()
                .filter(|entry| entry::find(new, &entry.name).is_none())
                .map(|entry| (entry, Some(entry), None));
            for (entry, old, new) in changed.chain(gone) {
                if old.zip(new).is_none_or(|(old, new)| old.differs_from(new)) {
                    differences.push(Difference {
                        path: dir.join(&entry.name),
                        old: old.cloned(),
                        new: new.cloned(),
                    });
                }
            }
        }
        differences.sort_by(|a, b| a.path.cmp(&b.path));
        differences
    }

    /// Adds an empty listing for every directory that is gone.
    fn bury_directories(&mut self) {
        let mut next = 0;
        while let Some(Listing { dir, old, new }) = self.listings.get(next) {
            let is_gone = |entry: &&Entry| {
                entry::find(new, &entry.name).is_none_or(|now| now.kind != Kind::Dir)
            };
            let gone: Vec<RelPath> = old
                .iter()
                .filter(|entry| entry.kind == Kind::Dir)
                .filter(is_gone)
                .map(|entry| dir.join(&entry.name))
                .collect();
            self.listings.extend(gone.into_iter().map(|dir| Listing {
                old: self.index.listing(&dir),
                new: Vec::new(),
                dir,
            }));
            next += 1;
        }
    }
}

/// Every directory of `tree` that belongs in a private copy, each after its parent.
pub(crate) fn survey(tree: &Tree) -> Result<Vec<Listing>> {
    let (index, tracked, stop) = (Index::default(), tree.tracked(), AtomicBool::new(false));
    let mut walk = Walk::new(tree, &index, true, &tracked, &stop);
    walk.enters_outputs = false;
    walk.run()
}

/// The snapshots of one tree, one for each tracker.
pub(crate) struct Snapshots {
    tree: Arc<Tree>,
    pub(crate) pack: Pack,
    cache: PathBuf,
}

impl Snapshots {
    pub(crate) fn new(tree: Arc<Tree>, cache_dir: &Path) -> Self {
        // Releases with different cache formats can run side by side.
        let cache = cache_dir.join("v1");
        Self { tree, pack: Pack::in_dir(&cache), cache }
    }

    /// Makes the snapshot of `owner` match the tree. `pins` count even where they are ignored.
    pub(crate) fn refresh(
        &self,
        owner: u64,
        first: bool,
        mut pins: BTreeSet<RelPath>,
        stop: &AtomicBool,
    ) -> Result<()> {
        if !first && self.exists(owner) {
            let index = Index::load(&self.path(owner))?;
            pins.extend(index.pins.iter().cloned());
            return self.commit(owner, &self.scan(index, pins, stop)?);
        }
        let seed_path = self.cache.join("stamps");
        let seed = Index::load(&seed_path)
            .ok()
            .filter(|seed| seed.pack_len <= self.pack.len())
            .unwrap_or_default();
        let mut tracked = self.tree.tracked();
        tracked.extend(pins.iter().cloned());
        let walk = Walk::new(&self.tree, &seed, true, &tracked, stop);
        let mut listings = walk.run()?;
        pins.append(&mut enter(&walk.needed_pins));
        drop((tracked, seed));

        let size: u64 = listings
            .iter()
            .flat_map(|listing| &listing.new)
            .filter(|entry| entry.has_contents())
            .map(|entry| entry.len)
            .sum();
        let borrowable = if size > MAX_COPIED_BYTES { self.tree.committed() } else { Vec::new() };
        // History may have been rewritten since another job borrowed from it.
        for entry in
            listings.iter_mut().flat_map(|listing| listing.new.iter_mut().chain(&mut listing.old))
        {
            entry.contents.take_if(|(id, at)| {
                *at == Blob::ELSEWHERE && borrowable.binary_search(id).is_err()
            });
        }
        self.read_contents(&mut listings, &borrowable, stop)?;
        self.commit(owner, &Scan { index: Index::default(), listings, pins })?;

        // The next job starts from this one's stamps. A copy's are useless, but its contents still
        // save space.
        if !self.tree.is_copy() || !seed_path.exists() {
            let draft = self.path(owner).with_extension("stamps");
            if fs::copy(self.path(owner), &draft)
                .and_then(|_| fs::rename(&draft, seed_path))
                .is_err()
            {
                let _ = fs::remove_file(draft);
            }
        }
        Ok(())
    }

    /// Compares the tree with the snapshot of `owner`, which stays as it is until the scan is
    /// committed.
    pub(crate) fn rescan(&self, owner: u64) -> Result<Scan> {
        let index = Index::load(&self.path(owner))?;
        let pins = index.pins.clone();
        self.scan(index, pins, &AtomicBool::new(false))
    }

    pub(crate) fn commit(&self, owner: u64, scan: &Scan) -> Result<()> {
        if scan.listings.is_empty() && scan.pins == scan.index.pins {
            return Ok(());
        }
        let pack_len = self.pack.len();
        self.pack.sync()?;
        let listings =
            scan.listings.iter().map(|listing| (&listing.dir, &listing.new[..])).collect();
        scan.index.save(&Batch { pack_len, pins: &scan.pins, listings }, &self.path(owner))
    }

    /// The folders of packages that the snapshot of `owner` has met.
    pub(crate) fn dependency_folders(&self, owner: u64) -> Vec<RelPath> {
        let index = Index::load(&self.path(owner)).unwrap_or_default();
        let sealed = index.entries().filter(|(_, entry)| entry.kind == Kind::Sealed);
        let holds_packages =
            |dir: &RelPath| self.tree.folder_kind(dir, true) == Some(FolderKind::Dependencies);
        sealed.map(|(dir, entry)| dir.join(&entry.name)).filter(holds_packages).collect()
    }

    pub(crate) fn exists(&self, owner: u64) -> bool {
        self.path(owner).exists()
    }

    pub(crate) fn discard(&self, owner: u64) {
        let _ = fs::remove_file(self.path(owner));
    }

    fn path(&self, owner: u64) -> PathBuf {
        self.cache.join("snapshots").join(format!("{owner:016x}"))
    }

    fn scan(&self, index: Index, pins: BTreeSet<RelPath>, stop: &AtomicBool) -> Result<Scan> {
        let mut listings = Walk::new(&self.tree, &index, false, &pins, stop).run()?;
        self.read_contents(&mut listings, &[], stop)?;
        let mut scan = Scan { index, listings, pins };
        scan.bury_directories();
        Ok(scan)
    }

    /// Reads the files whose contents are not known.
    fn read_contents(
        &self,
        listings: &mut [Listing],
        borrowable: &[Id],
        stop: &AtomicBool,
    ) -> Result<()> {
        let is_unread = |entry: &Entry| entry.has_contents() && entry.contents.is_none();
        let mut unread = Vec::new();
        for Listing { dir, old, new } in listings.iter_mut() {
            unread.extend(
                new.iter_mut().filter(|entry| is_unread(entry)).map(|entry| (&*dir, &*old, entry)),
            );
        }
        parallel::map(unread, |(dir, old, entry)| {
            if stop.load(Ordering::Relaxed) {
                return Err(Error::Closed);
            }
            let path = dir.join(&entry.name).under(&self.tree.root);
            match Contents::read(&path, entry.kind == Kind::Link) {
                Ok(contents) => {
                    let Blob { id, len, .. } = contents.blob;
                    let blob = match entry::find(old, &entry.name).and_then(|old| old.contents) {
                        Some((same, at)) if same == id => Blob::new(id, len, at),
                        _ if borrowable.binary_search(&id).is_ok() => contents.blob,
                        _ => self.pack.add(contents)?,
                    };
                    (entry.len, entry.contents) = (blob.len, Some((blob.id, blob.at)));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => {
                    entry.kind = Kind::Large;
                    entry.stamp = stamp_at(&path);
                }
            }
            Ok(())
        })?;
        // What is still unread was deleted after it was listed.
        listings.iter_mut().for_each(|listing| listing.new.retain(|entry| !is_unread(entry)));
        Ok(())
    }
}
