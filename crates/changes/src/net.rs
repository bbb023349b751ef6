//! Folds a job's steps into one change for each path.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::blob::Pack;
use crate::error::Result;
use crate::log::{self, Change, Record};
use crate::merge;
use crate::node::{Node, is_dir};
use crate::path::{RelPath, name_some};
use crate::snapshot::litter;

/// The job's whole effect on one path.
#[derive(Debug)]
pub(crate) struct Net {
    /// `before` includes what others did between the job's steps, wherever that can be told apart.
    pub(crate) change: Change,
    /// What undo aims for. It differs from `change.before` when someone reworked the job's own
    /// lines between two steps: their version of those lines is not ours to take away.
    pub(crate) undone: Option<Node>,
}

impl Net {
    fn new(change: Change) -> Self {
        Self { undone: if change.stays { &change.after } else { &change.before }.clone(), change }
    }

    fn extend(&mut self, pack: &Pack, next: Change) -> Result<()> {
        let Self { change, undone } = self;
        if next.before != change.after
            && !(is_dir(&next.before) && is_dir(&change.after) && !is_dir(&change.before))
        {
            let factored = merge::states(pack, &change.after, &next.before, &change.before)?;
            // A by-product that is rebuilt between steps is nobody's work.
            let is_by_product = change.quiet && next.quiet && litter::is_built(&change.path);
            if !(is_by_product && change.before.is_none()) {
                *undone = match *undone == change.before {
                    true => factored.value.clone(),
                    false => merge::states(pack, &change.after, &next.before, undone)?.value,
                };
            }
            if factored.clean {
                change.before = factored.value;
            }
        }
        change.after = next.after;
        change.quiet &= next.quiet;
        change.uncertain |= next.uncertain;
        Ok(())
    }
}

/// The net changes in path order, and the sentences on what they leave unsaid.
pub(crate) fn fold(log_dir: &Path) -> Result<(Vec<Net>, Vec<String>)> {
    let mut steps = Vec::new();
    log::read(log_dir, |record| {
        if let Record::Step(step) = record {
            steps.push(step);
        }
        Ok(())
    })?;
    steps.sort_by_key(|step| step.at);

    let pack = Pack::in_dir(log_dir);
    let mut nets: BTreeMap<RelPath, Net> = BTreeMap::new();
    let mut uncovered = Vec::new();
    for step in steps {
        uncovered.extend(step.uncovered);
        for change in step.changes {
            match nets.get_mut(&change.path) {
                Some(net) => net.extend(&pack, change)?,
                None => drop(nets.insert(change.path.clone(), Net::new(change))),
            }
        }
    }
    let nets: Vec<Net> = nets
        .into_values()
        .filter(|net| net.change.before != net.change.after || net.undone != net.change.after)
        .collect();
    let is_reworked = |Net { change, undone }: &&Net| {
        change.is_listed() && !change.stays && *undone != change.before
    };
    for Net { change, .. } in nets.iter().filter(is_reworked) {
        let path = &change.path;
        uncovered.push(format!("Something else changed the job's work in {path} between two steps; undo keeps that version."));
    }
    let unlisted = nets.iter().map(|net| &net.change).filter(|change| change.is_unlisted_edit());
    let unlisted: Vec<_> = unlisted.map(|change| change.path.clone()).collect();
    if !unlisted.is_empty() {
        let names = name_some(&unlisted);
        uncovered.push(format!("Commands also changed these ignored files: {names}."));
    }
    let mut seen = HashSet::new();
    uncovered.retain(|sentence| seen.insert(sentence.clone()));
    Ok((nets, uncovered))
}
