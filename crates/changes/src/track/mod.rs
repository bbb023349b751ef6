//! Follows a running job, and logs what it changes.
//!
//! The sandbox reports each write of the job's processes before it happens, so the job owns exactly
//! those paths. Where it cannot, a snapshot before and after each command has to do.

mod background;
mod carry;
mod history;
mod in_flight;
mod keep;
mod ledger;
mod links;
mod neighbours;
mod open_files;
mod packages;
pub(crate) mod recover;
mod rewind;
mod settle;
mod steps;
mod tool;
mod unwatched;
mod watch;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};

use ledger::Ledger;
use neighbours::Neighbours;
use reasonix_base::enter;
use reasonix_sandbox::{Observer, Syscall, Write};
pub use rewind::Checkpoint;
use steps::OpenStep;
pub use steps::StepReport;
use watch::Watch;

use crate::change_set::ChangeSet;
use crate::error::{Error, Result};
use crate::patch::{self, Patch, Stack};
use crate::path::{RelPath, resolve};
use crate::snapshot::Snapshots;
use crate::store::record::{Fact, Step};
use crate::store::{log, unique};
use crate::tree::{Class, Tree};

/// Measures one job's changes to one tree. Steps come one at a time; everything else may be called
/// from any thread.
pub struct Tracker {
    tree: Arc<Tree>,
    log_dir: PathBuf,
    /// The patches of other jobs that count as this one's: those that it resumes, and its children's.
    included: Mutex<Stack>,
    state: Arc<Mutex<State>>,
    is_watched: LazyLock<bool, Box<dyn FnOnce() -> bool + Send>>,
    neighbours: Neighbours,
    /// Notes what the job has finished writing. Started by the first write.
    background: OnceLock<Option<Thread>>,
    snapshots: Snapshots,
    /// Names this tracker's snapshot in the cache.
    owner: u64,
    /// Whether that snapshot exists. Held while it is refreshed.
    has_snapshot: Mutex<bool>,
    is_closed: AtomicBool,
}

struct State {
    ledger: Ledger,
    watch: Watch,
    step: Option<OpenStep>,
    /// Why a write was refused since the last step ended.
    refusal: Option<String>,
    /// Without a watch: when the first command began whose writes among packages are not known.
    packages_unsearched_since: Option<u64>,
}

fn open_tree(root: &Path, cache_dir: &Path, log_dir: &Path) -> Result<Arc<Tree>> {
    let (cache_dir, log_dir) = (resolve(cache_dir), resolve(log_dir));
    // The state directory can lie inside the tree, and must not be measured.
    let state_dir = cache_dir.ancestors().find(|dir| log_dir.starts_with(dir));
    Tree::open(root, &[state_dir.unwrap_or(&cache_dir), &cache_dir, &log_dir]).map(Arc::new)
}

impl Tracker {
    /// Prepares to track `tree`, a project root or a private copy, without reading it.
    pub fn open(tree: &Path, cache_dir: &Path, log_dir: &Path) -> Result<Self> {
        recover::recover(tree, cache_dir, log_dir)?;
        let (tree, log_dir) = (open_tree(tree, cache_dir, log_dir)?, resolve(log_dir));
        let mut ledger = Ledger::new(tree.clone(), &log_dir);
        log::steps(&log_dir)?.iter().for_each(|step| ledger.recall(step));
        let (watch, step, refusal, packages_unsearched_since) = Default::default();
        let state = State { ledger, watch, step, refusal, packages_unsearched_since };
        Ok(Self {
            included: Mutex::default(),
            state: Arc::new(Mutex::new(state)),
            is_watched: LazyLock::new(Box::new(|| false)),
            neighbours: Neighbours::new(cache_dir, &tree),
            background: OnceLock::new(),
            snapshots: Snapshots::new(tree.clone(), cache_dir),
            owner: unique(),
            has_snapshot: Mutex::new(false),
            is_closed: AtomicBool::new(false),
            tree,
            log_dir,
        })
    }

    /// Refuses a write once more than this many old bytes would have been copied.
    #[must_use]
    pub fn with_budget(self, bytes: u64) -> Self {
        self.state().ledger.budget_bytes = bytes;
        self
    }

    /// `is_watched` tells whether the sandbox will report every write to this [`Observer`], so that
    /// no snapshot is needed. It is asked once, when the answer is first needed.
    #[must_use]
    pub fn watched_if(mut self, is_watched: impl FnOnce() -> bool + Send + 'static) -> Self {
        self.is_watched = LazyLock::new(Box::new(is_watched));
        self
    }

    /// Does ahead of time what the first command needs: asks git about the tree or, without a
    /// watch, takes the first snapshot.
    pub fn warm_up(&self) -> Result<()> {
        if *self.is_watched {
            self.tree.exclude_files();
            return Ok(());
        }
        let mut has_snapshot = enter(&self.has_snapshot);
        if *has_snapshot { Ok(()) } else { self.take_snapshot(&mut has_snapshot) }
    }

