//! Copies that share their bytes with the original until one of them is written, as on APFS, btrfs,
//! XFS and ReFS. Such a clone takes no time and no space, whatever its size.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reasonix_base::private_file;

use super::node::set_mode;
use super::unique;
use crate::tree::DRAFT_PREFIX;

/// Makes the new, private file `to` with the bytes of `from`, as a clone if it can be one.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<File> {
    // On Linux `io::copy` clones by itself, and a failed try would slow each copy on ext4.
    if !cfg!(target_os = "linux")
        && let Ok(file) = clone(from, to)
    {
        return Ok(file);
    }
    let mut source = File::open(from)?;
    let mut file = private_file().create_new(true).open(to)?;
    // Half a copy must not pass for the file.
    io::copy(&mut source, &mut file).map(|_| file).inspect_err(|_| drop(fs::remove_file(to)))
}

/// The same, but fails where it cannot be a clone.
pub(crate) fn clone(from: &Path, to: &Path) -> io::Result<File> {
    // The clone of a file that is locked in the Finder could be neither changed nor removed.
    #[cfg(target_os = "macos")]
    {
        const IMMUTABLE_OR_APPEND_ONLY: u32 = 0x6_0006;
        if std::os::macos::fs::MetadataExt::st_flags(&from.metadata()?) & IMMUTABLE_OR_APPEND_ONLY
            != 0
        {
            return Err(io::ErrorKind::Unsupported.into());
        }
    }
    reflink_copy::reflink(from, to)?;
    // A clone comes with the original's mode, and on macOS with its date.
    let opened = set_mode(to, 0o600).and_then(|()| File::options().write(true).open(to));
    let dated = opened.and_then(|file| file.set_modified(SystemTime::now()).map(|()| file));
    dated.inspect_err(|_| drop(fs::remove_file(to)))
}

/// Whether the file at `source`, or the files in that folder, can be cloned into the folder `dest`.
/// One is tried, as both must be on one file system, and btrfs' device numbers don't tell.
pub fn can_clone(source: &Path, dest: &Path) -> bool {
    let trial = dest.join(format!("{DRAFT_PREFIX}{:016x}", unique()));
    let is_cloned = any_file(source).is_some_and(|file| clone(&file, &trial).is_ok());
    is_cloned && fs::remove_file(&trial).is_ok()
}

fn any_file(path: &Path) -> Option<PathBuf> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_dir() {
        return fs::read_dir(path).ok()?.flatten().find_map(|entry| any_file(&entry.path()));
    }
    (metadata.is_file() && File::open(path).is_ok()).then(|| path.to_owned())
}
