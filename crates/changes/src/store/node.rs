//! What can be at a path, and reading it from disk.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use reasonix_base::symlink;
use reasonix_base::{Context, Spellings, if_present};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::path::RelPath;
use crate::store::blob::{Blob, Contents};

/// A file, a symlink or a directory. `Option<Node>` is the whole state of a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Node {
    File { mode: u32, blob: Blob },
    Link { blob: Blob },
    Dir { mode: u32 },
}

impl Node {
    /// Reads `path` without following it; `store` decides where its contents go. Sockets and the
    /// like are `None`.
    pub(crate) fn read(
        path: &Path,
        store: impl FnOnce(Contents) -> Result<Blob>,
    ) -> Result<Option<Self>> {
        let Some(metadata) = if_present(path.symlink_metadata()).doing("inspect", path)? else {
            return Ok(None);
        };
        let mode = mode_of(&metadata);
        if !metadata.is_file() && !metadata.is_symlink() {
            return Ok(metadata.is_dir().then_some(Self::Dir { mode }));
        }
        let blob = store(Contents::read(path, metadata.is_symlink()).doing("read", path)?)?;
        Ok(Some(if metadata.is_symlink() {
            Self::Link { blob }
        } else {
            Self::File { mode, blob }
        }))
    }

    pub(crate) fn blob(&self) -> Option<&Blob> {
        match self {
            Self::File { blob, .. } | Self::Link { blob } => Some(blob),
            Self::Dir { .. } => None,
        }
    }

    /// The same node, with its contents wherever `relocate` puts them.
    pub(crate) fn moved(&self, relocate: impl FnOnce(&Blob) -> Result<Blob>) -> Result<Self> {
        Ok(match self {
            Self::File { mode, blob } => Self::File { mode: *mode, blob: relocate(blob)? },
            Self::Link { blob } => Self::Link { blob: relocate(blob)? },
            Self::Dir { .. } => self.clone(),
        })
    }
}

pub(crate) fn is_dir(state: &Option<Node>) -> bool {
    matches!(state, Some(Node::Dir { .. }))
}

pub(crate) fn is_program(state: &Option<Node>) -> bool {
    matches!(state, Some(Node::File { mode, .. }) if is_executable(*mode))
}

pub(crate) fn is_executable(mode: u32) -> bool {
    mode & 0o111 != 0
}

/// The state as a diff sees it: a directory is no file.
pub(crate) fn as_file(state: &Option<Node>) -> Option<&Node> {
    state.as_ref().filter(|node| node.blob().is_some())
}

/// Whether `path` can be reached from `tree` through real directories alone.
pub(crate) fn is_reachable(tree: &Path, path: &RelPath) -> bool {
    path.ancestors().all(|dir| is_real_dir(&dir.under(tree)))
}

/// Whether a look at `path` shows that very path: no symlink is on the way, and no part of it finds
/// something of another spelling. If not, nothing is at `path`.
pub(crate) fn is_literal(tree: &Path, path: &RelPath, spellings: &Spellings) -> bool {
    is_reachable(tree, path) && path.as_listed(tree, spellings) == *path
}

pub(crate) fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// The paths directly inside `dir`.
pub(crate) fn children(tree: &Path, dir: &RelPath) -> Result<Vec<RelPath>> {
    let path = dir.under(tree);
    let entries = fs::read_dir(&path).doing("list", &path)?;
    entries
        .map(|entry| Ok(dir.join(entry.doing("list", &path)?.file_name().as_encoded_bytes())))
        .collect()
}

/// Everything below `top`, each directory before its contents. Symlinks are not followed.
pub(crate) fn descendants(tree: &Path, top: &RelPath) -> Result<Vec<RelPath>> {
    let (mut found, mut dirs) = (Vec::new(), vec![top.clone()]);
    while let Some(dir) = dirs.pop() {
        if is_real_dir(&dir.under(tree)) {
            let inside = children(tree, &dir)?;
            found.extend_from_slice(&inside);
            dirs.extend(inside);
        }
    }
    Ok(found)
}

pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777;
    #[cfg(not(unix))]
    return if metadata.permissions().readonly() { 0o444 } else { 0o644 };
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
    #[cfg(not(unix))]
    let permissions = {
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        permissions
    };
    fs::set_permissions(path, permissions)
}

/// Nanoseconds since 1970.
pub(crate) fn nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// When the entry last changed in any way. On Unix no program can set this back.
pub(crate) fn changed_at(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime() as u64)
            .wrapping_mul(1_000_000_000)
            .wrapping_add(metadata.ctime_nsec() as u64)
    }
    #[cfg(not(unix))]
    metadata.modified().map_or(0, nanos)
}

/// Whether a file with this timestamp could be written again and keep it, as timestamps tick
/// coarsely. A time in whole hundredths suggests a file system that counts in seconds.
pub(crate) fn is_recent(time: u64) -> bool {
    const MILLISECOND: u64 = 1_000_000;
    let tick = if time.is_multiple_of(10 * MILLISECOND) { 2_100 } else { 50 };
    time.saturating_add(tick * MILLISECOND) > now()
}

/// Changes whenever the entry does, unless twice within a tick of the file system's clock. Never
/// zero.
pub fn stamp(metadata: &Metadata) -> u64 {
    // SplitMix64's finaliser, since stamps are stored and must be the same in every release.
    let round = |hash: u64, value: u64| {
        let x = (hash ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    };
    let (modified, mode) = (metadata.modified().map_or(0, nanos), mode_of(metadata).into());
    let values = [metadata.len(), modified, changed_at(metadata), inode(metadata), mode];
    values.into_iter().fold(0, round).max(1)
}

/// Unlike a full stamp, this stays the same when the file only gains a hard link or a new mode.
pub(crate) fn contents_stamp(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().map_or(0, nanos);
    modified ^ inode(metadata).rotate_left(20) ^ metadata.len().rotate_left(40)
}

/// The stamp of what is at `path`, or zero if nothing is.
pub(crate) fn stamp_at(path: &Path) -> u64 {
    path.symlink_metadata().map_or(0, |metadata| stamp(&metadata))
}

pub(crate) fn inode(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    return metadata.created().map_or(0, nanos);
}

/// Whether this is a file with hard links.
pub(crate) fn has_other_names(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    let names = std::os::unix::fs::MetadataExt::nlink(metadata);
    #[cfg(not(unix))]
    let names = 1;
    metadata.is_file() && names > 1
}

/// Nanoseconds since 1970.
pub(crate) fn now() -> u64 {
    nanos(SystemTime::now())
}
