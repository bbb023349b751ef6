//! Who may use the files that we write: the user alone, or whoever could use the file replaced.

#[cfg(unix)]
mod unix;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

/// Creates a directory, and any missing parents, for the user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options for writing a file that, if it is created, is for the user alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

/// Gives a new file the permissions of `original`, and its owner and extended attributes as far as
/// the system permits. Write the contents first: a write clears the set-user-id bit.
pub fn copy(original: &Path, file: &File) -> io::Result<()> {
    let metadata = original.metadata()?;
    #[cfg(unix)]
    {
        unix::copy_owner(&metadata, file);
        unix::copy_attributes(original, file);
    }
    // Some file systems refuse any change of mode.
    if file.metadata()?.permissions() != metadata.permissions() {
        file.set_permissions(metadata.permissions())?;
    }
    Ok(())
}
