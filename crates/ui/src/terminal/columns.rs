//! Fits text to columns, which is what a terminal counts: a Chinese character takes two.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The text, cut to at most `width` columns.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used < width
    });
    fits.chain(["…"]).collect::<String>().into()
}

/// The parts of a line that each fit `width`. It breaks after a space or a wide character if it can.
pub fn wrap(text: &str, width: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The last place to break at, and the columns before it.
    let mut gap = None;
    if text.width() > width {
        for (at, grapheme) in text.grapheme_indices(true) {
            let columns = grapheme.width();
            if used + columns > width && at > start {
                let near = gap.take().filter(|(_, before)| *before > width / 2);
                let (end, before) = near.unwrap_or((at, used));
                parts.push(start..end);
                (start, used) = (end, used - before);
            }
            used += columns;
            if grapheme == " " || columns > 1 {
                gap = Some((at + grapheme.len(), used));
            }
        }
    }
    parts.push(start..text.len());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(
            [8, 7, 6].map(|width| clip("修复错误", width)),
            ["修复错误", "修复错…", "修复…"]
        );
    }

    #[test]
    fn wrapped_lines_fit_and_join_up_to_the_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", "word", " ", "修复", "e\u{301}", "👩‍💻", "，"];
        for width in (2..30).cycle().take(300) {
            let text: String = (0..40).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let lines: Vec<_> = wrap(&text, width).into_iter().map(|part| &text[part]).collect();
            assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:?}");
            assert_eq!(lines.concat(), text);
        }
    }
}
