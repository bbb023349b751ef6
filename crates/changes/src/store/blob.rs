//! File contents, named by hash.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::node::stamp;

/// Larger contents are streamed, and stored in a file of their own.
pub(crate) const MAX_SMALL_BYTES: u64 = 256 << 10;

/// The id that git gives these raw bytes, so that we can tell which contents the user's repository has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Id(pub(crate) [u8; 20]);

impl Id {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(hasher(bytes.len() as u64).chain_update(bytes).finalize().into())
    }

    pub(crate) fn parse(hex: &[u8]) -> Option<Self> {
        let digit = |at: usize| char::from(hex[at]).to_digit(16).map(|value| value as u8);
        let mut id = (hex.len() == 40).then_some([0; 20])?;
        for (index, byte) in id.iter_mut().enumerate() {
            *byte = digit(2 * index)? << 4 | digit(2 * index + 1)?;
        }
        Some(Self(id))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Self::parse(hex.as_bytes()).ok_or("expected 40 hexadecimal digits")
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

fn hasher(len: u64) -> Sha1 {
    Sha1::new_with_prefix(format!("blob {len}\0"))
}

/// Copies `len` bytes and returns their id. If `from` ends early, the id matches no contents.
pub(super) fn copy_hashing(from: &mut dyn Read, len: u64, to: &mut dyn Write) -> io::Result<Id> {
    let (mut hash, mut from) = (hasher(len), from.take(len));
    let mut buffer = vec![0; len.min(64 << 10) as usize];
    while let count @ 1.. = from.read(&mut buffer)? {
        hash.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    Ok(Id(hash.finalize().into()))
}

/// Some contents and where they are. Two blobs are equal when their bytes are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub(crate) id: Id,
    pub(crate) len: u64,
    /// The offset in a pack, [`Blob::ELSEWHERE`] or [`Blob::LARGE`].
    pub(crate) at: u64,
    /// Bytes that are in no pack yet, such as the result of a merge.
    #[serde(skip)]
    pub(super) held: Option<Arc<[u8]>>,
    /// The file of the pack that `at` refers to. On disk that is always the pack beside the file that names it.
    #[serde(skip)]
    pub(super) home: Option<Arc<Path>>,
}

impl Blob {
    /// The offset of contents that no pack holds.
    pub(crate) const ELSEWHERE: u64 = u64::MAX;
    /// The offset of contents that are in a file beside the pack.
    pub(crate) const LARGE: u64 = u64::MAX - 1;

    pub(crate) fn new(id: Id, len: u64, at: u64) -> Self {
        Self { id, len, at, held: None, home: None }
    }

    /// Whether only the hash is known.
    pub(crate) fn is_hash_only(&self) -> bool {
        self.at == Self::ELSEWHERE && self.held.is_none()
    }

    pub(crate) fn hash_only(&self) -> Self {
        Self::new(self.id, self.len, Self::ELSEWHERE)
    }

    pub(crate) fn holding(bytes: Vec<u8>) -> Self {
        Self {
            id: Id::of(&bytes),
            len: bytes.len() as u64,
            at: Self::ELSEWHERE,
            held: Some(bytes.into()),
            home: None,
        }
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// The hashed contents of a file or the target of a symlink, ready to be added to a pack.
pub(crate) struct Contents {
    /// Holds the bytes, if they are small.
    pub(crate) blob: Blob,
    /// Where larger ones can be read again, and the stamp that the file had when it was hashed.
    pub(super) source: Option<(PathBuf, u64)>,
}

impl Contents {
    pub(crate) fn read(path: &Path, is_link: bool) -> io::Result<Self> {
        if is_link {
            let target = path.read_link()?.into_os_string().into_encoded_bytes();
            return Ok(Self { blob: Blob::holding(target), source: None });
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        let len = metadata.len();
        if len <= MAX_SMALL_BYTES {
            let mut bytes = Vec::with_capacity(len as usize);
            file.take(len).read_to_end(&mut bytes)?;
            return Ok(Self { blob: Blob::holding(bytes), source: None });
        }
        let blob = Blob::new(copy_hashing(&mut file, len, &mut io::sink())?, len, Blob::ELSEWHERE);
        Ok(Self { blob, source: Some((path.to_owned(), stamp(&metadata))) })
    }

    pub(crate) fn is_large(&self) -> bool {
        self.source.is_some()
    }
}
