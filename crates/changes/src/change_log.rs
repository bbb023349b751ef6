//! A job's log, as any process can read and complete it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::change_set::ChangeSet;
use crate::error::Result;
use crate::step::{Ending, Site};
use crate::store::blob::Pack;
use crate::store::log::{self, Begin, Record, Step, Writer};

/// What a job changed, step by step, with all the bytes needed to undo and apply it.
#[derive(Debug)]
pub struct ChangeLog {
    dir: PathBuf,
}

impl ChangeLog {
    /// Opens the log in `log_dir`. A missing directory is an empty log.
    pub fn open(log_dir: &Path) -> Result<Self> {
        log::read(log_dir, |_| Ok(()))?;
        Ok(Self { dir: log_dir.to_owned() })
    }

    /// Closes a step that a dead worker left open. Does nothing if there is none, or if its worker
    /// lives. Until then, the step's old bytes may be in the cache directory alone.
    pub fn recover(&self, tree: &Path, cache_dir: &Path) -> Result<()> {
        if self.open_step()?.is_none() {
            return Ok(());
        }
        let site = Site::new(tree, cache_dir, &self.dir)?;
        let writer = Writer::lock(&self.dir)?;
        // Another process may have closed it while we waited for the lock.
        if let Some(begin) =
            self.open_step()?.filter(|begin| !site.activity.is_in_step(begin.owner))
        {
            site.finish(&writer, &begin, Ending::Orphaned, "", &BTreeMap::new())?;
            site.snapshots.discard(begin.owner);
            site.activity.forget(begin.owner);
        }
        Ok(())
    }

    /// Takes in the finished steps of another log that this one lacks: a child's, or those of a
    /// resumed job.
    pub fn absorb(&self, other_log_dir: &Path) -> Result<()> {
        absorb(&self.dir, other_log_dir).map(drop)
    }

    /// Whether this log has taken in all the changes of another.
    pub fn includes(&self, other_log_dir: &Path) -> Result<bool> {
        let known = step_ids(&self.dir)?;
        Ok(step_ids(other_log_dir)?.is_subset(&known))
    }

    /// The job's net changes.
    pub fn net(&self) -> Result<ChangeSet> {
        ChangeSet::read(&self.dir)
    }

    fn open_step(&self) -> Result<Option<Begin>> {
        let mut open: Option<Begin> = None;
        log::read(&self.dir, |record| {
            match record {
                Record::Begin(begin) => open = Some(begin),
                Record::Step(step) => drop(open.take_if(|begin| begin.id == step.id)),
                Record::Merge(_) => {}
            }
            Ok(())
        })?;
        Ok(open)
    }
}

/// Copies the steps that the log in `dir` lacks, with their contents, and returns them.
pub(crate) fn absorb(dir: &Path, other_dir: &Path) -> Result<Vec<Record>> {
    let mut offered = eventful_steps(other_dir)?;
    if offered.is_empty() {
        return Ok(Vec::new());
    }
    let writer = Writer::lock(dir)?;
    let known = step_ids(dir)?;
    offered.retain(|step| !known.contains(&step.id));

    let (pack, other_pack) = (Pack::in_dir(dir), Pack::in_dir(other_dir));
    let mut copied = BTreeMap::new();
    for change in offered.iter_mut().flat_map(|step| &mut step.changes) {
        change.relocate(|blob| {
            let copy =
                copied.get(&blob.id).cloned().map_or_else(|| pack.import(&other_pack, blob), Ok)?;
            copied.insert(blob.id, copy.clone());
            Ok(copy)
        })?;
    }
    let records: Vec<Record> = offered.into_iter().map(Record::Step).collect();
    writer.append(&records)?;
    Ok(records)
}

fn eventful_steps(dir: &Path) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    log::read(dir, |record| {
        if let Record::Step(step) = record {
            steps.extend(Some(step).filter(Step::is_eventful));
        }
        Ok(())
    })?;
    Ok(steps)
}

fn step_ids(dir: &Path) -> Result<HashSet<u64>> {
    Ok(eventful_steps(dir)?.iter().map(|step| step.id).collect())
}
