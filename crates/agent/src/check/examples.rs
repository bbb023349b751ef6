//! The host's examples: which of them the model has seen, since those cannot prove its work, and
//! whether they still hold once that work is merged.

use std::path::Path;

use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_jobs::{Event, Origin};

use super::run::Checked;
use super::workbench::Workbench;
use crate::process::job::Job;

pub(super) fn shown(job: &Job) -> Vec<String> {
    job.writer.record().evidence.examples.map(|examples| examples.shown).unwrap_or_default()
}

/// Records that the model is about to see these. A job that is killed must not forget it.
pub(crate) fn note_shown(job: &Job, examples: &[String]) -> Result<(), Stop> {
    let mut evidence = job.writer.record().evidence;
    let shown = &mut evidence.examples.get_or_insert_default().shown;
    let new: Vec<_> = examples.iter().filter(|it| !shown.contains(it)).cloned().collect();
    if new.is_empty() {
        return Ok(());
    }
    shown.extend(new);
    job.emit(Event::Evidence(evidence))
}

/// A job that takes over a conversation has seen what that showed.
pub(crate) fn inherit_shown(job: &Job) -> Result<(), Stop> {
    let earlier = match &job.spec.origin {
        Origin::Member { follows: Some(follows), .. } => Some(&follows.from),
        _ => job.spec.resumed_from(),
    };
    let record = earlier.and_then(|id| job.store.job(id).record().ok()?);
    let shown = record.and_then(|it| it.evidence.examples).map(|it| it.shown).unwrap_or_default();
    note_shown(job, &shown)
}

/// The first of `examples` that fails twice on a copy of `tree`, with its run.
pub(crate) fn first_failing<'e>(
    job: &Job,
    tree: &Path,
    examples: &[&'e String],
) -> Result<Option<(&'e String, Checked)>, Stop> {
    if examples.is_empty() {
        return Ok(None);
    }
    let mut bench = Workbench::of(job, tree, Vec::new())?;
    for example in examples {
        let mut run = || bench.run_apart(example, job.settings.verify_timeout, &Focus::default());
        if run()?.run.exit != 0
            && let again = run()?
            && again.run.exit != 0
        {
            return Ok(Some((example, again)));
        }
    }
    Ok(None)
}
