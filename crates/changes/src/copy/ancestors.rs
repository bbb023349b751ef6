//! Recreates the project's parent directories around a copy that cannot be mounted at the project's
//! own path.
//!
//! A project at `/work/app` may depend on `../shared`. Its copy is put at `X/work/app`, and
//! `X/work/shared` is a symlink to `/work/shared`, as is every other entry on the way up.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, create_private_dir};

use crate::error::Result;
use crate::path::is_reserved_name;
use crate::store::node::symlink;

/// A directory such as `/tmp` may hold any number of entries.
const MAX_LINKS_IN_A_DIRECTORY: usize = 2_000;

/// The directory that stands in for `/` (`X` in the module's example), for a copy requested at
/// `dest`.
pub(super) fn folder_of(dest: &Path) -> PathBuf {
    dest.with_added_extension("in")
}

/// Makes the copy's empty root, and returns it. The empty directory `dest` becomes a symlink to it.
pub(super) fn nest(project: &Path, dest: &Path) -> Result<PathBuf> {
    let top = folder_of(dest);
    let stand_in = |real: &Path| top.iter().chain(real.iter().skip(1)).collect::<PathBuf>();
    let root = stand_in(project);
    create_private_dir(&root)?;
    for real in project.ancestors().skip(1) {
        // Tools read settings such as `.cargo` from every ancestor directory. Linking one that is
        // also a real ancestor of the copy would apply it twice.
        let is_found_anyway = |name: &[u8]| name.starts_with(b".") && top.starts_with(real);
        let entries = fs::read_dir(real).into_iter().flatten().flatten();
        for entry in entries.take(MAX_LINKS_IN_A_DIRECTORY) {
            let name = entry.file_name().into_encoded_bytes();
            if !is_reserved_name(&name) && !is_found_anyway(&name) {
                // This fails for the one entry that is on the way to the copy.
                let _ = symlink(&entry.path(), &stand_in(&entry.path()));
            }
        }
    }
    fs::remove_dir(dest).and_then(|()| symlink(&root, dest)).doing("create", dest)?;
    Ok(root)
}
