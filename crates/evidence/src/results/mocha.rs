//! What mocha prints. Its default reporter names every test, and the others the failures.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{Marks, RunnerSession, Titles, indented};

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut marks = Marks::new();
    let mut titles = Titles::default();
    let (mut index, mut may_open_suite) = (0, false);
    while let Some(&line) = lines.get(index) {
        let (spaces, text) = indented(line);
        let depth = (spaces / 2).checked_sub(1);
        if let Some(counts) = summary(&lines[index..]) {
            let listed = marks.take(counts.total());
            let start = listed.as_ref().and_then(|it| it.first()).map_or(index, |(line, _)| *line);
            let (failures, length) = failures(&lines[index..], counts.failed);
            let tests = match listed {
                Some(listed) => listed.into_iter().map(|(_, test)| test).collect(),
                None => failures,
            };
            index += length;
            sessions.push(session(start, index, tests, counts));
        } else if line.starts_with(" Exception during run: ") {
            let mut session =
                RunnerSession { stopped_early: true, ..RunnerSession::at(Runner::Mocha, index) };
            session.add_error("a test file", Some(String::new()));
            sessions.push(session);
        } else if let Some(depth) = depth {
            match result(text) {
                Some((title, status)) => marks.push(index, (titles.id(depth, title), status)),
                // A top-level suite's title comes after a blank line or a top-level test. Other
                // text at that depth was printed by a test.
                None if depth > 0 || may_open_suite => titles.open(depth, text),
                None => {}
            }
        }
        may_open_suite = line.is_empty() || (spaces == 2 && result(text).is_some());
        index += 1;
    }
    sessions
}

type Listed = (String, TestStatus);

fn session(start: usize, end: usize, tests: Vec<Listed>, mut counts: Counts) -> RunnerSession {
    let mut session = RunnerSession::at(Runner::Mocha, start);
    for (id, status) in tests {
        // A hook that fails is listed as a test, and the rest of its suite is left out.
        let hook = ["\"before ", "\"after "].into_iter().find_map(|start| id.find(start));
        match hook {
            Some(at) if status == TestStatus::Failed && id.contains("\" hook") => {
                session.add_error(&id, Some(id[..at].to_owned()));
                counts.failed = counts.failed.saturating_sub(1);
            }
            _ => session.add(id, status, None),
        }
    }
    session.end(end, counts)
}

/// Reads `✔ adds (52ms)`, `1) subtracts` and `- divides`.
fn result(text: &str) -> Option<(&str, TestStatus)> {
    let (mark, title) = text.split_once(' ')?;
    match mark {
        "✔" | "✓" | "√" => {
            let timed = title.strip_suffix("ms)").and_then(|it| it.rsplit_once(" ("));
            let timed = timed.filter(|(_, time)| time.parse::<u64>().is_ok());
            Some((timed.map_or(title, |(title, _)| title), TestStatus::Passed))
        }
        "-" => Some((title, TestStatus::Skipped)),
        _ => mark.strip_suffix(')')?.parse::<usize>().ok().map(|_| (title, TestStatus::Failed)),
    }
}

/// Reads `3 passing (15ms)`, and the counts on the lines after it.
fn summary(lines: &[&str]) -> Option<Counts> {
    let (passed, _) = lines[0].strip_prefix("  ")?.strip_suffix(')')?.split_once(" passing (")?;
    let count = |word| {
        let mut next = lines.iter().skip(1).take(2);
        next.find_map(|line| line.strip_suffix(word)?.trim_start().parse().ok()).unwrap_or(0)
    };
    Some(Counts {
        passed: passed.parse().ok()?,
        failed: count(" failing"),
        skipped: count(" pending"),
    })
}

/// The failures that are described below a summary, and how many lines on the last one's title ends.
fn failures(lines: &[&str], count: usize) -> (Vec<Listed>, usize) {
    let (mut found, mut length) = (Vec::new(), 0);
    let mut heading = "  1) ".to_owned();
    let mut parts: Vec<&str> = Vec::new();
    for (index, line) in lines.iter().enumerate().skip(1) {
        if found.len() == count || summary(&lines[index..]).is_some() {
            break;
        }
        let continued = (!parts.is_empty()).then(|| line.trim_start());
        let Some(part) = line.strip_prefix(&heading).or(continued) else { continue };
        parts.push(part.strip_suffix(':').unwrap_or(part));
        if part.ends_with(':') {
            found.push((std::mem::take(&mut parts).join(" > "), TestStatus::Failed));
            heading = format!("  {}) ", found.len() + 1);
            length = index;
        }
    }
    (found, length)
}
