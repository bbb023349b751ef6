//! Where contents are kept: small ones end to end in one file, and each large one in a file named
//! by its hash, so that it can be cloned, linked and deleted.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use reasonix_base::{Context, create_private_dir};

use super::blob::{Blob, Contents, Id, copy_hashing};
use super::node::{has_other_names, stamp_at};
use super::{Change, lock_private, open_private, unique};
use crate::error::{Error, Result};

/// Any number of threads and processes may add to a pack. A torn append is harmless, because an
/// offset is only handed out once its bytes are written.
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
        let lock = lock_private(&self.0)?;
        let mut file = lock.file();
        let at = file.seek(SeekFrom::End(0)).doing("write", &self.0)?;
        let id = copy_hashing(from, len, &mut file).inspect_err(|_| drop(file.set_len(at)));
        Ok(Blob::new(id.doing("save a file's contents in", &self.0)?, len, at))
    }

    pub(crate) fn add(&self, contents: Contents) -> Result<Blob> {
        let Some((source, stamp)) = &contents.source else { return self.keep(&contents.blob) };
        if let Some(blob) = self.find_large(&contents) {
            return Ok(blob);
        }
        let draft = self.draft_of(source)?;
        let mut blob = contents.blob;
        if stamp_at(source) != *stamp {
            blob = Contents::read(&draft, false).doing("read", &draft)?.blob;
        }
        let path = self.large(blob.id);
        fs::rename(&draft, &path).doing("write", &path)?;
        Ok(Blob::new(blob.id, blob.len, Blob::LARGE))
    }

    /// The stored copy of large contents, if there is one.
    pub(crate) fn find_large(&self, contents: &Contents) -> Option<Blob> {
        let Blob { id, len, .. } = contents.blob;
        (contents.is_large() && self.large(id).exists()).then(|| Blob::new(id, len, Blob::LARGE))
    }

    /// Keeps a large file that is about to be deleted by giving it a name here, which takes no
    /// space. If it then stays where it was, the caller must [`Self::detach`] it.
    pub(crate) fn link(&self, contents: &Contents) -> Option<Blob> {
        let ((source, _), path) = (contents.source.as_ref()?, self.large(contents.blob.id));
        create_private_dir(path.parent()?).ok()?;
        fs::hard_link(source, &path).ok()?;
        Some(Blob::new(contents.blob.id, contents.blob.len, Blob::LARGE))
    }

    /// Makes sure that no write under another name can reach a linked file.
    pub(crate) fn detach(&self, blob: &Blob) -> Result<()> {
        let path = self.large(blob.id);
        if path.metadata().is_ok_and(|metadata| has_other_names(&metadata)) {
            fs::rename(self.draft_of(&path)?, &path).doing("write", &path)?;
        }
        Ok(())
    }

    /// Frees large contents that nothing needs.
    pub(crate) fn discard(&self, id: Id) {
        let _ = fs::remove_file(self.large(id));
    }

    /// Stores a blob that is held in memory; any other is returned as it is.
    pub(crate) fn keep(&self, blob: &Blob) -> Result<Blob> {
        match blob.held.as_deref() {
            Some(mut bytes) => self.append(&mut bytes, blob.len),
            None => Ok(blob.clone()),
        }
    }

    /// Stores, in one write, all that `changes` hold in memory.
    pub(crate) fn keep_all(&self, changes: &mut [Change]) -> Result<()> {
        let lock = lock_private(&self.0)?;
        let mut at = lock.file().seek(SeekFrom::End(0)).doing("write", &self.0)?;
        let mut out = BufWriter::with_capacity(64 << 10, lock.file());
        for change in changes {
            change.relocate(|blob| {
                let Some(bytes) = &blob.held else { return Ok(blob.clone()) };
                out.write_all(bytes).doing("save a file's contents in", &self.0)?;
                at += blob.len;
                Ok(Blob::new(blob.id, blob.len, at - blob.len))
            })?;
        }
        Ok(out.flush().doing("save a file's contents in", &self.0)?)
    }

    /// Copies a blob here from another pack. Contents that `from` has discarded stay missing.
    pub(crate) fn import(&self, from: &Self, blob: &Blob) -> Result<Blob> {
        if blob.at == Blob::LARGE {
            let (source, path) = (from.large(blob.id), self.large(blob.id));
            create_private_dir(&self.0.with_file_name("large"))?;
            if source.exists() && !path.exists() && fs::hard_link(&source, &path).is_err() {
                fs::rename(self.draft_of(&source)?, &path).doing("write", &path)?;
            }
        }
        if blob.at == Blob::LARGE || blob.is_hash_only() {
            return Ok(blob.clone());
        }
        let copy = self.append(&mut from.reader(blob)?, blob.len)?;
        from.check(blob, copy.id).map(|()| copy)
    }

    pub(crate) fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_out(blob, &mut bytes, &self.0).map(|()| bytes)
    }

    /// The first `len` bytes of a blob.
    pub(crate) fn start_of(&self, blob: &Blob, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut reader = self.reader(blob)?.take(blob.len.min(len as u64));
        reader.read_to_end(&mut bytes).doing("read", &self.0)?;
        Ok(bytes)
    }

    /// Writes a blob to `out`, which is open on `path`.
    pub(crate) fn write_out(&self, blob: &Blob, out: &mut impl Write, path: &Path) -> Result<()> {
        if blob.at == Blob::LARGE {
            // Not checked against its hash: a program that had a linked file open may have written
            // on, and those bytes are worth more than an error.
            let mut file = File::open(self.large(blob.id)).map_err(|_| self.lacks(blob))?;
            return Ok(io::copy(&mut file, out).map(drop).doing("write", path)?);
        }
        let id = copy_hashing(&mut self.reader(blob)?, blob.len, out).doing("write", path)?;
        self.check(blob, id)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        Ok(open_private(&self.0)?.sync_data().doing("write", &self.0)?)
    }

    /// Makes a large blob durable.
    pub(crate) fn sync_large(&self, blob: &Blob) -> Result<()> {
        let path = self.large(blob.id);
        Ok(open_private(&path)?.sync_data().doing("write", &path)?)
    }

    fn large(&self, id: Id) -> PathBuf {
        self.0.with_file_name("large").join(id.to_string())
    }

    /// A copy of `source` among the large contents; a clone, where the file system can.
    fn draft_of(&self, source: &Path) -> Result<PathBuf> {
        let draft = self.0.with_file_name("large").join(format!("{:016x}.new", unique()));
        let mut from = File::open(source).doing("read", source)?;
        let copied = io::copy(&mut from, &mut open_private(&draft)?);
        copied.inspect_err(|_| drop(fs::remove_file(&draft))).doing("save a copy of", source)?;
        Ok(draft)
    }

    fn reader<'a>(&self, blob: &'a Blob) -> Result<Box<dyn Read + 'a>> {
        if let Some(bytes) = blob.held.as_deref() {
            return Ok(Box::new(bytes));
        }
        match blob.at {
            Blob::ELSEWHERE => Err(self.lacks(blob)),
            Blob::LARGE => {
                Ok(Box::new(File::open(self.large(blob.id)).map_err(|_| self.lacks(blob))?))
            }
            at => {
                let mut file = File::open(&self.0).doing("read", &self.0)?;
                file.seek(SeekFrom::Start(at)).doing("read", &self.0)?;
                Ok(Box::new(file))
            }
        }
    }

    fn check(&self, blob: &Blob, found: Id) -> Result<()> {
        if found == blob.id { Ok(()) } else { Err(self.lacks(blob)) }
    }

    fn lacks(&self, blob: &Blob) -> Error {
        let detail = format!("the contents {} are not in it", blob.id);
        Error::Damaged { path: self.0.clone(), detail }
    }
}
