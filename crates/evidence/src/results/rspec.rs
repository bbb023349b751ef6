//! RSpec's JSON report. Its JUnit report would take another gem.

use serde::Deserialize;

use super::outcome::{Runner, TestStatus};
use super::session::RunnerSession;

#[derive(Deserialize)]
struct RspecReport {
    examples: Vec<Example>,
    summary: RspecSummary,
}

#[derive(Deserialize)]
struct Example {
    full_description: String,
    status: String,
    file_path: String,
}

#[derive(Deserialize)]
struct RspecSummary {
    errors_outside_of_examples_count: usize,
}

pub(super) fn parse_report(text: &str) -> Option<RunnerSession> {
    let report: RspecReport = serde_json::from_str(text).ok()?;
    let mut session = RunnerSession::at(Runner::Rspec, 0);
    for example in &report.examples {
        let status = match example.status.as_str() {
            "passed" => TestStatus::Passed,
            "pending" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        session.add(
            &example.full_description,
            status,
            Some(example.file_path.trim_start_matches("./")),
        );
    }
    if report.summary.errors_outside_of_examples_count > 0 {
        // One file that doesn't load keeps every example from running.
        session.stopped_early = report.examples.is_empty();
        session.add_error("outside of examples", session.stopped_early.then(String::new));
    }
    Some(session)
}
