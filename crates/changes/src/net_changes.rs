//! Folds a job's steps into one change for each path.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::diff::merge;
use crate::error::Result;
use crate::path::{RelPath, name_some};
use crate::snapshot::litter;
use crate::store::blob::Pack;
use crate::store::log::{self, Change, Record};
use crate::store::node::{Node, is_dir};

/// The job's whole effect on one path.
#[derive(Debug)]
pub(crate) struct Net {
    /// `before` includes what others did between the job's steps, wherever that can be told apart.
    pub(crate) change: Change,
    /// What undo aims for. It differs from `change.before` when someone reworked the job's own
    /// lines between two steps: their version of those lines is not ours to take away.
    pub(crate) undone: Option<Node>,
    /// The job added the file, but undo leaves it.
    is_spared: bool,
}

impl Net {
    fn new(change: Change) -> Self {
        Self { undone: change.before.clone(), change, is_spared: false }
    }

    fn spare(&mut self) {
        if self.undone.is_none() {
            (self.undone, self.is_spared) = (self.change.after.clone(), true);
        }
    }

    fn extend(&mut self, pack: &Pack, next: Change) -> Result<()> {
        let Self { change, undone, .. } = self;
        if next.before != change.after
            && !(is_dir(&next.before) && is_dir(&change.after) && !is_dir(&change.before))
        {
            let factored = merge::states(pack, &change.after, &next.before, &change.before)?;
            // A by-product that is rebuilt between steps is nobody's work.
            let is_by_product =
                change.quiet && next.quiet && (change.built || litter::is_built(&change.path));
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
    let (mut uncovered, mut moved_away) = (Vec::new(), Vec::new());
    let built: HashSet<RelPath> = steps.iter().flat_map(|step| step.built.clone()).collect();
    for step in steps {
        uncovered.extend(step.uncovered);
        moved_away.extend(step.moved_away);
        for mut change in step.changes {
            change.built = built.contains(&change.path);
            change.quiet |= change.built;
            match nets.get_mut(&change.path) {
                Some(net) => net.extend(&pack, change)?,
                None => drop(nets.insert(change.path.clone(), Net::new(change))),
            }
        }
        for path in &step.spared {
            if let Some(net) = nets.get_mut(path) {
                net.spare();
            }
        }
    }
    let nets: Vec<Net> = nets
        .into_values()
        .filter(|net| net.change.before != net.change.after || net.undone != net.change.after)
        .collect();
    uncovered.extend(remarks(&nets, &moved_away));
    let mut seen = HashSet::new();
    uncovered.retain(|sentence| seen.insert(sentence.clone()));
    Ok((nets, uncovered))
}

/// What only the net changes can tell.
fn remarks(nets: &[Net], moved_away: &[RelPath]) -> Vec<String> {
    let is_reworked = |Net { change, undone, is_spared }: &&Net| {
        change.is_listed() && !is_spared && *undone != change.before
    };
    let reworked = nets.iter().filter(is_reworked).map(|net| {
        let path = &net.change.path;
        format!("Something else changed the job's work in {path} between two steps; undo keeps that version.")
    });
    let naming = |lead: &str, wanted: &dyn Fn(&Change) -> bool| {
        let changes = nets.iter().map(|net| &net.change).filter(|change| wanted(change));
        let paths: Vec<_> = changes.map(|change| change.path.clone()).collect();
        (!paths.is_empty()).then(|| format!("{lead}: {}.", name_some(&paths)))
    };
    let unlisted = naming("Commands also changed these ignored files", &Change::is_unlisted_edit);
    let gone = naming(
        "These count as deleted, as they were moved to an ignored folder or out of the project",
        &|change| change.after.is_none() && moved_away.contains(&change.path),
    );
    reworked.chain(unlisted).chain(gone).collect()
}
