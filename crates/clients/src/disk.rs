//! Reading and atomically replacing files that belong to other programs.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use reasonix_base::{Context, IoError, if_present};
use tempfile::NamedTempFile;

type Result<T> = std::result::Result<T, IoError>;

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let text = fs::metadata(path).and_then(|metadata| {
        // Opening a FIFO would hang.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let text = String::from_utf8(fs::read(path)?).ok().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
    });
    if_present(text).doing("read", path)
}

/// The file that a chain of links ends at, whether or not it exists. Replacing that keeps the links.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_else(|| path.to_owned())
}

/// The directories that writing this file would create.
pub(crate) fn missing_directories(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take_while(|directory| !directory.exists())
}

/// A read-only file is one that its owner, or a tool such as Nix, wants left alone.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::other("it is read-only")).doing("write", path);
    }
    Ok(())
}

/// The new contents, synced beside the file with its permissions and owner. A new file is private.
pub(crate) fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory).doing("create", directory)?;
    let staged = tempfile::Builder::new().prefix(".reasonix-").tempfile_in(directory).and_then(
        |mut staged| {
            staged.write_all(bytes)?;
            if path.exists() {
                reasonix_base::copy_permissions(path, staged.as_file())?;
            }
            staged.as_file().sync_all()?;
            Ok(staged)
        },
    );
    staged.doing("write", path)
}

pub(crate) fn publish(staged: NamedTempFile, path: &Path) -> Result<()> {
    staged.persist(path).map(drop).doing("replace", path)
}
