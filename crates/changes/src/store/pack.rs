//! Where contents are kept: small ones end to end in one file, and each large one in a file named
//! by its hash, so that it can be cloned, linked and deleted.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use reasonix_base::{Context, create_private_dir, private_file};

use super::blob::{Blob, Contents, Id, copy_hashing};
use super::node::{has_other_names, stamp_at};
use super::{Change, clone, lock_private, open_private, unique};
use crate::error::{Error, Result};

/// Any number of threads and processes may add to a pack. A torn append is harmless, because an
/// offset is only handed out once its bytes are written.
#[derive(Clone, Debug)]
pub(crate) struct Pack(Arc<Path>);

impl Pack {
    pub(crate) fn in_dir(dir: &Path) -> Self {
        Self(dir.join("contents.pack").into())
    }

    /// Appends the next `len` bytes of `from`.
    fn append(&self, from: &mut dyn Read, len: u64) -> Result<Blob> {
        let lock = lock_private(&self.0)?;
        let mut file = lock.file();
        let at = file.seek(SeekFrom::End(0)).doing("write", &self.0)?;
        let id = copy_hashing(from, len, &mut file).inspect_err(|_| drop(file.set_len(at)));
        Ok(self.blob(id.doing("save a file's contents in", &self.0)?, len, at))
    }

    pub(crate) fn add(&self, contents: Contents) -> Result<Blob> {
        let Some((source, _)) = &contents.source else { return self.keep(&contents.blob) };
        match self.find_large(&contents) {
            Some(blob) => Ok(blob),
            None => self.adopt(&self.draft_of(source)?, &contents),
        }
    }

    /// Adds large contents only if that takes no space, as they can be cloned.
    pub(crate) fn add_clone(&self, contents: &Contents) -> Result<Option<Blob>> {
        let Some((source, _)) = &contents.source else { return Ok(None) };
        let draft = self.new_draft()?;
        clone::clone(source, &draft).ok().map(|_| self.adopt(&draft, contents)).transpose()
    }

    /// Names a copy of large contents by its hash, which is taken again if the source has changed.
    fn adopt(&self, draft: &Path, Contents { blob, source }: &Contents) -> Result<Blob> {
        let is_same = source.as_ref().is_some_and(|(source, stamp)| stamp_at(source) == *stamp);
        let Blob { id, len, .. } = match is_same {
            true => blob.clone(),
            false => Contents::read(draft, false).doing("read", draft)?.blob,
        };
        let path = self.large(id);
        fs::rename(draft, &path).doing("write", &path)?;
        Ok(self.blob(id, len, Blob::LARGE))
    }

    /// The stored copy of large contents, if there is one.
    pub(crate) fn find_large(&self, contents: &Contents) -> Option<Blob> {
        let Blob { id, len, .. } = contents.blob;
        (contents.is_large() && self.large(id).exists()).then(|| self.blob(id, len, Blob::LARGE))
    }

    /// Keeps a large file that is about to be deleted by giving it a name here, which takes no
    /// space. If it then stays where it was, the caller must [`Self::detach`] it.
    pub(crate) fn link(&self, contents: &Contents) -> Option<Blob> {
        let ((source, _), path) = (contents.source.as_ref()?, self.large(contents.blob.id));
        create_private_dir(path.parent()?).ok()?;
        fs::hard_link(source, &path).ok()?;
        Some(self.blob(contents.blob.id, contents.blob.len, Blob::LARGE))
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

    /// The same blob, with its offset taken to be in this pack.
    pub(crate) fn claim(&self, blob: &Blob) -> Blob {
        Blob { home: Some(self.0.clone()), ..blob.clone() }
    }

    /// The same for both sides of a change that was read from a file beside this pack.
    pub(crate) fn claim_change(&self, change: &mut Change) {
        let _ = change.relocate(|blob| Ok(self.claim(blob)));
    }

    /// Stores a blob that is in memory or in another pack. Contents that the other pack has
    /// discarded stay missing.
    pub(crate) fn keep(&self, blob: &Blob) -> Result<Blob> {
        if !self.lacks(blob) {
            return Ok(blob.clone());
        }
        let (Blob::LARGE, Some(home)) = (blob.at, &blob.home) else {
            let copy = self.append(&mut blob.reader()?, blob.len)?;
            return blob.check(copy.id).map(|()| copy);
        };
        let (source, path) = (Self(home.clone()).large(blob.id), self.large(blob.id));
        create_private_dir(&self.0.with_file_name("large"))?;
        if source.exists() && !path.exists() && fs::hard_link(&source, &path).is_err() {
            fs::rename(self.draft_of(&source)?, &path).doing("write", &path)?;
        }
        Ok(self.claim(blob))
    }

    /// [Keeps](Self::keep) all that `changes` refer to, with one write for the small contents.
    pub(crate) fn keep_all<'a>(
        &self,
        changes: impl IntoIterator<Item = &'a mut Change>,
    ) -> Result<()> {
        let lock = lock_private(&self.0)?;
        let mut end = lock.file().seek(SeekFrom::End(0)).doing("write", &self.0)?;
        let mut out = BufWriter::with_capacity(64 << 10, lock.file());
        let mut offsets = HashMap::new();
        for change in changes {
            change.relocate(|blob| {
                if !self.lacks(blob) || blob.at == Blob::LARGE {
                    return self.keep(blob);
                }
                let at = *offsets.entry(blob.id).or_insert(end);
                if at == end {
                    blob.write_out(&mut out, &self.0)?;
                    end += blob.len;
                }
                Ok(self.blob(blob.id, blob.len, at))
            })?;
        }
        Ok(out.flush().doing("save a file's contents in", &self.0)?)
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
        let draft = self.new_draft()?;
        let copied = clone::copy(source, &draft);
        copied.inspect_err(|_| drop(fs::remove_file(&draft))).doing("save a copy of", source)?;
        Ok(draft)
    }

