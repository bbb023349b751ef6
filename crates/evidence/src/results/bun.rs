//! What `bun test` prints.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{RunnerSession, is_script};

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut open: Option<RunnerSession> = None;
    let mut file = None;
    for (index, &line) in lines.iter().enumerate() {
        if line.starts_with("bun test v") {
            open.get_or_insert_with(|| RunnerSession::at(Runner::Bun, index));
        } else if line.starts_with("Ran ") && line.contains(" across ") {
            let Some(mut counts) = summary(&lines[..index]) else { continue };
            let session = open.take().unwrap_or_else(|| RunnerSession::at(Runner::Bun, index));
            // Bun counts a file that didn't load as a test that failed.
            counts.failed = counts.failed.saturating_sub(session.errors.len());
            sessions.push(session.end(index, counts));
        } else if let Some(session) = &mut open {
            if let Some(heading) = line.strip_suffix(':').filter(|it| is_script(it)) {
                file = Some(heading);
            } else if line.ends_with(" tests skipped:") || line.ends_with(" tests failed:") {
                // A long run repeats these at its end, without their files.
                file = None;
            } else if let (Some(file), Some((title, status))) = (file, result(line)) {
                session.add(format!("{file} > {title}"), status, Some(file));
            } else if let (Some(file), "# Unhandled error between tests") = (file, line) {
                session.add_error(file, Some(format!("{file} > ")));
            }
        }
    }
    sessions.extend(open.map(|session| RunnerSession { stopped_early: true, ..session }));
    sessions
}

/// Reads `(pass) calc > adds [0.02ms]`. In colour, a symbol takes the place of the word.
fn result(line: &str) -> Option<(&str, TestStatus)> {
    let (mark, title) = line.split_once(' ')?;
    let status = match mark {
        "(pass)" | "✓" => TestStatus::Passed,
        "(fail)" | "✗" => TestStatus::Failed,
        "(skip)" | "(todo)" | "»" | "✎" => TestStatus::Skipped,
        _ => return None,
    };
    let timed = title.strip_suffix("ms]").and_then(|it| it.rsplit_once(" ["));
    Some((timed.map_or(title, |(title, _)| title), status))
}

/// Reads the lines such as ` 3 pass` that these end with.
fn summary(lines: &[&str]) -> Option<Counts> {
    let tallies = lines.iter().rev().map_while(|line| line.strip_prefix(' ')?.split_once(' '));
    let count = |name| tallies.clone().find(|(_, word)| *word == name)?.0.parse::<usize>().ok();
    let skipped = count("skip").unwrap_or(0).saturating_add(count("todo").unwrap_or(0));
    let failed = count("fail")?;
    // A pipe may have cut the first line off. That must not read as a run of no tests.
    Some(Counts { passed: count("pass").or((failed > 0).then_some(0))?, failed, skipped })
}
