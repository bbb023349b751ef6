//! A check's step. What it leaves is not the job's work, and what it destroys is not lost.

use std::collections::BTreeMap;

use super::{Findings, Latest};
use crate::log::Change;
use crate::node::Node;
use crate::path::RelPath;

/// What earlier checks left at each path.
pub(super) type Leftovers = BTreeMap<RelPath, Option<Node>>;

/// Signs of a command that is meant to rewrite source.
const FORMATTERS: [&str; 8] =
    ["fmt", "format", "--fix", "--write", "black", "isort", "prettier", "sed -i"];

/// Keeps the old versions of what a check overwrote or deleted, unless a check had put them there.
///
/// A formatter's edits to the job's own files are the job's, since that version was checked. Any
/// other edit may be the user's, made while a slow check ran.
pub(super) fn sift(
    found: Findings,
    script: &str,
    jobs_files: &Latest,
    leftovers: &mut Leftovers,
) -> Findings {
    let formats = FORMATTERS.iter().any(|sign| script.contains(sign));
    let mut kept = Findings::default();
    for change in found.changes.into_iter().filter(Change::is_listed) {
        let old = change.before.as_ref().and_then(Node::blob);
        let is_the_jobs = old.is_some() && old == jobs_files.get(&change.path);
        if formats && is_the_jobs && change.after.is_some() {
            kept.changes.push(change);
            continue;
        }
        if let Some(old) = old.filter(|_| leftovers.get(&change.path) != Some(&change.before)) {
            kept.cannot_cover("files that changed while verify ran", &change.path);
            kept.stranded.push((change.path.clone(), old.clone()));
        }
        leftovers.insert(change.path, change.after);
    }
    kept
}
