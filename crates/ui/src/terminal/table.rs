//! Columns that line up, Chinese text included.

use std::io;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{DIM, PLAIN, Terminal, clip, harmless};

const GAP: usize = 2;
const NARROWEST_LAST_COLUMN: usize = 12;

/// The side of its column that a cell keeps to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Rows under a heading. On a narrow terminal the last column is cut.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<(Style, String)>>,
}

impl Table {
    pub fn new(columns: &[(&str, Align)]) -> Self {
        let heading = columns.iter().map(|(title, _)| (DIM, title.to_string())).collect();
        Self { aligns: columns.iter().map(|(_, align)| *align).collect(), rows: vec![heading] }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = (Style, String)>) {
        let tidy =
            |(style, text): (Style, String)| (style, harmless(&text).replace(['\n', '\t'], " "));
        self.rows.push(cells.into_iter().map(tidy).collect());
    }

    pub fn write(&self, out: &mut Terminal) -> io::Result<()> {
        let widest =
            |column: usize| self.rows.iter().map(|row| row[column].1.width()).max().unwrap_or(0);
        let mut widths: Vec<_> = (0..self.aligns.len()).map(widest).collect();
        if let (Some(total), Some((last, others))) = (out.width(), widths.split_last_mut()) {
            let used: usize = others.iter().map(|width| width + GAP).sum();
            *last = total.saturating_sub(used).max(NARROWEST_LAST_COLUMN).min(*last);
        }
        for row in &self.rows {
            let mut pieces = Vec::new();
            let mut owed = 0;
            for (((style, text), width), align) in row.iter().zip(&widths).zip(&self.aligns) {
                let text = clip(text, *width);
                let spare = width.saturating_sub(text.width());
                let before = if *align == Align::Right { spare } else { 0 };
                if !text.is_empty() {
                    pieces
                        .extend([(PLAIN, " ".repeat(owed + before)), (*style, text.into_owned())]);
                    owed = spare - before + GAP;
                } else {
                    owed += width + GAP;
                }
            }
            out.unwrapped(&pieces)?;
        }
        Ok(())
    }
}
