//! A project's log of applies and undos. It is the only record of which patches are in the project,
//! and the only way for work done in a copy to get there.
//!
//! For example, take an isolated job A and a resume B of it:
//!
//! ```text
//! operation          moves     A        B
//! apply A            [A]       in       held
//! apply B            [B]       in       in       A is in already, so only B is written
//! undo A             [A]       undone   in
//! undo B             [B]       undone   undone   A is out already: a fix by hand stays
//! apply B            [B], [A]  in       in       history is unwound from its end
//! ```
//!
//! The log records what we did, but the files may differ, since people stash, switch branches and
//! redo things by hand. So every operation checks both.

mod commit;
mod group;
mod moved;
mod perform;
mod position;
mod stored;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reasonix_base::Lock;

pub use self::commit::{Commit, Committed};
pub use self::position::{Placement, Position, Side};
pub use self::stored::{Action, Operation};
use self::stored::{Details, LATEST, StoredOperation};
use crate::error::Result;
use crate::patch::{Patch, Stack};
use crate::restore::{Direction, Planner};
use crate::store::log::Header;
use crate::store::node::now;
use crate::store::{Change, lock_private};
use crate::tree::{self, Tree};

const LOCK: &str = "lock";

/// The operations on one project. Constructing it does no I/O.
#[derive(Clone, Debug)]
pub struct OperationLog {
    root: PathBuf,
    dir: PathBuf,
    project: PathBuf,
}

impl OperationLog {
    /// The log called `name` under `root`, the directory that holds every project's log.
    pub fn new(root: &Path, name: &str, project: &Path) -> Self {
        Self { root: root.to_owned(), dir: root.join(name), project: project.to_owned() }
    }

    /// The operations that have moved a patch, the latest first.
    pub fn history(
        &self,
        patch: &Patch,
    ) -> Result<impl Iterator<Item = Result<Operation>> + use<>> {
        Ok(StoredOperation::history(&self.root, patch)?.map(|stored| Ok(stored?.operation)))
    }

    /// A patch's position according to the log, assuming that any operation in progress completes.
    pub fn position(&self, patch: &Patch) -> Result<Position> {
        let last = self.history(patch)?.next().transpose()?;
        let logged = last.and_then(|mut last| last.positions.remove(&patch.id));
        Ok(logged.unwrap_or(Position::of(if patch.is_in_place { Side::In } else { Side::Held })))
    }

    /// Where a job's changes are. The job's own patch is the last of the first stack.
    pub fn placement(&self, stacks: &[Stack]) -> Result<Placement> {
        let mut placements = Vec::new();
        for patch in stacks.iter().flatten() {
            let last = StoredOperation::history(&self.root, patch)?.next().transpose()?;
            let position = self.position(patch)?;
            let placement = match position.side {
                _ if last.is_some_and(|last| !last.is_done()) => Placement::Partly,
                Side::Held => Placement::Held,
                Side::Undone | Side::Discarded => Placement::Undone,
                Side::In if position.is_doubtful && self.lacks_all_of(stacks, patch)? => {
                    Placement::Undone
                }
                Side::In if position.except.is_subset(&patch.without) => Placement::Applied,
                Side::In => Placement::Partly,
            };
            placements.push((patch, placement));
        }
        let own = stacks.first().and_then(|stack| placements.get(stack.len().checked_sub(1)?));
        let own = own.map_or(Placement::Undone, |(_, placement)| *placement);
        if placements.iter().all(|(_, placement)| *placement == own) {
            return Ok(own);
        }
        // An empty patch says nothing about where the job's changes are.
        let mut telling = Vec::new();
        for (patch, placement) in placements {
            telling.extend(patch.has_changes()?.then_some(placement));
        }
        Ok(match telling.last().copied() {
            None => own,
            Some(last) if telling.iter().all(|it| *it == last) => last,
            // A resumed job whose own changes have not been applied yet.
            Some(Placement::Held) if stacks.len() == 1 => Placement::Held,
            _ if telling.iter().any(|it| it.is_in_project()) => Placement::Partly,
            _ => Placement::Held,
        })
    }

    /// The job's listed files that the log records as applied, but whose change is missing from the
    /// project.
    pub fn lacking(&self, stacks: &[Stack]) -> Result<Vec<PathBuf>> {
        let nets = group::combined(&self.groups(stacks, Direction::Out)?)?;
        Ok(Planner::new(&self.project).lacking(&nets)?.iter().map(|it| it.to_path()).collect())
    }

