//! Folds a job's steps into one change for each path.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::diff::merge;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::node::is_dir;
use crate::store::record::{Fact, Step};
use crate::store::{Change, FolderKind, Node, Pack};

/// The job's whole effect on one path.
#[derive(Debug)]
pub(crate) struct Net {
    /// `before` includes what others did between the job's steps, wherever that can be told apart.
    pub(crate) change: Change,
    /// What undo aims for. It differs from `change.before` when someone reworked the job's own
    /// lines between two steps: their version of those lines is not ours to take away.
    pub(crate) undone: Option<Node>,
    /// The job added the file, but a log of format 1 says that undo must leave it.
    is_spared: bool,
}

impl Net {
    fn new(change: Change) -> Self {
        Self { undone: change.before.clone(), change, is_spared: false }
    }

    /// Whether undo keeps someone else's version of the job's work.
    pub(crate) fn is_reworked(&self) -> bool {
        self.change.is_listed() && !self.is_spared && self.undone != self.change.before
    }

    fn spare(&mut self) {
        if self.undone.is_none() {
            (self.undone, self.is_spared) = (self.change.after.clone(), true);
        }
    }

    fn extend(&mut self, pack: &Pack, next: Change) -> Result<()> {
        let Self { change, undone, .. } = self;
        // A change of mode alone may have kept no contents, which this one then has.
        for state in [&mut change.before, &mut change.after, &mut *undone] {
            if let (Some(Node::File { blob, .. }), Some(Node::File { blob: kept, .. })) =
                (state, &next.before)
                && blob.is_hash_only()
                && blob == kept
            {
                blob.clone_from(kept);
            }
        }
        let is_new_dir = is_dir(&next.before) && is_dir(&change.after) && !is_dir(&change.before);
        if next.before != change.after && !is_new_dir {
            let factored = merge::states(pack, &change.after, &next.before, &change.before)?;
            // An artifact that is rebuilt between steps is nobody's work.
            let is_rebuilt = change.before.is_none() && next.is_minor() && next.is_artifact();
            if *undone != change.before && !is_rebuilt {
                *undone = merge::states(pack, &change.after, &next.before, undone)?.value;
            } else if !is_rebuilt {
                undone.clone_from(&factored.value);
            }
            if factored.clean {
                (change.before, change.dated) = (factored.value, None);
            }
        }
        change.follow_with(&next);
        Ok(())
    }
}

/// All that some steps did.
pub(crate) struct Folded {
    /// In path order.
    pub(crate) nets: Vec<Net>,
    pub(crate) facts: BTreeSet<Fact>,
    /// What a log of format 1 says in place of facts.
    pub(crate) sentences: Vec<String>,
}

/// `steps` are in the order in which they ended.
pub(crate) fn fold(pack: &Pack, steps: Vec<Step>) -> Result<Folded> {
    let mut nets: BTreeMap<RelPath, Net> = BTreeMap::new();
    let (mut facts, mut sentences) = (BTreeSet::new(), Vec::new());
    let built: HashSet<RelPath> = steps.iter().flat_map(|step| step.built.clone()).collect();
    for step in steps {
        facts.extend(step.facts);
        for sentence in step.uncovered {
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        for mut change in step.changes {
            change.quiet |= built.contains(&change.path);
            match nets.get_mut(&change.path) {
                Some(net) => net.extend(pack, change)?,
                None => drop(nets.insert(change.path.clone(), Net::new(change))),
            }
        }
        for path in &step.spared {
            nets.get_mut(path).into_iter().for_each(Net::spare);
        }
    }
    // Old packages cannot go back among new ones that stay.
    let is_overtaken = |change: &Change| {
        let folder = change.folder.as_ref();
        let whole =
            folder.filter(|it| matches!(it.kind, FolderKind::Dependencies | FolderKind::Build));
        whole.is_some_and(|folder| facts.contains(&Fact::Wrote(folder.clone())))
    };
    let has_effect =
        |Net { change, undone, .. }: &Net| change.before != change.after || *undone != change.after;
    let nets =
        nets.into_values().filter(|net| has_effect(net) && !is_overtaken(&net.change)).collect();
    Ok(Folded { nets, facts, sentences })
}
