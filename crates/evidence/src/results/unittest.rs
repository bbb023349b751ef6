//! What Python's unittest prints, and Django's runner with it. It names passes only under `-v`.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{Marks, RunnerSession};

const RULE_COLUMNS: usize = 70;

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut marks = Marks::new();
    // The line and the title of each failure's heading, and of each test that `-v` named.
    let mut failures: Vec<(usize, &str)> = Vec::new();
    let mut named: Vec<(&str, TestStatus)> = Vec::new();
    let mut running = None;
    for (index, &line) in lines.iter().enumerate() {
        if let Some(title) = failure_heading(lines, index) {
            failures.push((index, title));
        } else if let Some(summary) = summary(lines, index) {
            let after = lines[index + 3..].iter().find(|line| !line.is_empty());
            let in_a_failure = after.is_some_and(|line| is_rule(line, '-') || is_rule(line, '='));
            if in_a_failure && !failures.is_empty() && failures.len() != summary.failures {
                // A failure's message quotes a run, with or without that run's own headings.
                failures.truncate(
                    failures.len().checked_sub(summary.failures).unwrap_or(failures.len()),
                );
                continue;
            }
            let first_failure = failures.first().map_or(index, |&(line, _)| line);
            let start = marks.start(summary.ran).unwrap_or(index).min(first_failure);
            let mut session = RunnerSession::at(Runner::Unittest, start);
            named.drain(..).for_each(|(title, status)| add(&mut session, title, status));
            session.tests.retain(|(_, test)| test.status != TestStatus::Failed);
            let counts = add_failures(&mut session, &summary, &std::mem::take(&mut failures));
            sessions.push(session.end(index + 2, counts));
        } else if failures.is_empty() && !line.ends_with("%]") {
            marks.push_dots(index, line);
            // A docstring, or what the test prints, moves the result to a later line.
            let (head, tail) = line.split_once(" ...").unwrap_or((line, line));
            if head.starts_with("test") && head.ends_with(')') && split_title(head).is_some() {
                marks.push(index, ());
                running = Some(head);
            }
            if let Some(status) = status(tail.trim_start()) {
                named.extend(running.take().map(|title| (title, status)));
            }
        }
    }
    sessions
}

struct UnittestSummary {
    ran: usize,
    /// Failures and errors. Each failing subtest is one, and so is a class that could not be set up.
    failures: usize,
    skipped: usize,
}

fn is_rule(line: &str, rule: char) -> bool {
    line.len() == RULE_COLUMNS && line.chars().all(|c| c == rule)
}

fn failure_heading<'a>(lines: &[&'a str], index: usize) -> Option<&'a str> {
    let mut prefixes = ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].into_iter();
    let title = prefixes.find_map(|prefix| lines[index].strip_prefix(prefix))?;
    is_rule(lines[index.checked_sub(1)?], '=').then_some(title)
}

/// Reads `Ran 6 tests in 0.001s`, and two lines on `FAILED (failures=3, skipped=1)`.
fn summary(lines: &[&str], index: usize) -> Option<UnittestSummary> {
    let (ran, rest) = lines[index].strip_prefix("Ran ")?.split_once(" test")?;
    let verdict = lines.get(index + 2)?;
    let (word, details) = verdict.split_once(" (").unwrap_or((verdict, ""));
    if !rest.contains(" in ") || !matches!(word, "OK" | "FAILED" | "NO TESTS RAN") {
        return None;
    }
    let mut summary = UnittestSummary { ran: ran.parse().ok()?, failures: 0, skipped: 0 };
    for (name, number) in
        details.trim_end_matches(')').split(", ").filter_map(|it| it.split_once('='))
    {
        let count = match name {
            "skipped" | "expected failures" => &mut summary.skipped,
            _ => &mut summary.failures,
        };
        *count = count.saturating_add(number.parse().ok()?);
    }
    Some(summary)
}

fn status(word: &str) -> Option<TestStatus> {
    match word {
        "ok" => Some(TestStatus::Passed),
        "FAIL" | "ERROR" | "unexpected success" => Some(TestStatus::Failed),
        "expected failure" => Some(TestStatus::Skipped),
        _ => word.starts_with("skipped ").then_some(TestStatus::Skipped),
    }
}

/// Splits `test_adds (calc.Calc.test_adds) (sign='-')` into `calc.Calc` and `test_adds`.
/// Before Python 3.11, the brackets hold only the class.
fn split_title(title: &str) -> Option<(&str, &str)> {
    let (method, rest) = title.split_once(" (")?;
    let (path, _) = rest.split_once(')')?;
    let class = path.strip_suffix(method).and_then(|it| it.strip_suffix('.')).unwrap_or(path);
    (!method.contains(' ') && !path.contains(' ')).then_some((class, method))
}

fn add(session: &mut RunnerSession, title: &str, status: TestStatus) {
    let id = split_title(title).map(|(class, method)| format!("{class}.{method}"));
    session.add(id.unwrap_or_else(|| title.to_owned()), status, None);
}

/// Adds the failures to the session, and returns the counts of tests.
fn add_failures(
    session: &mut RunnerSession,
    summary: &UnittestSummary,
    failures: &[(usize, &str)],
) -> Counts {
    let own = &failures[failures.len().saturating_sub(summary.failures)..];
    let mut ran = summary.ran;
    for (_, title) in own {
        match split_title(title) {
            // Unittest counts a module that didn't import as a test that ran.
            Some(("unittest.loader._FailedTest", module)) => {
                session.add_error(module, Some(format!("{module}.")));
                ran = ran.saturating_sub(1);
            }
            Some((owner, "setUpClass" | "setUpModule")) => {
                session.add_error(owner, Some(format!("{owner}.")));
            }
            Some((owner, "tearDownClass" | "tearDownModule")) => session.add_error(owner, None),
            Some((class, method)) if title.contains(") ") => {
                let subtest = title.split_once(") ").map_or("", |(_, subtest)| subtest);
                session.add_failed_part(format!("{class}.{method}"), subtest, None);
            }
            _ => add(session, title, TestStatus::Failed),
        }
    }
    session.merge_repeats();
    let failed = session.named().failed.saturating_add(summary.failures - own.len());
    let passed = ran.saturating_sub(failed).saturating_sub(summary.skipped);
    Counts { passed, failed, skipped: summary.skipped }
}
