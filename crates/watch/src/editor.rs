//! A line of text being typed.

use reasonix_ui::terminal::harmless;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The text on each side of the cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Editor {
    before: String,
    after: String,
}

impl Editor {
    pub(super) fn text(&self) -> String {
        [self.before.as_str(), &self.after].concat()
    }

    /// Terminals paste a line break as CR.
    pub(super) fn insert(&mut self, text: &str) {
        self.before.push_str(&text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub(super) fn delete_back(&mut self) {
        self.before.pop();
    }

    pub(super) fn delete_forward(&mut self) {
        self.after.drain(..self.after.ceil_char_boundary(1));
    }

    pub(super) fn delete_word(&mut self) {
        let kept = self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace());
        self.before.truncate(kept.len());
    }

    pub(super) fn delete_to_start(&mut self) {
        self.before.clear();
    }

    pub(super) fn delete_to_end(&mut self) {
        self.after.clear();
    }

    pub(super) fn left(&mut self) {
        if let Some(passed) = self.before.pop() {
            self.after.insert(0, passed);
        }
    }

    pub(super) fn right(&mut self) {
        self.before.extend(self.after.drain(..self.after.ceil_char_boundary(1)));
    }

    pub(super) fn home(&mut self) {
        *self = Self { before: String::new(), after: self.text() };
    }

    pub(super) fn end(&mut self) {
        *self = Self { before: self.text(), after: String::new() };
    }

    /// The text from as far back as leaves the cursor within `width`, and the cursor's column.
    pub(super) fn view(&self, width: usize) -> (String, usize) {
        let shown = |text| harmless(text).replace('\n', "↵").replace('\t', " ");
        let before = shown(&self.before);
        let (mut column, mut start) = (0, before.len());
        for grapheme in before.graphemes(true).rev() {
            if column + grapheme.width() >= width {
                break;
            }
            column += grapheme.width();
            start -= grapheme.len();
        }
        (before[start..].to_owned() + &shown(&self.after), column)
    }
}
