//! What `cargo nextest` prints.

use std::collections::BTreeMap;

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{RunnerSession, tallies};

/// A status ends in this column. Captured output is indented past it, or not at all.
const STATUS_COLUMNS: usize = 12;

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions: Vec<RunnerSession> = Vec::new();
    let mut start = None;
    // A retry replaces the result of the try before it.
    let mut tests = BTreeMap::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((word, rest)) = line.split_at_checked(STATUS_COLUMNS) else { continue };
        let word = word.trim_start();
        if word == "Starting" && rest.contains(" across ") {
            start = Some(index);
            tests.clear();
        } else if let Some((_, text)) = rest.strip_prefix(" [").and_then(|it| it.split_once("] ")) {
            if let ("Summary", Some((counts, stopped_early))) = (word, summary(text)) {
                // The failures are listed once more below it, which a pipe is most likely to keep.
                let after = lines[index + 1..].iter().map_while(|line| result(line));
                let last_line = index + after.clone().count();
                tests.extend(after);
                let mut session = RunnerSession::at(Runner::Nextest, start.take().unwrap_or(index));
                session.stopped_early = stopped_early;
                for (id, status) in std::mem::take(&mut tests) {
                    session.add(id, status, None);
                }
                sessions.push(session.end(last_line, counts));
            } else if sessions.last().is_none_or(|last| last.last_line < index) {
                tests.extend(result(line));
            }
        }
    }
    if let Some(start) = start {
        let mut session =
            RunnerSession { stopped_early: true, ..RunnerSession::at(Runner::Nextest, start) };
        tests.into_iter().for_each(|(id, status)| session.add(id, status, None));
        sessions.push(session);
    }
    sessions
}

/// Reads `PASS [   0.010s] (1/5) calc tests::adds`.
fn result(line: &str) -> Option<(&str, TestStatus)> {
    let (word, rest) = line.split_at_checked(STATUS_COLUMNS)?;
    let (_, name) = rest.strip_prefix(" [")?.split_once("] ")?;
    let status = match word.rsplit(' ').next()? {
        "PASS" | "LEAK" => TestStatus::Passed,
        "SKIP" => TestStatus::Skipped,
        "FAIL" | "XFAIL" | "LEAK-FAIL" | "FL+LK" | "TIMEOUT" | "TMT" | "ABORT" => {
            TestStatus::Failed
        }
        signal if signal.starts_with("SIG") => TestStatus::Failed,
        _ => return None,
    };
    let uncounted = name.strip_prefix('(').and_then(|it| it.split_once(") ")).map(|(_, it)| it);
    Some((uncounted.unwrap_or(name).trim_start(), status))
}

/// Reads `3/5 tests run: 2 passed (1 slow), 1 failed, 1 skipped`, and whether some did not run.
fn summary(text: &str) -> Option<(Counts, bool)> {
    let (head, rest) = text.split_once(" run: ")?;
    let ran: usize = head.split([' ', '/']).next()?.parse().ok()?;
    let count = |name| tallies(rest).find(|(_, word)| *word == name).map_or(0, |(count, _)| count);
    let passed = count("passed");
    let counts = Counts { passed, failed: ran.saturating_sub(passed), skipped: count("skipped") };
    Some((counts, head.contains('/')))
}