    fn new_draft(&self) -> Result<PathBuf> {
        let dir = self.0.with_file_name("large");
        create_private_dir(&dir)?;
        Ok(dir.join(format!("{:016x}.new", unique())))
    }

    fn blob(&self, id: Id, len: u64, at: u64) -> Blob {
        self.claim(&Blob::new(id, len, at))
    }

    /// Whether the contents are to be had, but not from here.
    fn lacks(&self, blob: &Blob) -> bool {
        !blob.is_hash_only() && (blob.held.is_some() || blob.home.as_ref() != Some(&self.0))
    }
}

impl Blob {
    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_out(&mut bytes, self.place()).map(|()| bytes)
    }

    /// The first `len` bytes.
    pub(crate) fn start(&self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut reader = self.reader()?.take(self.len.min(len as u64));
        reader.read_to_end(&mut bytes).doing("read", self.place())?;
        Ok(bytes)
    }

    /// Makes the private file `draft` with these contents, on its way to `path`.
    pub(crate) fn write_new(&self, draft: &Path, path: &Path) -> Result<File> {
        if let (None, Self::LARGE, Some(pack)) = (&self.held, self.at, &self.home) {
            let source = Pack(pack.clone()).large(self.id);
            if source.exists() {
                return Ok(clone::copy(&source, draft).doing("write", path)?);
            }
        }
        let mut file = private_file().create_new(true).open(draft).doing("write", path)?;
        self.write_out(&mut file, path).map(|()| file)
    }

    /// Writes the contents to `out`, which is open on `path`.
    pub(crate) fn write_out(&self, out: &mut impl Write, path: &Path) -> Result<()> {
        if let Some(bytes) = &self.held {
            return Ok(out.write_all(bytes).doing("write", path)?);
        }
        if self.at == Self::LARGE {
            // Not checked against its hash: a program that had a linked file open may have written
            // on, and those bytes are worth more than an error.
            return Ok(io::copy(&mut self.open()?, out).map(drop).doing("write", path)?);
        }
        self.check(copy_hashing(&mut self.open()?, self.len, out).doing("write", path)?)
    }

    fn reader(&self) -> Result<Box<dyn Read + '_>> {
        Ok(match self.held.as_deref() {
            Some(bytes) => Box::new(bytes),
            None => Box::new(self.open()?),
        })
    }

    /// The file that has the contents, at their start.
    fn open(&self) -> Result<File> {
        match (&self.home, self.at) {
            (None, _) | (_, Self::ELSEWHERE) => Err(self.lost()),
            (Some(pack), Self::LARGE) => {
                File::open(Pack(pack.clone()).large(self.id)).map_err(|_| self.lost())
            }
            (Some(path), at) => {
                let mut file = File::open(path).doing("read", path)?;
                file.seek(SeekFrom::Start(at)).doing("read", path)?;
                Ok(file)
            }
        }
    }

    fn check(&self, found: Id) -> Result<()> {
        if found == self.id { Ok(()) } else { Err(self.lost()) }
    }

    fn place(&self) -> &Path {
        self.home.as_deref().unwrap_or(Path::new("the store"))
    }

    fn lost(&self) -> Error {
        let detail = format!("the contents {} are not in it", self.id);
        Error::Damaged { path: self.place().to_owned(), detail }
    }
}
