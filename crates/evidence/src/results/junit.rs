//! JUnit XML, which pytest, Maven and Gradle write, and what the last two print about a build.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use super::outcome::{Counts, Runner, TestStatus};
use super::session::RunnerSession;

pub(super) fn parse_report(text: &str) -> Option<RunnerSession> {
    if !text.contains("<testsuite") {
        return None;
    }
    let document = Document::parse(text).ok()?;
    let root = document.root_element();
    let first_suite = match root.tag_name().name() {
        "testsuite" => Some(root),
        "testsuites" => root.first_element_child(),
        _ => return None,
    };
    let from_pytest = root.attribute("name") == Some("pytest tests")
        || first_suite.and_then(|suite| suite.attribute("name")) == Some("pytest");
    let mut session =
        RunnerSession::at(if from_pytest { Runner::Pytest } else { Runner::Junit }, 0);
    let mut failed_at = HashMap::<String, usize>::new();
    for case in root.descendants().filter(|node| node.has_tag_name("testcase")) {
        if from_pytest {
            add_pytest_case(&mut session, case);
        } else if let Some(name) = case.attribute("name") {
            let id = match case.attribute("classname") {
                Some(class) if !class.is_empty() => format!("{class}.{name}"),
                _ => name.to_owned(),
            };
            // Gradle's and others' retries list a test again after each failure.
            if let Some(failed) = failed_at.remove(&id) {
                session.tests[failed].1.status = status(case);
                failed_at.extend((status(case) == TestStatus::Failed).then_some((id, failed)));
                continue;
            }
            failed_at.extend(
                (status(case) == TestStatus::Failed).then(|| (id.clone(), session.tests.len())),
            );
            session.add(id, status(case), case.attribute("file"));
        }
    }
    if from_pytest {
        session.merge_repeats();
        session.stopped_early |= session.tests.is_empty() && !session.errors.is_empty();
    }
    Some(session)
}

fn status(case: Node) -> TestStatus {
    let statuses = case.children().map(|child| match child.tag_name().name() {
        "failure" | "error" => TestStatus::Failed,
        "skipped" => TestStatus::Skipped,
        _ => TestStatus::Passed,
    });
    statuses.max().unwrap_or(TestStatus::Passed)
}

/// Adds a case under the id that pytest prints, which its report spells with dots.
fn add_pytest_case(session: &mut RunnerSession, case: Node) {
    // The test that was running when pytest was interrupted has no name.
    let Some(name) = case.attribute("name") else {
        session.stopped_early = true;
        return;
    };
    let class = case.attribute("classname").unwrap_or_default();
    let hint = case.attribute("file").unwrap_or_default().replace('\\', "/");
    if !class.is_empty() {
        let (file, classes) = split_class(class, &hint);
        let id = format!("{file}{}::{name}", classes.replace('.', "::"));
        session.add(id, status(case), Some(&file));
        return;
    }
    // A whole file was skipped, or didn't import.
    let (file, _) = split_class(name, &hint);
    if status(case) == TestStatus::Failed {
        let separator = if file.ends_with(".py") { "::" } else { "/" };
        session.add_error(&file, Some(format!("{file}{separator}")));
    } else {
        session.add(&file, status(case), Some(&file));
    }
}

/// Splits `tests.test_calc.TestSigns` into `tests/test_calc.py` and `.TestSigns`. The report's `file`
/// is only a hint: for an inherited test, it is that of the base class.
fn split_class<'a>(class: &'a str, hint: &str) -> (String, &'a str) {
    let module = hint.strip_suffix(".py").unwrap_or(hint).replace('/', ".");
    match class.strip_prefix(&module) {
        Some(rest) if !hint.is_empty() && (rest.is_empty() || rest.starts_with('.')) => {
            (hint.to_owned(), rest)
        }
        _ => {
            let classes = class.rsplit('.').take_while(|part| part.starts_with(char::is_uppercase));
            let length: usize = classes.map(|part| part.len() + 1).sum();
            let (module, rest) =
                class.split_at(class.len().checked_sub(length).unwrap_or(class.len()));
            (format!("{}.py", module.replace('.', "/")), rest)
        }
    }
}

/// Maven's sum for each module, and code that didn't compile, which leaves no report.
pub(super) fn parse_console(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions: Vec<RunnerSession> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let session = || RunnerSession::at(Runner::Junit, index);
        if *line == "[ERROR] COMPILATION ERROR :" || is_gradle_compile_failure(line) {
            let mut session = session();
            session.add_error("compilation", Some(String::new()));
            session.stopped_early = true;
            sessions.push(session);
        } else if let Some(counts) = maven_summary(line) {
            sessions.push(session().end(index, counts));
        } else if let Some(last) = sessions.last_mut() {
            // The modules after one that failed.
            last.stopped_early |= line.starts_with("[INFO] ") && line.ends_with(". SKIPPED");
        }
    }
    sessions
}

fn is_gradle_compile_failure(line: &str) -> bool {
    let task = line.strip_prefix("Execution failed for task '");
    task.is_some_and(|task| task.contains(":compile"))
}

fn maven_summary(line: &str) -> Option<Counts> {
    if !line.starts_with('[') || !line.contains("] Tests run: ") {
        return None;
    }
    let summary = pattern!(
        r"run: ([0-9]+), Failures: ([0-9]+), Errors: ([0-9]+), Skipped: ([0-9]+)(?:, Flakes: [0-9]+)?$"
    );
    let numbers = summary.captures(line)?.extract::<4>().1;
    let [run, failures, errors, skipped] = numbers.map(|text| text.parse().unwrap_or(0usize));
    let failed = failures.saturating_add(errors);
    Some(Counts { passed: run.saturating_sub(failed).saturating_sub(skipped), failed, skipped })
}
