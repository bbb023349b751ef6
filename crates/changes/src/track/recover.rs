//! Closes what a dead worker left open in its log.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

use reasonix_base::Lock;

use super::aside::earlier_in;
use super::ledger::{Ledger, Looks, Pending, presence_in};
use super::open_tree;
use crate::error::Result;
use crate::note::Note;
use crate::patch::Patch;
use crate::path::RelPath;
use crate::store::node::{self, changed_at, nanos, now};
use crate::store::record::{Author, Begin, Intent, Record, Step};
use crate::store::{log, unique};
use crate::tree;

/// How long after its last sign of life a worker, or a command of its, may still have written.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Unsettled {
    intents: BTreeMap<u64, Intent>,
    begin: Option<Begin>,
}

impl Unsettled {
    pub(crate) fn of(log_dir: &Path) -> Result<Self> {
        let mut open = Self::default();
        log::read(log_dir, |record| match record {
            Record::Intent(intent) => drop(open.intents.insert(intent.number, intent)),
            Record::Begin(begin) => open.begin = Some(begin),
            Record::Step(step) => {
                step.settles.iter().for_each(|number| drop(open.intents.remove(number)));
                open.begin.take_if(|begin| begin.id == step.id);
            }
        })?;
        Ok(open)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.intents.is_empty() && self.begin.is_none()
    }
}

impl Patch {
    /// Closes what a dead worker left open, and returns whether there was any.
    pub fn recover(&self, tree: &Path, cache_dir: &Path) -> Result<bool> {
        recover(tree, cache_dir, &self.dir)
    }

    /// Whether it holds old versions of files that are none of its changes: those that were set
    /// aside, and those of a step that is still to be recovered.
    pub fn holds_other_versions(&self) -> Result<bool> {
        Ok(earlier_in(&self.dir).exists() || !Unsettled::of(&self.dir)?.is_empty())
    }
}

/// Does nothing if the log has nothing open, or if its worker lives.
pub(crate) fn recover(root: &Path, cache_dir: &Path, log_dir: &Path) -> Result<bool> {
    if Unsettled::of(log_dir)?.is_empty() || Lock::is_held(&presence_in(log_dir)) {
        return Ok(false);
    }
    let _lock = log::lock(log_dir)?;
    // Another process may have closed it while we waited for the lock.
    let Unsettled { intents, begin } = Unsettled::of(log_dir)?;
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).map_or(0, nanos);
    let last_seen = modified(&presence_in(log_dir)).max(modified(&log::path_in(log_dir)));

    let tree = open_tree(root, cache_dir, log_dir)?;
    let mut ledger = Ledger::new(tree, log_dir);
    log::steps(log_dir)?.iter().for_each(|step| ledger.recall(step));
    ledger.counter = intents.keys().next_back().copied().unwrap_or(0);
    for intent in intents.into_values() {
        // Whether it was linked is not logged, and a needless copy does no harm.
        let is_linked = intent.change.before.is_some();
        ledger.adopt(Pending { intent, is_linked, looks: Looks::default() });
    }
    if let Some(begin) = begin {
        let project = open_tree(&ledger.tree.project, cache_dir, log_dir)?;
        ledger.recover_unseen(begin, project, last_seen)?;
    }
    ledger.close_intents(last_seen, last_seen + GRACE.as_nanos() as u64)?;
    ledger.log.sync().map(|()| true)
}

impl Ledger {
    /// A change after `last_seen` may be someone else's, and one after `deadline` surely is.
    fn close_intents(&mut self, last_seen: u64, deadline: u64) -> Result<()> {
        let new_step = || Step { id: unique(), at: now().min(last_seen), ..Step::default() };
        let paths: Vec<RelPath> = self.pending.keys().cloned().collect();
        if !paths.is_empty() && !self.tree.root.is_dir() {
            let step = Step { notes: vec![Note::Unmeasured], ..new_step() };
            return self.commit(step, Vec::new(), &paths);
        }
        self.remove_drafts()?;

        let (late, paths): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| self.is_changed_after(path, deadline));
        if !late.is_empty() {
            let mut step = new_step();
            for open in late.iter().filter_map(|path| self.pending.get(path)) {
                step.notes.extend(self.disown(&open.intent.change, Some(Note::ChangedAfterDeath))?);
            }
            self.commit(step, Vec::new(), &late)?;
        }
        let is_doubtful = |path: &&RelPath| {
            self.pending[*path].intent.by != Author::Tool && self.is_changed_after(path, last_seen)
        };
        let doubtful: BTreeSet<RelPath> = paths.iter().filter(is_doubtful).cloned().collect();
        self.settle_into(paths, &new_step, &|it| it.uncertain = doubtful.contains(&it.path))
    }

    /// Whether the file at `path` has changed since. A directory changes with its entries, which
    /// says nothing.
    fn is_changed_after(&self, path: &RelPath, time: u64) -> bool {
        path.under(&self.tree.root).symlink_metadata().is_ok_and(|metadata| {
            let modified = metadata.modified().map_or(0, nanos);
            !metadata.is_dir() && changed_at(&metadata).max(modified) > time
        })
    }

    /// Removes the half-written files that a killed worker left beside its targets.
    fn remove_drafts(&self) -> Result<()> {
        let dirs: BTreeSet<_> = self.pending.keys().filter_map(RelPath::parent).collect();
        // While this is held, no living job has a draft.
        let _lock = if dirs.is_empty() { None } else { tree::lock(&self.tree.root)? };
        for dir in dirs {
            let inside = node::children(&self.tree.root, &dir).unwrap_or_default();
            for draft in inside.iter().filter(|path| tree::is_draft(path.name())) {
                let _ = fs::remove_file(draft.under(&self.tree.root));
            }
        }
        Ok(())
    }
}
