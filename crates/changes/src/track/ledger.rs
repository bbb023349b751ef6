//! Writes a job's log: an intent with the old bytes before each path changes, and a step when the
//! outcome is known.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use reasonix_base::Lock;

use super::history::{History, fold_into};
use crate::error::Result;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::log::Appender;
use crate::store::node::now;
use crate::store::record::{Author, Intent, Record, Step};
use crate::store::{Blob, Change, Id, Node, Pack, lock_private, unique};
use crate::tree::{Classifier, Tree};

/// A logged intent whose outcome is not known yet.
#[derive(Clone)]
pub(super) struct Pending {
    pub(super) intent: Intent,
    /// The old contents are kept by a hard link to the file itself.
    pub(super) is_linked: bool,
    /// The watch on the path since the latest write.
    pub(super) looks: Looks,
}

/// How often the background thread has looked at a path, and what it saw.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Looks {
    /// Tells the write that these looks followed from a later one.
    pub(super) write: u64,
    pub(super) count: u32,
    pub(super) next_tick: u64,
    /// The stamp at the last look, if the file was closed then.
    pub(super) closed_as: Option<u64>,
}

pub(super) struct Ledger {
    pub(super) tree: Arc<Tree>,
    /// Has the old versions while writes are being logged that have already happened in the tree.
    pub(super) old_root: Option<PathBuf>,
    pub(super) dir: PathBuf,
    pub(super) pack: Pack,
    pub(super) log: Appender,
    pub(super) classifier: Classifier,
    pub(super) history: History,
    pub(super) pending: BTreeMap<RelPath, Pending>,
    /// The pending paths at which something arrives from outside the tree.
    pub(super) arrivals: BTreeSet<RelPath>,
    /// What has been settled since the current step began.
    pub(super) this_step: BTreeMap<RelPath, Change>,
    /// Names the folder in which the current step sets files aside.
    pub(super) step_id: u64,
    pub(super) last_end: u64,
    /// The id of the latest logged step that changed a listed file, until neighbours are told.
    pub(super) untold_edit: Option<u64>,
    pub(super) budget_bytes: u64,
    pub(super) copied_bytes: u64,
    /// The small contents that have been copied. Each check may rewrite the same output.
    pub(super) copied: HashMap<Id, Blob>,
    /// Numbers the intents and the writes.
    pub(super) counter: u64,
    /// The id of the running command, if it can write in the project unseen.
    pub(super) unseen: Option<u64>,
    /// The size of each file's versions that were set aside after such commands.
    pub(super) aside_bytes: BTreeMap<RelPath, u64>,
    /// The size of all by-products that were set aside, other than as clones.
    pub(super) by_product_bytes: u64,
    /// Held while the log has anything open, so that nobody takes the worker for dead.
    presence: Option<Lock>,
}

pub(super) fn presence_in(log_dir: &Path) -> PathBuf {
    log_dir.join("open.lock")
}

impl Ledger {
    pub(super) fn new(tree: Arc<Tree>, dir: &Path) -> Self {
        Self {
            classifier: Classifier::new(tree.clone()),
            tree,
            old_root: None,
            dir: dir.to_owned(),
            pack: Pack::in_dir(dir),
            log: Appender::new(dir),
            history: History::default(),
            pending: BTreeMap::new(),
            arrivals: BTreeSet::new(),
            this_step: BTreeMap::new(),
            step_id: unique(),
            last_end: 0,
            untold_edit: None,
            budget_bytes: u64::MAX,
            copied_bytes: 0,
            copied: HashMap::new(),
            counter: 0,
            unseen: None,
            aside_bytes: BTreeMap::new(),
            by_product_bytes: 0,
            presence: None,
        }
    }

    pub(super) fn recall(&mut self, step: &Step) {
        self.last_end = self.last_end.max(step.at);
        for change in &step.changes {
            if change.by_check {
                change.blobs().for_each(|blob| self.history.hold(blob));
            } else {
                self.history.recall(change);
            }
        }
    }

    /// The directory that has `path` as it was before the write that is being logged.
    pub(super) fn old_layer(&self, path: &RelPath) -> &Path {
        self.old_root.as_deref().unwrap_or_else(|| self.tree.layer_of(path))
    }

    /// The latest that is known of a path that the job has written.
    pub(super) fn known(&self, path: &RelPath) -> Option<&Change> {
        self.pending.get(path).map(|it| &it.intent.change).or_else(|| self.history.get(path))
    }

