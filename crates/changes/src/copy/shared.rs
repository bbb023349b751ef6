//! The folders and large files that a private copy does not hold, but shows.

use std::path::Path;
use std::{fs, io};

use reasonix_base::Context;

use super::Sharing;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::node::symlink;

pub(super) fn show(project: &Path, copy: &Path, dir: &RelPath, sharing: Sharing) -> Result<()> {
    let (real, place) = (dir.under(project), dir.under(copy));
    let shown = match sharing {
        Sharing::MountPoints if real.is_file() => fs::File::create_new(&place).map(drop),
        Sharing::MountPoints => fs::create_dir(&place),
        Sharing::Links if dir.name() == b"node_modules" => {
            link_packages(project, copy, &real, &place)
        }
        Sharing::Links | Sharing::HardLinks { .. } => symlink(&real, &place),
    };
    Ok(shown.doing("create", &place)?)
}

/// A workspace's own packages are symlinks in `node_modules`. Through one link to the whole folder
/// they would lead to the real tree, and a test would never see the job's edits. So each package is
/// linked on its own, and those symlinks are made again inside the copy.
fn link_packages(project: &Path, copy: &Path, real: &Path, place: &Path) -> io::Result<()> {
    fs::create_dir(place)?;
    for entry in fs::read_dir(real).into_iter().flatten() {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let (from, to) = (entry.path(), place.join(&name));
        if kind.is_symlink() {
            let target = from.read_link()?;
            match dunce::canonicalize(&from).unwrap_or_default().strip_prefix(project) {
                Ok(inside) if target.is_absolute() => symlink(&copy.join(inside), &to)?,
                Ok(_) => symlink(&target, &to)?,
                Err(_) => symlink(&from, &to)?,
            }
        } else if kind.is_dir() && (name == ".bin" || name.as_encoded_bytes().starts_with(b"@")) {
            link_packages(project, copy, &from, &to)?;
        } else if cfg!(windows) && kind.is_file() {
            // An ordinary user can link only to folders.
            fs::copy(&from, &to)?;
        } else if !is_bundlers_cache(&from) {
            symlink(&from, &to)?;
        }
    }
    Ok(())
}

/// Such a cache names the real project, so it is left out and the copy's tools write their own.
pub(super) fn is_bundlers_cache(dir: &Path) -> bool {
    [".cache", ".vite", ".vite-temp"].iter().any(|name| dir.ends_with(name))
        && dir.parent().is_some_and(|parent| parent.ends_with("node_modules"))
}
