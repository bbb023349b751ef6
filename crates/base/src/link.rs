//! Links that need no special rights, as far as the system has them.

use std::io;
use std::path::Path;

/// Makes a symbolic link.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    symlink_like(&link.parent().unwrap_or(link).join(target), target, link)
}

/// The same, for a target that may not be there yet. It will be a folder if `like` leads to one.
#[cfg(unix)]
pub fn symlink_like(_like: &Path, target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes a junction where one will do, since an ordinary user may make no symbolic link. A junction
/// holds only the absolute path of a folder on a local disk.
#[cfg(windows)]
pub fn symlink_like(like: &Path, target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::{Component, Prefix};

    if !like.is_dir() {
        return symlink_file(target, link);
    }
    let is_local = matches!(target.components().next(), Some(Component::Prefix(start))
        if matches!(start.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)));
    if !is_local {
        return symlink_dir(target, link);
    }
    junction::create(target, link).inspect_err(|error| {
        // A junction starts as an empty folder.
        if error.kind() != io::ErrorKind::AlreadyExists {
            let _ = std::fs::remove_dir(link);
        }
    })
}
