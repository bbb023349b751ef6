//! The TRX report that `dotnet test` writes for each test project.

use roxmltree::Document;

use super::outcome::{Runner, TestStatus};
use super::session::RunnerSession;

pub(super) fn parse_report(text: &str) -> Option<RunnerSession> {
    let document = Document::parse(text.trim_start_matches('\u{feff}')).ok()?;
    let root = Some(document.root_element()).filter(|root| root.has_tag_name("TestRun"))?;
    let mut session = RunnerSession::at(Runner::Dotnet, 0);
    for result in root.descendants().filter(|node| node.has_tag_name("UnitTestResult")) {
        let status = match result.attribute("outcome")? {
            "Passed" => TestStatus::Passed,
            "NotExecuted" | "Inconclusive" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        session.add(result.attribute("testName")?, status, None);
    }
    // Results are in the order in which they ended, and MSTest's names leave out the class.
    session.merge_repeats();
    Some(session)
}
