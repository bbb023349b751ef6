//! Keeps a file's permissions when it is replaced by a new one.

#[cfg(unix)]
mod unix;

use std::fs::File;
use std::io;
use std::path::Path;

/// Gives a new file the permissions of `original`, and its owner and extended attributes as far as
/// the system permits. Write the contents first: a write clears the set-user-id bit.
pub fn copy_permissions(original: &Path, file: &File) -> io::Result<()> {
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
