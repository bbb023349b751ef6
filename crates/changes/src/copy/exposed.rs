//! Lets a merge treat a private copy as plain files.
//!
//! A file in a copy may be in the lower layer of an overlay, be a hard link to the user's file, or
//! contain the copy's path in place of the project's. Exposing it turns it into an ordinary file
//! with the project's path, until it is closed.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use reasonix_base::{Context, if_present};

use super::overlay::{copy_entry, is_whiteout, make_opaque, make_whiteout};
use super::{relocate, replace, unshare};
use crate::error::Result;
use crate::path::RelPath;
use crate::store::node::{is_reachable, is_real_dir};
use crate::store::{Change, FolderKind};
use crate::tree::Tree;

/// Paths of a tree that are about to be read and written. [`close`](Self::close) it afterwards.
pub(crate) struct Exposed {
    tree: Tree,
    paths: BTreeMap<RelPath, Entry>,
}

#[derive(Default)]
struct Entry {
    folder: Option<FolderKind>,
    /// The path exists only in the overlay's lower layer.
    is_below: bool,
    was_whiteout: bool,
}

impl Exposed {
    /// Exposes the paths of `changes`. In a project there is nothing to do.
    pub(crate) fn open<'a>(
        root: &Path,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<Self> {
        let (tree, mut paths) = (Tree::open(root, &[])?, BTreeMap::<RelPath, Entry>::new());
        for Change { path, folder, .. } in changes.into_iter().take_while(|_| tree.is_copy()) {
            for dir in path.ancestors().filter(|dir| tree.is_overlaid(dir)) {
                paths.entry(dir).or_default();
            }
            paths.entry(path.clone()).or_default().folder = folder.as_ref().map(|it| it.kind);
        }
        // Classify every path before changing any: removing a whiteout reveals what was below it.
        for (path, entry) in &mut paths {
            entry.is_below = tree.layer_of(path) != tree.root && is_reachable(&tree.project, path);
        }
        let mut this = Self { tree, paths };
        for (path, entry) in &mut this.paths {
            expose(&this.tree, path, entry).doing("prepare", path.under(root))?;
        }
        Ok(this)
    }

    /// Reverses [`open`](Self::open), keeping whatever was written to the paths.
    pub(crate) fn close(mut self) -> Result<()> {
        self.cover_all()
    }

    fn cover_all(&mut self) -> Result<()> {
        for (path, entry) in std::mem::take(&mut self.paths) {
            cover(&self.tree, &path, &entry).doing("write", path.under(&self.tree.root))?;
        }
        Ok(())
    }
}

/// A merge that ends early, as on a conflict, must still leave the copy as it was.
impl Drop for Exposed {
    fn drop(&mut self) {
        let _ = self.cover_all();
    }
}

fn expose(tree: &Tree, path: &RelPath, entry: &mut Entry) -> io::Result<()> {
    if !is_reachable(&tree.root, path) {
        return Ok(());
    }
    let place = path.under(&tree.root);
    let found = if entry.is_below { path.under(&tree.project) } else { place.clone() };
    let Some(metadata) = if_present(found.symlink_metadata())? else { return Ok(()) };
    if entry.is_below {
        copy_entry(&found, &metadata, &place)
    } else if is_whiteout(&metadata) {
        entry.was_whiteout = true;
        fs::remove_file(&place)
    } else if let Some(contents) = entry.folder.and_then(|_| tree.contents_in_project(&place)) {
        replace(tree, &place, |draft| relocate::write(&contents, &metadata, draft))
    } else {
        unshare(tree, &place)
    }
}

fn cover(tree: &Tree, path: &RelPath, entry: &Entry) -> io::Result<()> {
    if !is_reachable(&tree.root, path) {
        return Ok(());
    }
    let place = path.under(&tree.root);
    let Some(metadata) = if_present(place.symlink_metadata())? else {
        return if tree.has(path) { make_whiteout(&place) } else { Ok(()) };
    };
    if entry.was_whiteout && is_real_dir(&place) {
        return make_opaque(&place);
    }
    if let Some((relocation, kind)) = tree.relocation().zip(entry.folder)
        && relocate::applies_to(&place, &metadata, kind, &tree.project)
        && let Some(contents) = relocate::contents(&place, &metadata, &relocation)
    {
        replace(tree, &place, |draft| relocate::write(&contents, &metadata, draft))?;
    }
    Ok(())
}