    /// Whether the job's applied changes overwrote or deleted contents that neither a build nor the
    /// last commit can restore. The job's record is then the only copy.
    pub fn holds_only_copy(&self, stacks: &[Stack]) -> Result<bool> {
        let nets = group::combined(&self.groups(stacks, Direction::Out)?)?;
        let changes = nets.iter().map(|net| &net.change);
        let changes = changes.filter(|change| change.matters() || change.is_loss_in_output());
        let old: Vec<_> = changes.filter_map(|change| change.before.as_ref()?.blob()).collect();
        let committed =
            if old.is_empty() { Vec::new() } else { Tree::open(&self.project, &[])?.committed() };
        Ok(old.iter().any(|blob| committed.binary_search(&blob.id).is_err()))
    }

    fn lacks_all_of(&self, stacks: &[Stack], patch: &Patch) -> Result<bool> {
        let lacking = self.lacking(stacks)?;
        let nets = group::combined(&self.groups([&vec![patch.clone()]], Direction::Out)?)?;
        let mut listed = nets.iter().map(|net| &net.change).filter(|change| change.is_listed());
        Ok(listed.all(|change| lacking.contains(&change.path.to_path())))
    }

    /// Records the positions of some patches, without writing to the project.
    pub fn declare(&self, action: Action, by: &str, patches: &[(&Patch, Position)]) -> Result<()> {
        let _lock = lock_private(&self.dir.join(LOCK))?;
        self.begin(self.next_dir(), action, by, patches, Vec::new(), &mut Details::default())?
            .finish()
    }

    /// When the latest operation ended.
    pub fn modified(&self) -> Option<SystemTime> {
        self.dir.join(LATEST).metadata().and_then(|it| it.modified()).ok()
    }

    /// What the operations that may have been at work since `time` wrote in the project.
    pub(crate) fn writes_since(&self, time: u64) -> Result<Vec<Change>> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut dirs: Vec<_> = entries.map(|it| it.path()).filter(|it| it.is_dir()).collect();
        dirs.sort_unstable();
        let mut writes = Vec::new();
        for dir in dirs.into_iter().rev() {
            let Some(stored) = StoredOperation::read(dir)? else { continue };
            writes.extend(stored.details()?.writes);
            // Operations take turns, so all before this one had ended by then.
            if stored.operation.at < time {
                break;
            }
        }
        Ok(writes)
    }

    /// Removes, from every log in `root`, the operations for which `is_kept` is false of all their
    /// patches.
    pub fn sweep(root: &Path, is_kept: impl Fn(&str) -> bool) -> Result<()> {
        let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
        for log in entries(root).map(|entry| entry.path()) {
            let _lock = lock_private(&log.join(LOCK))?;
            for dir in entries(&log).map(|entry| entry.path()).filter(|path| path.is_dir()) {
                let is_needed =
                    |it: StoredOperation| it.operation.positions.keys().any(|id| is_kept(id));
                // Keep an unreadable operation: a newer release may have written it.
                if StoredOperation::read(dir.clone())
                    .is_ok_and(|stored| !stored.is_some_and(is_needed))
                {
                    stored::remove(&dir)?;
                }
            }
        }
        Ok(())
    }

    /// Keeps out other operations, and the file tools of jobs that work in the project.
    fn lock(&self) -> Result<(Lock, Option<Lock>)> {
        Ok((lock_private(&self.dir.join(LOCK))?, tree::lock(&self.project)?))
    }

    fn next_dir(&self) -> (u64, PathBuf) {
        let dirs = (now()..).map(|at| (at, self.dir.join(format!("{at:016x}"))));
        dirs.into_iter().find(|(_, dir)| !dir.exists()).unwrap_or_default()
    }

    fn begin(
        &self,
        (at, dir): (u64, PathBuf),
        action: Action,
        by: &str,
        moved: &[(&Patch, Position)],
        groups: Vec<Vec<String>>,
        details: &mut Details,
    ) -> Result<StoredOperation> {
        let positions: BTreeMap<_, _> =
            moved.iter().map(|(patch, position)| (patch.id.clone(), position.clone())).collect();
        let (header, by) = (Header::CURRENT, by.to_owned());
        let operation = Operation { header, action, by, at, positions, groups };
        let patches: Vec<_> = moved.iter().map(|(patch, _)| *patch).collect();
        StoredOperation::begin(dir.clone(), operation, details, &patches)
            .inspect_err(|_| drop(stored::remove(&dir)))
    }
}