    /// Logs `step` with those of `outcomes` that are the job's work, and closes the intents on the
    /// `settled` paths. What a check left is only remembered, unless it destroyed something.
    pub(super) fn commit(
        &mut self,
        mut step: Step,
        outcomes: Vec<(Author, Change)>,
        settled: &[RelPath],
    ) -> Result<()> {
        step.settles =
            settled.iter().filter_map(|it| Some(self.pending.get(it)?.intent.number)).collect();
        let (mut left, mut shown) = (Vec::new(), Vec::new());
        for (author, mut change) in outcomes {
            if author == Author::Check {
                self.note_damage(change.clone(), &mut step)?;
                left.push(change);
                continue;
            }
            shown.push(change.clone());
            // Undo and apply must start from what the user had, not from what a check made of it.
            self.history.start_before_checks(&mut change);
            step.changes.push(change);
        }
        step.notes.sort();
        step.notes.dedup();
        if !step.changes.is_empty() {
            self.pack.keep_all(&mut step.changes)?;
        }
        // Steps are ordered by this, even if the clock has been set back.
        step.at = if step.at == 0 { now() } else { step.at }.max(self.last_end + 1);
        let record = Record::Step(step);
        self.log.append(&record)?;
        let Record::Step(step) = record else { return Ok(()) };

        self.last_end = step.at;
        if step.changes.iter().any(Change::is_listed) {
            self.untold_edit = Some(step.id);
        }
        for mut change in shown {
            change.relocate(|blob| Ok(blob.hash_only()))?;
            fold_into(&mut self.this_step, &change);
        }
        left.into_iter().for_each(|change| self.history.leave(change));
        for path in settled {
            if let Some(open) = self.pending.remove(path) {
                open.intent.change.blobs().for_each(|blob| self.history.release(blob));
            }
        }
        let own = step.changes.iter().filter(|it| !it.by_check);
        let unneeded: Vec<_> = own.filter_map(|it| self.history.add(it)).collect();
        if !unneeded.is_empty() {
            self.log.sync()?;
            // Another path of this step may have come to hold the same contents.
            let unneeded = unneeded.into_iter().filter(|id| !self.history.needs(*id));
            unneeded.for_each(|id| self.pack.discard(id));
        }
        Ok(())
    }

    /// Adds to `step` what checks have destroyed at a path, so that undo can restore it.
    fn note_damage(&self, mut change: Change, step: &mut Step) -> Result<()> {
        // An earlier check's change must be followed even by one that leaves nothing to restore.
        let is_again = self.history.start_before_checks(&mut change);
        let new = change.after.as_ref().and_then(Node::blob);
        let Some(old) = change.old_contents().filter(|old| is_again || Some(*old) != new) else {
            return Ok(());
        };
        if Some(old) != new && !change.is_regenerable() {
            step.notes.push(Note::ChangedByCheck(change.path.clone().into()));
        }
        if change.uncertain && change.after.is_some() {
            // The new version may be the user's own save, which no undo may revert.
            step.notes.extend(self.set_aside(&change)?);
            change.after.clone_from(&change.before);
        }
        if !self.tree.is_copy() && (is_again || change.before != change.after) {
            if let Some(Node::File { blob, .. } | Node::Link { blob }) = &mut change.after {
                *blob = blob.hash_only();
            }
            step.changes.push(Change { by_check: true, ..change });
        }
        Ok(())
    }

    pub(super) fn note(&mut self, notes: Vec<Note>) -> Result<()> {
        self.log_if_eventful(Step { notes, ..Step::default() })
    }

    pub(super) fn log_if_eventful(&mut self, step: Step) -> Result<()> {
        if !step.is_eventful() {
            return Ok(());
        }
        self.commit(Step { id: unique(), ..step }, Vec::new(), &[])
    }

    pub(super) fn be_present(&mut self) -> Result<()> {
        if self.presence.is_none() {
            self.presence = Some(lock_private(&presence_in(&self.dir))?);
            self.heartbeat();
        }
        Ok(())
    }

    /// Lets a later reader tell when the worker died.
    pub(super) fn heartbeat(&self) {
        if let Some(presence) = &self.presence {
            let _ = presence.file().set_modified(SystemTime::now());
        }
    }

    /// Leaves what is open to whoever recovers the log.
    pub(super) fn abandon(&mut self) {
        self.pending.clear();
        self.presence = None;
    }

    pub(super) fn leave_if_idle(&mut self) {
        if self.pending.is_empty() && self.unseen.is_none() {
            self.presence = None;
        }
    }
}
