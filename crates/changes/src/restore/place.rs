//! Carries out a plan, and takes it back if any part fails.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reasonix_base::folders::{self, Folder};
use reasonix_base::{Context, Spellings, enter, fold_name, if_present};

use crate::error::{Error, Result};
use crate::parallel;
use crate::path::{RelPath, os_string};
use crate::store::node::{self, has_other_names, is_dir, mode_of, set_mode};
use crate::store::{Change, FolderKind, Id, Node};
use crate::tree::DRAFT_PREFIX;

/// Whether this may go with its directory: a cache, or a draft that a crash left.
pub(super) fn is_disposable(name: &[u8]) -> bool {
    folders::by_name(name) == Some(Folder::Cache) || name.starts_with(DRAFT_PREFIX.as_bytes())
}

/// Removes what an interrupted merge left beside these paths.
pub(crate) fn remove_drafts<'a>(tree: &Path, paths: impl Iterator<Item = &'a RelPath>) {
    for dir in paths.filter_map(RelPath::parent).collect::<BTreeSet<_>>() {
        let inside = node::children(tree, &dir).unwrap_or_default();
        let is_draft = |it: &&RelPath| it.name().starts_with(DRAFT_PREFIX.as_bytes());
        for draft in inside.iter().filter(is_draft).filter(|it| node::is_reachable(tree, it)) {
            let _ = fs::remove_file(draft.under(tree));
        }
    }
}

/// `changes` are in path order.
pub(crate) fn all_or_nothing(tree: &Path, changes: &[Change]) -> Result<()> {
    let begun = Mutex::new(Vec::new());
    let make = |index: usize| {
        let change = &changes[index];
        let current = state_at(tree, &change.path)?;
        // A write under another of its names may have made this change already.
        if current != change.before && !(change.in_place && current == change.after) {
            let path = change.path.under(tree);
            return Err(match Spellings::default().other_spelling(&path) {
                Some(other) => Error::SameName { path, other: other.into() },
                None => Error::Raced(path),
            });
        }
        enter(&begun).push(index);
        write(&change.path.under(tree), change, &current)
    };
    // Removals go first, contents before their directories. Then come directories, and then the
    // files in them, side by side.
    let (removals, rest): (Vec<_>, Vec<_>) =
        (0..changes.len()).partition(|&it| changes[it].after.is_none());
    let (dirs, files): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|&it| is_dir(&changes[it].after));
    let (in_place, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|&it| changes[it].in_place);
    // Of two names that the disk may take for one, the second must find the first in its way.
    let mut folded = HashSet::new();
    let is_alone = |&index: &usize| {
        let path = &changes[index].path;
        !folded.insert(fold_name(&os_string(path.bytes()))) || is_read_only_above(tree, path)
    };
    let made = removals.into_iter().rev().chain(dirs).try_for_each(make).and_then(|()| {
        let (alone, together): (Vec<_>, Vec<_>) = files.into_iter().partition(is_alone);
        parallel::map(together, make)?;
        alone.into_iter().try_for_each(make)?;
        // These go last, when the other names that must part from them have been replaced.
        in_place.into_iter().try_for_each(make)
    });
    let Err(cause) = made else { return Ok(()) };

    let take_back = |&index: &usize| {
        let change = &changes[index];
        let current = state_at(tree, &change.path)?;
        let back = Change { after: change.before.clone(), dated: None, ..change.clone() };
        if current == back.after {
            Ok(())
        } else {
            write(&change.path.under(tree), &back, &current)
        }
    };
    let failures: Vec<Error> =
        enter(&begun).iter().rev().map(take_back).filter_map(Result::err).collect();
    Err(match failures.into_iter().next() {
        Some(rollback) => Error::HalfDone { cause: cause.into(), rollback: rollback.into() },
        None => cause,
    })
}

fn state_at(tree: &Path, path: &RelPath) -> Result<Option<Node>> {
    if !node::is_reachable(tree, path) {
        return Err(Error::Raced(path.under(tree)));
    }
    Node::read(&path.under(tree), |contents| Ok(contents.blob))
}

/// [`put`] opens such a directory for a moment, which two threads must not do at once.
fn is_read_only_above(tree: &Path, path: &RelPath) -> bool {
    let dir = path.parent().unwrap_or_default().under(tree);
    dir.metadata().is_ok_and(|metadata| mode_of(&metadata) & 0o200 == 0)
}

