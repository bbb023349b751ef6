//! Carries out a plan, and takes it back if any part fails.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reasonix_base::private_file;

use crate::error::{Context, Error, Result, if_present};
use crate::path::os_string;
use crate::snapshot::litter::{self, DRAFT_PREFIX};
use crate::store::blob::{Id, Pack};
use crate::store::log::Change;
use crate::store::node::{self, Node, is_dir, mode_of, set_mode};

/// Whether this may go with its directory: a cache, or a draft that a crash left.
pub(super) fn is_disposable(name: &[u8]) -> bool {
    litter::is_cache(name) || name.starts_with(DRAFT_PREFIX.as_bytes())
}

/// `changes` are in path order.
pub(super) fn all_or_nothing(tree: &Path, pack: &Pack, changes: &[Change]) -> Result<()> {
    // Contents go before their directories, and come after them.
    let removals = changes.iter().rev().filter(|change| change.after.is_none());
    let mut done: Vec<&Change> = Vec::new();
    for change in removals.chain(changes.iter().filter(|change| change.after.is_some())) {
        let path = change.path.under(tree);
        let result = check(tree, change).and_then(|()| {
            done.push(change);
            put(&path, pack, &change.after)
        });
        let Err(cause) = result else { continue };
        let take_back = |change: &&Change| match check(tree, change) {
            Ok(()) => Ok(()),
            Err(_) => put(&change.path.under(tree), pack, &change.before),
        };
        let failures: Vec<Error> =
            done.iter().rev().map(take_back).filter_map(Result::err).collect();
        return Err(match failures.into_iter().next() {
            Some(rollback) => Error::HalfDone { cause: cause.into(), rollback: rollback.into() },
            None => cause,
        });
    }
    Ok(())
}

/// The date that a by-product should have once it is written: no later than it has now, or a build
/// would take it for newer than its sources and test stale code.
pub(super) fn date_for(tree: &Path, change: &Change) -> Option<(PathBuf, SystemTime)> {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    let Some(Node::File { .. }) = change.after else { return None };
    let path = change.path.under(tree);
    let modified = path.symlink_metadata().and_then(|metadata| metadata.modified());
    Some((path, modified.unwrap_or_else(|_| SystemTime::now() - DAY)))
}

/// A failure costs no data, so it is no reason to take the whole back.
pub(super) fn backdate((path, date): (PathBuf, SystemTime)) {
    let _ = fs::File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)
        .and_then(|file| file.set_modified(date));
}

/// The path must still be as it was when the plan was made.
fn check(tree: &Path, change: &Change) -> Result<()> {
    let path = change.path.under(tree);
    let is_same = node::is_reachable(tree, &change.path)
        && Node::read(&path, |contents| Ok(contents.blob))? == change.before;
    if is_same { Ok(()) } else { Err(Error::Raced(path)) }
}

/// Gives `path` a state. A file is replaced in one step, so it is never seen half written.
pub(super) fn put(path: &Path, pack: &Pack, state: &Option<Node>) -> Result<()> {
    let attempt = || put_in_writable_dir(path, pack, state);
    let result = attempt();
    let Err(Error::Io { cause, .. }) = &result else { return result };
    let read_only_parent =
        path.parent().and_then(|dir| Some((dir, mode_of(&dir.metadata().ok()?))));
    match read_only_parent
        .filter(|(_, mode)| mode & 0o200 == 0 && cause.kind() == io::ErrorKind::PermissionDenied)
    {
        Some((dir, mode)) if set_mode(dir, mode | 0o200).is_ok() => {
            let result = attempt();
            set_mode(dir, mode).doing("set the mode of", dir).and(result)
        }
        _ => result,
    }
}

fn put_in_writable_dir(path: &Path, pack: &Pack, state: &Option<Node>) -> Result<()> {
    let mut existing = if_present(path.symlink_metadata()).doing("inspect", path)?;
    if let Some(metadata) =
        existing.take_if(|metadata| state.is_none() || metadata.is_dir() != is_dir(state))
    {
        remove(path, &metadata).doing("remove", path)?;
    }
    // The name is the same each time, so a repeat clears away what a crash left.
    let draft = path
        .with_file_name(format!("{DRAFT_PREFIX}{}", Id::of(path.as_os_str().as_encoded_bytes())));
    if_present(fs::remove_file(&draft)).doing("remove", &draft)?;
    let drafted = match state {
        None => return Ok(()),
        Some(Node::Dir { mode }) => {
            if existing.is_none() {
                fs::create_dir(path).doing("create", path)?;
            }
            return set_mode(path, *mode).doing("set the mode of", path);
        }
        Some(Node::Link { blob }) => {
            node::symlink(Path::new(&os_string(&pack.read(blob)?)), &draft).doing("create", path)
        }
        Some(Node::File { mode, blob }) => {
            private_file().create_new(true).open(&draft).doing("write", path).and_then(|file| {
                pack.extract(blob, &file, path)?;
                if existing.is_some_and(|replaced| replaced.is_file()) {
                    reasonix_base::copy_permissions(path, &file).doing("write", path)?;
                }
                set_mode(&draft, *mode).and_then(|()| file.sync_data()).doing("write", path)
            })
        }
    };
    drafted
        .and_then(|()| fs::rename(&draft, path).doing("replace", path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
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
