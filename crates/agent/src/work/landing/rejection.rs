//! Why work cannot land as it is, for its worker and for the host.

use std::path::PathBuf;

use reasonix_changes::{Conflict, display_path};
use reasonix_control::Stop;
use reasonix_evidence::CheckResult;
use reasonix_jobs::{AboutJob, Event, Evidence, JobResult, LeftOut, Outcome};

use crate::check::Checked;
use crate::process::job::Job;

const CONFLICTS: &str = "Other work has landed in the project since you began, and your change \
    conflicts with it. You are now on the merged tree. Make your task work there, and keep the other \
    work.";

pub(in crate::work) enum Rejection {
    Conflicts(Vec<PathBuf>),
    /// `command` is a `verify`, an example or one of the `checks`.
    Fails {
        command: String,
        tests: Vec<String>,
        checked: Box<Checked>,
    },
}

impl Rejection {
    /// `None` if there are no conflicts.
    pub(super) fn of_conflicts(conflicts: Vec<Conflict>) -> Option<Self> {
        let paths: Vec<_> = conflicts.into_iter().map(|conflict| conflict.path).collect();
        (!paths.is_empty()).then_some(Self::Conflicts(paths))
    }

    /// Explains in a single job's result why it was not applied. The outcome is lowered too, since
    /// a host takes `verified` to mean that the work is in the project.
    pub(in crate::work) fn tell(&self, job: &Job, result: &mut JobResult) -> Result<(), Stop> {
        if let LeftOut::Conflicts(files) = self.for_host(job) {
            result.outcome = Outcome::Unverified;
            return job.warn(AboutJob::NotApplied { files });
        }
        let Self::Fails { command, tests: broken, checked } = self else { return Ok(()) };
        result.outcome = Outcome::VerifyFailed;
        let mut evidence = Evidence { proof: None, ..job.writer.record().evidence };
        if job.spec.verify.as_ref() == Some(command) {
            let counts = &checked.run.results.counts;
            if let Some(tests) = &mut evidence.tests {
                tests.fixed.retain(|id| !broken.contains(id));
                tests.broken.clone_from(broken);
                (tests.passed, tests.failed) = (counts.passed, counts.failed);
            }
            job.emit(Event::Verified { exit: checked.run.exit, tail: checked.tail.clone() })?;
        } else if let Some(check) = evidence.checks.iter_mut().find(|it| it.command == *command) {
            (check.result, check.broken) = (CheckResult::Worse, broken.clone());
        } else if let Some(examples) = &mut evidence.examples {
            examples.passed = examples.passed.saturating_sub(1);
            examples.failed.push(command.clone());
        }
        job.emit(Event::Evidence(evidence))?;
        job.warn(AboutJob::FailsMerged)
    }

    pub(in crate::work) fn for_host(&self, job: &Job) -> LeftOut {
        match self {
            Self::Conflicts(paths) => {
                let shown = paths.iter().map(|path| display_path(path, job.spec.subdirectory()));
                LeftOut::Conflicts(shown.collect())
            }
            Self::Fails { command, .. } => {
                LeftOut::FailsMerged { command: command.clone(), tests: self.named_tests() }
            }
        }
    }

    pub(super) fn for_worker(&self) -> String {
        let Self::Fails { checked, .. } = self else { return CONFLICTS.into() };
        let named = match &self.named_tests()[..] {
            [] => String::new(),
            tests => format!(" These are new failures: {}.", tests.join(", ")),
        };
        format!(
            "Your change was merged with the other work in the project, and a check fails there.{named} \
             You are now on the merged tree. Make both work, and don't take the other work back.\n\n\
             {}",
            checked.for_model
        )
    }

    /// Output that names no tests counts as one test, which is not worth naming.
    fn named_tests(&self) -> Vec<String> {
        let Self::Fails { tests, checked, .. } = self else { return Vec::new() };
        tests.iter().filter(|id| checked.run.results.tests.contains_key(*id)).cloned().collect()
    }
}
