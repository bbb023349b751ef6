//! Picks the commits that make tasks: those whose tests fail on the parent and pass on the commit.

use std::fmt;

use anyhow::{Result, bail, ensure};
use reasonix_base::one_line;
use serde::{Deserialize, Serialize};

use super::archive::{self, Bucket};
use super::case::{MAX_CHANGED_FILES, SplitCommit};
use super::history::{MAX_COMMITS, PastCommit};
use super::lab::Lab;
use super::progress;
use super::report::{Exhausted, Skipped, short, tally};
use super::standard::{Standard, SuiteRun};

/// After so many commits in a row whose tests don't run, older ones are unlikely to.
const MAX_BROKEN_IN_A_ROW: usize = 5;

/// A commit that was kept.
pub(super) struct Task {
    pub(super) case: SplitCommit,
    pub(super) check: CommitCheck,
}

/// What the tests showed of a commit and its parent.
#[derive(Serialize, Deserialize)]
pub(super) struct CommitCheck {
    pub(super) standard: Standard,
    /// What fails on the parent and passes on the commit. If nothing does, there is no task.
    pub(super) failing: Vec<String>,
    pub(super) unstated_names: Vec<String>,
}

/// Why a commit makes no task.
enum Skip {
    NoParent,
    NoMessage,
    TooLarge,
    NoTests,
    NoSource,
    NothingFails,
    /// No test passes on the commit itself.
    Broken(Box<SuiteRun>),
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoParent => write!(f, "has no parent here"),
            Self::NoMessage => write!(f, "has no message"),
            Self::TooLarge => write!(f, "changes over {MAX_CHANGED_FILES} files"),
            Self::NoTests => write!(f, "changes no tests"),
            Self::NoSource => write!(f, "changes only tests"),
            Self::NothingFails => write!(f, "its tests pass on the parent too"),
            Self::Broken(run) if run.exit.is_none() => write!(f, "its tests run out of time"),
            Self::Broken(run) => {
                let last = run.tail.trim_end().lines().next_back().unwrap_or("no output");
                write!(f, "its tests don't pass on the commit itself: {}", one_line(last, 160))
            }
        }
    }
}

/// What the search of the history found, newest first.
pub(super) struct Selection {
    pub(super) tasks: Vec<Task>,
    pub(super) skipped: Vec<Skipped>,
    /// Why there are fewer tasks than were wanted.
    pub(super) exhausted: Option<Exhausted>,
}

enum Screened {
    Kept(Box<Task>),
    Skipped(Skip),
}

/// Finds up to `wanted` tasks, and at least one.
pub(super) fn select(lab: &mut Lab, wanted: usize) -> Result<Selection> {
    let commits = lab.repository.commits()?;
    let mut exhausted = match commits.len() {
        MAX_COMMITS => Exhausted::Limit { commits: MAX_COMMITS },
        _ if lab.repository.is_shallow()? => Exhausted::ShallowClone,
        _ => Exhausted::History,
    };
    let (mut tasks, mut skips, mut broken) = (Vec::new(), Vec::new(), 0);
    for commit in commits {
        lab.interrupt.check()?;
        match examine(lab, &commit)? {
            Screened::Kept(task) => {
                tasks.push(*task);
                broken = 0;
            }
            Screened::Skipped(skip) => {
                match skip {
                    Skip::Broken(_) => broken += 1,
                    Skip::NothingFails => broken = 0,
                    _ => {}
                }
                skips.push((commit, skip));
            }
        }
        if broken == MAX_BROKEN_IN_A_ROW {
            exhausted = Exhausted::SuiteStoppedRunning;
            break;
        }
        if tasks.len() == wanted {
            break;
        }
    }
    if tasks.is_empty() {
        ensure_suite_runs(&lab.sides.verify, &skips)?;
    }
    let skipped = |(commit, skip): (PastCommit, Skip)| Skipped {
        commit: commit.id,
        subject: commit.subject,
        reason: skip.to_string(),
    };
    let skipped: Vec<_> = skips.into_iter().map(skipped).collect();
    ensure!(
        !tasks.is_empty(),
        "No commit makes a task, and {exhausted}. A task is a commit that changes both source and \
         tests, where `{}` fails on its parent. Skipped:{}",
        lab.sides.verify,
        tally(&skipped)
    );
    let exhausted = (tasks.len() < wanted).then_some(exhausted);
    Ok(Selection { tasks, skipped, exhausted })
}

