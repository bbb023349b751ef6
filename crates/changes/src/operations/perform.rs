//! Performs an operation: plans it, logs it, writes the files, and marks it as done.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::group::{self, Group};
use super::stored::{self, Details, StoredOperation};
use super::{Action, OperationLog, Position, Side, moved};
use crate::error::{Error, Result};
use crate::patch::{self, Patch, Stack};
use crate::path::RelPath;
use crate::restore::{self, Conflict, Direction, MergeResult, Plan, Planner, Reason};
use crate::store::{Change, Pack};

/// An operation that has been planned.
#[derive(Default)]
struct PlannedOperation<'a> {
    positions: Vec<(&'a Patch, Position)>,
    /// For each group: the ids of its patches, and its changes as they will be written.
    groups: Vec<(Vec<String>, Vec<Change>)>,
}

impl OperationLog {
    /// Applies or undoes a job's changes, limited to `paths` unless that is empty. Other edits are
    /// kept. It is atomic and idempotent, even after a kill.
    pub fn perform(
        &self,
        action: Action,
        by: &str,
        stacks: &[Stack],
        paths: &[PathBuf],
    ) -> Result<MergeResult> {
        let _locks = self.lock()?;
        self.take_back_unfinished(stacks)?;
        let (direction, goal) = match action {
            Action::Apply | Action::Land => (Direction::In, Side::In),
            Action::Undo => (Direction::Out, Side::Undone),
            Action::Withdraw => (Direction::Out, Side::Held),
        };
        let mut groups = self.groups(stacks, direction)?;
        let mut planner = Planner::new(&self.project);
        if action == Action::Apply {
            // Changes that the log records as applied may have been stashed or reverted since.
            let mut nets = group::combined(&self.groups(stacks, Direction::Out)?)?;
            if groups.iter().any(|group| !group.nets.is_empty()) {
                // If the user has since edited that part, the conflict must not block the rest.
                nets = planner.without_conflicts(nets)?;
            }
            groups.insert(0, Group { patches: Vec::new(), nets, moved_at: None });
        }
        let mut stay = keep_within(&mut groups, paths);
        let (reason, passed_over) = match direction {
            Direction::Out => (Reason::Missing, planner.lacking(&group::combined(&groups)?)?),
            Direction::In => (Reason::Moved, self.moved(&mut planner, stacks, &groups)?),
        };
        stay.extend(passed_over.iter().cloned());

        let mut draft = PlannedOperation::default();
        for mut group in groups {
            let is_doubtful = direction == Direction::Out
                && group.nets.iter().any(|net| passed_over.contains(&net.change.path));
            group.nets.retain(|net| !passed_over.contains(&net.change.path));
            let mut carried = planner.carry(&group.nets, direction)?;
            carried.retain(|it| {
                group.is_uniform() && (action == Action::Land || it.before != it.after)
            });
            for patch in &group.patches {
                let mut position = Group::position_after(patch, goal, &stay)?;
                position.is_doubtful = position.side == Side::In
                    && (is_doubtful || (patch.1.is_doubtful && !paths.is_empty()));
                draft.positions.push((patch.0, position));
            }
            let has_moved = !(is_doubtful && carried.is_empty());
            if has_moved && !group.patches.is_empty() {
                draft
                    .groups
                    .push((group.patches.iter().map(|it| it.0.id.clone()).collect(), carried));
            }
        }
        for patch in stacks.iter().flatten().filter(|_| action == Action::Undo && paths.is_empty())
        {
            if self.position(patch)?.side == Side::Held {
                draft.positions.push((patch, Position::of(Side::Discarded)));
            }
        }
        let mut plan = planner.finish()?;
        if !plan.conflicts.is_empty() {
            return Ok(MergeResult::Conflict { conflicts: plan.conflicts });
        }
        plan.skipped.extend(passed_over.iter().map(|path| Conflict::new(path, reason)));
        if draft.positions.is_empty() && !plan.writes.is_empty() {
            // No patch changes position, but list them so that recovery finds this operation after
            // a kill.
            for patch in stacks.iter().flatten() {
                draft.positions.push((patch, self.position(patch)?));
            }
        }
        if draft.positions.is_empty() {
            return Ok(plan.outcome(None));
        }
        self.write(action, by, draft, plan, direction)
    }

