//! Finds the text that an edit means, relaxing the comparison in stages.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::Excerpt;
use crate::edit::indent::Reindent;
use crate::text::lines::{BLANK, Endings, Span, indent_of, line_at, texts};

/// What had to be ignored for a search to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Exact,
    LineEndings,
    TrailingSpace,
    Indentation,
}

/// Every match, overlapping ones included, at the strictest stage that has any. `search` is not empty.
pub(crate) fn find(
    text: &str,
    lines: &[Span],
    search: &str,
    all: bool,
) -> Option<(Stage, Vec<Range<usize>>)> {
    let exact = occurrences(text, search);
    // In a file with mixed endings, "all" includes the places that differ only in those.
    let may_miss_some =
        all && search.contains('\n') && !search.contains('\r') && text.contains('\r');
    if !exact.is_empty() && !may_miss_some {
        return Some((Stage::Exact, exact));
    }
    let wanted = texts(&Endings::Usual.split(search));
    let stages: &[Stage] = if search.trim().is_empty() {
        &[Stage::LineEndings]
    } else {
        &[Stage::LineEndings, Stage::TrailingSpace, Stage::Indentation]
    };
    stages.iter().find_map(|&stage| {
        let found: Vec<_> = lines
            .windows(wanted.len())
            .filter_map(|window| compare(window, &wanted, stage))
            .collect();
        (!found.is_empty()).then_some((stage, found))
    })
}

/// A line that is quoted with too little indentation still matches, starting inside the file's
/// indentation. That is harmless unless the edit adds or removes lines, which would then be
/// indented wrongly.
pub(crate) fn as_whole_lines(
    file: &[Span],
    search: &str,
    replace: &str,
    matches: &[Range<usize>],
) -> Option<Vec<Range<usize>>> {
    let is_one_indented_line = (search.starts_with("  ") || search.starts_with('\t'))
        && search.trim().lines().count() == 1;
    let changes_lines = search.matches('\n').count() != replace.matches('\n').count();
    let is_short = |at: &Range<usize>| {
        start_of_blank_lead(file, at.start).is_some_and(|start| start < at.start)
    };
    if !(is_one_indented_line && changes_lines && matches.iter().any(is_short)) {
        return None;
    }
    let wanted = texts(&Endings::Usual.split(search));
    let found =
        file.windows(wanted.len()).filter_map(|lines| compare(lines, &wanted, Stage::Indentation));
    let is_same_place = |whole: &Range<usize>| matches.iter().any(|at| whole.contains(&at.start));
    Some(found.filter(is_same_place).collect::<Vec<_>>())
        .filter(|found| found.len() == matches.len())
}

/// The start of the line, if only indentation lies between that and `offset`.
pub(crate) fn start_of_blank_lead(file: &[Span], offset: usize) -> Option<usize> {
    let line = &file[line_at(file, offset)];
    (offset <= line.start + indent_of(line.text).len()).then_some(line.start)
}

fn occurrences(text: &str, search: &str) -> Vec<Range<usize>> {
    let finder = memchr::memmem::Finder::new(search);
    let mut found: Vec<_> =
        finder.find_iter(text.as_bytes()).map(|at| at..at + search.len()).collect();
    // A lone match may hide another that overlaps it, as `aa` does in `aaa`.
    if let [only] = found.as_slice() {
        let next = only.start + 1;
        found.extend(
            finder.find(&text.as_bytes()[next..]).map(|at| next + at..next + at + search.len()),
        );
    }
    found
}

