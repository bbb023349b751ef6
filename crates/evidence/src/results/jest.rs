//! What jest prints, which names its failures, and the JSON report that jest and vitest write.

use serde::Deserialize;

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{RunnerSession, counts_in, is_script};

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut open: Option<RunnerSession> = None;
    let mut failing_file = None;
    for (index, &line) in lines.iter().enumerate() {
        let new = || RunnerSession::at(Runner::Jest, index);
        if let Some((file, failed)) = file_heading(line) {
            open.get_or_insert_with(new);
            failing_file = failed.then_some(file);
        } else if let Some(summary) =
            line.strip_prefix("Tests:  ").filter(|it| it.ends_with(" total"))
        {
            let mut session = open.take().unwrap_or_else(new);
            let suites =
                index.checked_sub(1).and_then(|it| lines[it].strip_prefix("Test Suites: "));
            let counts = counts_in(summary);
            if let Some(suites) = suites {
                session.stopped_early = suites.contains(" of ");
                if counts_in(suites).failed > 0 && counts.failed == 0 && session.errors.is_empty() {
                    session.add_error("a test file", Some(String::new()));
                }
            }
            // A test has a heading for each of its errors, and again in the closing list.
            session.merge_repeats();
            sessions.push(session.end(index, counts));
            failing_file = None;
        } else if line.starts_with("No tests found, exiting with code ") {
            sessions.push(new().end(index, Counts::default()));
        } else if let (Some(title), Some(file), Some(session)) =
            (line.strip_prefix("  ● "), failing_file, &mut open)
        {
            match title {
                "Console" => {}
                "Test suite failed to run" => session.add_error(file, Some(format!("{file} > "))),
                _ if title.starts_with(' ') => {}
                _ => {
                    let id = format!("{file} > {}", title.replace(" › ", " > "));
                    session.add(id, TestStatus::Failed, Some(file));
                }
            }
        }
    }
    sessions
}

/// Reads `FAIL test/calc.test.js (5.1 s)`.
fn file_heading(line: &str) -> Option<(&str, bool)> {
    let (word, rest) = line.strip_prefix(' ').unwrap_or(line).split_once(' ')?;
    if !matches!(word, "PASS" | "FAIL") || rest.contains(" > ") {
        return None;
    }
    let file = rest.split(" (").next()?.trim_start();
    is_script(file).then_some((file, word == "FAIL"))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
    /// Only jest has it.
    was_interrupted: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
}

pub(super) fn parse_report(text: &str) -> Option<RunnerSession> {
    let report: JestReport = serde_json::from_str(text).ok()?;
    let runner = if report.was_interrupted.is_some() { Runner::Jest } else { Runner::Vitest };
    let mut session = RunnerSession::at(runner, 0);
    session.stopped_early = report.was_interrupted == Some(true);
    for file in report.test_results {
        let name = file.name.replace('\\', "/");
        let tests = &file.assertion_results;
        if file.status == "failed" && tests.iter().all(|test| test.status != "failed") {
            session.add_error(&name, Some(format!("{name} > ")));
        }
        for test in tests {
            let status = match test.status.as_str() {
                "passed" => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            let groups = test.ancestor_titles.iter().filter(|title| !title.is_empty());
            let parts = [&name].into_iter().chain(groups).chain([&test.title]);
            session.add(
                parts.map(String::as_str).collect::<Vec<_>>().join(" > "),
                status,
                Some(&name),
            );
        }
    }
    Some(session)
}
