//! One edit that a probe makes.

use std::ops::Range;

/// A replacement of some bytes of the new text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    span: Range<usize>,
    text: String,
}

impl Mutation {
    pub(super) fn new(span: Range<usize>, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// `new` is the text that the probe was planned for.
    pub fn apply(&self, new: &str) -> String {
        [&new[..self.span.start], &self.text, &new[self.span.end..]].concat()
    }
}
