//! The stretches in which two versions of a file differ, and what became of each line in them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::text::SourceText;

/// Past this the diff is still right, but may have larger hunks.
const MAX_DIFF_TIME: Duration = Duration::from_secs(1);
/// How far ahead we look for what an old line became.
const MAX_REACH_LINES: usize = 30;

/// Changed lines with no unchanged one between them. Lines are counted from 0.
#[derive(Debug, Default)]
pub(super) struct Hunk {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
    /// An old line, and the new one that resembles it.
    pub(super) modified: Vec<(usize, usize)>,
    /// Old lines that no new one resembles, and the new line that they stood before.
    pub(super) deleted: Vec<(Range<usize>, usize)>,
    /// New lines that resemble no old one.
    pub(super) added: BTreeSet<usize>,
}

/// The hunks that change code.
pub(super) fn between(old: &SourceText<'_>, new: &SourceText<'_>) -> Vec<Hunk> {
    let [from, to] =
        [old, new].map(|text| Vec::from_iter(text.lines.iter().map(|it| it.trim_end())));
    let deadline = Some(Instant::now() + MAX_DIFF_TIME);
    let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, &from, &to, deadline);
    let mut hunks = Vec::new();
    // An op's index on the side that it doesn't touch is not reliable, so we count for ourselves.
    let (mut old_at, mut new_at) = (0, 0);
    for (tag, from, to) in ops.iter().map(similar::DiffOp::as_tag_tuple) {
        let (from, to) = (old_at..old_at + from.len(), new_at..new_at + to.len());
        (old_at, new_at) = (from.end, to.end);
        if tag != DiffTag::Equal && !old.code(from.clone()).eq(new.code(to.clone())) {
            hunks.push(Hunk::of(old, new, from, to));
        }
    }
    hunks
}

impl Hunk {
    fn of(
        old: &SourceText<'_>,
        new: &SourceText<'_>,
        from: Range<usize>,
        to: Range<usize>,
    ) -> Self {
        let added = to.clone().filter(|line| new.has_code(*line)).collect();
        let mut hunk = Self { old: from.clone(), new: to.clone(), added, ..Self::default() };
        let mut next = to.start;
        for line in from.filter(|line| old.has_code(*line) && old.lines[*line].trim() != "pass") {
            let text = old.lines[line].trim();
            let candidates = hunk.added.range(next..).take(MAX_REACH_LINES);
            let scored =
                candidates.filter_map(|&it| Some((likeness(text, new.lines[it].trim())?, it)));
            match (scored.min_by(|a, b| b.0.cmp(&a.0)), hunk.deleted.last_mut()) {
                (Some((_, partner)), _) => {
                    hunk.added.remove(&partner);
                    next = partner + 1;
                    // A line that only moved into a block, or out of one, is not new.
                    if text != new.lines[partner].trim() {
                        hunk.modified.push((line, partner));
                    }
                }
                (None, Some((lines, at))) if *at == next => lines.end = line + 1,
                (None, _) => hunk.deleted.push((line..line + 1, next)),
            }
        }
        hunk
    }
}

/// The percentage that two lines share at their ends, or `None` if one is no edit of the other.
fn likeness(old: &str, new: &str) -> Option<usize> {
    let pairs = old.bytes().zip(new.bytes());
    let start = pairs.take_while(|(a, b)| a == b).count();
    let rest = old.bytes().skip(start).rev().zip(new.bytes().skip(start).rev());
    let shared = start + rest.take_while(|(a, b)| a == b).count();
    let percent = 200 * shared / (old.len() + new.len()).max(1);
    (percent >= 50 || old.split(' ').next() == new.split(' ').next()).then_some(percent)
}
