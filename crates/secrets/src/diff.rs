//! Finds the files' sections in text that holds a git diff, such as a review or `git log -p`.

use std::ops::Range;

const START: &str = "diff --git ";

/// The changes to one file.
pub(crate) struct DiffSection<'a> {
    /// Its old and its new path.
    pub(crate) paths: [&'a str; 2],
    /// From the first `@@` to the end of the last changed line.
    pub(crate) hunks: Range<usize>,
}

impl DiffSection<'_> {
    /// The lines of both versions, without their `+` or `-`.
    pub(crate) fn contents(&self, text: &str) -> String {
        let lines = text[self.hunks.clone()].split_inclusive('\n');
        lines.filter_map(|line| line.strip_prefix(['+', '-', ' '])).collect()
    }
}

pub(crate) fn sections(text: &str) -> Vec<DiffSection<'_>> {
    let starts = text.match_indices(START).map(|(at, _)| at);
    let starts: Vec<_> = starts.filter(|at| *at == 0 || text[..*at].ends_with('\n')).collect();
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).filter_map(|(start, end)| section(text, *start..end)).collect()
}

fn section(text: &str, span: Range<usize>) -> Option<DiffSection<'_>> {
    let part = &text[span.clone()];
    let names = part.lines().next()?.strip_prefix(START)?.trim_start_matches('"');
    let names = names.strip_prefix("a/")?;
    let (old, new) = names.split_once(" b/").or_else(|| names.split_once(" \"b/"))?;
    let start = part.find("\n@@")? + 1;
    // Long output has a note in brackets where lines were left out.
    let is_in_hunk = |line: &&str| line.starts_with(['@', '+', '-', ' ', '\\', '\n', '[']);
    let lines: Vec<_> = part[start..].split_inclusive('\n').take_while(is_in_hunk).collect();
    let changed = lines.iter().rposition(|line| !line.starts_with(['\n', '[']))?;
    let length: usize = lines[..=changed].iter().map(|line| line.len()).sum();
    let hunks = span.start + start..span.start + start + length;
    Some(DiffSection { paths: [old, new].map(|path| path.trim_end_matches('"')), hunks })
}
