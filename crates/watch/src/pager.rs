//! A long text, wrapped and scrolled.

use std::ops::Range;

use anstyle::Style;
use ratatui::layout::Size;
use reasonix_ui::terminal::{measurable, style, wrap};
use unicode_width::UnicodeWidthStr;

/// A line before wrapping. Its text wraps beside its margin.
struct Paragraph {
    margin: (Style, String),
    text: (Style, String),
}

/// Lines that scroll. Each is wrapped once, and again only when the width changes.
#[derive(Default)]
pub(super) struct Pager {
    paragraphs: Vec<Paragraph>,
    /// Each line on the screen: a paragraph's number, and a part of its text.
    lines: Vec<(usize, Range<usize>)>,
    size: Size,
    top: usize,
    /// Whether scrolling to the end means staying there as the text grows.
    can_follow: bool,
    is_following: bool,
}

impl Pager {
    /// A pager that keeps to the end of its text until it is scrolled.
    pub(super) fn following() -> Self {
        Self { can_follow: true, is_following: true, ..Self::default() }
    }

    /// Adds a line, which holds no line break.
    pub(super) fn push(&mut self, margin: (Style, String), style: Style, text: &str) {
        let text = (style, measurable(text));
        self.paragraphs.push(Paragraph { margin, text });
    }

    /// Removes the text, but keeps the place in it for the text that replaces it.
    pub(super) fn clear(&mut self) {
        self.paragraphs.clear();
        self.lines.clear();
    }

    /// Wraps what is not yet wrapped for this size.
    pub(super) fn fit(&mut self, size: Size) {
        let mut anchor = None;
        if size.width != self.size.width {
            anchor = self.lines.get(self.top).map(|(paragraph, _)| *paragraph);
            self.lines.clear();
        }
        self.size = size;
        let wrapped = self.lines.last().map_or(0, |(paragraph, _)| paragraph + 1);
        for (number, Paragraph { margin, text }) in self.paragraphs.iter().enumerate().skip(wrapped)
        {
            if anchor == Some(number) {
                self.top = self.lines.len();
            }
            let room = usize::from(size.width).saturating_sub(margin.1.width());
            self.lines.extend(wrap(&text.1, room).into_iter().map(|part| (number, part)));
        }
        self.top = if self.is_following { self.last_top() } else { self.top.min(self.last_top()) };
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.size.height.into())
    }

    pub(super) fn scroll(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines).min(self.last_top());
        self.is_following = self.can_follow && self.top == self.last_top();
    }

    /// Keeps a line of the last page in view.
    pub(super) fn turn(&mut self, pages: isize) {
        self.scroll(pages * (self.size.height as isize - 1).max(1));
    }

    pub(super) fn height(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paragraphs.is_empty()
    }

    /// How many lines lie below the last one shown.
    pub(super) fn lines_below(&self) -> usize {
        self.last_top().saturating_sub(self.top)
    }

    /// The lines in view, each as its margin and its text.
    pub(super) fn visible(&self) -> impl Iterator<Item = [(Style, String); 2]> {
        self.lines.iter().skip(self.top).take(self.size.height.into()).map(|(number, part)| {
            let Paragraph { margin: (style, margin), text } = &self.paragraphs[*number];
            let margin = if part.start == 0 { margin.clone() } else { style::continued(margin) };
            [(*style, margin), (text.0, text.1[part.clone()].to_owned())]
        })
    }
}
