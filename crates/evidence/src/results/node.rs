//! What `node --test` prints with its spec reporter, and the summary that it shares with its TAP.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{Marks, RunnerSession, Titles, indented, is_script};

/// A line of the list: a test, or the end of a group.
pub(super) struct NodeEntry {
    pub id: String,
    pub status: TestStatus,
    pub file: Option<String>,
    /// A `describe`, and not a test that has subtests.
    pub is_suite: bool,
    /// It failed only because something in it did.
    pub inherited: bool,
}

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions: Vec<RunnerSession> = Vec::new();
    let mut marks = Marks::new();
    let mut titles = Titles::default();
    // The depth of the previous result, and of the latest failure whose enclosing group has not
    // ended yet.
    let (mut previous, mut failure) = (0, 0);
    for (index, &line) in lines.iter().enumerate() {
        let (spaces, text) = indented(line);
        let depth = spaces / 2;
        if let Some(summary) = summary(lines, index, "ℹ ") {
            let listed = marks.take(summary.counts.total().saturating_add(summary.suites));
            let mut entries: Vec<(usize, NodeEntry)> = listed.unwrap_or_default();
            // The list doesn't tell a suite from a test with subtests, but the counts may.
            if entries.iter().filter(|(_, entry)| entry.is_suite).count() > summary.suites {
                entries.iter_mut().for_each(|(_, entry)| entry.is_suite = false);
            }
            let start = entries.first().map_or(index, |(line, _)| *line);
            let entries = entries.into_iter().map(|(_, entry)| entry);
            sessions.push(session(start, index, entries, Some(summary.counts)));
        } else if index > 0 && lines[index - 1].starts_with("test at ") {
            // The closing list of failures repeats them, with what they quote.
            if let Some(last) = sessions.last_mut() {
                last.last_line = index;
            }
        } else if let Some((title, status)) = result(text) {
            let (is_suite, inherited) = (depth < previous, depth < failure);
            let id = titles.id(depth, title);
            marks.push(index, NodeEntry { id, status, file: None, is_suite, inherited });
            previous = depth;
            failure = if status == TestStatus::Failed { depth } else { failure.min(depth) };
        } else if let Some(title) = text.strip_prefix("▶ ") {
            titles.open(depth, title);
        }
    }
    sessions
}

/// Reads `✔ adds (0.66ms)` and `﹣ divides (0.09ms) # SKIP`.
fn result(text: &str) -> Option<(&str, TestStatus)> {
    let (mark, rest) = text.split_once(' ')?;
    let status = match mark {
        // Before Node 20.18, a group ends with the mark that it began with.
        "✔" | "▶" => TestStatus::Passed,
        "✖" => TestStatus::Failed,
        "﹣" | "⚠" => TestStatus::Skipped,
        _ => return None,
    };
    let Some((timed, directive)) = rest.rsplit_once("ms)") else {
        // A test that was cancelled before it began has no time.
        return (mark == "✖" && rest != "failing tests:").then_some((rest, status));
    };
    let (title, _) = timed.rsplit_once(" (")?;
    Some((title, if directive.is_empty() { status } else { TestStatus::Skipped }))
}

pub(super) struct NodeSummary {
    pub counts: Counts,
    suites: usize,
}

/// Reads the summary that ends at this line, if one does. Each of its lines starts with `prefix`.
pub(super) fn summary(lines: &[&str], index: usize, prefix: &str) -> Option<NodeSummary> {
    lines[index].strip_prefix(prefix)?.strip_prefix("duration_ms ")?;
    let count = |name: &str| -> Option<usize> {
        let mut above = lines[..index].iter().rev().take(7);
        above.find_map(|line| line.strip_prefix(prefix)?.strip_prefix(name)?.parse().ok())
    };
    let failed = count("fail ")?.saturating_add(count("cancelled ")?);
    let skipped = count("skipped ")?.saturating_add(count("todo ")?);
    // A pipe may have cut the first lines off. That must not read as a run of no tests.
    let passed = count("pass ").or((failed > 0).then_some(0))?;
    Some(NodeSummary {
        counts: Counts { passed, failed, skipped },
        suites: count("suites ").unwrap_or(0),
    })
}

pub(super) fn session(
    start: usize,
    end: usize,
    entries: impl Iterator<Item = NodeEntry>,
    counts: Option<Counts>,
) -> RunnerSession {
    let mut session = RunnerSession::at(Runner::Node, start);
    let mut failed_files = 0;
    for NodeEntry { id, status, file, is_suite, inherited } in entries {
        let own_failure = status == TestStatus::Failed && !inherited;
        let is_path = !id.contains(' ') || std::path::Path::new(&id).has_root();
        if own_failure && is_script(&id) && is_path {
            // Node lists a file as a test if it fails outside its tests. No id says which those are.
            session.add_error(&id, Some(String::new()));
            failed_files += 1;
        } else if !is_suite {
            session.add(id, status, file.as_deref());
        } else if own_failure {
            session.add_error(&id, Some(format!("{id} > ")));
        }
    }
    match counts {
        Some(counts) => session
            .end(end, Counts { failed: counts.failed.saturating_sub(failed_files), ..counts }),
        None => RunnerSession { last_line: end, stopped_early: true, ..session },
    }
}
