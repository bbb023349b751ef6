//! A snapshot on disk. It is loaded for each scan, so an idle worker holds none of it.
//!
//! After a magic line, the file is a series of batches. Each gives the length that the pack had,
//! the time, the pinned paths and the listings of the directories that changed; a later listing
//! replaces an earlier one.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use reasonix_base::Context;

use super::entry::{Entry, put_bytes, take, take_bytes};
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::store::open_private;

const MAGIC: &[u8] = b"reasonix snapshot 1\n";

#[derive(Default)]
pub(super) struct Index {
    bytes: Vec<u8>,
    dirs: HashMap<RelPath, Range<usize>>,
    /// Files that count even though a rule would leave them out.
    pub(super) pins: BTreeSet<RelPath>,
    /// The contents referred to lie within this much of the pack.
    pub(super) pack_len: u64,
}

/// What a scan adds to an index. An empty listing removes a directory.
pub(super) struct Batch<'a> {
    pub(super) pack_len: u64,
    pub(super) pins: &'a BTreeSet<RelPath>,
    pub(super) listings: Vec<(&'a RelPath, &'a [Entry])>,
}

impl Index {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).doing("read", path)?;
        Self::parse(bytes).ok_or_else(|| Error::Damaged {
            path: path.to_owned(),
            detail: "it is no snapshot".into(),
        })
    }

    fn parse(mut bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self::default();
        let mut rest = bytes.strip_prefix(MAGIC)?;
        let mut end = MAGIC.len();
        let mut pins = &[][..];
        // A torn last batch is dropped.
        while let Some(mut batch) = take_bytes(&mut rest) {
            end = bytes.len() - rest.len();
            index.pack_len = u64::from_le_bytes(take(&mut batch)?);
            let _time: [u8; 8] = take(&mut batch)?;
            pins = take_bytes(&mut batch)?;
            while !batch.is_empty() {
                let dir = RelPath::new(take_bytes(&mut batch)?);
                let len = take_bytes(&mut batch)?.len();
                index.dirs.insert(dir, end - batch.len() - len..end - batch.len());
            }
        }
        index.pins = crate::git::items(pins).map(RelPath::new).collect();
        bytes.truncate(end);
        Some(Self { bytes, ..index })
    }

    pub(super) fn listing(&self, dir: &RelPath) -> Vec<Entry> {
        let mut bytes = self.dirs.get(dir).map_or(&[][..], |range| &self.bytes[range.clone()]);
        std::iter::from_fn(|| Entry::decode(&mut bytes)).collect()
    }

    /// Every entry, with its directory.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&RelPath, Entry)> {
        self.dirs.keys().flat_map(|dir| self.listing(dir).into_iter().map(move |it| (dir, it)))
    }

    /// Adds `batch` to the file that this was loaded from, or makes that file if this is empty.
    pub(super) fn save(&self, batch: &Batch, path: &Path) -> Result<()> {
        let live: usize =
            self.dirs.iter().map(|(dir, range)| dir.bytes().len() + range.len()).sum();
        if self.bytes.is_empty() || self.bytes.len() > 2 * live + (256 << 10) {
            let kept = self.dirs.iter().filter(|(_, range)| !range.is_empty());
            let kept = kept.map(|(dir, range)| (dir, &self.bytes[range.clone()]));
            let draft = path.with_extension("new");
            write_at(&draft, 0, &[MAGIC, &encode(batch, kept)].concat())?;
            return Ok(fs::rename(&draft, path).doing("write", path)?);
        }
        write_at(path, self.bytes.len() as u64, &encode(batch, std::iter::empty()))
    }
}

fn encode<'a>(batch: &Batch, kept: impl Iterator<Item = (&'a RelPath, &'a [u8])>) -> Vec<u8> {
    let mut out = vec![0; 4];
    out.extend(batch.pack_len.to_le_bytes());
    out.extend(crate::store::node::now().to_le_bytes());
    put_bytes(&mut out, &batch.pins.iter().map(RelPath::bytes).collect::<Vec<_>>().join(&0));
    for (dir, listing) in kept {
        put_bytes(&mut out, dir.bytes());
        put_bytes(&mut out, listing);
    }
    let mut listing = Vec::new();
    for (dir, entries) in &batch.listings {
        listing.clear();
        entries.iter().for_each(|entry| entry.encode(&mut listing));
        put_bytes(&mut out, dir.bytes());
        put_bytes(&mut out, &listing);
    }
    let len = (out.len() - 4) as u32;
    out[..4].copy_from_slice(&len.to_le_bytes());
    out
}

fn write_at(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let mut file = open_private(path)?;
    file.set_len(offset)
        .and_then(|()| file.seek(SeekFrom::Start(offset)))
        .and_then(|_| file.write_all(bytes))
        .and_then(|()| file.sync_data())
        .doing("write", path)?;
    Ok(())
}
