//! Three-way merges of raw bytes, and of whole paths.

use std::ops::Range;

use similar::DiffTag;

use crate::diff::text::utf16;
use crate::diff::{self, Effort};
use crate::error::Result;
use crate::store::{Blob, Node};

/// The result of a merge. On a conflict, it holds `kept`'s version and `clean` is false.
pub(crate) struct Merged<T> {
    pub(crate) value: T,
    pub(crate) clean: bool,
}

/// Three-way merge: applies the change from `base` to `other` to `kept`.
pub(crate) fn states(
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
    // Each permission bit is merged separately, so modes never conflict.
    let changed_bits = base_mode ^ other_mode;
    let mode = (kept_mode & !changed_bits) | (other_mode & changed_bits);
    let mut blob = pick(base, kept, other);
    if !blob.clean
        && [base, kept, other].into_iter().all(is_mergeable)
        && let Some(merged) = bytes(&base.read()?, &kept.read()?, &other.read()?, OnClash::KeepOurs)
    {
        blob = Merged { value: Blob::holding(merged.value), clean: merged.clean };
    }
    Ok(Merged { value: Some(Node::File { mode, blob: blob.value }), clean: blob.clean })
}

/// As [`states`], but a change that `kept` already contains is not a conflict, even next to another
/// edit. `kept` contains it if reverting and reapplying it gives `kept` back.
pub(crate) fn carry(
    base: &Option<Node>,
    kept: &Option<Node>,
    other: &Option<Node>,
) -> Result<Merged<Option<Node>>> {
    let merged = states(base, kept, other)?;
    if !merged.clean
        && let Merged { value: without, clean: true } = states(other, kept, base)?
        && let Merged { value: again, clean: true } = states(base, &without, other)?
        && again == *kept
    {
        return Ok(Merged { value: again, clean: true });
    }
    Ok(merged)
}

/// Git's `merge=union`: on a conflict, `kept`'s lines are followed by `other`'s. `None` unless both
/// are text files.
pub(crate) fn union(
    base: &Option<Node>,
    kept: &Option<Node>,
    other: &Option<Node>,
) -> Result<Option<Node>> {
    let empty = Blob::holding(Vec::new());
    let (Some(Node::File { mode, blob: kept }), Some(Node::File { blob: other, .. })) =
        (kept, other)
    else {
        return Ok(None);
    };
    let base = base.as_ref().and_then(Node::blob).unwrap_or(&empty);
    if ![base, kept, other].into_iter().all(is_mergeable) {
        return Ok(None);
    }
    let merged = text_union(&base.read()?, &kept.read()?, &other.read()?);
    Ok(merged.map(|bytes| Node::File { mode: *mode, blob: Blob::holding(bytes) }))
}

pub(crate) fn text_union(base: &[u8], kept: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    // If the change can be reverted from `kept`, then `kept` already contains it and it must not be
    // added twice.
    if text(other, kept, base).is_some() {
        return Some(kept.to_vec());
    }
    bytes(base, kept, other, OnClash::KeepBoth).filter(|it| it.clean).map(|it| it.value)
}

/// A merge of three texts, if it is clean.
pub(crate) fn text(base: &[u8], kept: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    bytes(base, kept, other, OnClash::KeepOurs).filter(|it| it.clean).map(|it| it.value)
}

/// The longest run of lines that `new` adds to `old` without replacing any.
pub(crate) fn longest_insertion(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let [old, new] = [old, new].map(diff::lines);
    let insertions = edits(&old, &new, &Effort::new()).into_iter().filter(|it| it.base.is_empty());
    insertions.map(|edit| edit.lines.concat()).max_by_key(Vec::len)
}

fn is_mergeable(blob: &Blob) -> bool {
    blob.len <= diff::MAX_BYTES && !blob.is_hash_only()
}

#[derive(Clone, Copy, PartialEq)]
enum OnClash {
    KeepOurs,
    KeepBoth,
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
    /// Edits of adjacent lines conflict only if their order is ambiguous, one may duplicate the
    /// other, or applying both would join two lines.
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

/// Merges line by line. `None` for binary data.
fn bytes(base: &[u8], kept: &[u8], other: &[u8], on_clash: OnClash) -> Option<Merged<Vec<u8>>> {
    let encoding = utf16(base);
    if [base, kept, other]
        .iter()
        .any(|side| utf16(side) != encoding || (encoding.is_none() && side.contains(&0)))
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
        // In UTF-16 a newline byte can be half of a character, so edits of adjacent lines count as
        // a conflict.
        let clashes = near.any(|ours| ours.clashes_with(&edit, encoding.is_some()));
        if clashes && (on_clash == OnClash::KeepOurs || encoding.is_some()) {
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
        // Only a union merge has edits that overlap, or that follow a last line with no newline.
        merged.extend(&base[at..edit.base.start.max(at)]);
        if !edit.lines.is_empty() && merged.last().is_some_and(|line| !line.ends_with(b"\n")) {
            merged.push(b"\n");
        }
        merged.extend(edit.lines);
        at = edit.base.end.max(at);
    }
    merged.extend(&base[at..]);
    Some(Merged { value: merged.concat(), clean })
}

#[cfg(test)]
mod tests {
    use super::{text, text_union};

    fn merge(base: &str, kept: &str, other: &str) -> Option<String> {
        let merged = text(base.as_bytes(), kept.as_bytes(), other.as_bytes())?;
        Some(String::from_utf8(merged).unwrap())
    }

    #[test]
    fn independent_edits_merge_even_on_neighbouring_lines() {
        assert_eq!(merge("a\r\nb\nc", "A\r\nb\nc", "a\r\nB\nc").unwrap(), "A\r\nB\nc");
        assert_eq!(merge("a\nb\n", "a\nb\nc\n", "a\nB\n").unwrap(), "a\nB\nc\n");
        assert_eq!(merge("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n").unwrap(), "A\nb\nC\n");
    }

    #[test]
    fn a_union_keeps_the_lines_of_both_sides() {
        let union = |base: &str, kept: &str, other: &str| {
            text_union(base.as_bytes(), kept.as_bytes(), other.as_bytes()).unwrap()
        };
        assert_eq!(union("a\nz\n", "a\nb\nz\n", "a\nc\nz\n"), b"a\nb\nc\nz\n");
        assert_eq!(union("a\nz\n", "b\nz\n", "c\nz\n"), b"b\nc\nz\n");
        assert_eq!(union("", "b", "c"), b"b\nc");
        assert_eq!(union("a\n", "a\nb\nc\n", "a\nc\n"), b"a\nb\nc\n", "it is there already");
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
