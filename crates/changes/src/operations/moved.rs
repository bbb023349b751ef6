//! Distinguishes lines that the user has moved from lines that were deleted.
//!
//! To a merge, a function that was cut from one place and pasted in another is simply missing, so
//! a second apply would add it twice.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::diff::{self, merge};
use crate::error::Result;
use crate::net_changes::Net;
use crate::path::RelPath;
use crate::store::Node;
use crate::store::node::{changed_at, nanos};

/// A shorter insertion, such as an import, may appear in other files by coincidence.
const MIN_BYTES_ELSEWHERE: usize = 24;
const MAX_SEARCHED_BYTES: u64 = 2 << 20;

/// Those `lacking` paths whose added lines have appeared elsewhere after the time `since`.
pub(super) fn find(
    tree: &Path,
    nets: &[Net],
    lacking: &BTreeSet<RelPath>,
    since: u64,
) -> Result<BTreeSet<RelPath>> {
    let mut insertions = Vec::new();
    for change in nets.iter().map(|net| &net.change).filter(|it| lacking.contains(&it.path)) {
        let (before, after) = (contents(&change.before)?, contents(&change.after)?);
        let lines = merge::longest_insertion(&before, &after);
        insertions.extend(lines.map(|lines| (&change.path, before, lines)));
    }
    let mut moved = BTreeSet::new();
    if insertions.is_empty() {
        return Ok(moved);
    }
    for entry in ignore::WalkBuilder::new(tree).require_git(false).build().flatten() {
        let is_candidate = entry.metadata().is_ok_and(|it| {
            let touched = changed_at(&it).max(it.modified().map_or(0, nanos));
            it.is_file() && it.len() <= MAX_SEARCHED_BYTES && touched > since
        });
        let Some(Ok(now)) = is_candidate.then(|| fs::read(entry.path())) else { continue };
        let here = RelPath::from_path(entry.path().strip_prefix(tree).unwrap_or(entry.path()));
        let own = nets.iter().find(|net| net.change.path == here && !lacking.contains(&here));
        let as_left = own.map_or(Ok(Vec::new()), |net| contents(&net.change.after))?;
        for (path, before, lines) in &insertions {
            let expected = match **path == here {
                true => count(lines, before),
                false if lines.len() >= MIN_BYTES_ELSEWHERE => count(lines, &as_left),
                false => continue,
            };
            moved.extend((count(lines, &now) > expected).then(|| (*path).clone()));
        }
    }
    Ok(moved)
}

fn contents(state: &Option<Node>) -> Result<Vec<u8>> {
    let blob = state.as_ref().and_then(Node::blob).filter(|it| it.len <= MAX_SEARCHED_BYTES);
    blob.map_or(Ok(Vec::new()), |blob| blob.read())
}

/// How many times `text` contains these consecutive lines, ignoring indentation and blank lines.
fn count(lines: &[u8], text: &[u8]) -> usize {
    let [lines, text] = [lines, text].map(|bytes| {
        let trimmed = diff::lines(bytes).into_iter().map(<[u8]>::trim_ascii);
        trimmed.filter(|line| !line.is_empty()).collect::<Vec<_>>()
    });
    if lines.is_empty() { 0 } else { text.windows(lines.len()).filter(|it| *it == lines).count() }
}
