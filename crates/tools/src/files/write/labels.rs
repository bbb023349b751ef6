//! Finds what `read_file` adds to a file's text, where the model has copied that too.

use std::collections::HashSet;
use std::path::Path;

/// In these, `1|Alice` may well be a record.
const TABLE_EXTENSIONS: [&str; 6] = ["csv", "psv", "tsv", "dat", "tbl", "txt"];

pub(super) enum Labels {
    /// This line ends in the mark of a cut.
    Cut { line: usize },
    /// Lines of the old file, with numbers before them.
    Numbers,
    /// New lines that count up as ours do.
    PerhapsNumbers,
}

/// Only lines that the old text doesn't have are in question.
pub(super) fn find(path: &str, old: &str, new: &str) -> Option<Labels> {
    let old_lines: HashSet<_> = old.lines().collect();
    let added = || new.lines().zip(1..).filter(|(line, _)| !old_lines.contains(line));
    if let Some((_, line)) = added().find(|(line, _)| ends_in_cut(line)) {
        return Some(Labels::Cut { line });
    }
    let numbered: Vec<_> = added().filter_map(|(line, _)| split_number(line)).collect();
    if numbered.iter().any(|(_, text)| !text.trim().is_empty() && old_lines.contains(text)) {
        return Some(Labels::Numbers);
    }
    let extension = Path::new(path).extension().unwrap_or_default();
    let is_table = TABLE_EXTENSIONS.iter().any(|table| extension.eq_ignore_ascii_case(table))
        || old.lines().any(|line| split_number(line).is_some());
    let counts_up = numbered.is_sorted_by_key(|(number, _)| *number);
    let are_most = numbered.len() * 2 > new.lines().count();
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
