//! The parsers, on what real runners printed and wrote. `record.sh` makes the fixtures.

#![allow(clippy::unwrap_used)]

mod mixed;
mod naming;
mod runners;

use std::fs;
use std::path::Path;

use reasonix_evidence::results::{ReportFile, Results, TestStatus, read};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/results/fixtures");

/// A recorded run, in `/project`.
#[derive(Clone)]
struct Run {
    output: String,
    reports: Vec<ReportFile>,
}

impl Run {
    /// `name` is such as `pytest/default`.
    fn of(name: &str) -> Self {
        let (runner, case) = name.split_once('/').unwrap();
        let dir = Path::new(FIXTURES).join(runner);
        let reports = fs::read_dir(&dir).unwrap().filter_map(|entry| {
            let path = entry.unwrap().path();
            let file = path.file_name()?.to_str()?.strip_prefix(case)?.strip_prefix("--")?;
            Some(ReportFile { path: file.into(), text: fs::read_to_string(&path).unwrap() })
        });
        let reports = reports.collect();
        Self { output: fs::read_to_string(dir.join(format!("{case}.txt"))).unwrap(), reports }
    }

    fn all() -> Vec<(String, Self)> {
        let names = |dir: &Path| -> Vec<String> {
            let entries = fs::read_dir(dir).unwrap();
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
        };
        let mut all = Vec::new();
        for runner in names(Path::new(FIXTURES)) {
            let files = names(&Path::new(FIXTURES).join(&runner));
            let cases = files.iter().filter_map(|file| file.strip_suffix(".txt"));
            all.extend(cases.map(|case| format!("{runner}/{case}")));
        }
        all.sort();
        all.into_iter().map(|name| (name.clone(), Self::of(&name))).collect()
    }

    fn results(&self) -> Results {
        read(&self.output, &self.reports, Path::new("/project"))
    }
}

fn printed(output: &str) -> Results {
    read(output, &[], Path::new("/project"))
}

/// `passed/failed/skipped`, then a line for each test (`+`, `-` or `~`) and for each error (`!`).
fn describe(results: &Results) -> String {
    let counts = results.counts;
    let mut lines = vec![format!("{}/{}/{}", counts.passed, counts.failed, counts.skipped)];
    for (mark, status) in
        [('+', TestStatus::Passed), ('-', TestStatus::Failed), ('~', TestStatus::Skipped)]
    {
        lines.extend(results.ids(status).map(|id| format!("{mark} {id}")));
    }
    lines.extend(results.errors.iter().map(|error| format!("! {}", error.name)));
    lines.extend(results.stopped_early.then(|| "stopped early".to_owned()));
    lines.extend((!results.is_readable()).then(|| "unreadable".to_owned()));
    lines.join("\n")
}
