//! Results by test, read from what a command printed and from the reports that it wrote.
//!
//! Each parser finds the [sessions](Session) of its runner, with the lines that they span. A session
//! that lies inside another was only quoted by one of its tests, and is left out.
//! To add a runner, write its parser, and name it in [`PARSERS`].

mod bun;
mod cargo;
mod ctest;
mod go;
mod jest;
mod junit;
mod mocha;
mod naming;
mod nextest;
mod node;
mod outcome;
mod pytest;
mod reports;
mod rspec;
mod session;
mod tap;
mod trx;
mod unittest;
mod vitest;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

pub use naming::{Focus, Naming};
pub use outcome::{Counts, Results, Runner, SuiteError, Test, TestState, TestStatus};
use reports::ReportContent;
pub use reports::{ReportFile, may_be_report};
use session::RunnerSession;

/// Finds a runner's sessions in lines that have no colour codes and no trailing space.
type Parser = fn(&[&str]) -> Vec<RunnerSession>;

const PARSERS: [Parser; 14] = [
    bun::parse,
    cargo::parse,
    ctest::parse,
    go::parse,
    go::parse_json,
    jest::parse,
    junit::parse_console,
    mocha::parse,
    nextest::parse,
    node::parse,
    pytest::parse,
    tap::parse,
    unittest::parse,
    vitest::parse,
];

/// The results of a command that ran in `dir`. `output` is its stdout and stderr, in the order
/// written. What we cannot read gives results that are not [readable](Results::is_readable).
pub fn read(output: &str, reports: &[ReportFile], dir: &Path) -> Results {
    let mut reports: Vec<&ReportFile> = reports.iter().collect();
    reports.sort_by_key(|report| &report.path);
    let printed = sessions(output);
    let mut written = Vec::new();
    for report in reports {
        match reports::open(report, printed.is_empty()) {
            Some(ReportContent::Session(session)) => written.push(session),
            Some(ReportContent::Output(output)) => written.extend(sessions(&output)),
            None => {}
        }
    }
    session::sum(reports::merge(printed, written), dir)
}

/// The sessions that are the command's own, in order.
fn sessions(output: &str) -> Vec<RunnerSession> {
    let plain = anstream::adapter::strip_str(output).to_string();
    // A terminal shows what follows the last carriage return.
    let lines = plain.lines().map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default());
    let lines: Vec<&str> = lines.collect();
    let found = outermost(&lines);
    if !found.is_empty() {
        return found;
    }
    // Turbo, pnpm, Lerna, concurrently and Compose start each line with the name of its source.
    let prefix =
        pattern!(r"^(?:\[[\w@/.:-]+\]|[\w.-]+ +\||[\w@/.:-]*[\w@/.-](?: [\w:-]+)??:)(?: |$)");
    let mut by_source = BTreeMap::<&str, Vec<&str>>::new();
    for line in lines {
        if let Some(found) = prefix.find(line) {
            by_source.entry(found.as_str().trim_end()).or_default().push(&line[found.end()..]);
        }
    }
    by_source.values().filter(|lines| lines.len() > 1).flat_map(|lines| outermost(lines)).collect()
}

fn outermost(lines: &[&str]) -> Vec<RunnerSession> {
    let mut found: Vec<RunnerSession> = PARSERS.iter().flat_map(|parse| parse(lines)).collect();
    found.sort_by_key(|session| (session.first_line, Reverse(session.last_line)));
    let mut covered = None;
    found.retain(|session| {
        let outermost = Some(session.last_line) > covered;
        covered = covered.max(Some(session.last_line));
        outermost
    });
    found
}

/// Whether a line of output, without colour codes, says only that a test started or passed.
pub fn is_passing_line(line: &str) -> bool {
    pattern!(
        r"(?x)^(?:
          test\ .+\ \.\.\.\ ok                                 # cargo
        | \ +PASS\ \[\ *[0-9.]+s\]\ .+                         # nextest
        | \S+::.+\ PASSED(?:\ +\[\ *[0-9]+%\])?                # pytest
        | (?:\[gw[0-9]+\]\ \[\ *[0-9]+%\]\ )?PASSED\ \S+::.+
        | \S+\ \(\S+\)\ \.\.\.\ ok                             # unittest
        | ===\ (?:RUN|PAUSE|CONT)\ +\S+ | \ *---\ PASS:\ .+    # go
        | \ *ok\ [0-9]+(?:\ (?:[^\#\\]|\\.)*)?                 # TAP, without a directive
        | \ *\#\ Subtest:\ .+
        | \ *(?:[✓✔√]|\(pass\))\ .+                            # node, jest, vitest, mocha, bun
        | \ ?PASS\ +\S+\.[cm]?[jt]sx?(?:\ \(.+\))?
        )$"
    )
    .is_match(line.trim_end())
}
