//! The host's `checks`: commands that must get no worse. The old tree is run only if one fails.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::{CheckResult, worsened};
use reasonix_jobs::{Check, CheckRun};

use super::infra_failure::InfraFailure;
use super::reach::Reach;
use super::run::Checked;
use crate::process::job::Job;

/// A suite may have been slow only for its first build, so it gets another chance after this long.
const SLOW_SUITE_MEMORY: Duration = Duration::from_hours(24);

/// A tree with a job's work, or without it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TreeVersion {
    New,
    Old,
}

/// Runs a command on one of the two trees, for at most this long.
pub(crate) type RunCheck<'a> =
    dyn FnMut(TreeVersion, &str, Duration, &Focus) -> Result<Checked, Stop> + 'a;

/// How one check came out.
pub(crate) struct CheckOutcome {
    pub(crate) check: CheckRun,
    /// What was run on the new tree, and that run, if the result rests on them.
    ran: Option<(String, Checked)>,
}

impl CheckOutcome {
    /// The run on the new tree, if that is worse.
    pub(crate) fn worse(&self) -> Option<&Checked> {
        let (_, checked) = self.ran.as_ref()?;
        (self.check.result == CheckResult::Worse).then_some(checked)
    }
}

/// Runs each of the job's checks. The `auto` check has until `deadline`.
pub(crate) fn run_all(
    job: &Job,
    deadline: Instant,
    run: &mut RunCheck<'_>,
) -> Result<Vec<CheckOutcome>, Stop> {
    let mut checks: Vec<_> = job.spec.checks_to_run().collect();
    // Time for the host's own checks doesn't come out of the suite's budget.
    checks.sort_by_key(|check| !check.is_auto);
    checks.into_iter().map(|check| run_one(job, check, deadline, run)).collect()
}

/// The checks' results, but `Unavailable` for one that isn't seen to read the changes in its copy,
/// and so may have tested the project. Unless `is_isolated` the project has those changes too, and
/// a pass stands.
pub(crate) fn discount_missed(
    outcomes: Vec<CheckOutcome>,
    reach: &Reach<'_>,
    is_isolated: bool,
) -> Vec<CheckRun> {
    let discount = |CheckOutcome { mut check, ran }| {
        let needs_copy = check.result == CheckResult::NoWorse
            || check.result == CheckResult::Passed && is_isolated;
        if let Some((script, usual)) = ran.filter(|_| needs_copy)
            && !matches!(reach.misses_all(&script, &usual, &focus()), Ok(None))
        {
            check.result = CheckResult::Unavailable;
        }
        check
    };
    outcomes.into_iter().map(discount).collect()
}

/// Both trees run the same way, or an old failure would look new.
fn focus() -> Focus {
    Focus { keeps_going: true, ..Focus::default() }
}

fn run_one(
    job: &Job,
    check: &Check,
    deadline: Instant,
    run: &mut RunCheck<'_>,
) -> Result<CheckOutcome, Stop> {
    let command = check.command.as_str();
    let script = if check.is_auto {
        variables_of(job.spec.verify.as_deref()) + command
    } else {
        command.into()
    };
    let outcome = |result, broken, new: Option<Checked>| {
        let check = CheckRun { command: command.into(), result, broken };
        Ok(CheckOutcome { check, ran: new.map(|new| (script.clone(), new)) })
    };
    let ended = |result| outcome(result, Vec::new(), None);
    let mut finished = |version| {
        let left = deadline.saturating_duration_since(Instant::now());
        let most = job.settings.verify_timeout;
        let timeout = if check.is_auto { left.min(most) } else { most };
        let checked =
            (!timeout.is_zero()).then(|| run(version, &script, timeout, &focus())).transpose()?;
        Ok::<_, Stop>(checked.filter(|it| it.infra_failure != Some(InfraFailure::TimedOut)))
    };
    if check.is_auto && is_known_slow(job, command) {
        return ended(CheckResult::Unfinished);
    }
    job.act(format!("Checking: {}", reasonix_base::one_line(command, 80)))?;
    let Some(new) = finished(TreeVersion::New)? else {
        if check.is_auto {
            note_slow(job, command);
        }
        return ended(CheckResult::Unfinished);
    };
    if new.run.passes() {
        let is_empty = new.run.results.ran_no_test();
        let result = if is_empty { CheckResult::Unavailable } else { CheckResult::Passed };
        return outcome(result, Vec::new(), Some(new));
    }
    let Some(old) = finished(TreeVersion::Old)? else { return ended(CheckResult::Unfinished) };
    let cannot_run = |it: &Checked| {
        !it.run.passes() && it.run.ran() == 0 && (check.is_auto || it.infra_failure.is_some())
    };
    let compared = |new: &Checked| worsened((&old.run, &old.output), (&new.run, &new.output));
    let Some(mut broken) = compared(&new).filter(|_| !cannot_run(&old) || !cannot_run(&new)) else {
        return ended(CheckResult::Unavailable);
    };
    // A flaky test must not cost a repair.
    if !broken.is_empty()
        && let Some(again) = finished(TreeVersion::New)?
    {
        let again = compared(&again).unwrap_or_default();
        broken.retain(|id| again.contains(id));
    }
    let result = if broken.is_empty() { CheckResult::NoWorse } else { CheckResult::Worse };
    outcome(result, broken, Some(new))
}

/// The `export`s for the variables that `verify` starts with. If one test file needs
/// `PYTHONPATH=src`, so does the suite.
fn variables_of(verify: Option<&str>) -> String {
    let is_assignment = |word: &&str| {
        word.split_once('=').is_some_and(|(name, value)| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !value.contains(['"', '\'', '(', '`', '\\', ';'])
        })
    };
    let words = verify.unwrap_or_default().split_whitespace().take_while(is_assignment);
    words.flat_map(|word| ["export ", word, "; "]).collect()
}

/// The file that holds the budget, in milliseconds, that this command last overran in this project.
fn slow_mark(job: &Job, command: &str) -> PathBuf {
    let name =
        reasonix_jobs::fingerprint(format!("{}\0{command}", job.spec.cwd.display()).as_bytes());
    job.store.cache_dir(&job.spec.project).join(format!("slow-check-{name}"))
}

fn is_known_slow(job: &Job, command: &str) -> bool {
    let mark = slow_mark(job, command);
    let age = mark.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
    let overran = fs::read_to_string(&mark).ok().and_then(|text| text.parse::<u128>().ok());
    age.is_some_and(|age| age < SLOW_SUITE_MEMORY)
        && overran.is_some_and(|budget| budget >= job.settings.proof_budget.as_millis())
}

/// Errors are ignored: without the mark, the next job just tries the slow suite again.
fn note_slow(job: &Job, command: &str) {
    let budget = job.settings.proof_budget.as_millis().to_string();
    let _ = reasonix_base::create_private_dir(&job.store.cache_dir(&job.spec.project));
    let _ = reasonix_base::replace_private_file(&slow_mark(job, command), budget.as_bytes());
}
