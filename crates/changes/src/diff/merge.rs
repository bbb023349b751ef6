//! Three-way merges of raw bytes, and of whole paths.

use std::ops::Range;

use similar::DiffTag;

use crate::diff::text;
use crate::diff::{self, Effort};
use crate::error::Result;
use crate::store::{Blob, Node, Pack};

/// The result of a merge. Where the sides clash, it holds `kept`'s version and is not `clean`.
pub(crate) struct Merged<T> {
    pub(crate) value: T,
    pub(crate) clean: bool,
}

/// Makes in `kept` the change that leads from `base` to `other`.
pub(crate) fn states(
    pack: &Pack,
    base: &Option<Node>,
    kept: &Option<Node>,
    other: &Option<Node>,
) -> Result<Merged<Option<Node>>> {
    let whole = pick(base, kept, other);
    let (
        false,
        Some(Node::File { mode: base_mode, blob: base }),
        Some(Node::File { mode: kept_mode, blob: kept }),
        Some(Node::File { mode: other_mode, blob: other }),
    ) = (whole.clean, base, kept, other)
    else {
        return Ok(whole);
    };
    // Each permission bit merges on its own, and a bit cannot clash.
    let changed_bits = base_mode ^ other_mode;
    let mode = (kept_mode & !changed_bits) | (other_mode & changed_bits);
    let mut blob = pick(base, kept, other);
    if !blob.clean
        && [base, kept, other]
            .iter()
            .all(|blob| blob.len <= diff::MAX_BYTES && !blob.is_hash_only())
        && let Some(merged) = bytes(&pack.read(base)?, &pack.read(kept)?, &pack.read(other)?)
    {
        blob = Merged { value: Blob::holding(merged.value), clean: merged.clean };
    }
    Ok(Merged { value: Some(Node::File { mode, blob: blob.value }), clean: blob.clean })
}

/// As [`states`], but a change that `kept` has already is no clash, even beside another edit. It has
/// it if taking it out and making it again gives `kept` back.
pub(crate) fn carry(
    pack: &Pack,
    base: &Option<Node>,
    kept: &Option<Node>,
    other: &Option<Node>,
) -> Result<Merged<Option<Node>>> {
    let merged = states(pack, base, kept, other)?;
    if !merged.clean
        && let Merged { value: without, clean: true } = states(pack, other, kept, base)?
        && let Merged { value: again, clean: true } = states(pack, base, &without, other)?
        && again == *kept
    {
        return Ok(Merged { value: again, clean: true });
    }
    Ok(merged)
}

fn pick<T: Clone + PartialEq>(base: &T, kept: &T, other: &T) -> Merged<T> {
    let value = if kept == base { other } else { kept };
    Merged { value: value.clone(), clean: kept == base || other == base || kept == other }
}

/// Lines of the base, and what one side put in their place.
#[derive(PartialEq)]
struct Edit<'a> {
    base: Range<usize>,
    lines: &'a [&'a [u8]],
}

impl Edit<'_> {
    /// Edits of neighbouring lines are independent, unless their order is in doubt, one may be a
    /// copy of the other, or joining them would join two lines.
    fn clashes_with(&self, other: &Self, neighbours_clash: bool) -> bool {
        if self.base.end < other.base.start || other.base.end < self.base.start {
            return false;
        }
        let (first, second) =
            if self.base.end == other.base.start { (self, other) } else { (other, self) };
        neighbours_clash
            || first.base.end != second.base.start
            || (first.base.is_empty() && second.base.is_empty())
            || first
                .lines
                .last()
                .is_some_and(|line| !line.ends_with(b"\n") || second.lines.contains(line))
            || second.lines.first().is_some_and(|line| first.lines.contains(line))
    }
}

fn edits<'a>(base: &[&'a [u8]], side: &'a [&'a [u8]], effort: &Effort) -> Vec<Edit<'a>> {
    let mut spans: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in diff::compare(base, side, effort) {
        let (old, new) =
            (old_at..old_at + op.old_range().len(), new_at..new_at + op.new_range().len());
        (old_at, new_at) = (old.end, new.end);
        match spans.last_mut() {
            _ if op.tag() == DiffTag::Equal => {}
            Some(last) if last.0.end == old.start => (last.0.end, last.1.end) = (old.end, new.end),
            _ => spans.push((old, new)),
        }
    }
    spans.into_iter().map(|(base, new)| Edit { base, lines: &side[new] }).collect()
}

/// Merges by lines. Binary data has none, and gives `None`.
fn bytes(base: &[u8], kept: &[u8], other: &[u8]) -> Option<Merged<Vec<u8>>> {
    let encoding = text::utf16(base);
    if [base, kept, other]
        .iter()
        .any(|side| text::utf16(side) != encoding || (encoding.is_none() && side.contains(&0)))
    {
        return None;
    }
    let effort = Effort::new();
    let [base, kept, other] = [base, kept, other].map(diff::lines);
    let mut chosen = edits(&base, &kept, &effort);
    let mut clean = true;
    let mut accepted = Vec::new();
    for edit in edits(&base, &other, &effort) {
        let first_near = chosen.partition_point(|ours| ours.base.end < edit.base.start);
        let mut near =
            chosen[first_near..].iter().take_while(|ours| ours.base.start <= edit.base.end);
        if near.clone().any(|ours| *ours == edit) {
            continue;
        }
        // In UTF-16 a newline byte can be half of a character, so neighbours may share one.
        if near.any(|ours| ours.clashes_with(&edit, encoding.is_some())) {
            clean = false;
        } else {
            accepted.push(edit);
        }
    }
    chosen.append(&mut accepted);
    chosen.sort_by_key(|edit| (edit.base.start, edit.base.end));
    let mut merged: Vec<&[u8]> = Vec::new();
    let mut at = 0;
    for edit in chosen {
        merged.extend(&base[at..edit.base.start]);
        merged.extend(edit.lines);
        at = edit.base.end;
    }
    merged.extend(&base[at..]);
    Some(Merged { value: merged.concat(), clean })
}

#[cfg(test)]
mod tests {
    use super::bytes;

    fn merge(base: &str, kept: &str, other: &str) -> Option<String> {
        let merged = bytes(base.as_bytes(), kept.as_bytes(), other.as_bytes())?;
        merged.clean.then(|| String::from_utf8(merged.value).unwrap())
    }

    #[test]
    fn independent_edits_merge_even_on_neighbouring_lines() {
        assert_eq!(merge("a\r\nb\nc", "A\r\nb\nc", "a\r\nB\nc").unwrap(), "A\r\nB\nc");
        assert_eq!(merge("a\nb\n", "a\nb\nc\n", "a\nB\n").unwrap(), "a\nB\nc\n");
        assert_eq!(merge("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n").unwrap(), "A\nb\nC\n");
    }

    #[test]
    fn doubtful_merges_are_conflicts() {
        assert_eq!(merge("a\n", "b\n", "c\n"), None);
        assert_eq!(merge("a\n", "a\nb\n", "a\nc\n"), None, "two insertions in one place");
        assert_eq!(
            merge("a\nb\nc\nd\n", "a\nb\nx\nc\nd\n", "a\nd\n"),
            None,
            "an insertion inside a deletion"
        );
        assert_eq!(
            merge("a\nb\n", "a\nnew\nB\n", "a\nnew\nb\n"),
            None,
            "the line would be doubled"
        );
        assert_eq!(merge("a\n", "a\nb\n", "A"), None, "the lines would be joined");
        assert_eq!(merge("a\n\0\nc\n", "A\n\0\nc\n", "a\n\0\nC\n"), None, "binary");
    }
}
