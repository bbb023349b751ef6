//! Refuses new text that would damage a file, whether it comes as a rewrite or as an edit. Most
//! refusals are lifted if the model sends the same text again.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::files::labels::{self, Labels};
use crate::files::loss::{self, ContentLine};
use crate::output::page::{clip, count, numbered};
use crate::{EditNotice, Toolbox};

const MAX_QUOTED_LINES: usize = 12;
const MAX_QUOTED_LINE_BYTES: usize = 100;

/// Text that takes the place of other text in a file.
#[derive(Clone, Copy, Hash)]
pub(super) struct Replacement<'a> {
    pub(super) path: &'a str,
    pub(super) old: &'a str,
    pub(super) new: &'a str,
    /// `old` is the whole file, as opposed to an edit's `search`.
    pub(super) is_whole: bool,
}

impl<'a> Replacement<'a> {
    /// The old lines that have next to nothing in their place.
    pub(super) fn left_out(&self) -> Vec<ContentLine<'a>> {
        loss::left_out(self.old, self.new, self.is_whole)
    }
}

impl Toolbox {
    /// Refuses text that holds what `read_file` adds for display.
    pub(super) fn check_labels(&self, text: Replacement) -> Result<(), String> {
        match labels::find(text.path, text.old, text.new) {
            None => Ok(()),
            Some(Labels::PerhapsNumbers) if self.is_repeat(text) => Ok(()),
            Some(labels) => Err(labels.refusal().into()),
        }
    }

    /// Refuses, the first time, text that leaves lines out. Returns how many it leaves out.
    pub(super) fn check_left_out(&self, text: Replacement) -> Result<usize, String> {
        let left_out = text.left_out();
        if left_out.is_empty() || self.is_repeat(text) {
            return Ok(left_out.len());
        }
        let size = count(text.old.lines().count(), "line");
        let (subject, argument, advice) = if text.is_whole {
            (text.path, "content", "Give the whole file, or edit the parts that change")
        } else {
            ("`search`", "replace", "Write the lines out, or search only for those that change")
        };
        Err(format!(
            "{subject} has {size}, and this would delete {} of them, including:\n{}\n\
             The file gets exactly `{argument}`: nothing is filled in. {advice}. If you mean to \
             delete them, send the same call again.",
            left_out.len(),
            quote(&loss::outermost(&left_out))
        ))
    }

    /// Tells the host of lines that the model confirmed it would delete. Returns what the model is told.
    pub(super) fn note_left_out(&self, path: &str, lines: usize) -> String {
        if lines == 0 {
            return String::new();
        }
        self.notify(Some(EditNotice::Dropped { path: path.into(), lines }));
        format!(" Warning: it deleted {}; say why in your report.", count(lines, "line"))
    }

    /// Whether this exact text was refused before. Calling this records it as refused.
    fn is_repeat(&self, text: Replacement) -> bool {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        !self.memory().questioned.insert(hasher.finish())
    }
}

pub(super) fn quote(rows: &[ContentLine]) -> String {
    let quoted = |row: &ContentLine| numbered(row.number, &clip(row.text, MAX_QUOTED_LINE_BYTES));
    let mut lines: Vec<_> = rows.iter().take(MAX_QUOTED_LINES).map(quoted).collect();
    if rows.len() > lines.len() {
        lines.push(format!("[and {} more]", rows.len() - lines.len()));
    }
    lines.join("\n")
}
