//! File contents, named by hash and kept in append-only packs.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::error::{Context, Error, Result};
use crate::store::lock::{Locked, open_private};

/// Larger files are streamed.
const IN_MEMORY: u64 = 256 << 10;

/// The id that git gives these raw bytes, so that a snapshot can borrow from the user's repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Copies exactly `len` bytes and returns their id.
fn copy_hashing(from: &mut dyn Read, len: u64, to: &mut dyn Write) -> io::Result<Id> {
    let mut hash = hasher(len);
    let mut buffer = vec![0; len.min(64 << 10) as usize];
    let mut left = len;
    while left > 0 {
        let chunk = &mut buffer[..left.min(64 << 10) as usize];
        from.read_exact(chunk)?;
        hash.update(&*chunk);
        to.write_all(chunk)?;
        left -= chunk.len() as u64;
    }
    Ok(Id(hash.finalize().into()))
}

/// Some contents and where they are. Two blobs are equal when their bytes are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub(crate) id: Id,
    pub(crate) len: u64,
    /// The offset in a pack, or [`Blob::ELSEWHERE`].
    pub(crate) at: u64,
    /// Bytes that are in no pack yet, such as the result of a merge.
    #[serde(skip)]
    held: Option<Arc<[u8]>>,
}

impl Blob {
    /// The offset of contents that no pack holds.
    pub(crate) const ELSEWHERE: u64 = u64::MAX;

    pub(crate) fn new(id: Id, len: u64, at: u64) -> Self {
        Self { id, len, at, held: None }
    }

    pub(crate) fn holding(bytes: Vec<u8>) -> Self {
        Self {
            id: Id::of(&bytes),
            len: bytes.len() as u64,
            at: Self::ELSEWHERE,
            held: Some(bytes.into()),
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
    pub(crate) blob: Blob,
    /// Where to read them again, when they are too large to hold.
    file: Option<File>,
}

impl Contents {
    pub(crate) fn read(path: &Path, is_link: bool) -> io::Result<Self> {
        if is_link {
            let target = path.read_link()?.into_os_string().into_encoded_bytes();
            return Ok(Self { blob: Blob::holding(target), file: None });
        }
        let mut file = File::open(path)?;
        let len = file.metadata()?.len();
        if len <= IN_MEMORY {
            let mut bytes = Vec::with_capacity(len as usize);
            file.take(len).read_to_end(&mut bytes)?;
            return Ok(Self { blob: Blob::holding(bytes), file: None });
        }
        let id = copy_hashing(&mut file, len, &mut io::sink())?;
        file.rewind()?;
        Ok(Self { blob: Blob::new(id, len, Blob::ELSEWHERE), file: Some(file) })
    }
}

/// Contents laid end to end in one file. Any number of threads and processes may append. A torn
/// append is harmless, because an offset is only handed out once its bytes are written.
#[derive(Clone, Debug)]
pub(crate) struct Pack(PathBuf);

impl Pack {
    pub(crate) fn in_dir(dir: &Path) -> Self {
        Self(dir.join("contents.pack"))
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Appends the next `len` bytes of `from`.
    pub(crate) fn append(&self, from: &mut dyn Read, len: u64) -> Result<Blob> {
        let locked = Locked::open(&self.0)?;
        let mut file = &locked.0;
        let at = file.seek(SeekFrom::End(0)).doing("write", &self.0)?;
        let id = copy_hashing(from, len, &mut file).inspect_err(|_| drop(file.set_len(at)));
        Ok(Blob::new(id.doing("save a file's contents in", &self.0)?, len, at))
    }

    pub(crate) fn add(&self, contents: Contents) -> Result<Blob> {
        match contents.file {
            Some(mut file) => self.append(&mut file, contents.blob.len),
            None => self.keep(&contents.blob),
        }
    }

    /// Stores a blob that is held in memory; one that is here already is returned as it is.
    pub(crate) fn keep(&self, blob: &Blob) -> Result<Blob> {
        blob.held
            .as_deref()
            .map_or_else(|| Ok(blob.clone()), |mut bytes| self.append(&mut bytes, blob.len))
    }

    /// Copies a blob here from another pack.
    pub(crate) fn import(&self, from: &Self, blob: &Blob) -> Result<Blob> {
        let copy = self.append(&mut from.reader(blob)?, blob.len)?;
        from.check(blob, copy.id).map(|()| copy)
    }

    pub(crate) fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let id =
            copy_hashing(&mut self.reader(blob)?, blob.len, &mut bytes).doing("read", &self.0)?;
        self.check(blob, id).map(|()| bytes)
    }

    /// Enough of a blob's start to tell text from binary data.
    pub(crate) fn sample(&self, blob: &Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let len = blob.len.min(crate::diff::text::SAMPLE as u64);
        self.reader(blob)?.take(len).read_to_end(&mut bytes).doing("read", &self.0)?;
        Ok(bytes)
    }

    /// Writes a blob to `file`, which is open on `path`.
    pub(crate) fn extract(&self, blob: &Blob, file: &File, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(file);
        let id = copy_hashing(&mut self.reader(blob)?, blob.len, &mut out).doing("write", path)?;
        out.flush().doing("write", path)?;
        self.check(blob, id)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        open_private(&self.0)?.sync_data().doing("write", &self.0)
    }

    fn reader<'a>(&self, blob: &'a Blob) -> Result<Box<dyn Read + 'a>> {
        if let Some(bytes) = blob.held.as_deref() {
            return Ok(Box::new(bytes));
        }
        if blob.at.saturating_add(blob.len) > self.len() {
            return Err(self.lacks(blob));
        }
        let mut file = File::open(&self.0).doing("read", &self.0)?;
        file.seek(SeekFrom::Start(blob.at)).doing("read", &self.0)?;
        Ok(Box::new(file))
    }

    fn check(&self, blob: &Blob, found: Id) -> Result<()> {
        if found == blob.id { Ok(()) } else { Err(self.lacks(blob)) }
    }

    fn lacks(&self, blob: &Blob) -> Error {
        Error::Damaged {
            path: self.0.clone(),
            detail: format!("the contents {} are not in it", blob.id),
        }
    }
}
