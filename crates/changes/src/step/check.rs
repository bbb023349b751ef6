//! A check's step. What it leaves is not the job's work, and what it destroys is not lost.

use std::collections::BTreeMap;

use super::{Findings, Latest};
use crate::path::RelPath;
use crate::snapshot::{is_database, litter};
use crate::store::log::Change;
use crate::store::node::{Node, as_file, is_program};

/// The net changes of the checks so far.
pub(super) type Leftovers = BTreeMap<RelPath, Change>;

/// Keeps the old versions of what a check overwrote or deleted, unless a check had put them there.
///
/// An edit to one of the job's files is the job's if a formatter made it, or if checks keep
/// rewriting that file. Any other may be the user's, made while a slow check ran.
pub(super) fn sift(
    found: Findings,
    script: &str,
    jobs_files: &Latest,
    leftovers: &mut Leftovers,
) -> Findings {
    let formats = runs_a_formatter(script);
    let mut kept = Findings::default();
    for change in found.changes {
        if !change.is_listed() {
            let Change { path, before, after, quiet, .. } = change;
            // A file that is only made when it is missing may hold someone's settings or data.
            let is_built = is_program(&after) || (before.is_some() && as_file(&after).is_some());
            if quiet && is_built && !litter::is_built(&path) && !is_database(path.name()) {
                kept.built.push(path);
            }
            continue;
        }
        let (old, earlier) =
            (change.before.as_ref().and_then(Node::blob), leftovers.get(&change.path));
        let is_the_jobs = old.is_some() && old == jobs_files.get(&change.path);
        let is_a_report = earlier.is_some_and(|earlier| earlier.before.is_none());
        if is_the_jobs && change.after.is_some() && (formats || is_a_report) {
            kept.changes.push(change);
            continue;
        }
        let earlier = earlier.filter(|earlier| earlier.after == change.before);
        if let Some(old) = old.filter(|_| earlier.is_none()) {
            kept.cannot_cover("files that changed while verify ran", &change.path);
            kept.stranded.push((change.path.clone(), old.clone()));
        }
        let before = earlier.unwrap_or(&change).before.clone();
        leftovers.insert(change.path.clone(), Change { before, ..change });
    }
    kept
}

/// The project never had what a check left in a private copy, so a change to it starts from what
/// the project does have.
pub(super) fn see_past(changes: &mut Vec<Change>, leftovers: &Leftovers) {
    for change in changes.iter_mut() {
        if let Some(left) = leftovers.get(&change.path).filter(|left| left.after == change.before) {
            change.before.clone_from(&left.before);
        }
    }
    changes.retain(|change| change.before != change.after);
}

fn runs_a_formatter(script: &str) -> bool {
    const REWRITES: [&str; 7] = ["fmt", "rustfmt", "format", "black", "isort", "--fix", "--write"];
    script.split(['&', '|', ';', '\n']).any(|command| {
        let has = |wanted: &[&str]| command.split_whitespace().any(|word| wanted.contains(&word));
        let edits = has(&REWRITES)
            || (has(&["sed"]) && has(&["-i"]))
            || (has(&["gofmt", "goimports", "prettier"]) && has(&["-w"]));
        // After `test`, a word only picks tests.
        edits && !has(&["--check", "--check-only", "--diff", "test", "pytest", "unittest"])
    })
}

#[cfg(test)]
mod tests {
    use super::runs_a_formatter;

    #[test]
    fn a_formatter_is_told_from_a_test_that_sounds_like_one() {
        for script in ["cargo fmt && cargo test", "ruff check --fix; pytest", "gofmt -w ."] {
            assert!(runs_a_formatter(script), "{script}");
        }
        for script in ["cargo fmt --check", "pytest test_format.py", "cargo test format"] {
            assert!(!runs_a_formatter(script), "{script}");
        }
    }
}
