//! The files that a run wrote, and how they complete what it printed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::outcome::Runner;
use super::session::RunnerSession;
use super::{jest, junit, rspec, trx};

/// A file that the run wrote.
#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    pub text: String,
}

/// Whether a file that the run wrote in the project is worth passing to [`read`](super::read).
pub fn may_be_report(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "xml")
}

pub(super) enum ReportContent {
    Session(RunnerSession),
    /// A copy of a runner's whole output.
    Output(String),
}

/// What `naming.js` writes for a runner that has no report of its own.
#[derive(Deserialize)]
struct Copy {
    output: String,
}

/// Reads a report. `alone` says that the output showed no runner.
pub(super) fn open(report: &ReportFile, alone: bool) -> Option<ReportContent> {
    if !may_be_report(&report.path) {
        let copy =
            serde_json::from_str(&report.text).map(|copy: Copy| ReportContent::Output(copy.output));
        let text = &report.text;
        let session = || {
            rspec::parse_report(text)
                .or_else(|| trx::parse_report(text))
                .or_else(|| jest::parse_report(text))
        };
        return copy.ok().or_else(|| session().map(ReportContent::Session));
    }
    let session = junit::parse_report(&report.text)?;
    // Maven, Gradle and Ant name their reports so. Any other may repeat the output under other ids,
    // as those of jest-junit and nextest do.
    let from_java = report.path.file_name()?.as_encoded_bytes().starts_with(b"TEST-");
    (alone || from_java || session.runner == Runner::Pytest)
        .then_some(ReportContent::Session(session))
}

/// Puts written sessions, which name every test, in the place of the printed ones that they repeat.
pub(super) fn merge(
    mut printed: Vec<RunnerSession>,
    written: Vec<RunnerSession>,
) -> Vec<RunnerSession> {
    let shown: BTreeSet<Runner> = printed.iter().map(|session| session.runner).collect();
    let mut by_runner = BTreeMap::<Runner, Vec<RunnerSession>>::new();
    for session in written {
        // If the output shows only other runners, this report comes from a runner that one of their
        // tests started.
        if shown.is_empty() || shown.contains(&session.runner) || session.runner == Runner::Junit {
            by_runner.entry(session.runner).or_default().push(session);
        }
    }
    for (runner, mut written) in by_runner {
        // Each start of pytest overwrites the one report, so the reports are of the last sessions.
        // Under `-qq` it prints failures with no summary.
        let is_candidate = |session: &RunnerSession| {
            session.runner == runner
                && (session.summary.is_some()
                    || runner == Runner::Pytest && session.named().failed > 0)
        };
        let candidates = printed.iter().filter(|session| is_candidate(session)).count();
        let mut earlier = candidates.saturating_sub(written.len());
        let written_failure = written.iter().any(|session| session.counts().failed > 0);
        let repeats = printed.extract_if(.., |session| {
            if !is_candidate(session) {
                return false;
            }
            let is_earlier = earlier > 0;
            earlier = earlier.saturating_sub(1);
            // A failure that was printed stands, whatever a file says.
            !is_earlier && (written_failure || session.counts().failed == 0)
        });
        for repeat in repeats {
            // Pytest's report doesn't say which subtests failed.
            for (id, test) in repeat.tests.into_iter().filter(|it| !it.1.failed_parts.is_empty()) {
                if let Some(same) = written[0].tests.iter_mut().find(|it| it.0 == id) {
                    same.1.failed_parts = test.failed_parts;
                }
            }
            written[0].stopped_early |= repeat.stopped_early && repeat.summary.is_some();
            written[0]
                .errors
                .extend(repeat.errors.into_iter().filter(|error| error.blocks.is_none()));
        }
        printed.extend(written);
    }
    printed
}
