//! Turns a command's output into the least text that still says what happened.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::output::page::clip;

/// Room for the note on one gap.
const GAP: usize = 32;
/// How many lines after a failure usually say where and why.
const FAILURE_CONTEXT: usize = 3;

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
/// Colours, control codes, progress bars and repeated lines go. If that leaves more than `limit` bytes, the
/// start and the end stay, and the failures between them.
pub fn condense(head: &[u8], tail: &[u8], omitted: u64, limit: usize) -> Condensed {
    let lines = if omitted == 0 {
        clean(&[head, tail].concat())
    } else {
        let tail = &tail[tail.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()..];
        [clean(head), vec![format!("[… {omitted} bytes omitted …]")], clean(tail)].concat()
    };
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
            [line, rest @ ..] if rest.len() > 1 && rest.len() * (line.len() + 1) > GAP => {
                cleaned.extend([line.clone(), format!("[repeated {} more times]", rest.len())]);
            }
            _ => cleaned.extend_from_slice(run),
        }
    }
    cleaned.pop_if(|last| last.is_empty());
    cleaned
}

/// What a terminal would be left showing of one line.
fn displayed(raw: &str) -> String {
    let (mut line, mut returned) = (String::new(), false);
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => returned |= skip_escape(&mut chars) == Some('G'),
            '\r' => returned = true,
            '\x08' => _ = line.pop(),
            _ if c.is_control() && c != '\t' => {}
            _ => {
                if std::mem::take(&mut returned) {
                    line.clear();
                }
                line.push(c);
            }
        }
    }
    line.truncate(line.trim_end().len());
    line
}

/// Passes over an escape sequence, and returns the command letter if it has one.
fn skip_escape(chars: &mut std::str::Chars) -> Option<char> {
    match chars.next()? {
        '[' => return chars.find(|c| !(' '..='?').contains(c)),
        // A title or a link, ended by BEL or by ESC and one more character.
        ']' | 'P' | '_' | '^' if chars.find(|c| matches!(c, '\x07' | '\x1b'))? == '\x1b' => {
            _ = chars.next()
        }
        ' '..='/' => _ = chars.next(),
        _ => {}
    }
    None
}

/// A drawn bar beside a figure, or a line like git's `Receiving objects: 12% (3/25)`.
fn is_progress(line: &str) -> bool {
    let has_figure = line
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_digit() && matches!(pair[1], b'%' | b'/'));
    let bars = ["██", "━━", "░░", "▓▓", "[==", "[=>", "[> ", "[##", "|##", "%|"];
    has_figure
        && (bars.iter().any(|bar| line.contains(bar))
            || (line.contains("objects: ") && line.contains("% (")))
}

/// The words that say what a bar measures. Rows of a table or a chart differ in them.
fn label(line: &str) -> impl Iterator<Item = &str> {
    const FILLERS: [&str; 12] =
        ["b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "s", "it", "eta", "done"];
    let is_filler = |word: &str| FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler));
    let words = line.split(|c: char| !c.is_alphanumeric());
    words.filter(move |word| word.starts_with(char::is_alphabetic) && !is_filler(word))
}

fn is_failure(line: &str) -> bool {
    let line = line.trim_start();
    let passed = [" ok", "PASSED"].iter().any(|word| line.ends_with(word))
        || line.contains(" PASSED ")
        || ["ok ", "✓", "✔", "--- PASS", "=== RUN"].iter().any(|mark| line.starts_with(mark));
    !passed && FAILURE.as_ref().is_some_and(|pattern| pattern.is_match(line))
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
            // Keeping a line splits a gap, shortens it or closes it.
            let spent = self.spent
                + self.costs[row]
                + GAP * (usize::from(after_gap) + usize::from(before_gap))
                - GAP;
            if spent <= budget {
                (self.kept[row], self.spent) = (true, spent);
            }
            self.kept[row]
        })
    }
}

fn select(lines: &[String], incomplete: bool, limit: usize) -> String {
    let width = if lines.len() < 4 { limit.saturating_sub(GAP) / lines.len() } else { limit / 8 };
    let lines: Vec<_> =
        lines.iter().map(|line| without_middle(line, width.saturating_sub(1))).collect();
    let count = lines.len();
    let mut choice = Choice {
        costs: lines.iter().map(|line| line.len() + 1).collect(),
        kept: vec![false; count],
        spent: GAP,
    };
    // Summaries come last, so the end is served first.
    choice.take((0..count).rev(), limit * 2 / 5);
    choice.take(0..count, choice.spent + limit * 3 / 20);
    let mut distinct = HashSet::new();
    let failures: Vec<_> =
        (0..count).filter(|&row| is_failure(&lines[row]) && distinct.insert(&lines[row])).collect();
    choice.take(failures.iter().copied(), limit * 9 / 10);
    for &row in &failures {
        if choice.kept[row] {
            choice.take(row..count.min(row + 1 + FAILURE_CONTEXT), limit);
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
