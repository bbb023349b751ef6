//! What else must hold on a merged tree once every `verify` does: the tasks' examples, and the
//! host's `checks`.

use std::path::Path;
use std::time::Instant;

use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_jobs::CheckRun;

use super::candidate::Candidate;
use super::rejection::Rejection;
use crate::check::checks::{self, TreeVersion};
use crate::check::reach::{self, Reach};
use crate::check::{Checked, Slot, TempCopy, examples};
use crate::process::job::Job;

/// The example is withheld here. The worker's own check will show it, and record that the model has
/// seen it.
const EXAMPLE_FAILS: &str = "It is one of the checks that you have not been shown.";

/// `merged` is a copy of `target` with `group` in it, and `runs` have been made there already.
pub(super) fn test(
    job: &Job,
    (target, merged): (&Path, &TempCopy),
    group: &[&Candidate],
    runs: &[(String, Checked)],
) -> Result<Result<Vec<CheckRun>, Rejection>, Stop> {
    let _slot = if group.len() == 1 { Slot::take_all(job)? } else { Slot::take(job)? };
    let all_examples: Vec<_> = group.iter().flat_map(|candidate| &candidate.examples).collect();
    if let Some((example, checked)) = examples::first_failing(job, merged.root(), &all_examples)? {
        let checked = Checked { for_model: EXAMPLE_FAILS.into(), ..checked }.into();
        return Ok(Err(Rejection::Fails { command: example.clone(), tests: Vec::new(), checked }));
    }
    if runs.is_empty() || group.iter().all(|candidate| candidate.changes.is_empty()) {
        return Ok(Ok(Vec::new()));
    }

    let mut plain = None;
    let mut run = |version, command: &str, timeout, focus: &Focus| {
        let known = runs.iter().find(|(known, it)| known == command && it.run.passes());
        let copy = match (version, known, &mut plain) {
            (TreeVersion::New, Some((_, checked)), _) => return Ok(checked.clone()),
            (TreeVersion::New, ..) => merged,
            (TreeVersion::Old, _, Some(plain)) => &*plain,
            (TreeVersion::Old, _, unmade) => unmade.insert(TempCopy::of(job, target)?),
        };
        let checked = copy.run(job, command, timeout, focus, copy.scratch())?;
        job.ensure_running().map(|()| checked)
    };
    let outcomes = checks::run_all(job, Instant::now() + job.settings.proof_budget, &mut run)?;
    for outcome in &outcomes {
        if let Some(checked) = outcome.worse() {
            let CheckRun { command, broken: tests, .. } = outcome.check.clone();
            return Ok(Err(Rejection::Fails { command, tests, checked: checked.clone().into() }));
        }
    }
    if !reach::may_miss_copy(job) {
        return Ok(Ok(outcomes.into_iter().map(|outcome| outcome.check).collect()));
    }
    let changed = group.iter().flat_map(|candidate| candidate.changes.files());
    let reach = Reach::of(job, merged, changed);
    // With nothing to spoil, as in prose, these runs can't overrule what earlier ones showed.
    if reach.is_empty() && !job.writer.record().evidence.checks.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let results = checks::discount_missed(outcomes, &reach, true);
    job.ensure_running().map(|()| Ok(results))
}

/// Whether each of the `runs` on the `merged` copy tested the work that it speaks for, and not the
/// project. The copy is of no use afterwards.
pub(super) fn reads_copy(
    job: &Job,
    merged: &TempCopy,
    group: &[&Candidate],
    runs: &[(String, Checked)],
) -> Result<bool, Stop> {
    let _slot = Slot::take(job)?;
    for (command, usual) in runs {
        let is_checked = |it: &&&Candidate| {
            [&job.spec.verify, &it.claim.verify].iter().any(|it| it.as_ref() == Some(command))
        };
        let changed = group.iter().filter(is_checked).flat_map(|it| it.changes.files());
        if !matches!(Reach::of(job, merged, changed).first_unrun(command, usual), Ok(None)) {
            return job.ensure_running().map(|()| false);
        }
    }
    Ok(true)
}
