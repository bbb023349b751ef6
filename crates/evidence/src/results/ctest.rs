//! What CTest prints: a line for each test, then a sum.

use super::outcome::{Runner, TestStatus};
use super::session::RunnerSession;

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut open: Option<RunnerSession> = None;
    for (index, line) in lines.iter().enumerate() {
        if let Some((name, status)) = result(line) {
            let session = open.get_or_insert_with(|| RunnerSession::at(Runner::Ctest, index));
            // `--repeat` shows each try, and the last one counts.
            session.tests.pop_if(|(last, _)| last == name);
            session.add(name, status, None);
            session.last_line = index;
        } else if line.contains("% tests passed") {
            sessions
                .extend(open.take().map(|session| RunnerSession { last_line: index, ..session }));
        }
    }
    sessions.extend(open.map(|session| RunnerSession { stopped_early: true, ..session }));
    sessions
}

/// Reads `2/3 Test #2: subtracts ........***Failed    0.01 sec`.
fn result(line: &str) -> Option<(&str, TestStatus)> {
    if !line.ends_with(" sec") {
        return None;
    }
    let result = pattern!(
        r"^ *(?:[0-9]+/[0-9]+)? +Test +#[0-9]+: (.+?) \.+ *(?:\*\*\*)?(.+?) +[0-9.]+ sec$"
    );
    let [name, word] = result.captures(line)?.extract().1;
    let status = match word {
        "Passed" => TestStatus::Passed,
        "Skipped" | "Not Run (Disabled)" => TestStatus::Skipped,
        _ => TestStatus::Failed,
    };
    Some((name, status))
}
