//! Files that a command took across the edge of what undo and apply can see.

use super::others::names;
use super::{Findings, Site};
use crate::log::Change;
use crate::node::{Node, as_file};
use crate::path::RelPath;
use crate::snapshot::{Difference, Kind, Scan, litter};

const ONLY_COPIES: &str = "files that may be the only copy of something that it cannot restore";

/// Whether something of the user's is gone that the snapshot did not hold.
pub(super) fn is_beyond_recall(Difference { path, old, new }: &Difference) -> bool {
    let is_unkept = |kind| matches!(kind, Kind::Large | Kind::Bulk | Kind::Sealed);
    old.as_ref().is_some_and(|old| is_unkept(old.kind) && !(old.ignored && litter::is_built(path)))
        && new.is_none()
        && !path.is_reserved()
}

/// Keeps undo from destroying a file that was moved out of an unseen folder. After `something_went`
/// beyond recall, any new file may be its archive.
pub(super) fn spare_arrivals(site: &Site, scan: &Scan, something_went: bool, found: &mut Findings) {
    let is_migrant = scan.migrants();
    for change in &mut found.changes {
        let Some(contents) = change.after.as_ref().and_then(Node::blob) else { continue };
        let is_new = change.before.is_none();
        if (something_went && is_new && !litter::is_built(&change.path))
            || is_migrant(&change.path.under(site.root()))
        {
            change.stays = is_new;
            if !is_new {
                found.stranded.push((change.path.clone(), contents.clone()));
            }
            found.uncovered.entry(ONLY_COPIES).or_default().push(change.path.clone());
        }
    }
}

/// The files that `mv` took to no place that is listed.
pub(super) fn departures(changes: &[Change], script: &str) -> Vec<RelPath> {
    let listed = || changes.iter().filter(|change| change.is_listed());
    let went_unseen = names(script, &RelPath::new("mv"))
        && listed().all(|change| as_file(&change.after).is_none());
    listed().filter(|_| went_unseen).map(|change| change.path.clone()).collect()
}
