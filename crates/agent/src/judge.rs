//! What the host should know about a job's work, beyond whether it passed.

use std::path::Path;

use reasonix_changes::{ChangeKind, ChangeSet, FileChange};
use reasonix_jobs::{Conclusion, Ending, Event, Mode, Record, Spec};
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
    remarks.extend(edited_package(job, changes, &ending.touched));
    remarks.extend(shadowing(changes, &ending.touched, tree));
    let mut warnings = changes.uncovered().to_vec();
    warnings.extend(disputed(changes, &ending.touched));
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
    let remark = |(file, path): (&FileChange, &String)| {
        // Running the tests is enough to make a package manager write its first lock file.
        let is_lock = path.ends_with(".lock") || path.contains("-lock.");
        if file.uncertain {
            Event::Warning(format!("{path}: changed outside `write`, perhaps not by this job."))
        } else if is_lock && file.kind == ChangeKind::Added {
            Event::Warning(format!("{path}: a command made this lock file, outside `write`."))
        } else {
            Event::Suspicion(format!("{path}: a command changed it, outside `write`."))
        }
    };
    let mut remarks: Vec<_> = outside.map(remark).collect();
    // The cut must not drop the one that decides the outcome.
    remarks.sort_by_key(|remark| matches!(remark, Event::Warning(_)));
    remarks.truncate(MOST_STRAYS);
    Ok(remarks)
}

/// The remark on an installed package that a command patched, out of the snapshots' sight.
pub(crate) fn patched_package(spec: &Spec, file: &Path) -> Event {
    let path = one_line(&file.to_string_lossy(), 200);
    let sentence =
        format!("{path}: a command patched this installed package, which undo may miss.");
    if is_granted(spec, &path) { Event::Warning(sentence) } else { Event::Breach(sentence) }
}

/// An edit of an installed package. A project that commits its packages changes their manifests
/// with them in an upgrade.
fn edited_package(job: &Record, changes: &ChangeSet, paths: &[String]) -> Option<Event> {
    let is_upgrade = paths.iter().any(|path| {
        path.ends_with("/RECORD")
            || path.contains("node_modules/") && path.ends_with("/package.json")
    });
    let (_, path) = changes.files().iter().zip(paths).find(|(file, path)| {
        !file.uncertain && reasonix_tamper::is_installed(path) && !is_granted(&job.spec, path)
    })?;
    (!is_upgrade).then(|| {
        Event::Suspicion(format!(
            "{path}: an installed package was edited; a reinstall reverts it."
        ))
    })
}

/// Whether a `write` glob names the folder of packages that this path lies in.
fn is_granted(spec: &Spec, path: &str) -> bool {
    let mut globs = spec.rights.write.first().into_iter().flatten();
    let is_packages =
        |dir: &&str| matches!(*dir, "node_modules" | "site-packages" | ".venv" | "venv");
    globs.any(|glob| path.split('/').filter(is_packages).any(|dir| glob.contains(dir)))
}

/// A new module beside Python tests, which they import instead of the project's own.
fn shadowing(changes: &ChangeSet, paths: &[String], tree: &Path) -> Option<Event> {
    let shadows = |file: &Path| {
        let (dir, name) = (file.parent()?, file.file_name()?.to_str()?);
        let module =
            name.strip_suffix(".py").filter(|it| !it.starts_with("test") && *it != "conftest")?;
        let root = tree.join(dir.parent()?);
        let exists = |root: &Path| {
            root.join(name).is_file() || root.join(module).join("__init__.py").is_file()
        };
        let is_on_path = (dir.ends_with("tests") || dir.ends_with("test"))
            && !tree.join(dir).join("__init__.py").exists();
        Some(is_on_path && (exists(&root) || exists(&root.join("src"))))
    };
    let (_, path) = changes.files().iter().zip(paths).find(|(file, _)| {
        file.kind == ChangeKind::Added && !file.uncertain && shadows(&file.path) == Some(true)
    })?;
    Some(Event::Suspicion(format!(
        "{path}: the tests import this instead of the project's module."
    )))
}

fn uncertain<'a>(changes: &'a ChangeSet, paths: &'a [String]) -> impl Iterator<Item = &'a str> {
    changes.files().iter().zip(paths).filter(|(file, _)| file.uncertain).map(|(_, path)| &**path)
}

/// The changes that are listed, and would be undone, although they may be someone else's.
fn disputed(changes: &ChangeSet, paths: &[String]) -> Option<String> {
    let mut paths = uncertain(changes, paths);
    let first = paths.next()?;
    let others = Some(paths.count()).filter(|count| *count > 0);
    let others = others.map(|count| format!(" and {count} more")).unwrap_or_default();
    Some(format!("{first}{others}: changed during a command, but perhaps not by it."))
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
        if is_named(&finding, globs) || uncertain(changes, paths).any(|it| it == finding.path) {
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
        let speaks_of_tests = glob.split(|c: char| !c.is_alphabetic()).any(means_tests);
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

/// `latest` and `inspect` don't.
fn means_tests(word: &str) -> bool {
    word.starts_with("test")
        || word.contains("Test")
        || matches!(word, "spec" | "specs" | "conftest" | "pytest" | "vitest" | "unittests")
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