fn write(path: &Path, change: &Change, current: &Option<Node>) -> Result<()> {
    let date = date_for(path, change);
    match (current, &change.after) {
        (Some(Node::File { blob: old, .. }), Some(Node::File { mode, blob }))
            if change.in_place || (old == blob && (blob.is_hash_only() || !is_linked(path))) =>
        {
            if old != blob {
                set_mode(path, 0o600).doing("write", path)?;
                blob.write_out(&mut File::create(path).doing("write", path)?, path)?;
            }
            set_mode(path, *mode).doing("set the mode of", path)?;
        }
        _ => put(path, &change.after)?,
    }
    // A failure here costs no data, so it is no reason to take the whole back.
    if let Some(date) = date {
        let file = File::options().read(true).write(cfg!(windows)).open(path);
        let _ = file.and_then(|file| file.set_modified(date));
    }
    Ok(())
}

fn is_linked(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| has_other_names(&metadata))
}

/// The date that an ignored file should have once it is written. With today's, a build would take it
/// for newer than its sources, and test stale code.
fn date_for(path: &Path, change: &Change) -> Option<SystemTime> {
    let Some(Node::File { .. }) = change.after else { return None };
    let at_the_latest = || {
        let modified = path.symlink_metadata().and_then(|metadata| metadata.modified());
        modified.unwrap_or_else(|_| SystemTime::now() - Duration::from_hours(24))
    };
    let logged = change.dated.map(|nanos| UNIX_EPOCH + Duration::from_nanos(nanos));
    // A package is source to its runtime, which would keep the old one's bytecode.
    let is_package = change.folder.as_ref().is_some_and(|it| it.kind == FolderKind::Dependencies);
    logged.or_else(|| (change.quiet && !is_package).then(at_the_latest))
}

/// Gives `path` a state. A file is replaced in one step, so it is never seen half written.
pub(crate) fn put(path: &Path, state: &Option<Node>) -> Result<()> {
    let attempt = || put_in_writable_dir(path, state);
    let result = attempt();
    let is_denied =
        matches!(&result, Err(Error::Io(it)) if it.cause.kind() == io::ErrorKind::PermissionDenied);
    let (true, Some(dir)) = (is_denied, path.parent()) else { return result };
    match dir.metadata().map(|metadata| mode_of(&metadata)) {
        Ok(mode) if mode & 0o200 == 0 && set_mode(dir, mode | 0o200).is_ok() => {
            let result = attempt();
            set_mode(dir, mode).doing("set the mode of", dir)?;
            result
        }
        _ => result,
    }
}

fn put_in_writable_dir(path: &Path, state: &Option<Node>) -> Result<()> {
    let mut existing = if_present(path.symlink_metadata()).doing("inspect", path)?;
    if let Some(metadata) = existing.take_if(|it| state.is_none() || it.is_dir() != is_dir(state)) {
        remove(path, &metadata).doing("remove", path)?;
    }
    let name = Id::of(path.as_os_str().as_encoded_bytes());
    let draft = path.with_file_name(format!("{DRAFT_PREFIX}{name}"));
    let write_draft = || -> Result<()> {
        match state {
            Some(Node::Link { blob }) => {
                node::symlink(Path::new(&os_string(&blob.read()?)), &draft)
                    .doing("create", path)?;
            }
            Some(Node::File { mode, blob }) => {
                let file = blob.write_new(&draft, path)?;
                if existing.as_ref().is_some_and(Metadata::is_file) {
                    reasonix_base::copy_permissions(path, &file).doing("write", path)?;
                }
                set_mode(&draft, *mode).doing("write", path)?;
            }
            Some(Node::Dir { .. }) | None => {}
        }
        Ok(fs::rename(&draft, path).doing("replace", path)?)
    };
    match state {
        None => Ok(()),
        Some(Node::Dir { mode }) => {
            if existing.is_none() {
                fs::create_dir(path).doing("create", path)?;
            }
            Ok(set_mode(path, *mode).doing("set the mode of", path)?)
        }
        Some(_) => {
            // The name is the same each time, so a repeat clears away what a crash left.
            if_present(fs::remove_file(&draft)).doing("remove", &draft)?;
            write_draft().inspect_err(|_| drop(fs::remove_file(&draft)))
        }
    }
}

fn remove(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if !metadata.is_dir() {
        // Windows removes a symlink to a directory as it does a directory.
        return fs::remove_file(path).or_else(|error| {
            if metadata.is_symlink() { fs::remove_dir(path).or(Err(error)) } else { Err(error) }
        });
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if is_disposable(entry.file_name().as_encoded_bytes()) {
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?
            } else {
                fs::remove_file(entry.path())?
            }
        }
    }
    fs::remove_dir(path)
}
