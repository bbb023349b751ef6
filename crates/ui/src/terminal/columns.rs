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

/// The parts of a line that each fit `width`, not counting the spaces at their ends. A word is cut
/// only if it is longer than a line.
pub fn wrap(text: &str, width: usize) -> Vec<Range<usize>> {
    let cut = |part: Range<usize>| {
        let (mut parts, mut start, mut used) = (Vec::new(), part.start, 0);
        for (at, grapheme) in text[part.clone()].trim_end_matches(' ').grapheme_indices(true) {
            if used > 0 && used + grapheme.width() > width {
                parts.push(start..part.start + at);
                (start, used) = (part.start + at, 0);
            }
            used += grapheme.width();
        }
        parts.push(start..part.end);
        parts
    };
    wrap_words(text, width, 0).into_iter().flat_map(cut).collect()
}

/// The same, where all lines but the first will be indented, and no word is ever cut: a long path
/// or URL overflows instead, so that it can still be copied.
pub(super) fn wrap_words(text: &str, width: usize, indent: usize) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut used) = (Vec::new(), 0, 0);
    if text.width() > width {
        for word in words(text, width) {
            let columns = text[word.clone()].trim_end_matches(' ').width();
            let has_text = !text[start..word.start].trim_start().is_empty();
            if used + columns > width && has_text {
                parts.push(start..word.start);
                (start, used) = (word.start, indent);
            }
            used += text[word].width();
        }
    }
    parts.push(start..text.len());
    parts
}

/// The columns of a line's indentation, with any list marker such as `- ` or `12. `.
pub(super) fn margin(line: &str) -> usize {
    let text = line.trim_start_matches(' ');
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
    let item = text.strip_prefix("- ").or(text.strip_prefix("* ")).or(after_number);
    line.len() - item.unwrap_or(text).len()
}

/// The pieces between which a line may break, each with the spaces that follow it. A short
/// `command in backticks` is one piece. Chinese has no spaces, so each character is a piece,
/// together with its punctuation.
fn words(text: &str, width: usize) -> Vec<Range<usize>> {
    const CLOSING: &str = "，。、；：！？）」』》】”’,.;:!?)";
    const OPENING: &str = "（「『《【“‘(";
    let (mut words, mut start, mut previous) = (Vec::new(), 0, "");
    let (mut is_in_code, mut is_short_code) = (false, false);
    for (at, grapheme) in text.grapheme_indices(true) {
        let is_wide = previous.width() > 1 || grapheme.width() > 1;
        let is_attached = CLOSING.contains(grapheme) || OPENING.contains(previous);
        let is_boundary = grapheme != " " && (previous == " " || is_wide && !is_attached);
        if is_boundary && !is_short_code {
            words.push(start..at);
            start = at;
        }
        if grapheme == "`" {
            is_in_code = !is_in_code;
            is_short_code =
                is_in_code && text[at + 1..].bytes().take(width / 2).any(|it| it == b'`');
        }
        previous = grapheme;
    }
    words.push(start..text.len());
    words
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
    fn words_commands_and_chinese_punctuation_stay_whole() {
        let lines = |text: &'static str, width| {
            Vec::from_iter(wrap_words(text, width, 0).into_iter().map(|it| text[it].trim_end()))
        };
        assert_eq!(lines("a src/very/long/path.rs b", 8), ["a", "src/very/long/path.rs", "b"]);
        assert_eq!(lines("Then please run `rx login`.", 20), ["Then please run", "`rx login`."]);
        assert_eq!(lines("修复错误，再测试", 8), ["修复错", "误，再测", "试"]);
    }

    #[test]
    fn wrapped_lines_fit_and_join_up_to_the_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", "word", " ", "修复", "e\u{301}", "👩‍💻", "，"];
        for width in (2..30).cycle().take(300) {
            let text: String = (0..40).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let lines: Vec<_> = wrap(&text, width).into_iter().map(|part| &text[part]).collect();
            assert!(
                lines.iter().all(|line| line.trim_end().width() <= width),
                "{width}: {lines:?}"
            );
            assert_eq!(lines.concat(), text);
        }
    }
}
