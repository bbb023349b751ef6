//! The changed lines that no test or example was seen to need: what a host should read.

use std::collections::BTreeSet;

use reasonix_control::Stop;
use reasonix_evidence::probes::{self, Probe};
use reasonix_evidence::{Assessment, LineRange, Probed, Proof, Run, sides};

use super::edits::{Edits, FileEdit};

/// Runs the tests on a file with this text, or else with its old contents. `None` if it can't.
type RunProbe<'a> = dyn FnMut(&FileEdit, Option<&str>) -> Option<Probed> + 'a;

/// `run` is the job's last run of `verify`, and `shown` are the examples that the model has seen.
pub(super) fn find(
    edits: &Edits<'_>,
    assessment: &Assessment,
    run: &Run,
    shown: &[String],
    ask: &mut RunProbe<'_>,
) -> Result<Vec<LineRange>, Stop> {
    let is_proven = assessment.proof == Some(Proof::Proven);
    let values = is_proven.then(|| edits.test_values(run, &assessment.tests.fixed, shown));
    let mut unchecked = Vec::new();
    for edit in edits.of_source() {
        if sides::is_prose(&edit.path) || sides::is_lock_file(&edit.path) {
            continue;
        }
        // If this is data that tests compare with, reverting it always fails them. A probe would
        // then call any edit of it checked.
        let can_be_vouched_for = edits.is_switchable(edit) && !edits.may_be_test_data(edit);
        let mut ask = |text: Option<&str>| can_be_vouched_for.then(|| ask(edit, text)).flatten();
        let mut lines = BTreeSet::new();
        match edits.source_texts(edit)? {
            Some((old, new)) => {
                for probe in probes::plan(&edit.path, &old, &new) {
                    let is_listed = probe.lines.clone().all(|line| lines.contains(&line));
                    if !is_listed && !is_needed(&probe, &new, &mut ask) {
                        lines.extend(probe.lines);
                    }
                }
                let repeated =
                    values.iter().map(|it| it.repeated_in(&edit.path, &old, &new, edits.prompt()));
                lines.extend(repeated.flatten());
            }
            None if matches!(ask(None), None | Some(Probed::Passes)) => lines.extend([1]),
            None => {}
        }
        unchecked.extend(ranges(&edit.path, lines));
    }
    Ok(unchecked)
}

fn is_needed(
    probe: &Probe,
    new: &str,
    ask: &mut dyn FnMut(Option<&str>) -> Option<Probed>,
) -> bool {
    let mut is_needed = false;
    for form in &probe.forms {
        match ask(Some(&form.apply(new))) {
            None | Some(Probed::Passes) => return false,
            Some(Probed::Fails) => return true,
            Some(Probed::CannotLoad) => is_needed = true,
            Some(Probed::CannotStart) => is_needed = probe.defines,
        }
    }
    is_needed
}

fn ranges(path: &str, lines: BTreeSet<usize>) -> Vec<LineRange> {
    let lines = Vec::from_iter(lines);
    let range =
        |run: &[usize]| LineRange { path: path.into(), from: run[0], to: run[run.len() - 1] };
    lines.chunk_by(|line, next| line + 1 == *next).map(range).collect()
}
