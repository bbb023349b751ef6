//! One start of one runner, as a parser finds it, and the sum of several.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::outcome::{Counts, Results, Runner, SuiteError, Test, TestStatus};

/// What one start of one runner reported.
#[derive(Debug)]
pub(super) struct RunnerSession {
    pub runner: Runner,
    pub first_line: usize,
    pub last_line: usize,
    /// In the order of the suite. An id may repeat, as two tests may have one title.
    pub tests: Vec<(String, Test)>,
    /// The runner's own sum, if it gave one.
    pub summary: Option<Counts>,
    pub errors: Vec<SuiteError>,
    pub stopped_early: bool,
}

impl RunnerSession {
    pub(super) fn at(runner: Runner, line: usize) -> Self {
        Self {
            runner,
            first_line: line,
            last_line: line,
            tests: Vec::new(),
            summary: None,
            errors: Vec::new(),
            stopped_early: false,
        }
    }

    pub(super) fn add(&mut self, id: impl Into<String>, status: TestStatus, file: Option<&str>) {
        let test = Test { status, file: file.map(str::to_owned), failed_parts: Vec::new() };
        self.tests.push((id.into(), test));
    }

    /// Adds a test in which one subtest failed. [`Self::merge_repeats`] gathers those of one test.
    pub(super) fn add_failed_part(
        &mut self,
        id: impl Into<String>,
        part: &str,
        file: Option<&str>,
    ) {
        let (file, failed_parts) = (file.map(str::to_owned), vec![part.to_owned()]);
        self.tests.push((id.into(), Test { status: TestStatus::Failed, file, failed_parts }));
    }

    pub(super) fn add_error(&mut self, name: &str, blocks: Option<String>) {
        self.errors.push(SuiteError { name: name.to_owned(), blocks });
    }

    /// Ends the session with the runner's summary. If that has no failure, any that we noted was
    /// printed by a test.
    pub(super) fn end(mut self, line: usize, summary: Counts) -> Self {
        if summary.failed == 0 {
            self.tests.retain(|(_, test)| test.status != TestStatus::Failed);
        }
        self.last_line = line;
        self.summary = Some(summary);
        self
    }

    /// For a runner that may report one test several times: keeps one entry, with the worst status.
    pub(super) fn merge_repeats(&mut self) {
        self.tests.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.status.cmp(&a.1.status)));
        self.tests.dedup_by(|later, first| {
            let is_repeat = later.0 == first.0;
            if is_repeat {
                first.1.failed_parts.append(&mut later.1.failed_parts);
            }
            is_repeat
        });
    }

    pub(super) fn named(&self) -> Counts {
        Counts::of(self.tests.iter().map(|(_, test)| test.status))
    }

    pub(super) fn counts(&self) -> Counts {
        let (named, summary) = (self.named(), self.summary.unwrap_or_default());
        Counts {
            passed: named.passed.max(summary.passed),
            failed: named.failed.max(summary.failed),
            skipped: named.skipped.max(summary.skipped),
        }
    }
}

/// Adds up the sessions of a command that ran in `dir`.
pub(super) fn sum(sessions: Vec<RunnerSession>, dir: &Path) -> Results {
    // The path may end in a separator, or in `.`.
    let dir: PathBuf = dir.components().collect();
    let native = format!("{}{}", dir.display(), std::path::MAIN_SEPARATOR);
    let with_slashes = native.replace('\\', "/");
    let relative = |text: String| {
        if dir.parent().is_none() {
            return text;
        }
        text.replace(&native, "").replace(&with_slashes, "")
    };
    let mut results = Results::default();
    let mut uses = HashMap::<String, usize>::new();
    for session in sessions {
        results.runners.insert(session.runner);
        results.counts += session.counts();
        results.stopped_early |= session.stopped_early;
        results.errors.extend(session.errors.into_iter().map(|error| SuiteError {
            name: relative(error.name),
            blocks: error.blocks.map(relative),
        }));
        for (id, test) in session.tests {
            let title = relative(id);
            let mut id = title.clone();
            while results.tests.contains_key(&id) {
                let number = uses.entry(title.clone()).or_insert(1);
                *number += 1;
                id = format!("{title} #{number}");
            }
            results.tests.insert(id, Test { file: test.file.map(relative), ..test });
        }
    }
    results
}