    /// The files that the job has changed so far, relative to the tree and in order. Reads nothing
    /// from disk.
    pub fn touched(&self) -> Vec<PathBuf> {
        self.state().ledger.history.listed().map(|change| change.path.to_path()).collect()
    }

    /// Equal at two moments if the job's changes are. Reads nothing from disk.
    pub fn fingerprint(&self) -> u64 {
        self.state().ledger.history.fingerprint()
    }

    /// Counts other jobs' patches, which are in the tree, as this job's work: those of the jobs that
    /// it resumes, or of a child that has ended.
    pub fn include(&self, patches: Stack) -> Result<()> {
        if patches.is_empty() {
            return Ok(());
        }
        let ledger = &mut self.state().ledger;
        enter(&self.included).extend(patches);
        // Their steps may lie between ours.
        ledger.history.forget_changes();
        self.steps()?.iter().for_each(|step| ledger.recall(step));
        Ok(())
    }

    /// The net changes of the steps that have ended.
    pub fn net(&self) -> Result<ChangeSet> {
        self.search_packages(&mut self.state())?;
        ChangeSet::of_steps(self.steps()?)
    }

    /// Whether another job has edited this tree since the tracker was opened. Those that are
    /// [included](Self::include) don't count.
    pub fn others_edited(&self) -> Result<bool> {
        let edits: Vec<u64> = self.neighbours.edits().collect();
        let own: HashSet<u64> = self.steps()?.iter().map(|step| step.id).collect();
        Ok(edits.iter().any(|step| !own.contains(step)))
    }

    /// Whether a change to this file would be someone else's doing: it is neither ignored nor a
    /// tool's, and neither the job nor its checks have written it. `path` is relative to the tree.
    pub fn is_others(&self, path: &Path) -> bool {
        let (ledger, path) = (&mut self.state().ledger, RelPath::from_path(path));
        !ledger.history.has_written(&path) && ledger.classifier.of(&path, false) == Class::Source
    }

    /// Says that no further command will begin: a snapshot in progress stops with
    /// [`Error::Closed`]. An open step can still be ended. Never waits.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Logs all that is still open. To be called once the job's processes are gone.
    pub fn finish(&self) -> Result<()> {
        self.close();
        let mut state = self.state();
        self.end_step(&mut state)?;
        self.search_packages(&mut state)?;
        let ledger = &mut state.ledger;
        ledger.settle(ledger.pending.keys().cloned().collect())?;
        ledger.log.sync()?;
        ledger.leave_if_idle();
        self.snapshots.discard(self.owner);
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        enter(&self.state)
    }

    /// The steps of the job and of all that it includes, in order.
    fn steps(&self) -> Result<Vec<Step>> {
        let own = Patch::new(String::new(), self.log_dir.clone(), !self.tree.is_copy());
        patch::steps_of(enter(&self.included).iter().chain([&own]))
    }

    fn take_snapshot(&self, has_snapshot: &mut bool) -> Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        let own = self.state().ledger.history.listed().map(|it| it.path.clone()).collect();
        self.snapshots.refresh(self.owner, !*has_snapshot, own, &self.is_closed)?;
        *has_snapshot = true;
        Ok(())
    }

    /// Without that thread, a file's new bytes are only noted when its step ends.
    fn wake_background(&self) {
        let start = || {
            let state = Arc::downgrade(&self.state);
            let started = thread::Builder::new().spawn(move || background::run(&state));
            started.ok().map(|handle| handle.thread().clone())
        };
        self.background.get_or_init(start).iter().for_each(Thread::unpark);
    }
}

impl Observer for Tracker {
    fn before(&self, write: Write<'_>, call: Syscall) -> Result<(), String> {
        let mut state = self.state();
        let State { ledger, watch, refusal, .. } = &mut *state;
        let was_idle = ledger.pending.is_empty();
        watch.in_flight.begin(call);
        let kept = watch.before(ledger, write).map_err(|error| error.to_string());
        if let Err(cause) = &kept
            && refusal.replace(cause.clone()).is_none()
        {
            // On a full disk this fails too, and the command's output has to tell.
            let _ = ledger.note(vec![Fact::Refused { cause: cause.clone() }]);
        }
        if was_idle && !ledger.pending.is_empty() {
            self.wake_background();
        }
        kept.map_err(|cause| format!("its old bytes could not be kept for undo: {cause}"))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        // A step that was not ended stays open in the log, and is recovered from there.
        if self.state().step.is_none() {
            let _ = self.finish();
        }
        let mut state = self.state();
        state.step = None;
        state.ledger.abandon();
        self.background.get().into_iter().flatten().for_each(Thread::unpark);
    }
}
