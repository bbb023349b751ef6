//! Takes other jobs' work out of what changed during our command.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Site;
use crate::activity::Busy;
use crate::diff::merge;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::blob::Pack;
use crate::store::log::Change;

/// How long to wait for another job's file tool to say what it wrote.
const PATIENCE: Duration = Duration::from_secs(1);

/// `doubtful` says that the whole step is uncertain already.
pub(super) fn subtract(
    site: &Site,
    owner: u64,
    offset: u64,
    doubtful: bool,
    script: &str,
    changes: &mut Vec<Change>,
) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let is_being_written = |busy: &Busy, change: &Change| match busy {
        Busy::Writing(targets) => targets.iter().any(|target| target.is_within(&change.path)),
        Busy::Running => false,
    };
    let started = Instant::now();
    let busy = loop {
        let busy = site.activity.others(owner);
        let is_pending =
            busy.iter().any(|busy| changes.iter().any(|change| is_being_written(busy, change)));
        if !is_pending || started.elapsed() > PATIENCE {
            break busy;
        }
        std::thread::sleep(Duration::from_millis(5));
    };

    let mut doubtful = doubtful || busy.iter().any(|busy| matches!(busy, Busy::Running));
    let mut writes: BTreeMap<RelPath, Vec<(Pack, Change)>> = BTreeMap::new();
    let mut named_by_both = Vec::new();
    for trace in site.activity.since(offset).filter(|trace| trace.owner != owner) {
        doubtful |= trace.was_command;
        // Where both commands name a file, either may have changed it.
        let (disputed, theirs): (Vec<_>, Vec<_>) = (trace.writes.into_iter())
            .partition(|write| trace.was_command && names(script, &write.path));
        named_by_both.extend(disputed.into_iter().map(|write| write.path));
        for write in theirs {
            writes
                .entry(write.path.clone())
                .or_default()
                .push((Pack::in_dir(&trace.log_dir), write));
        }
    }
    for change in changes.iter_mut() {
        let separated = writes
            .remove(&change.path)
            .map_or(Ok(true), |writes| separate(&site.pack, change, writes))?;
        let is_claimed = names(script, &change.path) && !named_by_both.contains(&change.path);
        change.uncertain = (doubtful && !is_claimed)
            || !separated
            || busy.iter().any(|busy| is_being_written(busy, change));
    }
    changes.retain(|change| change.before != change.after);
    Ok(())
}

/// Whether a command's text has the file's name as a word.
pub(super) fn names(script: &str, path: &RelPath) -> bool {
    let name = String::from_utf8_lossy(path.name());
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    script.match_indices(&*name).any(|(at, name)| {
        !script[..at].ends_with(is_in_name) && !script[at + name.len()..].starts_with(is_in_name)
    })
}

/// Rewrites `ours` so that it holds none of `writes`, and says whether that fully worked.
fn separate(pack: &Pack, ours: &mut Change, writes: Vec<(Pack, Change)>) -> Result<bool> {
    // The snapshots may have been taken between two of the writes.
    let seen_before =
        writes.iter().rposition(|(_, write)| write.after == ours.before).map_or(0, |last| last + 1);
    let mut separated = true;
    for (their_pack, mut write) in writes.into_iter().skip(seen_before) {
        if write.before == ours.before {
            if write.relocate(|blob| pack.import(&their_pack, blob)).is_err() {
                return Ok(false);
            }
            ours.before = write.after;
        } else if write.before == ours.after {
            break;
        } else if write.relocate(|blob| pack.import(&their_pack, blob)).is_ok() {
            let merged = merge::states(pack, &write.before, &write.after, &ours.before)?;
            if merged.clean {
                ours.before = merged.value;
            } else if write.after == ours.after {
                ours.after = write.before;
            } else {
                separated = false;
            }
        } else {
            return Ok(false);
        }
    }
    ours.relocate(|blob| pack.keep(blob))?;
    Ok(separated)
}
