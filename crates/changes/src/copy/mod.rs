//! A copy of a project in which an isolated job works, or a check runs.
//!
//! A command must give the same result there as it would in the project. So a copy has the ignored
//! files too, and holds or shows every folder that tools have filled.

mod ancestors;
mod dates;
mod exposed;
mod fill;
mod mirror;
mod overlay;
mod relocate;
mod reroute;
pub(crate) mod shadow;
mod shared;
mod survey;

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use dates::outdate_builds;
pub(crate) use exposed::Exposed;
use reasonix_base::{Context, create_private_dir, if_present, remove_tree};
pub use reroute::Rerouting;

use crate::error::Result;
use crate::path::resolve;
use crate::store::{clone, unique};
use crate::tree::{DRAFT_PREFIX, Origin, Tree};

/// How a copy gets at the project's dependencies, and at whatever else is too big to copy. Where
/// the file system has clones, nothing is too big, and only mount points still show any folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing<'a> {
    /// The copy has an empty stand-in, over which the sandbox shows the real one. What a command
    /// writes in such a folder ends up in the stand-in.
    MountPoints,
    /// The copy has the folders, and their files are hard links. Only for a sandbox that gives a
    /// linked file bytes of its own before it is written.
    HardLinks {
        /// Holds a mirror of the files that cannot be linked to where they are.
        cache_dir: &'a Path,
    },
    /// Symlinks lead to the real folders. Large builds are left out.
    Links,
}

/// A tree's files as they are now, uncommitted and untracked work included, without `.git` and
/// `.reasonix`.
#[derive(Debug)]
pub struct PrivateCopy {
    /// Where the files are. Without mount points, the path that was asked for is a symlink to this.
    pub root: PathBuf,
    /// The mount points or symlinks, relative to the copy and in order.
    pub shared: Vec<PathBuf>,
    /// Files that could not be read, relative to the project.
    pub left_out: Vec<PathBuf>,
}

impl PrivateCopy {
    /// Copies `source`, a project or a private copy of one, to `dest`, which must be missing or
    /// empty. Other files are written beside `dest`, under names that start with its own.
    pub fn create(source: &Path, dest: &Path, sharing: Sharing) -> Result<Self> {
        Self::make(source, dest, sharing, None)
    }

    /// The same, but the files of a large tree are hard links to one frozen mirror in `cache_dir`.
    /// Only for a sandbox that gives a linked file bytes of its own before it is written.
    pub fn create_linked(
        source: &Path,
        dest: &Path,
        sharing: Sharing,
        cache_dir: &Path,
    ) -> Result<Self> {
        Self::make(source, dest, sharing, Some(&resolve(cache_dir)))
    }

    /// Deletes the copy that was made at `dest`, and what is beside it. No other link is followed,
    /// and a missing copy is no error.
    pub fn remove(dest: &Path) -> Result<()> {
        let origin = Origin::path(&resolve(dest));
        if_present(fs::remove_file(&origin)).doing("remove", &origin)?;
        remove_tree(dest)?;
        Ok(remove_tree(&ancestors::folder_of(dest))?)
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

    fn make(source: &Path, dest: &Path, sharing: Sharing, cache: Option<&Path>) -> Result<Self> {
        create_private_dir(dest)?;
        if fs::read_dir(dest).doing("list", dest)?.next().is_some() {
            Err(io::ErrorKind::DirectoryNotEmpty).doing("copy the project to", dest)?;
        }
        let dest = resolve(dest);
        let beside = ancestors::folder_of(&dest);
        let own_dirs: Vec<&Path> = [&*dest, &beside].into_iter().chain(cache).collect();
        let source = Tree::open(source, &own_dirs)?;
        let is_mounted = sharing == Sharing::MountPoints;
        let root = if is_mounted { Ok(dest.clone()) } else { root_at(&source.project, &dest) };
        root.and_then(|root| fill::fill(&source, &root, sharing, cache))
            .inspect_err(|_| drop(Self::remove(&dest)))
    }
}

/// Makes the empty root of a copy that commands see at a path of its own.
fn root_at(project: &Path, dest: &Path) -> Result<PathBuf> {
    if cfg!(windows) { Ok(dest.to_owned()) } else { ancestors::nest(project, dest) }
}

/// Copies a file with its mode and time, so that build tools see nothing new. It is a clone where
/// the file system can make one.
pub fn copy_file(from: &Path, metadata: &Metadata, to: &Path) -> io::Result<()> {
    make_like(&clone::copy(from, to)?, metadata)
}

/// Makes a file with these contents, and the mode and time of `metadata`.
fn write_like(contents: &mut impl io::Read, metadata: &Metadata, to: &Path) -> io::Result<()> {
    let mut file = File::create_new(to)?;
    io::copy(contents, &mut file)?;
    make_like(&file, metadata)
}

fn make_like(file: &File, metadata: &Metadata) -> io::Result<()> {
    file.set_modified(metadata.modified()?)?;
    file.set_permissions(metadata.permissions())
}

/// Replaces a file of a copy with what `write` makes, and leaves its other names as they are.
fn replace(
    copy: &Tree,
    place: &Path,
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    // Beside the copy, since the file's own directory may be read-only or being listed.
    let draft = copy.root.with_file_name(format!("{DRAFT_PREFIX}{:016x}", unique()));
    write(&draft)
        .and_then(|()| fs::rename(&draft, place))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Gives a file of a copy bytes of its own, if it is a hard link.
fn unshare(copy: &Tree, place: &Path) -> io::Result<()> {
    match if_present(place.symlink_metadata())?.filter(crate::store::node::has_other_names) {
        Some(metadata) => replace(copy, place, |draft| copy_file(place, &metadata, draft)),
        None => Ok(()),
    }
}