    fn write(
        &self,
        action: Action,
        by: &str,
        PlannedOperation { positions, groups }: PlannedOperation,
        mut plan: Plan,
        direction: Direction,
    ) -> Result<MergeResult> {
        let place = self.next_dir();
        plan.keep_overwritten(&self.project, &Pack::in_dir(&place.1))?;
        let mut set_aside = None;
        // Where writes weren't watched, what an undo overwrites may be someone else's.
        let doubtful = plan.writes.iter().filter(|it| it.uncertain && !it.is_part_of_whole());
        let doubtful =
            doubtful.filter_map(|it| Some(("overwritten", &it.path, it.old_contents()?)));
        let unrestored = plan.unrestored.iter().map(|(path, old)| ("earlier", path, old));
        for (kind, path, blob) in doubtful.chain(unrestored).filter(|_| direction == Direction::Out)
        {
            let dir = place.1.join("versions");
            restore::set_aside(&dir.join(kind), path, blob)?;
            set_aside = Some(dir.display().to_string());
        }
        let (ids, mut groups): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
        match_with_writes(&mut groups, &plan.writes, direction);
        let mut details = Details { writes: std::mem::take(&mut plan.writes), groups };
        let stored = self.begin(place, action, by, &positions, ids, &mut details)?;
        match restore::all_or_nothing(&self.project, &details.writes) {
            Ok(()) => stored.finish()?,
            Err(error @ Error::HalfDone { .. }) => return Err(error),
            Err(error) => return stored::remove(&stored.dir).and(Err(error)),
        }
        Ok(Plan { writes: details.writes, ..plan }.outcome(set_aside))
    }

    /// Rolls back any interrupted operation on these patches.
    pub fn recover(&self, stacks: &[Stack]) -> Result<()> {
        let _locks = self.lock()?;
        self.take_back_unfinished(stacks)
    }

    pub(super) fn take_back_unfinished(&self, stacks: &[Stack]) -> Result<()> {
        for patch in stacks.iter().flatten() {
            let last = StoredOperation::history(&self.root, patch)?.next().transpose()?;
            let Some(unfinished) = last.filter(|last| !last.is_done()) else { continue };
            let writes = unfinished.details()?.writes;
            restore::remove_drafts(&self.project, writes.iter().map(|write| &write.path));
            let mut planner = Planner::new(&self.project);
            planner.take_back(&writes)?;
            restore::all_or_nothing(&self.project, &planner.finish()?.writes)?;
            stored::remove(&unfinished.dir)?;
        }
        Ok(())
    }

    /// The applied paths whose added lines have since been moved elsewhere.
    fn moved(
        &self,
        planner: &mut Planner,
        stacks: &[Stack],
        groups: &[Group],
    ) -> Result<BTreeSet<RelPath>> {
        let mut moved = BTreeSet::new();
        for Group { patches, nets, .. } in groups {
            if patches.is_empty() || patches.iter().any(|(_, position)| position.is_doubtful) {
                let mut lacking = planner.lacking(nets)?;
                lacking.retain(|it| patches.iter().all(|(_, position)| position.has(it)));
                let since = patch::steps_of(stacks.iter().flatten())?.last().map_or(0, |it| it.at);
                moved.extend(moved::find(&self.project, nets, &lacking, since)?);
            }
        }
        Ok(moved)
    }
}

/// Narrows `groups` to what is within `paths`, if there are any, and returns the other paths.
pub(super) fn keep_within(groups: &mut Vec<Group>, paths: &[PathBuf]) -> BTreeSet<RelPath> {
    let mut others = BTreeSet::new();
    if paths.is_empty() {
        return others;
    }
    let paths: Vec<_> = paths.iter().map(|path| RelPath::from_path(path)).collect();
    // Include a wanted path's parent directories, which are created and removed with it unless they
    // hold other files.
    let is_wanted = |Change { path, .. }: &Change| {
        paths.iter().any(|wanted| path.is_within(wanted) || wanted.is_within(path))
    };
    for group in groups.iter_mut() {
        others.extend(
            group.nets.extract_if(.., |it| !is_wanted(&it.change)).map(|it| it.change.path),
        );
    }
    groups.retain(|group| !group.nets.is_empty());
    others
}

/// Updates the groups' changes to match the final plan: skipped folders, parent directories to
/// create, and large files whose contents have now been stored.
fn match_with_writes(groups: &mut [Vec<Change>], writes: &[Change], direction: Direction) {
    let mut unclaimed: BTreeMap<_, _> = writes.iter().map(|write| (&write.path, write)).collect();
    let written = unclaimed.clone();
    for group in groups.iter_mut() {
        group
            .retain(|it| !it.is_minor() || it.before == it.after || written.contains_key(&it.path));
        for change in group {
            let write = unclaimed.remove(&change.path);
            if let Some(write) = write.filter(|write| write.before == change.before) {
                change.before.clone_from(&write.before);
            }
        }
    }
    if let (Direction::In, Some(first)) = (direction, groups.first_mut()) {
        first.extend(unclaimed.into_values().cloned());
    }
}
