//! Follows a running job, and logs what it changes.
//!
//! The sandbox reports each write of the job's processes before it happens, so the job owns exactly
//! those paths. Where it cannot, a [`Shadow`] of the tree tells the job's writes from anyone else's.

mod aside;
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
mod unseen;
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
use reasonix_sandbox::{Observer, Syscall, View, Write};
pub use rewind::Checkpoint;
use steps::OpenStep;
pub use steps::{NotCarried, StepReport};
use watch::Watch;

use crate::change_set::ChangeSet;
use crate::copy::shadow::backup::Allowance;
use crate::copy::shadow::{Shadow, ShadowPlace};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::patch::{self, Patch, Stack};
use crate::path::{RelPath, resolve};
use crate::store::log;
use crate::store::record::Step;
use crate::tree::{Class, Tree};

/// Measures one job's changes to one tree. Steps come one at a time; everything else may be called
/// from any thread.
pub struct Tracker {
    tree: Arc<Tree>,
    /// The tree, or the one of which it is a private copy.
    project: Arc<Tree>,
    log_dir: PathBuf,
    /// The patches of other jobs that count as this one's: those that it resumes, and its children's.
    included: Mutex<Stack>,
    state: Arc<Mutex<State>>,
    /// `None` where writes are watched.
    shadow_place: LazyLock<Option<ShadowPlace>, Box<dyn FnOnce() -> Option<ShadowPlace> + Send>>,
    /// Made for the first command. Whoever holds `state` too takes that first.
    shadow: Mutex<Option<Shadow>>,
    /// Made for the first command that needs one. Whoever holds `shadow` too takes that first.
    backup: Mutex<Option<Shadow>>,
    neighbours: Neighbours,
    /// Notes what the job has finished writing. Started by the first write.
    background: OnceLock<Option<Thread>>,
    is_closed: AtomicBool,
}

struct State {
    ledger: Ledger,
    watch: Watch,
    step: Option<OpenStep>,
    /// Why a write was refused since the last step ended.
    refusal: Option<String>,
    /// A command has run in the shadow, and may have left processes that still write there.
    may_have_background: bool,
    /// The project's data was found too big to back up, so checks run in the shadow too.
    checks_in_shadow: bool,
    /// How many commands are running [in other copies](Tracker::during_command_elsewhere).
    running_elsewhere: usize,
    not_carried: Vec<(PathBuf, NotCarried)>,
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
        let project = match tree.is_copy() {
            true => open_tree(&tree.project, cache_dir, &log_dir)?,
            false => tree.clone(),
        };
        let mut ledger = Ledger::new(tree.clone(), &log_dir);
        log::steps(&log_dir)?.iter().for_each(|step| ledger.recall(step));
        let state = State {
            ledger,
            watch: Watch::default(),
            step: None,
            refusal: None,
            may_have_background: false,
            checks_in_shadow: false,
            running_elsewhere: 0,
            not_carried: Vec::new(),
        };
        Ok(Self {
            included: Mutex::default(),
            state: Arc::new(Mutex::new(state)),
            shadow_place: LazyLock::new(Box::new(|| None)),
            shadow: Mutex::default(),
            backup: Mutex::default(),
            neighbours: Neighbours::new(cache_dir, &tree),
            background: OnceLock::new(),
            is_closed: AtomicBool::new(false),
            tree,
            project,
            log_dir,
        })
    }

    /// Refuses a write once more than this many old bytes would have been copied.
    #[must_use]
    pub fn with_budget(self, bytes: u64) -> Self {
        self.state().ledger.budget_bytes = bytes;
        self
    }

    /// `place` gives `None` if the sandbox reports every write to this [`Observer`], and otherwise
    /// where to keep a shadow. It is asked once, when the answer is first needed.
    #[must_use]
    pub fn with_shadow(
        mut self,
        place: impl FnOnce() -> Option<ShadowPlace> + Send + 'static,
    ) -> Self {
        self.shadow_place = LazyLock::new(Box::new(place));
        self
    }

    /// Does ahead of time what the first command needs: asks git about the tree, and fills the shadow.
    pub fn warm_up(&self) -> Result<()> {
        self.tree.exclude_files();
        let allowance = self.state().ledger.allowance();
        let mut shadow = enter(&self.shadow);
        if shadow.is_some() {
            return Ok(());
        }
        self.refresh(&mut shadow)?;
        self.back_up(self.in_reach_of_commands(), allowance)
    }

    /// Where the command of the open step must run, if that is not the tree.
    pub fn view(&self) -> Option<View> {
        let is_in_shadow = matches!(self.state().step, Some(OpenStep::InShadow));
        is_in_shadow.then(|| enter(&self.shadow).as_ref().map(Shadow::view)).flatten()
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
        self.carry_background(&mut self.state())?;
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

    /// Says that no further command will begin: a shadow that is being filled stops with
    /// [`Error::Closed`]. An open step can still be ended. Never waits.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Logs all that is still open. To be called once the job's processes are gone.
    pub fn finish(&self) -> Result<()> {
        self.close();
        let mut state = self.state();
        self.end_step(&mut state)?;
        self.carry_background(&mut state)?;
        state.may_have_background = false;
        let ledger = &mut state.ledger;
        ledger.settle(ledger.pending.keys().cloned().collect())?;
        ledger.log.sync()?;
        ledger.history.unneeded().for_each(|id| ledger.pack.discard(id));
        ledger.leave_if_idle();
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

    /// Makes the shadow, if one is needed, match the tree.
    fn refresh(&self, shadow: &mut Option<Shadow>) -> Result<()> {
        let Some(place) = &*self.shadow_place else { return Ok(()) };
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        match shadow {
            Some(shadow) => shadow,
            None => shadow.insert(Shadow::create(self.tree.clone(), place)?),
        }
        .refresh(&self.is_closed)
    }

    /// The paths in the project that a command can write although it runs in a copy.
    fn in_reach_of_commands(&self) -> Vec<RelPath> {
        let is_loose = self.shadow_place.as_ref().is_some_and(|place| !place.holds_commands);
        Vec::from_iter(is_loose.then(RelPath::default))
    }

    /// Makes the backup cover just these paths of the project, as they are now.
    fn back_up(&self, paths: Vec<RelPath>, allowance: Allowance) -> Result<()> {
        let mut backup = enter(&self.backup);
        if let Some(place) = self.shadow_place.as_ref().filter(|_| !paths.is_empty())
            && backup.is_none()
        {
            *backup = Some(Shadow::backup(self.project.clone(), place)?);
        }
        backup.as_mut().map_or(Ok(()), |backup| backup.cover(paths, allowance, &self.is_closed))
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

impl State {
    /// Logs the first write of a step that was refused. Returns what to tell the command.
    fn note_refusal(&mut self, error: &Error) -> String {
        let cause = error.to_string();
        if self.refusal.replace(cause.clone()).is_none() {
            // On a full disk this fails too, and the command's output has to tell.
            let _ = self.ledger.note(vec![Note::Refused(cause.clone())]);
        }
        format!("its old bytes could not be kept for undo: {cause}")
    }
}

impl Observer for Tracker {
    fn before(&self, write: Write<'_>, call: Syscall) -> Result<(), String> {
        let state = &mut *self.state();
        let was_idle = state.ledger.pending.is_empty();
        state.watch.in_flight.begin(call);
        let kept = state.watch.before(&mut state.ledger, write);
        if was_idle && !state.ledger.pending.is_empty() {
            self.wake_background();
        }
        kept.map_err(|error| state.note_refusal(&error))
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
