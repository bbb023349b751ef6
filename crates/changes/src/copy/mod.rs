//! A copy of a project in which an isolated job works.

mod mirror;
mod shared;

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use mirror::Mirror;
use reasonix_base::{Context, create_private_dir, if_present, remove_tree};

use crate::error::Result;
use crate::parallel;
use crate::path::{RelPath, resolve};
use crate::snapshot::{self, Entry, Kind};
use crate::store::FolderKind;
use crate::store::node::{self, set_mode, symlink};
use crate::tree::{Origin, Tree};

/// Larger files are left out of a copy, if they are ignored and if they are not.
const MAX_IGNORED_BYTES: u64 = 32 << 20;
const MAX_OTHER_BYTES: u64 = 1 << 30;
/// Up to this many files are always copied. A few programs, such as gzip, refuse a hard link.
const MAX_UNLINKED_FILES: usize = 2_000;

/// How a copy gets at the project's dependencies and other folders that are too big to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Each is an empty directory, over which the sandbox shows the real one.
    MountPoints,
    /// Each leads to the real one by symlinks, except build outputs, which are left out.
    Links,
}

/// A tree's files as they are now, uncommitted and untracked work included, without `.git` and
/// `.reasonix`.
#[derive(Debug)]
pub struct PrivateCopy {
    /// The mount points or links, relative to the copy and in order. A tracker never counts them.
    pub shared: Vec<PathBuf>,
    /// Files that were too large to copy, or unreadable; relative to the project.
    pub left_out: Vec<PathBuf>,
}

impl PrivateCopy {
    /// Copies `source`, a project or a private copy of one, to `dest`, which must be missing or
    /// empty. A small file is also written beside `dest`.
    pub fn create(source: &Path, dest: &Path, sharing: Sharing) -> Result<Self> {
        Self::make(source, dest, sharing, None)
    }

    /// The same, but the files of a large tree are hard links to one frozen mirror in `cache_dir`.
    /// Every command in such a copy must be observed by a [`Tracker`](crate::Tracker), which
    /// replaces a link with a copy before it is written.
    pub fn create_linked(
        source: &Path,
        dest: &Path,
        sharing: Sharing,
        cache_dir: &Path,
    ) -> Result<Self> {
        Self::make(source, dest, sharing, Some(cache_dir))
    }

    /// Deletes a copy, and the file beside it. Links are not followed, and a missing copy is no
    /// error.
    pub fn remove(copy: &Path) -> Result<()> {
        let origin = Origin::path(&resolve(copy));
        remove_tree(copy)?;
        if_present(fs::remove_file(&origin)).doing("remove", &origin)?;
        Ok(())
    }

    /// Lets git in the copy find the project's repository. Only for commands that cannot write there.
    pub fn link_repository(project: &Path, copy: &Path) -> Result<()> {
        let (git, link) = (project.join(".git"), copy.join(".git"));
        let text = if git.is_dir() {
            Some([b"gitdir: ", git.as_os_str().as_encoded_bytes(), b"\n"].concat())
        } else {
            if_present(fs::read(&git)).doing("read", &git)?
        };
        Ok(text.map_or(Ok(()), |text| fs::write(&link, text)).doing("write", &link)?)
    }

    fn make(
        source: &Path,
        dest: &Path,
        sharing: Sharing,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        create_private_dir(dest)?;
        if fs::read_dir(dest).doing("list", dest)?.next().is_some() {
            Err(io::ErrorKind::DirectoryNotEmpty).doing("copy the project to", dest)?;
        }
        let (dest, cache_dir) = (resolve(dest), cache_dir.map(resolve));
        let own_dirs: Vec<&Path> =
            [Some(&*dest), cache_dir.as_deref()].into_iter().flatten().collect();
        Self::fill(&Tree::open(source, &own_dirs)?, &dest, sharing, cache_dir.as_deref())
            .inspect_err(|_| drop(Self::remove(&dest)))
    }

