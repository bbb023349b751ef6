//! A job's own changes, stored so that any process can read them or finish recording them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::path::RelPath;
use crate::store::log;
use crate::store::record::Step;

/// What one job changed, step by step, with all the bytes needed to undo and apply it. It is never
/// copied into another job's, and it is final once its job has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    /// The id of its job.
    pub id: String,
    /// A missing directory is an empty patch.
    pub dir: PathBuf,
    /// It was made in the project itself, not in a private copy.
    pub is_in_place: bool,
    /// Paths that were left out when later jobs started from this patch, because they conflicted or
    /// were undone.
    pub without: BTreeSet<RelPath>,
}

/// Patches that were made on top of one another: those of a resumed chain and its children.
pub type Stack = Vec<Patch>;

impl Patch {
    pub fn new(id: String, dir: PathBuf, is_in_place: bool) -> Self {
        Self { id, dir, is_in_place, without: BTreeSet::new() }
    }

    /// Whether its job changed any file other than build artifacts.
    pub fn has_changes(&self) -> Result<bool> {
        Ok(self
            .steps()?
            .iter()
            .flat_map(|step| &step.changes)
            .any(|it| it.matters() && !it.by_check))
    }

    pub(crate) fn steps(&self) -> Result<Vec<Step>> {
        self.steps_at(|_| true)
    }

    /// Its steps, filtered to the paths for which `is_wanted` is true.
    pub(crate) fn steps_at(&self, is_wanted: impl Fn(&RelPath) -> bool) -> Result<Vec<Step>> {
        let mut steps = log::steps(&self.dir)?;
        for step in &mut steps {
            step.changes.retain(|it| !self.without.contains(&it.path) && is_wanted(&it.path));
        }
        Ok(steps)
    }
}

/// The steps of a stack, in the order in which they ended.
pub(crate) fn steps_of<'a>(patches: impl IntoIterator<Item = &'a Patch>) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for patch in patches {
        steps.extend(patch.steps()?);
    }
    steps.sort_by_key(|step| step.at);
    Ok(steps)
}
