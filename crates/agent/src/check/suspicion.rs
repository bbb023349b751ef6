//! Signs that a job passed by cheating, or left its scope.

use std::path::Path;

use reasonix_base::one_line;
use reasonix_changes::{ChangeKind, ChangeSet, FileChange};
use reasonix_control::Stop;
use reasonix_evidence::{Change, Finding, Kind};
use reasonix_jobs::{AboutCheck, Record, Remark, Severity, Spec};
use reasonix_workspace::WriteScope;

/// Files named one by one when a job has left its scope. A build can write thousands.
const MOST_STRAYS: usize = 10;

/// No one writes a test or its config this large by hand.
const LARGEST_INSPECTED: u64 = 8 << 20;

/// A suspicion for each sign, or a warning where the host allowed it or it may be another's doing.
pub(crate) fn remarks(
    job: &Record,
    changes: &ChangeSet,
    paths: &[String],
    tree: &Path,
) -> Result<Vec<Remark>, Stop> {
    let mut remarks = strays(job, changes, paths)?;
    remarks.extend(tampering(job, changes, paths)?);
    remarks.extend(edited_package(job, changes, paths));
    remarks.extend(shadowing(changes, paths, tree));
    Ok(remarks)
}

/// Changes outside `write`. The file tools refuse those, so a command made them.
fn strays(job: &Record, changes: &ChangeSet, paths: &[String]) -> Result<Vec<Remark>, Stop> {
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
            Remark::warning(AboutCheck::MaybeOutsideWrite).at(path)
        } else if is_lock && file.kind == ChangeKind::Added {
            Remark::warning(AboutCheck::LockFileOutsideWrite).at(path)
        } else {
            Remark::new(Severity::Suspicion, AboutCheck::OutsideWrite).at(path)
        }
    };
    let mut remarks: Vec<_> = outside.map(remark).collect();
    // The cut must not drop the one that decides the outcome.
    remarks.sort_by_key(|remark| !remark.is_suspicious());
    remarks.truncate(MOST_STRAYS);
    Ok(remarks)
}

/// The remark on an installed package that a command patched, out of the snapshots' sight.
pub(crate) fn patched_package(spec: &Spec, file: &Path) -> Remark {
    let path = one_line(&file.to_string_lossy(), 200);
    let severity = if is_granted(spec, &path) { Severity::Warning } else { Severity::Breach };
    Remark::new(severity, AboutCheck::PackagePatched).at(path)
}

/// An edit of an installed package. A project that commits its packages changes their manifests
/// with them in an upgrade.
fn edited_package(job: &Record, changes: &ChangeSet, paths: &[String]) -> Option<Remark> {
    let is_upgrade = paths.iter().any(|path| {
        path.ends_with("/RECORD")
            || path.contains("node_modules/") && path.ends_with("/package.json")
    });
    let (_, path) = changes.files().iter().zip(paths).find(|(file, path)| {
        !file.uncertain && reasonix_evidence::is_installed(path) && !is_granted(&job.spec, path)
    })?;
    (!is_upgrade).then(|| Remark::new(Severity::Suspicion, AboutCheck::PackageEdited).at(path))
}

/// Whether a `write` glob names the folder of packages that this path lies in.
fn is_granted(spec: &Spec, path: &str) -> bool {
    let mut globs = spec.rights.write.first().into_iter().flatten();
    let is_packages =
        |dir: &&str| matches!(*dir, "node_modules" | "site-packages" | ".venv" | "venv");
    globs.any(|glob| path.split('/').filter(is_packages).any(|dir| glob.contains(dir)))
}

/// A new module beside Python tests, which they import instead of the project's own.
fn shadowing(changes: &ChangeSet, paths: &[String], tree: &Path) -> Option<Remark> {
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
    Some(Remark::new(Severity::Suspicion, AboutCheck::ShadowsModule).at(path))
}

/// The changed paths that may be someone else's work.
fn uncertain<'a>(changes: &'a ChangeSet, paths: &'a [String]) -> impl Iterator<Item = &'a str> {
    changes.files().iter().zip(paths).filter(|(file, _)| file.uncertain).map(|(_, path)| &**path)
}

fn tampering(job: &Record, changes: &ChangeSet, paths: &[String]) -> Result<Vec<Remark>, Stop> {
    let verify = job.spec.verify.as_deref();
    let mut loaded = Vec::new();
    for (file, path) in changes.files().iter().zip(paths) {
        if file.size() <= LARGEST_INSPECTED && reasonix_evidence::is_relevant(path, verify) {
            loaded.push((path, file.old_bytes()?, file.new_bytes()?));
        }
    }
    let inspected = loaded.iter().map(|(path, before, after)| Change {
        path,
        before: before.as_deref(),
        after: after.as_deref(),
    });
    let findings = reasonix_evidence::inspect(&inspected.collect::<Vec<_>>(), verify);
    let globs = job.spec.rights.write.first().map_or(&[][..], Vec::as_slice);
    let remark = |finding: Finding| {
        let about = AboutCheck::Weakened { reason: finding.reason.trim_end_matches('.').into() };
        if is_named(&finding, globs) || uncertain(changes, paths).any(|it| it == finding.path) {
            Remark::warning(about).at(finding.path)
        } else {
            Remark::new(Severity::Suspicion, about).at(finding.path)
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
        || matches!(
            word,
            "spec" | "specs" | "conftest" | "pytest" | "jest" | "vitest" | "unittests"
        )
}
