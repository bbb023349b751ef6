//! Files that a command took across the edge of what undo and apply can see.

use std::collections::BTreeMap;

use super::others::names;
use super::{Findings, Latest, Site};
use crate::path::RelPath;
use crate::snapshot::{Difference, Kind, Scan, litter};
use crate::store::log::Change;
use crate::store::node::{Node, as_file};

const ONLY_COPIES: &str = "files that may be the only copy of something that it cannot restore";

/// Whether something of the user's is gone that the snapshot did not hold.
pub(super) fn is_beyond_recall(Difference { path, old, new }: &Difference) -> bool {
    let is_unkept = |kind| matches!(kind, Kind::Large | Kind::Bulk | Kind::Sealed);
    old.as_ref().is_some_and(|old| is_unkept(old.kind) && !(old.ignored && litter::is_built(path)))
        && new.is_none()
        && !path.is_reserved()
}

/// Keeps undo from destroying a file that was moved out of an unseen folder. Once something is
/// `gone` beyond recall, any new file may be its archive, and so may an earlier one named after it.
pub(super) fn spare_arrivals(
    site: &Site,
    scan: &Scan,
    gone: &[RelPath],
    jobs_files: &Latest,
    found: &mut Findings,
) {
    let is_migrant = scan.migrants();
    let mut spared = BTreeMap::new();
    for change in &found.changes {
        let Some(contents) = change.after.as_ref().and_then(Node::blob) else { continue };
        let is_new = change.before.is_none();
        if (!gone.is_empty() && is_new && !litter::is_built(&change.path))
            || (is_migrant(&change.path.under(site.root()))
                && !jobs_files.values().any(|logged| logged == contents))
        {
            spared.insert(change.path.clone(), contents.clone());
        }
    }
    let stem = |path: &RelPath| path.name().split(|&byte| byte == b'.').next().map(<[u8]>::to_vec);
    for (path, contents) in jobs_files {
        if gone.iter().any(|gone| stem(gone) == stem(path) && !path.name().starts_with(b".")) {
            spared.entry(path.clone()).or_insert_with(|| contents.clone());
        }
    }
    // Undo may have to put another file in its place, so each is also set aside.
    for (path, contents) in spared {
        found.cannot_cover(ONLY_COPIES, &path);
        found.stranded.push((path.clone(), contents));
        found.spared.push(path);
    }
}

/// The files that `mv` took to no place that is listed.
pub(super) fn departures(changes: &[Change], script: &str) -> Vec<RelPath> {
    let listed = || changes.iter().filter(|change| change.is_listed());
    let went_unseen = names(script, &RelPath::new("mv"))
        && listed().all(|change| as_file(&change.after).is_none());
    listed().filter(|_| went_unseen).map(|change| change.path.clone()).collect()
}
