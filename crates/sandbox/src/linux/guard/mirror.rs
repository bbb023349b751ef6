//! Copy-on-write mirrors of the user's caches, where there are no mounts to make them with.
//!
//! A mirror is filled with hard links when a command first writes in it, so a job pays only for
//! the tools that it uses. A linked file is replaced by a copy before it can change.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use crate::layout::Layout;
use crate::layout::caches::Shared;

fn mirror_of<'a>(layout: &'a Layout, path: &Path) -> Option<&'a Shared> {
    layout.caches.mirrors.iter().find(|mirror| path.starts_with(&mirror.private))
}

/// Fills the mirror that `path` is in, if it is not there yet, and says whether it was missing.
pub(super) fn fill(layout: &Layout, path: &Path) -> bool {
    let Some(mirror) = mirror_of(layout, path).filter(|it| !it.private.exists()) else {
        return false;
    };
    // Made aside, as another command may be filling it too. Without it, the tool starts cold.
    if let Ok(draft) = tempfile::tempdir_in(&layout.temp) {
        link_tree(&mirror.users, draft.path(), mirror, layout);
        let _ = fs::rename(draft.path(), &mirror.private);
    }
    true
}

/// What cannot be linked is left out, as the user's own tools may be at work in the cache.
fn link_tree(from: &Path, to: &Path, mirror: &Shared, layout: &Layout) {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if layout.hidden.iter().any(|hidden| hidden.as_os_str() == source.as_os_str()) {
            continue;
        }
        let _ = entry.file_type().and_then(|kind| {
            if kind.is_dir() {
                fs::create_dir(&target).map(|()| link_tree(&source, &target, mirror, layout))
            } else if kind.is_symlink() {
                let leads_to = fs::read_link(&source)?;
                let moved = leads_to.strip_prefix(&mirror.users).map(|it| mirror.private.join(it));
                symlink(moved.as_ref().unwrap_or(&leads_to), &target)
            } else {
                fs::hard_link(&source, &target)
            }
        });
    }
}

/// Gives a mirrored file bytes of its own.
pub(super) fn unshare(layout: &Layout, path: &Path) -> io::Result<()> {
    if mirror_of(layout, path).is_none() {
        return Ok(());
    }
    let found = path.symlink_metadata()?;
    if !found.is_file() || found.nlink() == 1 {
        return Ok(());
    }
    let mut copy = tempfile::NamedTempFile::new_in(&layout.temp)?;
    io::copy(&mut File::open(path)?, copy.as_file_mut())?;
    copy.as_file().set_permissions(found.permissions())?;
    copy.as_file().set_modified(found.modified()?)?;
    Ok(copy.persist(path).map(drop)?)
}
