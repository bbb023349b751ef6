//! What `go test` prints, plain, with `-v` or with `-json`. Each package is a session.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{RunnerSession, indented};

enum GoLine<'a> {
    Run(&'a str),
    Result(&'a str, TestStatus),
    /// The test binary's last word, `PASS` or `FAIL`. A crash leaves it out.
    Verdict,
    Package {
        name: &'a str,
        passed: bool,
        note: &'a str,
    },
}

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let read: Vec<(usize, GoLine)> = lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| Some((index, classify(line)?)))
        .collect();
    let ends = ends_of_tests(&read);
    let mut sessions: Vec<RunnerSession> = Vec::new();
    let (mut start, mut running_until) = (0, 0);
    for (position, (index, line)) in read.iter().enumerate() {
        running_until = running_until.max(ends.get(&position).copied().unwrap_or(0));
        // A package line that appears while a test is running is that test's own output.
        if let GoLine::Package { name, passed, note } = *line
            && position >= running_until
        {
            let own = &read[start..position];
            let first_test = own.iter().find(|(_, line)| !matches!(line, GoLine::Verdict));
            let mut session =
                RunnerSession::at(Runner::Go, first_test.map_or(*index, |(line, _)| *line));
            session.last_line = *index;
            add_tests(&mut session, name, passed, own);
            conclude(&mut session, name, passed, note, own);
            sessions.push(session);
            start = position + 1;
        }
    }
    // Behind `| tail`, a last `FAIL` may be the only sign that an earlier package failed.
    let any_failure = sessions.iter().any(|it| it.counts().failed > 0 || !it.errors.is_empty());
    if let Some(last) = sessions.last_mut().filter(|_| !any_failure)
        && lines.get(last.last_line + 1) == Some(&"FAIL")
    {
        last.summary = Some(Counts { failed: 1, ..last.counts() });
    }
    sessions
}

fn classify(line: &str) -> Option<GoLine<'_>> {
    if let Some(name) = line.strip_prefix("=== RUN   ") {
        return Some(GoLine::Run(name));
    }
    if matches!(line, "PASS" | "FAIL") {
        return Some(GoLine::Verdict);
    }
    if let Some((word @ ("ok  " | "FAIL" | "?   "), rest)) = line.split_once('\t') {
        let (name, note) = rest.split_once(['\t', ' '])?;
        let is_note = note.starts_with(|c: char| c.is_ascii_digit() || c == '(' || c == '[');
        return is_note.then_some(GoLine::Package { name, passed: word != "FAIL", note });
    }
    // What a test prints without a newline comes before its result.
    let (word, rest) = line.strip_suffix("s)")?.rsplit_once("--- ")?.1.split_once(": ")?;
    let status = match word {
        "PASS" => TestStatus::Passed,
        "FAIL" => TestStatus::Failed,
        "SKIP" => TestStatus::Skipped,
        _ => return None,
    };
    let (name, _) = rest.split_once(" (")?;
    // A subtest is indented by its depth. Anything else that is indented is in a test's log.
    let in_log = indented(line).0 > 4 * name.matches('/').count();
    (!in_log).then_some(GoLine::Result(name, status))
}

/// For the position at which each test starts, that of its result. A test that crashed has none.
fn ends_of_tests(read: &[(usize, GoLine)]) -> HashMap<usize, usize> {
    let (mut starts, mut ends) = (HashMap::new(), HashMap::new());
    for (position, (_, line)) in read.iter().enumerate() {
        match line {
            GoLine::Run(name) => drop(starts.insert(name, position)),
            GoLine::Result(name, _) => {
                ends.extend(starts.remove(name).map(|start| (start, position)))
            }
            _ => {}
        }
    }
    ends
}

fn add_tests(session: &mut RunnerSession, package: &str, passed: bool, own: &[(usize, GoLine)]) {
    let verbose = matches!(own.first(), Some((_, GoLine::Run(_))));
    let mut running = HashSet::new();
    for (_, line) in own {
        match *line {
            GoLine::Run(name) => drop(running.insert(name)),
            GoLine::Result(name, status) => {
                let started = running.remove(name);
                let quoted = (verbose && !started) || (passed && status == TestStatus::Failed);
                if !quoted {
                    session.add(format!("{package}.{name}"), status, None);
                }
            }
            _ => {}
        }
    }
}

fn conclude(
    session: &mut RunnerSession,
    package: &str,
    passed: bool,
    note: &str,
    own: &[(usize, GoLine)],
) {
    if passed {
        // Without `-v`, or behind a pipe, we know only that more tests passed than were named.
        let all_named = matches!(own.first(), Some((_, GoLine::Run(_))));
        if !all_named && !note.contains("[no test") {
            let named = session.named();
            session.summary = Some(Counts { passed: named.passed + 1, ..named });
        }
    } else if note.starts_with('[') {
        session.add_error(package, Some(format!("{package}.")));
    } else {
        session.stopped_early = !matches!(own.last(), Some((_, GoLine::Verdict)));
        if session.named().failed == 0 {
            session.add_error(package, session.stopped_early.then(|| format!("{package}.")));
        } else if !own.iter().any(|(_, line)| matches!(line, GoLine::Run(_))) {
            session.summary = Some(Counts { passed: 1, ..session.named() });
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GoEvent {
    package: String,
    output: String,
}

/// The events of `-json` hold the text of `-v`, with the packages mixed.
pub(super) fn parse_json(lines: &[&str]) -> Vec<RunnerSession> {
    let mut packages = BTreeMap::<String, (usize, String)>::new();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("{\"Time\":")
            && let Ok(event) = serde_json::from_str::<GoEvent>(line)
        {
            let (last_line, text) = packages.entry(event.package).or_default();
            *last_line = index;
            text.push_str(&event.output);
        }
    }
    let sessions = packages.into_values().filter_map(|(line, text)| {
        let session = parse(&text.lines().collect::<Vec<_>>()).pop()?;
        Some(RunnerSession { first_line: line, last_line: line, ..session })
    });
    sessions.collect()
}
