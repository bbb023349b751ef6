//! Keeps a copy's sources newer than any build that was not made from them.
//!
//! `make` and cargo go by dates. A build folder that is too big to copy is a live view of the user's,
//! so when the user builds, their program would pass for a build of the job's older edit.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::path::Path;
use std::time::SystemTime;

use reasonix_base::{Context, if_present};

use super::survey::{Kind, survey};
use super::unshare;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::FolderKind;
use crate::store::node::{changed_at, nanos, now};
use crate::tree::Tree;

/// A build also changes its shallow directories, so the deepest entries need no look.
const MAX_ENTRIES_SEARCHED: usize = 20_000;
/// How far a file's time can lag behind the clock.
const CLOCK_LAG_NANOS: u64 = 10_000_000;

/// A time that no file written from now on is older than.
pub(super) fn clock() -> u64 {
    now() - CLOCK_LAG_NANOS
}

/// Gives today's date to each file of a copy that a build could wrongly take for built: those of
/// the job's `written` files that came with an old date, as by `mv`, and, if the user has built
/// since the copy was made, every file that differs from theirs.
pub(crate) fn outdate_builds<'a>(
    copy: &Tree,
    written: impl IntoIterator<Item = &'a RelPath>,
) -> Result<()> {
    let Some(origin) = &copy.origin else { return Ok(()) };
    for path in written {
        renew_if(copy, path, |it| modified(it) + CLOCK_LAG_NANOS < changed_at(it))?;
    }
    let may_be_build = |dir: &&RelPath| {
        origin.is_overlaid && copy.folder_kind(dir, true) != Some(FolderKind::Dependencies)
    };
    let builds = origin.shared.iter().filter(may_be_build).map(|dir| dir.under(&copy.project));
    let last_built = builds.map(|dir| last_change(&dir)).max().unwrap_or(0);
    if last_built < origin.since {
        return Ok(());
    }
    // An ignored file may be a build's product itself.
    for source in survey(copy)?.iter().filter(|it| it.kind == Kind::File && !it.ignored) {
        let describe = |it: &Metadata| (it.len(), modified(it));
        let users = source.path.under(&copy.project).symlink_metadata().ok();
        renew_if(copy, &source.path, |own| {
            modified(own) <= last_built && users.as_ref().map(describe) != Some(describe(own))
        })?;
    }
    Ok(())
}

fn renew_if(copy: &Tree, path: &RelPath, is_stale: impl Fn(&Metadata) -> bool) -> Result<()> {
    let place = path.under(&copy.root);
    let is_own = crate::store::node::is_reachable(&copy.root, path);
    if is_own && place.symlink_metadata().is_ok_and(|it| it.is_file() && is_stale(&it)) {
        let open = || File::options().read(true).write(cfg!(windows)).open(&place);
        let renewed = unshare(copy, &place).and_then(|()| open()?.set_modified(SystemTime::now()));
        if_present(renewed).doing("set the date of", &place)?;
    }
    Ok(())
}

fn modified(metadata: &Metadata) -> u64 {
    metadata.modified().map_or(0, nanos)
}

/// When anything in `dir` last changed.
fn last_change(dir: &Path) -> u64 {
    let (mut queue, mut left) = (VecDeque::from([dir.to_owned()]), MAX_ENTRIES_SEARCHED);
    let mut latest = 0;
    while left > 0
        && let Some(dir) = queue.pop_front()
    {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let Ok(metadata) = entry.metadata() else { continue };
            latest = latest.max(changed_at(&metadata));
            queue.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    latest
}
