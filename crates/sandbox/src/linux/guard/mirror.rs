//! Copy-on-write by hard links: a linked file is replaced by a copy before it can change.
//!
//! Private copies are made of such links. So are the mirrors of the user's caches, where there are
//! no mounts. One is filled when a command first writes in it, so a job pays only for its own tools.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::resolve::Found;
use crate::layout::Layout;
use crate::layout::caches::Shared;
use crate::level::Level;

fn mirror_of<'a>(layout: &'a Layout, path: &Path) -> Option<&'a Shared> {
    layout.caches.mirrors.iter().find(|mirror| path.starts_with(&mirror.private))
}

/// Fills the mirror that `path` is in, if it is not there yet, and says whether it was missing.
pub(super) fn fill(layout: &Layout, path: &Path) -> bool {
    let Some(mirror) = mirror_of(layout, path).filter(|it| !it.private.exists()) else {
        return false;
    };
    // Built in a temporary directory, since another command may be filling it too. On failure, the
    // tool starts with an empty cache.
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

/// The real location of the file that commands see at `path`, if it is a hard link that we made.
/// The job's own hard links are told apart by their file being newer than the sandbox.
pub(super) fn borrowed(layout: &Layout, level: &Level, path: &Path) -> Option<PathBuf> {
    let is_mirrored = mirror_of(layout, path).is_some();
    let place = match (&layout.view, path.strip_prefix(layout.visible_tree(level))) {
        _ if is_mirrored => path.to_owned(),
        (Some(view), Ok(inside)) if !view.shared.iter().any(|dir| inside.starts_with(dir)) => {
            view.copy.join(inside)
        }
        // Without mounts, a rename can take a link from the copy to the job's temporary files.
        (Some(_), Err(_)) if path.starts_with(layout.tmp()) => path.to_owned(),
        _ => return None,
    };
    let found = place.symlink_metadata().ok().filter(|it| it.is_file() && it.nlink() > 1)?;
    let is_jobs =
        found.created().ok().zip(layout.started).is_some_and(|(born, start)| born > start);
    (is_mirrored || !is_jobs).then_some(place)
}

/// Whether a rename would move one of our hard links to a place where writes do not trigger
/// copy-on-write.
pub(super) fn would_escape(layout: &Layout, level: &Level, from: &Found, to: &Path) -> bool {
    let is_private =
        |path: &Path| path.starts_with(layout.tree()) || path.starts_with(&layout.temp);
    layout.view.is_some()
        && (from.path.starts_with(layout.tree()) || from.path.starts_with(layout.tmp()))
        && !is_private(to)
        && (from.kind == Some(FileType::Directory) || borrowed(layout, level, &from.path).is_some())
}

/// Replaces a hard link with an independent copy.
pub(super) fn unshare(layout: &Layout, path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    let mut copy = tempfile::NamedTempFile::new_in(&layout.temp)?;
    io::copy(&mut File::open(path)?, copy.as_file_mut())?;
    copy.as_file().set_permissions(found.permissions())?;
    copy.as_file().set_modified(found.modified()?)?;
    Ok(copy.persist(path).map(drop)?)
}
