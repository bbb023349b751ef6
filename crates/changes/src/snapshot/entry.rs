//! What a snapshot knows of one name in a directory, and its binary form.

use std::fs::Metadata;

use crate::store::blob::{Blob, Id};
use crate::store::node::{Node, changed_at, mode_of, nanos};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    File,
    Link,
    Dir,
    /// An ignored directory, or a repository's own files: only its presence is known.
    Sealed,
    /// A file whose contents are not kept, because it is too large or unreadable.
    Large,
    /// An untracked directory with too much in it to keep.
    Bulk,
}

const KINDS: [Kind; 6] = [Kind::File, Kind::Link, Kind::Dir, Kind::Sealed, Kind::Large, Kind::Bulk];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) name: Vec<u8>,
    pub(crate) kind: Kind,
    /// Settled when a job first sees the entry, so that editing `.gitignore` makes nothing appear
    /// or vanish.
    pub(crate) ignored: bool,
    pub(crate) mode: u32,
    pub(crate) len: u64,
    /// Changes whenever the entry does. [`UNTRUSTED`] matches nothing.
    pub(super) stamp: u64,
    /// Survives a rename. Zero if unknown, and for a directory that is entered.
    pub(super) identity: u64,
    /// The id and pack offset of a file or symlink that has been read.
    pub(super) contents: Option<(Id, u64)>,
}

/// The stamp of a file that could still change within the tick of its timestamp.
pub(super) const UNTRUSTED: u64 = 0;

impl Entry {
    /// What undo can restore of this entry.
    pub(crate) fn node(&self) -> Option<Node> {
        let blob = self.contents.map(|(id, at)| Blob::new(id, self.len, at));
        match self.kind {
            Kind::File => Some(Node::File { mode: self.mode, blob: blob? }),
            Kind::Link => Some(Node::Link { blob: blob? }),
            Kind::Dir => Some(Node::Dir { mode: self.mode }),
            Kind::Sealed | Kind::Large | Kind::Bulk => None,
        }
    }

    pub(super) fn has_contents(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    /// Whether the two differ in more than timestamps, as far as can be known.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        let is_unkept = matches!(self.kind, Kind::Large | Kind::Bulk);
        self.kind != other.kind
            || self.node() != other.node()
            || (is_unkept && self.stamp != other.stamp)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(out, &self.name);
        out.extend([self.kind as u8, self.ignored.into(), self.contents.is_some().into()]);
        out.extend(self.mode.to_le_bytes());
        out.extend(self.len.to_le_bytes());
        out.extend(self.stamp.to_le_bytes());
        out.extend(self.identity.to_le_bytes());
        if let Some((id, at)) = self.contents {
            out.extend(id.0);
            out.extend(at.to_le_bytes());
        }
    }

    pub(super) fn decode(input: &mut &[u8]) -> Option<Self> {
        let name = take_bytes(input)?.to_vec();
        let [kind, ignored, has_contents] = take(input)?;
        let mode = u32::from_le_bytes(take(input)?);
        let mut number = || take(input).map(u64::from_le_bytes);
        let (len, stamp, identity) = (number()?, number()?, number()?);
        let contents = match has_contents {
            1 => Some((Id(take(input)?), u64::from_le_bytes(take(input)?))),
            _ => None,
        };
        Some(Self {
            name,
            kind: *KINDS.get(usize::from(kind))?,
            ignored: ignored == 1,
            mode,
            len,
            stamp,
            identity,
            contents,
        })
    }
}

/// The entry called `name` in a listing, which is in order of name.
pub(super) fn find<'a>(listing: &'a [Entry], name: &[u8]) -> Option<&'a Entry> {
    listing.binary_search_by(|entry| entry.name.as_slice().cmp(name)).ok().map(|at| &listing[at])
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

pub(super) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(take(input)?);
    input.split_off(..len as usize)
}

pub(super) fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}

pub(super) fn stamp(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().map_or(0, nanos);
    mix([metadata.len(), modified, changed_at(metadata), inode(metadata), mode_of(metadata).into()])
}

pub(super) fn identity(metadata: &Metadata) -> u64 {
    // An inode number alone is reused at once.
    metadata
        .created()
        .ok()
        .filter(|_| cfg!(unix))
        .map_or(0, |born| mix([inode(metadata), nanos(born)]))
}

#[cfg(unix)]
pub(super) fn is_linked_elsewhere(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
pub(super) fn is_linked_elsewhere(_: &Metadata) -> bool {
    false
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(metadata: &Metadata) -> u64 {
    metadata.created().map_or(0, nanos)
}

/// A hash that is the same in every release and never zero, built on SplitMix64's finaliser.
fn mix(values: impl IntoIterator<Item = u64>) -> u64 {
    let round = |hash: u64, value: u64| {
        let x = (hash ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    };
    values.into_iter().fold(0, round).max(1)
}
