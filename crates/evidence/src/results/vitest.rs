//! What vitest prints, which names its failures. Its report is read in `jest`.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{RunnerSession, counts_in};

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions: Vec<RunnerSession> = Vec::new();
    let mut stack: Vec<RunnerSession> = Vec::new();
    // A failure's heading follows a rule or another heading. Elsewhere, a test printed it.
    let mut heading_may_follow = false;
    for (index, &line) in lines.iter().enumerate() {
        let new = || RunnerSession::at(Runner::Vitest, index);
        let previous = index.checked_sub(1).map(|previous| lines[previous]);
        if line.starts_with(" RUN  v") {
            stack.push(new());
        } else if let Some(title) = line.strip_prefix(" FAIL  ").filter(|_| heading_may_follow) {
            let mut session = stack.pop().unwrap_or_else(new);
            add_failure(&mut session, title);
            stack.push(session);
            continue;
        } else if let Some(summary) = line.strip_prefix("      Tests  ")
            && previous.is_none_or(|line| line.starts_with(" Test Files  "))
        {
            let mut session = stack.pop().unwrap_or_else(new);
            let (counts, files) = (counts_in(summary), previous.unwrap_or_default());
            if lines.get(index + 1).is_some_and(|line| line.starts_with("     Errors  ")) {
                session.add_error("unhandled error", None);
            } else if files.contains(" failed") && counts.failed == 0 && session.errors.is_empty() {
                session.add_error("a test file", Some(String::new()));
            }
            let total =
                summary.rsplit_once('(').and_then(|(_, it)| it.trim_end_matches(')').parse().ok());
            session.stopped_early = total.is_some_and(|total: usize| counts.total() < total);
            session.merge_repeats();
            sessions.push(session.end(index, counts));
        } else if line.starts_with("No test files found, exiting with code ") {
            sessions.push(stack.pop().unwrap_or_else(new).end(index, Counts::default()));
        }
        if !line.is_empty() {
            heading_may_follow = line.starts_with('⎯');
        }
    }
    sessions
        .extend(stack.into_iter().map(|session| RunnerSession { stopped_early: true, ..session }));
    sessions
}

/// Adds `test/calc.test.js > calc > adds`, or `test/calc.test.js [ test/calc.test.js ]`.
fn add_failure(session: &mut RunnerSession, title: &str) {
    // The name of a project may come first, between bars.
    let title = title.strip_prefix('|').and_then(|it| it.split_once("| ")).map_or(title, |it| it.1);
    if let Some((file, _)) = title.split_once(" > ") {
        session.add(title, TestStatus::Failed, Some(file));
    } else if let Some((file, _)) = title.split_once(" [ ") {
        session.add_error(file, Some(format!("{file} > ")));
    }
}
