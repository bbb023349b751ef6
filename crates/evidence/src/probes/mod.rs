//! Small reversals of a change. If the tests still pass after one, no test needs its lines.
//!
//! For this hunk, [`plan`] takes it all back, then makes the condition false, then deletes each of
//! the two statements:
//!
//! ```text
//! +    if price < 0:
//! +        raise ValueError(price)
//! +    audit(price)
//! ```
//!
//! Probes measure weak tests, not wrong code, so they yield a reading list and never a grade.

mod hunks;
mod patch;
mod repeated;
mod statements;
mod text;

use std::ops::{Range, RangeInclusive};

use hunks::Hunk;
pub use patch::Mutation;
pub use repeated::TestValues;
use statements::Statement;
use text::SourceText;

use crate::paths::{self, Language};

/// A file that linters and type checkers accept, but that fails a test which runs it. Where we
/// know no such ending for the language, it is empty.
pub fn failing_when_run(path: &str, text: &str) -> String {
    match paths::language(path) {
        Some(Language::Python) => {
            // A script may exit in its main block, and never reach the end.
            match text.split_once("\nif __name__") {
                Some((start, main)) => format!("{start}\nraise RuntimeError\n\nif __name__{main}"),
                None => format!("{text}\n\nraise RuntimeError\n"),
            }
        }
        Some(Language::JavaScript) => format!("{text}\nthrow new Error();\n"),
        _ => String::new(),
    }
}

/// One experiment on some changed lines: do the tests notice if they are disabled?
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    /// The lines that are unchecked if the tests pass, counted from 1 in the new text.
    pub lines: RangeInclusive<usize>,
    /// Edits that disable those lines. The next is tried only if one keeps the tests from starting.
    pub forms: Vec<Mutation>,
    /// Whether a probe that keeps the tests from starting shows the lines to be needed, as when a
    /// declaration is removed. If false, the failure may only be a linter objecting to the probe
    /// itself.
    pub defines: bool,
}

/// The probes for a file's change, each before those that lie within it. Comments and layout get none.
pub fn plan(path: &str, old: &str, new: &str) -> Vec<Probe> {
    let (old, new) = (SourceText::new(path, old), SourceText::new(path, new));
    let statements = statements::find(&new);
    let mut probes = Vec::new();
    for hunk in hunks::between(&old, &new) {
        let start = statements.partition_point(|it| it.lines.start < hunk.new.start);
        let end = statements.partition_point(|it| it.lines.start < hunk.new.end);
        probes.extend(probes_of(&hunk, &old, &new, &statements[start..end]));
    }
    probes
}

fn probes_of(
    hunk: &Hunk,
    old: &SourceText<'_>,
    new: &SourceText<'_>,
    statements: &[Statement],
) -> Vec<Probe> {
    let put_back = |from: Range<usize>, at: Range<usize>| {
        let span = new.span(at);
        // The last line of a file may have no line end.
        let start =
            if span.start == new.source.len() && !new.source.ends_with('\n') { "\n" } else { "" };
        let restored = &old.source[old.span(from)];
        let end = if restored.is_empty() || restored.ends_with('\n') { "" } else { "\n" };
        Mutation::new(span, [start, restored, end].concat())
    };
    let mut whole = Probe {
        lines: new.numbers(hunk.new.clone()),
        forms: vec![put_back(hunk.old.clone(), hunk.new.clone())],
        defines: true,
    };
    let mut parts = Vec::new();
    for &(from, to) in &hunk.modified {
        let mut forms = vec![put_back(from..from + 1, to..to + 1)];
        let own = statements.iter().filter(|it| it.lines == (to..to + 1));
        forms.extend(own.flat_map(|it| it.forms.clone()));
        parts.push(Probe { lines: to + 1..=to + 1, forms, defines: true });
    }
    for (from, at) in &hunk.deleted {
        let forms = vec![put_back(from.clone(), *at..*at)];
        parts.push(Probe { lines: new.numbers(*at..*at), forms, defines: true });
    }
    for statement in statements.iter().filter(|it| hunk.added.contains(&it.lines.start)) {
        let lines = new.numbers(statement.lines.start..statement.lines.end.min(hunk.new.end));
        parts.push(Probe { lines, forms: statement.forms.clone(), defines: statement.defines });
    }
    parts.sort_by_key(|probe| *probe.lines.start());
    // If the hunk is a single changed line or deletion, that part's probe is the hunk's. Run it
    // once.
    if let Some(at) = parts.iter().position(|part| part.forms[0] == whole.forms[0]) {
        whole = parts.remove(at);
    }
    [vec![whole], parts].concat()
}
