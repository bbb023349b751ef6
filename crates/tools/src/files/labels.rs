//! Finds what `read_file` adds to a file's text, where the model has copied that too.

use std::collections::HashSet;
use std::path::Path;

/// In these, `1|Alice` may well be a record.
const TABLE_EXTENSIONS: [&str; 6] = ["csv", "psv", "tsv", "dat", "tbl", "txt"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Labels {
    /// A line ends in the mark of a cut.
    Cut,
    /// Old lines have numbers before them.
    Numbers,
    /// Lines have numbers that could be ours, or the file's own.
    PerhapsNumbers,
}

impl Labels {
    pub(super) fn refusal(self) -> &'static str {
        match self {
            Self::Cut => {
                "The new text has the mark of a line that was too long to show, so the rest of \
                 that line would be lost. Edit the parts that change."
            }
            Self::Numbers => {
                "The new text has line numbers, such as `12|`. They are added when a file is \
                 shown, and are no part of it. Send the text without them."
            }
            Self::PerhapsNumbers => {
                "The new text seems to have line numbers, such as `12|`. Send it without them or, \
                 if they belong in the file, send the same call again."
            }
        }
    }
}

/// Only lines that the old text doesn't have are in question.
pub(super) fn find(path: &str, old: &str, new: &str) -> Option<Labels> {
    let old_lines: HashSet<_> = old.lines().collect();
    let added = || new.lines().filter(|line| !old_lines.contains(line));
    if added().any(ends_in_cut) {
        return Some(Labels::Cut);
    }
    let extension = Path::new(path).extension().unwrap_or_default();
    let is_table = TABLE_EXTENSIONS.iter().any(|table| extension.eq_ignore_ascii_case(table))
        || old.lines().any(|line| split_number(line).is_some());
    let numbered: Vec<_> = added().filter_map(split_number).collect();
    if numbered.iter().any(|(_, text)| !text.trim().is_empty() && old_lines.contains(text)) {
        return Some(if is_table { Labels::PerhapsNumbers } else { Labels::Numbers });
    }
    let counts_up = numbered.is_sorted_by_key(|(number, _)| *number);
    let are_most = numbered.len() * 2 > added().count();
    (are_most && counts_up && !is_table).then_some(Labels::PerhapsNumbers)
}

fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, text) = line.split_once('|')?;
    Some((number.trim_start().parse().ok()?, text))
}

fn ends_in_cut(line: &str) -> bool {
    let mark = line.rsplit_once("… [").and_then(|(_, mark)| mark.split_once(" more bytes"));
    mark.is_some_and(|(bytes, _)| bytes.parse::<u64>().is_ok())
}
