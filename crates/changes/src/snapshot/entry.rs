//! What a snapshot knows of one name in a directory, and its binary form.

use crate::store::{Blob, Id, Node};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    File,
    Link,
    Dir,
    /// A tool's folder, or a repository's own files: only its presence is known.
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
    pub(crate) stamp: u64,
    /// The id and pack offset of a file or symlink that has been read.
    pub(super) contents: Option<(Id, u64)>,
}

/// The stamp of a file that could still change within the tick of its timestamp.
pub(crate) const UNTRUSTED: u64 = 0;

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
        // The format has a field here that nothing uses.
        out.extend([0; 8]);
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
        let (len, stamp, _) = (number()?, number()?, number()?);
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
