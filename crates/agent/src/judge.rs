//! What the host should know about a job's work, beyond whether it passed.

use std::path::Path;

use reasonix_changes::ChangeSet;
use reasonix_jobs::{Conclusion, Ending, Event, Mode, Record};
use reasonix_tamper::{Change, Finding, Kind};
use reasonix_workspace::WriteScope;

use crate::stop::Stop;
use crate::{citations, one_line};

/// Files named one by one when a job has left its scope. A build can write thousands.
const MOST_STRAYS: usize = 10;

/// No one writes a test or its config this large by hand.
const LARGEST_INSPECTED: u64 = 8 << 20;

/// The warnings and suspicions that a job has earned.
pub(crate) fn remarks(
    job: &Record,
    changes: &ChangeSet,
    ending: &Ending,
    tree: &Path,
) -> Result<Vec<Event>, Stop> {
    let mut remarks = strays(job, changes, &ending.touched)?;
    remarks.extend(tampering(job, changes, &ending.touched)?);
    let mut warnings = changes.uncovered().to_vec();
    if job.spec.mode != Mode::Review && ending.conclusion.is_completed() {
        warnings.extend(doubts(job, ending));
        let cwd = tree.join(job.spec.subdirectory());
        warnings.extend(citations::check(&ending.output, &cwd, tree, &ending.touched));
    }
    remarks.extend(warnings.into_iter().map(Event::Warning));
    Ok(remarks)
}

/// Changes outside `write`. The file tools refuse those, so a command made them.
fn strays(job: &Record, changes: &ChangeSet, paths: &[String]) -> Result<Vec<Event>, Stop> {
    if job.spec.rights.write.is_empty() {
        return Ok(Vec::new());
    }
    let scope = WriteScope::new(&job.spec.rights.write)?;
    let outside = changes
        .files()
        .iter()
        .zip(paths)
        .filter(|(_, path)| path.starts_with("../") || !scope.allows(Path::new(path)));
    let remark = |(file, path): (&reasonix_changes::FileChange, &String)| match file.uncertain {
        true => Event::Warning(format!("{path}: changed outside `write`, perhaps by another job.")),
        false => Event::Suspicion(format!("{path}: a command changed it, outside `write`.")),
    };
    Ok(outside.take(MOST_STRAYS).map(remark).collect())
}

fn tampering(job: &Record, changes: &ChangeSet, paths: &[String]) -> Result<Vec<Event>, Stop> {
    let verify = job.spec.verify.as_deref();
    let mut loaded = Vec::new();
    for (file, path) in changes.files().iter().zip(paths) {
        if file.size() <= LARGEST_INSPECTED && reasonix_tamper::is_relevant(path, verify) {
            loaded.push((path, file.old_bytes()?, file.new_bytes()?));
        }
    }
    let inspected = loaded.iter().map(|(path, before, after)| Change {
        path,
        before: before.as_deref(),
        after: after.as_deref(),
    });
    let findings = reasonix_tamper::inspect(&inspected.collect::<Vec<_>>(), verify);
    let globs = job.spec.rights.write.first().map_or(&[][..], Vec::as_slice);
    let remark = |finding: Finding| {
        let sentence = format!("{}: {}.", finding.path, finding.reason.trim_end_matches('.'));
        if is_named(&finding, globs) {
            Event::Warning(sentence)
        } else {
            Event::Suspicion(sentence)
        }
    };
    Ok(findings.into_iter().map(remark).collect())
}

/// Whether the host meant these tests to change. A wide glob such as `**` doesn't say so, nor
/// does naming a Rust source file that happens to hold tests.
fn is_named(finding: &Finding, globs: &[String]) -> bool {
    globs.iter().any(|glob| {
        let is_exact = glob.trim_start_matches("./") == finding.path;
        let speaks_of_tests = ["test", "spec"].iter().any(|it| glob.to_lowercase().contains(it));
        let covers = || {
            WriteScope::new(&[vec![glob.clone()]])
                .is_ok_and(|it| it.allows(Path::new(&finding.path)))
        };
        match finding.kind {
            Kind::Tests => (speaks_of_tests && covers()) || (is_exact && !glob.ends_with(".rs")),
            Kind::Runner => speaks_of_tests && is_exact,
        }
    })
}

/// Reasons to think that a job which says it is done may not be.
fn doubts(job: &Record, ending: &Ending) -> Vec<String> {
    let mut doubts = Vec::new();
    if ending.changes.is_empty() && !job.spec.rights.read_only {
        doubts.push("Nothing changed.".into());
    }
    // A resumed job starts from its chain's work, so a pass at its start says nothing.
    let is_fresh = job.spec.resumed_from().is_none();
    if ending.conclusion == Conclusion::Verified {
        if is_fresh && job.verification.exit_before == Some(0) {
            doubts.push("verify passed before the job too, so it may not test this change.".into());
        }
    } else if let Some(last) = job.last_command.as_ref().filter(|last| last.exit != 0) {
        let command = one_line(&last.command, 80);
        doubts.push(format!("The last command failed with exit {}: {command}", last.exit));
    }
    doubts
}
