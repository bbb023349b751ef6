//! Translates a replacement's indentation into the file's.

use std::collections::BTreeMap;

use crate::text::lines::{Span, indent_of};

const TAB_WIDTH: usize = 4;

/// How the indentation of a search corresponds to that of the lines that it matched.
pub(crate) struct Reindent<'a> {
    /// The file's indentation for each width in the search.
    levels: BTreeMap<usize, &'a str>,
    /// Set when the search omits its first line's indentation: the indentation for the
    /// replacement's first line.
    lead: Option<&'a str>,
    tabs: bool,
}

fn width(indent: &str) -> usize {
    indent.chars().map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum()
}

impl<'a> Reindent<'a> {
    pub(crate) fn learn(
        file: &[Span<'a>],
        matched: &[&'a str],
        search: &[&str],
        from_line_start: bool,
    ) -> Option<Self> {
        let whole = if from_line_start { levels(matched, search) } else { None };
        let (levels, lead) = match whole {
            Some(levels) => (levels, None),
            None if indent_of(search[0]).is_empty() => (
                levels(&matched[1..], &search[1..])?,
                Some(if from_line_start { indent_of(matched[0]) } else { "" }),
            ),
            None => return None,
        };
        let mut samples =
            levels.values().copied().chain(file.iter().map(|line| indent_of(line.text)));
        let tabs = samples
            .find(|indent| !indent.is_empty())
            .is_some_and(|indent| indent.starts_with('\t'));
        Some(Self { levels, lead, tabs })
    }

    pub(crate) fn apply(&self, lines: &[&str]) -> Vec<String> {
        let step = self.step(lines);
        let fitted = lines.iter().enumerate().map(|(index, &line)| {
            let indent = indent_of(line);
            match self.lead {
                _ if line.is_empty() => String::new(),
                Some(lead) if index == 0 => format!("{lead}{line}"),
                _ => {
                    self.translate(width(indent), step).unwrap_or_else(|| indent.to_owned())
                        + &line[indent.len()..]
                }
            }
        });
        fitted.collect()
    }

    /// The size of one level of indentation: (columns in the search, columns in the file).
    fn step(&self, lines: &[&str]) -> (usize, usize) {
        let mut known = self.levels.iter().map(|(&given, indent)| (given, width(indent)));
        match (known.next(), known.next()) {
            (Some(outer), Some(inner)) => (inner.0 - outer.0, inner.1 - outer.1),
            (Some((given, _)), None) if self.tabs => {
                let widths = lines
                    .iter()
                    .filter(|line| !line.trim().is_empty())
                    .map(|line| width(indent_of(line)));
                (
                    widths
                        .map(|width| width.abs_diff(given))
                        .filter(|&gap| gap > 1)
                        .min()
                        .unwrap_or(TAB_WIDTH),
                    TAB_WIDTH,
                )
            }
            _ => (1, 1),
        }
    }

    fn translate(&self, given: usize, (from, to): (usize, usize)) -> Option<String> {
        let (&base, &indent) =
            self.levels.range(..=given).next_back().or(self.levels.first_key_value())?;
        let (kept, columns) = match given.checked_sub(base) {
            Some(deeper) => (indent, deeper / from * to + deeper % from * to.min(from) / from),
            None => ("", width(indent).saturating_sub((base - given) * to / from)),
        };
        let tabs = if self.tabs && !kept.ends_with(' ') { columns / TAB_WIDTH } else { 0 };
        Some(format!("{kept}{}{}", "\t".repeat(tabs), " ".repeat(columns - tabs * TAB_WIDTH)))
    }
}

/// `None` unless equal indentation stays equal, and deeper stays deeper.
fn levels<'a>(matched: &[&'a str], search: &[&str]) -> Option<BTreeMap<usize, &'a str>> {
    let mut levels = BTreeMap::new();
    for (have, want) in matched.iter().zip(search).filter(|(_, want)| !want.trim().is_empty()) {
        let known: &mut &str = levels.entry(width(indent_of(want))).or_insert(indent_of(have));
        if width(known) != width(indent_of(have)) {
            return None;
        }
    }
    levels.values().is_sorted_by(|outer, inner| width(outer) < width(inner)).then_some(levels)
}
