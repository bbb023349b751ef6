//! Turns a command's output into the least text that still says what happened.

use std::collections::HashSet;
use std::sync::LazyLock;

use reasonix_evidence::results::is_passing_line;
use regex::Regex;

use crate::output::page::clip;
use crate::output::terminal::{displayed, is_progress, label};

/// Room for the note on one gap.
const GAP_BYTES: usize = 32;
/// How many lines after a failure usually say where and why.
const FAILURE_CONTEXT_LINES: usize = 3;

/// Up to this many lines of passing tests are kept. More would only be paid for again on every
/// later turn.
const MAX_PASSING_LINES: usize = 10;

static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u:(?i)\b(error|fail(s|ed|ure|ures|ing)?|panic(ked)?|fatal|traceback|assert(ion)?|abort(ed)?|not ok",
        r"|segmentation fault|undefined reference|denied|timed out)\b|(?-i)(Error|Exception)\b|ERR!|^E  )|[✗✖✘✕●×] |错误|失败"
    ))
    .ok()
});

/// A command's output, made short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condensed {
    /// No longer than the limit.
    pub text: String,
    /// Whether more than noise is missing from it.
    pub cut: bool,
}

/// Condenses output of which `head` and `tail` were kept, with `omitted` bytes lost between them.
///
/// Colours, control codes, progress bars, repeated lines and the lines of many passing tests go.
/// If that leaves more than `limit` bytes, the start and the end stay, and the failures between them.
pub fn condense(head: &[u8], tail: &[u8], omitted: u64, limit: usize) -> Condensed {
    let lines = if omitted == 0 {
        clean(&[head, tail].concat())
    } else {
        let tail = &tail[tail.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()..];
        [clean(head), vec![format!("[… {omitted} bytes omitted …]")], clean(tail)].concat()
    };
    let lines = without_passes(lines);
    let text = lines.join("\n");
    if text.len() <= limit {
        return Condensed { text, cut: omitted > 0 };
    }
    Condensed { text: clip(&select(&lines, omitted > 0, limit), limit).into_owned(), cut: true }
}

fn clean(bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes);
    let mut lines: Vec<_> = text.split('\n').map(displayed).collect();
    // The last state of a bar says how far it got.
    lines.dedup_by(|next, kept| {
        let superseded = is_progress(kept)
            && is_progress(next)
            && !is_failure(kept)
            && label(kept).eq(label(next));
        if superseded {
            std::mem::swap(next, kept);
        }
        superseded
    });
    let mut cleaned = Vec::new();
    for run in lines.chunk_by(|a, b| a == b) {
        match run {
            [blank, ..] if blank.is_empty() => {
                cleaned.extend((!cleaned.is_empty()).then(String::new))
            }
            [line, rest @ ..] if rest.len() > 1 && rest.len() * (line.len() + 1) > GAP_BYTES => {
                cleaned.extend([line.clone(), format!("[repeated {} more times]", rest.len())]);
            }
            _ => cleaned.extend_from_slice(run),
        }
    }
    cleaned.pop_if(|last| last.is_empty());
    cleaned
}

/// Replaces the lines of passing tests with one line that counts them.
fn without_passes(mut lines: Vec<String>) -> Vec<String> {
    let passing: Vec<_> = (0..lines.len()).filter(|&row| is_passing_line(&lines[row])).collect();
    // If the output is nothing but passing lines, the model filtered for them, as with `grep PASS`,
    // so they stay.
    if passing.len() > MAX_PASSING_LINES && passing.len() < lines.len() {
        lines[passing[0]] = format!("[{} lines of passing tests are left out]", passing.len());
        lines.retain(|line| !is_passing_line(line));
    }
    lines
}

fn is_failure(line: &str) -> bool {
    !is_passing_line(line) && FAILURE.as_ref().is_some_and(|it| it.is_match(line.trim_start()))
}

/// Which lines to keep, within a budget.
struct Choice {
    costs: Vec<usize>,
    kept: Vec<bool>,
    spent: usize,
}

impl Choice {
    /// Keeps these lines until one would take the total past `budget`, and tells whether all were kept.
    fn take(&mut self, rows: impl IntoIterator<Item = usize>, budget: usize) -> bool {
        rows.into_iter().all(|row| {
            if self.kept[row] {
                return true;
            }
            let after_gap = row > 0 && !self.kept[row - 1];
            let before_gap = self.kept.get(row + 1) == Some(&false);
            // Each gap costs a note. Keeping a line may split a gap in two, shorten it or close it.
            let spent = self.spent
                + self.costs[row]
                + GAP_BYTES * (usize::from(after_gap) + usize::from(before_gap))
                - GAP_BYTES;
            if spent <= budget {
                (self.kept[row], self.spent) = (true, spent);
            }
            self.kept[row]
        })
    }
}

fn select(lines: &[String], incomplete: bool, limit: usize) -> String {
    let width =
        if lines.len() < 4 { limit.saturating_sub(GAP_BYTES) / lines.len() } else { limit / 8 };
    let lines: Vec<_> =
        lines.iter().map(|line| without_middle(line, width.saturating_sub(1))).collect();
    let count = lines.len();
    let mut choice = Choice {
        costs: lines.iter().map(|line| line.len() + 1).collect(),
        kept: vec![false; count],
        spent: GAP_BYTES,
    };
    // Summaries come last in an output, so the end gets its share of the budget first.
    choice.take((0..count).rev(), limit * 2 / 5);
    choice.take(0..count, choice.spent + limit * 3 / 20);
    let mut distinct = HashSet::new();
    let failures: Vec<_> =
        (0..count).filter(|&row| is_failure(&lines[row]) && distinct.insert(&lines[row])).collect();
    choice.take(failures.iter().copied(), limit * 9 / 10);
    for &row in &failures {
        if choice.kept[row] {
            choice.take(row..count.min(row + 1 + FAILURE_CONTEXT_LINES), limit);
        }
    }
    choice.take(0..count, choice.spent + limit.saturating_sub(choice.spent) / 3);
    choice.take((0..count).rev(), limit);

    let rows: Vec<_> = lines.iter().zip(choice.kept).collect();
    let parts = rows.chunk_by(|a, b| !a.1 && !b.1).map(|run| match run[0] {
        (line, true) => line.clone(),
        _ => format!("[… {}{} lines …]", run.len(), if incomplete { "+" } else { "" }),
    });
    parts.collect::<Vec<_>>().join("\n")
}

/// A very long line may end in the error, so both its ends stay.
fn without_middle(line: &str, limit: usize) -> String {
    if line.len() <= limit {
        return line.to_owned();
    }
    format!("{}{}", clip(line, limit / 2), &line[line.ceil_char_boundary(line.len() - limit / 2)..])
}
