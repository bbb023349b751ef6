//! Finds the lines that a rewrite or an edit would drop, as when a model writes `// rest
//! unchanged`. It goes by sizes and not by phrases, so it works in any language.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::context::transcript::ShownTexts;

/// Losing this many lines, or this many bytes, is more than an ordinary edit.
const MIN_BLOCK_LINES: usize = 8;
const MIN_BLOCK_BYTES: usize = 1_000;
/// An edit quotes the text that it replaces, so the model knows if it drops a line or two.
const MIN_EDIT_LINES: usize = 3;
/// Past this, a diff gets coarser but stays correct.
const MAX_DIFF_TIME: Duration = Duration::from_millis(500);
const COMMENT_OPENERS: [&str; 14] =
    ["#", "//", "/*", "{/*", "{#", "<!--", "--", ";", "%", "(*", "\"\"\"", "'''", "' ", "REM "];

/// A line that says something: not an empty one, or a lone bracket.
#[derive(Clone, Copy)]
pub(super) struct ContentLine<'a> {
    pub(super) number: usize,
    indent: usize,
    /// Trimmed, so that a line that is only indented anew counts as kept.
    pub(super) text: &'a str,
}

/// The lines of a file that the model was never shown.
pub(super) struct Unseen<'a> {
    /// Those that a rewrite doesn't keep.
    pub(super) lost: Vec<ContentLine<'a>>,
    /// The size of those that it keeps all the same.
    kept_bytes: usize,
}

impl<'a> Unseen<'a> {
    pub(super) fn of(old: &'a str, new: &str, transcript: &ShownTexts) -> Self {
        let (old, after) = (rows(old), HashSet::<_>::from_iter(texts(&rows(new))));
        let missing = transcript.missing(texts(&old), None);
        let (kept, lost): (Vec<_>, _) = (old.iter().copied())
            .filter(|row| missing.contains(row.text))
            .partition(|row| after.contains(row.text));
        Self { lost, kept_bytes: bytes(&kept) }
    }

    /// A model that reproduces most of the text knows it from elsewhere, such as a copy of the file.
    pub(super) fn is_mostly_lost(&self) -> bool {
        bytes(&self.lost) > self.kept_bytes
    }
}

/// The old lines with next to nothing in their place, as when a comment stands for them. In a whole
/// file, lines with nothing at all in their place count too once over half of it is gone. In an edit
/// they don't: that is how a model deletes.
pub(super) fn left_out<'a>(old: &'a str, new: &str, is_whole: bool) -> Vec<ContentLine<'a>> {
    let (old, new) = (rows(old), rows(new));
    let (old_texts, new_texts) = (texts(&old), texts(&new));
    let after: HashSet<_> = new_texts.iter().copied().collect();
    let lost = |rows: &[ContentLine<'a>]| -> Vec<_> {
        rows.iter().filter(|row| !after.contains(row.text)).copied().collect()
    };
    if is_whole && is_much(&lost(&old)) && bytes(&new) * 2 < bytes(&old) {
        return lost(&old);
    }
    let mut left_out = Vec::new();
    let deadline = Some(Instant::now() + MAX_DIFF_TIME);
    for op in
        similar::capture_diff_slices_deadline(Algorithm::Patience, &old_texts, &new_texts, deadline)
    {
        if let (DiffTag::Replace, was, is) = op.as_tag_tuple() {
            let gone = lost(&old[was]);
            if (is_whole || gone.len() >= MIN_EDIT_LINES) && stands_in_for(&new[is], &gone) {
                left_out.extend(gone);
            }
        }
    }
    left_out
}

pub(super) fn is_much(rows: &[ContentLine]) -> bool {
    rows.len() >= MIN_BLOCK_LINES || bytes(rows) >= MIN_BLOCK_BYTES
}

/// The least indented rows, which name the functions or sections among them.
pub(super) fn outermost<'a>(rows: &[ContentLine<'a>]) -> Vec<ContentLine<'a>> {
    let least = rows.iter().map(|row| row.indent).min();
    rows.iter().filter(|row| Some(row.indent) == least).copied().collect()
}

/// Whether the added lines are too slight to do the work of those that they replace.
fn stands_in_for(added: &[ContentLine], gone: &[ContentLine]) -> bool {
    let is_a_fraction = added.len() * 4 <= gone.len() || bytes(added) * 4 <= bytes(gone);
    if is_much(gone) && !added.is_empty() && is_a_fraction {
        return true;
    }
    // Code that is commented out is still in the file.
    let is_mark = |c: char| !c.is_alphanumeric();
    let quoted: HashSet<_> = added.iter().map(|row| row.text.trim_matches(is_mark)).collect();
    let is_quoted = |row: &ContentLine| quoted.contains(row.text.trim_matches(is_mark));
    let has_remark = added.iter().any(|row| is_remark(row.text) || ends_in_remark(row.text));
    let old_code = gone.iter().filter(|row| !is_remark(row.text) && !is_quoted(row)).count();
    let new_code = added.iter().filter(|row| !is_remark(row.text)).count();
    has_remark
        && old_code > 0
        && (old_code >= new_code * 2 || old_code >= new_code + MIN_BLOCK_LINES)
}

/// A comment, words in brackets, or a line that begins with an ellipsis.
fn is_remark(text: &str) -> bool {
    let is_comment =
        COMMENT_OPENERS.iter().any(|it| text.starts_with(it)) && !text.starts_with("#[");
    // `...rest` is code.
    let after_ellipsis = text.strip_prefix("...").or(text.strip_prefix('…'));
    let is_ellipsis =
        after_ellipsis.is_some_and(|it| !it.starts_with(|c: char| c.is_ascii_alphanumeric()));
    let inside = text
        .strip_prefix(['(', '[', '<', '（', '【'])
        .and_then(|it| it.strip_suffix([')', ']', '>', '）', '】']));
    let is_prose = |text: &str| {
        (text.contains(' ') || !text.is_ascii())
            && text.chars().all(|c| c.is_alphanumeric() || " .…-".contains(c))
    };
    is_comment || is_ellipsis || inside.is_some_and(is_prose)
}

fn ends_in_remark(text: &str) -> bool {
    [" # ", " // ", " /* ", " ... ", "…"].iter().any(|mark| text.contains(mark))
        || text.ends_with("...")
}

fn rows(text: &str) -> Vec<ContentLine<'_>> {
    let says_something = |text: &str| text.contains(char::is_alphanumeric) || is_remark(text);
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let row = |(line, number): (_, usize)| {
        let text = str::trim(line);
        says_something(text).then(|| ContentLine {
            number,
            indent: line.len() - line.trim_start().len(),
            text,
        })
    };
    text.split(ending).zip(1..).filter_map(row).collect()
}

fn texts<'a>(rows: &[ContentLine<'a>]) -> Vec<&'a str> {
    rows.iter().map(|row| row.text).collect()
}

fn bytes(rows: &[ContentLine]) -> usize {
    rows.iter().map(|row| row.text.len()).sum()
}
