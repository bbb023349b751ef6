//! Text as lines, whatever ends them.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

/// Past this, a diff gets coarser but stays correct.
const MAX_DIFF_TIME: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 2;
pub(crate) const BLANK: [char; 2] = [' ', '\t'];

/// Consecutive lines of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// The number of the first line, from 1.
    pub first: usize,
    /// The lines, without their endings.
    pub lines: Vec<String>,
}

impl Excerpt {
    pub(crate) fn of(lines: &[Span], range: Range<usize>) -> Self {
        let shown = lines[range.clone()]
            .iter()
            .filter(|line| !line.text.is_empty() || !line.ending.is_empty());
        Self { first: range.start + 1, lines: shown.map(|line| line.text.to_owned()).collect() }
    }
}

/// What ends a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Endings {
    /// LF or CRLF, even mixed.
    Usual,
    /// CR alone, in a file without any LF.
    Cr,
    /// LF, with any CR left as part of the line.
    Literal,
}

impl Endings {
    pub(crate) fn of(text: &[u8]) -> Self {
        if memchr::memchr(b'\n', text).is_none() && text.contains(&b'\r') {
            Self::Cr
        } else {
            Self::Usual
        }
    }

    /// There is always one more line than there are endings, so the last may be empty.
    pub(crate) fn split(self, text: &str) -> Vec<Span<'_>> {
        let mut start = 0;
        let lines = text.split(if self == Self::Cr { '\r' } else { '\n' }).map(|raw| {
            let next = text.len().min(start + raw.len() + 1);
            let ended = next > start + raw.len();
            let line = match raw.strip_suffix('\r') {
                Some(line) if ended && self == Self::Usual => line,
                _ => raw,
            };
            let span = Span { start, text: line, ending: &text[start + line.len()..next] };
            start = next;
            span
        });
        lines.collect()
    }
}

/// One line and its offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub(crate) start: usize,
    pub(crate) text: &'a str,
    pub(crate) ending: &'a str,
}

impl Span<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANK).len()]
}

pub(crate) fn texts<'a>(lines: &[Span<'a>]) -> Vec<&'a str> {
    lines.iter().map(|line| line.text).collect()
}

/// The index of the line that holds this offset.
pub(crate) fn line_at(lines: &[Span], offset: usize) -> usize {
    lines.partition_point(|line| line.start <= offset).saturating_sub(1)
}

pub(crate) fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + MAX_DIFF_TIME),
    )
}

/// The lines of `new` that differ from `old`, with a little context.
pub(crate) fn changed(old: &str, new: &str) -> Vec<Excerpt> {
    let [old, new] = [old, new].map(|text| Endings::of(text.as_bytes()).split(text));
    let groups = similar::group_diff_ops(diff(&texts(&old), &texts(&new)), CONTEXT_LINES);
    let ranges = groups
        .iter()
        .filter_map(|ops| Some(ops.first()?.new_range().start..ops.last()?.new_range().end));
    ranges.map(|range| Excerpt::of(&new, range)).collect()
}
