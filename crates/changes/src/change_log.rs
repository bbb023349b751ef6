//! A job's log, as any process can read and complete it.

use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, if_present};

use crate::change_set::ChangeSet;
use crate::error::Result;
use crate::restore::UNFINISHED;
use crate::store::log::{self, Appender};
use crate::store::record::{Merge, Record, Step};
use crate::track::recover;

/// What a job changed, step by step, with all the bytes needed to undo and apply it.
#[derive(Debug)]
pub struct ChangeLog {
    dir: PathBuf,
}

impl ChangeLog {
    /// Opens the log in `log_dir`. A missing directory is an empty log.
    pub fn open(log_dir: &Path) -> Result<Self> {
        log::check_version(log_dir)?;
        Ok(Self { dir: log_dir.to_owned() })
    }

    /// Closes what a dead worker left open. Does nothing if there is none, or if its worker lives.
    pub fn recover(&self, tree: &Path, cache_dir: &Path) -> Result<()> {
        recover::recover(tree, cache_dir, &self.dir)
    }

    /// Takes in the finished steps of another log that this one lacks: a child's, or those of a
    /// resumed job.
    pub fn absorb(&self, other_log_dir: &Path) -> Result<()> {
        self.take_in(other_log_dir, log::steps(other_log_dir)?)
    }

    /// Takes in, as a step, what the latest undo or apply of another job did to the project. So a
    /// batch stays exact when one of its tasks is undone or applied alone.
    pub fn follow(&self, other_log_dir: &Path) -> Result<()> {
        let step = |Merge { at, changes, .. }| Step { id: at, at, changes, ..Step::default() };
        self.take_in(other_log_dir, last_merge(other_log_dir)?.map(step).into_iter().collect())
    }

    /// Whether this log has taken in all the changes of another.
    pub fn includes(&self, other_log_dir: &Path) -> Result<bool> {
        Ok(log::step_ids(other_log_dir)?.is_subset(&log::step_ids(&self.dir)?))
    }

    /// Whether an undo or an apply began to write in the project, and was not marked as finished.
    /// It may have been killed half way.
    pub fn is_unfinished(&self) -> bool {
        self.dir.join(UNFINISHED).exists()
    }

    /// Says that the outcome of the latest undo or apply has been recorded.
    pub fn mark_finished(&self) -> Result<()> {
        let mark = self.dir.join(UNFINISHED);
        if_present(fs::remove_file(&mark)).doing("remove", &mark)?;
        Ok(())
    }

    /// The job's net changes.
    pub fn net(&self) -> Result<ChangeSet> {
        ChangeSet::read(&self.dir)
    }

    fn take_in(&self, other_dir: &Path, offered: Vec<Step>) -> Result<()> {
        if offered.is_empty() {
            return Ok(());
        }
        let _lock = log::lock(&self.dir)?;
        log::import(&self.dir, &mut Appender::new(&self.dir), other_dir, offered).map(drop)
    }
}

fn last_merge(dir: &Path) -> Result<Option<Merge>> {
    let mut last = None;
    log::read(dir, |record| match record {
        Record::Merge(merge) if merge.copy.is_none() => last = Some(merge),
        _ => {}
    })?;
    Ok(last)
}