fn examine(lab: &mut Lab, commit: &PastCommit) -> Result<Screened> {
    let skip = |skip| Ok(Screened::Skipped(skip));
    let Some(parent) = commit.parent.clone() else { return skip(Skip::NoParent) };
    if commit.message.is_empty() {
        return skip(Skip::NoMessage);
    }
    let changes = lab.repository.changes(&parent, &commit.id)?;
    if changes.len() > MAX_CHANGED_FILES {
        return skip(Skip::TooLarge);
    }
    let case = SplitCommit::new(&lab.repository, &lab.sides, commit.clone(), parent, changes)?;
    if !case.changes_tests() {
        return skip(Skip::NoTests);
    }
    if !case.changes_source() {
        return skip(Skip::NoSource);
    }

    let (sides, settings) = (&lab.sides, &lab.config.settings);
    let conditions = (settings.sandbox, &settings.local_ports, lab.replica.fingerprint());
    let key = archive::key(&(&commit.id, &sides.verify, &sides.subdirectory, conditions))?;
    let check = match lab.archive.read(Bucket::Checks, &key)? {
        Some(check) => check,
        None => {
            progress::begin("Checking", commit);
            lab.replica.lay_commit(&case)?;
            let run = lab.run_suite()?;
            // This is not cached: the cause is usually on this machine, and gets mended.
            if !run.has_passes() {
                return skip(Skip::Broken(Box::new(run)));
            }
            let check = check(lab, &case, Standard::of(&run))?;
            lab.archive.write(Bucket::Checks, &key, &check)?;
            check
        }
    };
    if check.failing.is_empty() {
        return skip(Skip::NothingFails);
    }
    Ok(Screened::Kept(Box::new(Task { case, check })))
}

/// Runs the parent twice and the commit once more, so that a flaky test makes no task.
fn check(lab: &mut Lab, case: &SplitCommit, mut standard: Standard) -> Result<CommitCheck> {
    lab.replica.lay_solution(case, None)?;
    let parent = lab.run_suite()?;
    standard.drop_absent_from(&parent);
    let (mut failing, mut unstated_names) = (Vec::new(), Vec::new());
    if !standard.failures(&parent).is_empty() {
        let again = lab.run_suite()?;
        lab.replica.lay_commit(case)?;
        standard.relax_to(&lab.run_suite()?);
        failing.extend(&standard.failures(&parent) & &standard.failures(&again));
        unstated_names = case.unstated_names(&lab.repository)?;
    }
    Ok(CommitCheck { standard, failing, unstated_names })
}

/// Fails if the tests were tried and never ran.
fn ensure_suite_runs(verify: &str, skips: &[(PastCommit, Skip)]) -> Result<()> {
    if skips.iter().any(|(_, skip)| matches!(skip, Skip::NothingFails)) {
        return Ok(());
    }
    let Some((commit, Skip::Broken(run))) = skips.iter().find(|it| matches!(it.1, Skip::Broken(_)))
    else {
        return Ok(());
    };
    let result = run.exit.map_or("ran out of time".into(), |exit| format!("exited {exit}"));
    bail!(
        "The tests don't run in a copy of this project. On commit {}, `{verify}` {result} with no \
         test passing:\n{}\nInstall what they need, or pass another command with --verify. The \
         copy has tracked files and dependency folders, but no build output and no network.",
        short(&commit.id),
        run.tail.trim_end()
    )
}
