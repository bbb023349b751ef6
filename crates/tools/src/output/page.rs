//! The size limits that every tool shares.

use std::borrow::Cow;

pub(crate) use reasonix_base::{count, one_line};

/// The most bytes that one result shows to the model.
pub const MAX_OUTPUT_BYTES: usize = 24_000;
/// What a result's body may take, leaving room for its header and for the note on how to read on.
pub(crate) const MAX_BODY_BYTES: usize = MAX_OUTPUT_BYTES - 1_000;

/// Whole lines up to a size. Once one doesn't fit, no later one is taken, so there are no gaps.
pub(crate) struct OutputPage {
    text: String,
    limit: usize,
    full: bool,
}

impl OutputPage {
    pub(crate) fn new(limit: usize) -> Self {
        Self { text: String::new(), limit, full: false }
    }

    /// Adds a line if it fits.
    pub(crate) fn push(&mut self, line: &str) -> bool {
        self.full |= self.text.len() + line.len() + 1 > self.limit;
        if !self.full {
            self.text.extend([line, "\n"]);
        }
        !self.full
    }

    /// Adds lines while they fit, and counts them.
    pub(crate) fn fill(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
        lines.into_iter().take_while(|line| self.push(line.as_ref())).count()
    }

    /// Adds a line whatever the size.
    pub(crate) fn note(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.full
    }

    pub(crate) fn finish(mut self) -> String {
        self.text.pop();
        self.text
    }
}

/// At most `limit` bytes, with a mark where the end was cut.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let mark = if limit >= '…'.len_utf8() { "…" } else { "" };
    format!("{}{mark}", &text[..text.floor_char_boundary(limit - mark.len())]).into()
}

/// A path on one line, even if it holds a newline.
pub(crate) fn path_line(path: &str) -> Cow<'_, str> {
    if path.contains(char::is_control) { format!("{path:?}").into() } else { path.into() }
}

/// A line of a file, as the model is shown it.
pub(crate) fn numbered(number: usize, text: &str) -> String {
    format!("{number}|{text}")
}
