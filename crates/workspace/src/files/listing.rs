//! What a directory holds, and what is known of one file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reasonix_base::folders::{self, Folder};

use crate::confine::place::{Link, Place};
use crate::search::walk::is_internal;
use crate::{Error, Result, Workspace};

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Link,
    /// A pipe, socket or device.
    Special,
}

impl From<fs::FileType> for FileKind {
    fn from(kind: fs::FileType) -> Self {
        match kind {
            _ if kind.is_symlink() => Self::Link,
            _ if kind.is_dir() => Self::Directory,
            _ if kind.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}

/// One name in a directory.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: PathBuf,
    pub kind: FileKind,
}

/// One directory's entries, in name order.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The directory.
    pub path: String,
    /// `None` if there were too many to read.
    pub entries: Option<Vec<Entry>>,
}

/// Bounds on the work done for a tree, which don't depend on its size.
#[derive(Clone, Copy, Debug)]
pub struct TreeLimits {
    /// 1 lists the top directory alone.
    pub depth: usize,
    /// The most directories to open.
    pub directories: usize,
    /// The most entries to read from one directory.
    pub width: usize,
    /// No directory is opened after this many entries have been read.
    pub entries: usize,
}

/// Facts about one path.
#[derive(Clone, Debug)]
pub struct Info {
    pub path: String,
    /// For a link, where it leads. The other fields then describe that, if it exists.
    pub link: Option<String>,
    pub kind: FileKind,
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub read_only: bool,
    pub executable: bool,
}

impl Workspace {
    /// Everything in a directory, ignored files included, unless there are more than `width` entries.
    pub fn list(&self, path: &str, width: usize) -> Result<Listing> {
        self.listing(&self.directory(Path::new(path))?, width)
    }

    /// Directories, and whether a limit other than the depth left some out. Ignored files are
    /// omitted; ignored directories are named but not opened.
    ///
    /// The nearest directories come first. Each level costs 1, plus `detour` of the directory's
    /// name.
    pub fn tree(
        &self,
        path: &str,
        limits: TreeLimits,
        detour: fn(&Path) -> usize,
    ) -> Result<(Vec<Listing>, bool)> {
        let top = self.directory(Path::new(path))?;
        let above = self.ignores_above(&top.real);
        let mut pending = BTreeMap::from([((0, top.logical.clone()), (top, above, 1))]);
        let (mut listings, mut read) = (Vec::new(), 0);
        while listings.len() < limits.directories
            && read < limits.entries
            && let Some(((distance, _), (place, ignores, depth))) = pending.pop_first()
        {
            let mut listing = match self.listing(&place, limits.width) {
                Err(_) if depth > 1 => continue,
                listed => listed?,
            };
            read += listing.entries.as_ref().map_or(limits.width, Vec::len);
            let ignores = ignores.with(&place.real);
            if let Some(entries) = &mut listing.entries {
                entries.retain(|entry| {
                    let is_dir = entry.kind == FileKind::Directory;
                    let ignored = ignores.ignores(&place.real.join(&entry.name), is_dir);
                    if is_dir && !ignored && depth < limits.depth && is_worth_opening(&entry.name) {
                        let child = self.below(&place, &entry.name);
                        let order = (distance + 1 + detour(&entry.name), child.logical.clone());
                        pending.insert(order, (child, ignores.clone(), depth + 1));
                    }
                    (is_dir || !ignored) && !is_internal(entry.name.as_os_str())
                });
            }
            listings.push(listing);
        }
        Ok((listings, !pending.is_empty()))
    }

    fn listing(&self, place: &Place, width: usize) -> Result<Listing> {
        let failed = Error::io("list", &place.shown);
        let read: Vec<_> =
            fs::read_dir(&place.real).map_err(failed)?.take(width + 1).flatten().collect();
        // The file system's order is arbitrary, so a partial listing would not be reproducible.
        let entries = (read.len() <= width).then(|| {
            let screened = self.secrets.any_below(&place.real);
            let visible =
                read.iter().filter(|entry| !screened || !self.secrets.hides(&entry.path()));
            let mut entries: Vec<_> = visible
                .filter_map(|entry| {
                    Some(Entry {
                        name: entry.file_name().into(),
                        kind: entry.file_type().ok()?.into(),
                    })
                })
                .collect();
            entries.sort_unstable_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
            entries
        });
        Ok(Listing { path: place.shown.clone(), entries })
    }

    /// Describes a file, a directory or a link.
    pub fn info(&self, path: &str) -> Result<Info> {
        let place = self.locate(Path::new(path), Link::Keep)?;
        let own = place.real.symlink_metadata().map_err(Error::io("inspect", &place.shown))?;
        let target =
            own.is_symlink().then(|| self.locate(Path::new(path), Link::Follow)).transpose()?;
        let metadata =
            target.as_ref().and_then(|target| target.real.metadata().ok()).unwrap_or(own);
        #[cfg(unix)]
        let executable =
            metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
        #[cfg(not(unix))]
        let executable = false;
        Ok(Info {
            path: place.shown,
            link: target.map(|target| target.shown),
            kind: metadata.file_type().into(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
            read_only: metadata.permissions().readonly(),
            executable,
        })
    }
}

/// Dependencies and caches crowd out the project, even where nothing says to ignore them.
fn is_worth_opening(name: &Path) -> bool {
    let folder = folders::by_name(name.as_os_str().as_encoded_bytes());
    !is_internal(name.as_os_str()) && matches!(folder, None | Some(Folder::BuildIfIgnored))
}