    fn fill(
        source: &Tree,
        dest: &Path,
        sharing: Sharing,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        let listings = snapshot::survey(source)?;
        let entries = listings.iter().flat_map(|listing| {
            listing.new.iter().map(|entry| (listing.dir.join(&entry.name), entry))
        });
        let (mut files, mut dirs, mut own_folders) = (Vec::new(), Vec::new(), Vec::new());
        let mut shared = source.origin.as_ref().map_or_else(BTreeSet::new, |it| it.shared.clone());
        for (path, entry) in entries.filter(|(path, _)| !path.is_reserved()) {
            match entry.kind {
                Kind::File | Kind::Link | Kind::Large => files.push((path, entry)),
                Kind::Dir => {
                    let to = path.under(dest);
                    fs::create_dir(&to).doing("create", &to)?;
                    dirs.push((to, entry.mode));
                }
                Kind::Sealed | Kind::Bulk => match source.folder_kind(&path, entry.ignored) {
                    Some(FolderKind::Cache) => {}
                    Some(FolderKind::Build | FolderKind::Output)
                        if sharing == Sharing::Links || source.is_copy() => {}
                    // The job made this one in its copy, so the project has none to show.
                    _ if source.is_copy() => own_folders.push(path),
                    _ => shared.extend([path]),
                },
            }
        }
        shared.retain(|dir| node::is_reachable(dest, dir));
        shared.iter().try_for_each(|dir| shared::show(&source.project, dest, dir, sharing))?;
        own_folders.iter().try_for_each(|dir| copy_folder(&source.root, dest, dir))?;

        let mirror = match cache_dir {
            Some(cache_dir) if files.len() > MAX_UNLINKED_FILES => {
                Some(Mirror::open(cache_dir, source)?)
            }
            _ => None,
        };
        mirror.iter().for_each(|mirror| mirror.keep_only(&files));
        let copy = |(path, entry): (RelPath, &Entry)| {
            let from = path.under(&source.root);
            let is_copied = copy_entry(&path, entry, &from, &path.under(dest), mirror.as_ref());
            Ok((!is_copied.doing("copy", &from)?).then(|| path.to_path()))
        };
        let mut left_out: Vec<_> = parallel::map(files, copy)?.into_iter().flatten().collect();
        left_out.sort();
        for (dir, mode) in dirs.iter().rev() {
            set_mode(dir, *mode).doing("set the mode of", dir)?;
        }
        let copy = Self { shared: shared.iter().map(RelPath::to_path).collect(), left_out };
        Origin::new(source.project.clone(), shared, mirror.is_some()).save(dest).map(|()| copy)
    }
}

/// False means that the file was left out.
fn copy_entry(
    path: &RelPath,
    entry: &Entry,
    from: &Path,
    to: &Path,
    mirror: Option<&Mirror>,
) -> io::Result<bool> {
    let Some(metadata) = if_present(from.symlink_metadata())? else { return Ok(true) };
    if metadata.is_symlink() {
        return symlink(&from.read_link()?, to).map(|()| true);
    }
    if entry.len > if entry.ignored { MAX_IGNORED_BYTES } else { MAX_OTHER_BYTES } {
        return Ok(false);
    }
    if mirror.is_some_and(|mirror| mirror.link(path, entry, from, &metadata, to).is_some()) {
        return Ok(true);
    }
    match copy_file(from, &metadata, to) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        copied => copied.map(|()| true),
    }
}

/// Copies a file with its mode and time, so that build tools see nothing new. It is a clone where
/// the file system can make one.
pub(crate) fn copy_file(from: &Path, metadata: &Metadata, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut file = File::create_new(to)?;
    io::copy(&mut source, &mut file)?;
    file.set_modified(metadata.modified()?)?;
    file.set_permissions(metadata.permissions())
}

fn copy_folder(source: &Path, dest: &Path, dir: &RelPath) -> Result<()> {
    for path in [dir.clone()].into_iter().chain(node::descendants(source, dir)?) {
        let (from, to) = (path.under(source), path.under(dest));
        let copy = |metadata: Metadata| match metadata.file_type() {
            kind if kind.is_dir() => fs::create_dir(&to),
            kind if kind.is_symlink() => symlink(&from.read_link()?, &to),
            kind if kind.is_file() => copy_file(&from, &metadata, &to),
            _ => Ok(()),
        };
        from.symlink_metadata().and_then(copy).doing("copy", &from)?;
    }
    Ok(())
}