/// A match may begin and end in mid-line, unless it depends on ignoring whitespace at that end of
/// the line.
fn compare(window: &[Span], wanted: &[&str], stage: Stage) -> Option<Range<usize>> {
    let mut range = 0..0;
    for (index, (line, &want)) in window.iter().zip(wanted).enumerate() {
        let (first, last) = (index == 0, index + 1 == wanted.len());
        let open_end = last
            && (stage == Stage::LineEndings || !want.ends_with(BLANK) || want.trim().is_empty());
        let open_start = first && (stage < Stage::Indentation || !want.starts_with(BLANK));
        let (have, core) = (relax(line.text, stage), relax(want, stage));
        let at = match (open_start, open_end) {
            (true, true) => None,
            (true, false) => have.ends_with(core).then(|| have.len() - core.len()),
            (false, true) => have.starts_with(core).then_some(0),
            (false, false) => (have == core).then_some(0),
        }?;
        let (before, after) = (&have[..at], &have[at + core.len()..]);
        if stage > Stage::LineEndings && (splits_word(before, core) || splits_word(core, after)) {
            return None;
        }
        let indent = if stage == Stage::Indentation { indent_of(line.text).len() } else { 0 };
        if first {
            range.start = line.start + if at == 0 { 0 } else { indent + at };
        }
        range.end = match open_end {
            true if want.is_empty() => line.start,
            true if core.is_empty() => line.start + indent_of(line.text).len(),
            true => line.start + indent + core.len(),
            false => line.end(),
        };
    }
    Some(range)
}

fn relax(line: &str, stage: Stage) -> &str {
    match stage {
        Stage::Exact | Stage::LineEndings => line,
        Stage::TrailingSpace => line.trim_end_matches(BLANK),
        Stage::Indentation => line.trim_matches(BLANK),
    }
}

fn splits_word(left: &str, right: &str) -> bool {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    left.ends_with(word) && right.starts_with(word)
}

/// The replacement's lines, reindented for the file. `None` if the search nests its lines
/// differently from the file, since that changes the meaning and not just the whitespace.
pub(crate) fn fit(
    stage: Stage,
    file: &[Span],
    at: &Range<usize>,
    search: &[&str],
    replace: &[&str],
) -> Option<Vec<String>> {
    if stage != Stage::Indentation {
        return Some(replace.iter().map(|&line| line.to_owned()).collect());
    }
    let first = line_at(file, at.start);
    let matched = texts(&file[first..first + search.len()]);
    Some(Reindent::learn(file, &matched, search, at.start == file[first].start)?.apply(replace))
}

/// The part of the file most similar to a search that did not match.
pub(crate) fn nearest(lines: &[Span], search: &str) -> Option<Excerpt> {
    const MAX_HEIGHT: usize = 40;
    let wanted: Vec<_> = search
        .trim()
        .lines()
        .take(MAX_HEIGHT)
        .map(|line| words(line).collect::<HashSet<_>>())
        .collect();
    let mut rows_with: HashMap<&str, Vec<usize>> = HashMap::new();
    for (row, set) in wanted.iter().enumerate() {
        set.iter().for_each(|word| rows_with.entry(word).or_default().push(row));
    }

    // Each line of the file votes for the start positions that would align it with a similar line
    // of the search.
    let mut votes = vec![0; lines.len()];
    let mut shared = vec![0; wanted.len()];
    for (index, line) in lines.iter().enumerate() {
        let mut own: Vec<_> = words(line.text).take(200).collect();
        own.sort_unstable();
        own.dedup();
        shared.fill(0);
        own.iter()
            .filter_map(|word| rows_with.get(word))
            .flatten()
            .for_each(|&row| shared[row] += 1);
        for (row, &count) in
            shared.iter().enumerate().take(index + 1).filter(|(_, count)| **count > 0)
        {
            votes[index - row] += count * count * 1000 / (own.len() + wanted[row].len() - count);
        }
    }
    let (start, _) = votes
        .iter()
        .enumerate()
        .rev()
        .max_by_key(|(_, score)| **score)
        .filter(|(_, score)| **score > 0)?;
    Some(Excerpt::of(lines, start.saturating_sub(2)..lines.len().min(start + wanted.len() + 2)))
}

/// ASCII words, and each other letter by itself, since Chinese and Japanese have no spaces.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let ascii = line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    ascii.chain(line.matches(|c: char| !c.is_ascii() && c.is_alphanumeric()))
}