/// Finds where a session starts if its runner prints no header. Each test prints a mark, such as
/// `.`, so a summary of 5 tests means that the session began 5 marks back. A nested session that a
/// test printed ends earlier, and so takes its own marks first.
pub(super) struct Marks<T> {
    seen: Vec<(usize, T)>,
}

impl<T> Marks<T> {
    pub(super) fn new() -> Self {
        Self { seen: Vec::new() }
    }

    pub(super) fn push(&mut self, line: usize, mark: T) {
        self.seen.push((line, mark));
    }

    /// The last `count` marks with their lines, unless a pipe has cut some off.
    pub(super) fn take(&mut self, count: usize) -> Option<Vec<(usize, T)>> {
        let Some(start) = self.seen.len().checked_sub(count) else {
            self.seen.clear();
            return None;
        };
        Some(self.seen.split_off(start))
    }
}

impl Marks<()> {
    /// Notes the marks, such as `..F.s`, that Python's runners print for each test. What a test
    /// prints may follow them on the line.
    pub(super) fn push_dots(&mut self, index: usize, line: &str) {
        let all_marks = line.bytes().all(|byte| b".FEsxXu".contains(&byte));
        let count =
            if all_marks { line.len() } else { line.len() - line.trim_start_matches('.').len() };
        (0..count).for_each(|_| self.push(index, ()));
    }

    /// The line of the first of the last `count` marks.
    pub(super) fn start(&mut self, count: usize) -> Option<usize> {
        Some(self.take(count)?.first()?.0)
    }
}

/// The pairs in a summary such as `2 failed, 4 passed` or `2 failed | 3 passed (5)`.
pub(super) fn tallies(summary: &str) -> impl Iterator<Item = (usize, &str)> {
    summary.split([',', '|', ';']).filter_map(|part| {
        let (number, rest) = part.trim().split_once(' ')?;
        Some((number.parse().ok()?, rest.split(" (").next()?))
    })
}

/// The counts in such a summary. Words that name no status, such as `total`, are left out.
pub(super) fn counts_in(summary: &str) -> Counts {
    let mut counts = Counts::default();
    for (number, word) in tallies(summary) {
        match word {
            "passed" | "xpassed" | "expected fail" | "measured" => {
                counts.add(TestStatus::Passed, number)
            }
            "failed" | "error" | "errors" => counts.add(TestStatus::Failed, number),
            "skipped" | "xfailed" | "ignored" | "todo" => counts.add(TestStatus::Skipped, number),
            _ => {}
        }
    }
    counts
}

/// The number of spaces that a line starts with, and the rest of it.
pub(super) fn indented(line: &str) -> (usize, &str) {
    let text = line.trim_start_matches(' ');
    (line.len() - text.len(), text)
}

/// The titles of the groups that enclose a test.
#[derive(Default)]
pub(super) struct Titles<'a>(Vec<&'a str>);

/// Far beyond any real suite. It keeps ids, and so the work, in proportion to the output.
const MAX_TITLE_BYTES: usize = 1000;
const MAX_DEPTH_LEVELS: usize = 32;

impl<'a> Titles<'a> {
    /// Opens a group, where the outermost has a depth of 0. Its parent must be open.
    pub(super) fn open(&mut self, depth: usize, title: &'a str) {
        if depth <= self.0.len() && depth < MAX_DEPTH_LEVELS {
            self.0.truncate(depth);
            self.0.push(&title[..title.floor_char_boundary(MAX_TITLE_BYTES)]);
        }
    }

    /// The id of a test at this depth, such as `calc > signs > parses`.
    pub(super) fn id(&self, depth: usize, title: &str) -> String {
        self.0.iter().take(depth).copied().chain([title]).collect::<Vec<_>>().join(" > ")
    }
}

/// Whether a title is the path of a JavaScript or TypeScript file.
pub(super) fn is_script(title: &str) -> bool {
    let extension = title.rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(extension, "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts")
}
