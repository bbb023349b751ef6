//! Works out which changes must be written to apply or undo some patches.

use std::collections::{BTreeMap, BTreeSet};

use super::stored::StoredOperation;
use super::{OperationLog, Position, Side};
use crate::error::Result;
use crate::net_changes::{self, Folded, Net};
use crate::patch::{Patch, Stack};
use crate::path::RelPath;
use crate::restore::Direction;
use crate::store::log;
use crate::store::node::as_file;

/// Patches of one stack that are applied or undone together.
pub(super) struct Group<'a> {
    /// Each with its position before the move.
    pub(super) patches: Vec<(&'a Patch, Position)>,
    pub(super) nets: Vec<Net>,
    /// When they were last applied or undone, and their group's index in that operation. `None` if
    /// they were never applied.
    pub(super) moved_at: Option<(u64, usize)>,
}

impl OperationLog {
    /// The groups to apply or undo, in order: earlier operations are reversed newest first, and
    /// patches that were never applied follow in the order in which they were made.
    pub(super) fn groups<'a>(
        &self,
        stacks: impl IntoIterator<Item = &'a Stack>,
        direction: Direction,
    ) -> Result<Vec<Group<'a>>> {
        let mut groups = Vec::new();
        for stack in stacks {
            groups.extend(self.groups_of(stack, direction)?);
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.moved_at));
        Ok(groups)
    }

    /// Patches that were last applied or undone together stay one group, which starts from what
    /// that operation wrote. If one of them has since been moved alone, the others start from their
    /// own steps.
    fn groups_of<'a>(&self, stack: &'a Stack, direction: Direction) -> Result<Vec<Group<'a>>> {
        let (mut by_move, mut operations) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for patch in stack {
            let position = self.position(patch)?;
            let is_whole = position.except.is_subset(&patch.without) && !position.is_doubtful;
            let has_to_move = match direction {
                Direction::In => position.side != Side::In || !is_whole,
                Direction::Out => position.side == Side::In,
            };
            if has_to_move {
                let moved_at = self.last_move(patch)?.map(|(stored, index)| {
                    let at = stored.operation.at;
                    operations.insert(at, stored);
                    (at, index)
                });
                by_move.entry(moved_at).or_default().push((patch, position));
            }
        }
        let (mut groups, mut others, mut others_moved_at) = (Vec::new(), Vec::new(), None);
        for (moved_at, patches) in by_move {
            match moved_at.map(|(at, index)| (&operations[&at], index)) {
                Some((stored, index)) if stored.operation.groups[index].len() == patches.len() => {
                    let mut group = Group::of(patches, direction, moved_at)?;
                    group.start_from(stored, index)?;
                    groups.push(group);
                }
                _ => {
                    others.extend(patches);
                    others_moved_at = moved_at;
                }
            }
        }
        if !others.is_empty() {
            groups.push(Group::of(others, direction, others_moved_at)?);
        }
        Ok(groups)
    }

    fn last_move(&self, patch: &Patch) -> Result<Option<(StoredOperation, usize)>> {
        for stored in StoredOperation::history(&self.root, patch)? {
            let stored = stored?;
            let groups = &stored.operation.groups;
            if let Some(index) = groups.iter().position(|group| group.contains(&patch.id)) {
                return Ok(Some((stored, index)));
            }
        }
        Ok(None)
    }
}

impl<'a> Group<'a> {
    fn of(
        patches: Vec<(&'a Patch, Position)>,
        direction: Direction,
        moved_at: Option<(u64, usize)>,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for (patch, position) in &patches {
            steps.extend(patch.steps_at(|path| match direction {
                Direction::In => !position.has(path) || position.is_doubtful,
                Direction::Out => position.has(path),
            })?);
        }
        steps.sort_by_key(|step| step.at);
        // The changes of a job that works in the project count as applied when they were made.
        let made_at = steps.last().filter(|_| direction == Direction::Out).map(|it| (it.at, 0));
        Ok(Self { patches, nets: net_changes::fold(steps)?.nets, moved_at: moved_at.max(made_at) })
    }

    fn start_from(&mut self, stored: &StoredOperation, index: usize) -> Result<()> {
        let changes = stored.details()?.groups.into_iter().nth(index).unwrap_or_default();
        for change in changes {
            match self.nets.binary_search_by(|net| net.change.path.cmp(&change.path)) {
                Ok(at) => self.nets[at] = Net::new(change),
                // A parent directory that had to be made.
                Err(at) if as_file(&change.before).or(as_file(&change.after)).is_none() => {
                    self.nets.insert(at, Net::new(change));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Whether the same paths are applied for all its patches, so that each path's combined change
    /// moves in full.
    pub(super) fn is_uniform(&self) -> bool {
        let view = |(patch, position): &(&Patch, Position)| {
            (position.side == Side::In, &position.except - &patch.without)
        };
        self.patches.windows(2).all(|pair| view(&pair[0]) == view(&pair[1]))
    }

    /// A patch's position after its group has moved, except for the paths in `stay`.
    pub(super) fn position_after(
        (patch, before): &(&Patch, Position),
        goal: Side,
        stay: &BTreeSet<RelPath>,
    ) -> Result<Position> {
        if stay.is_empty() && patch.without.is_empty() {
            return Ok(Position::of(goal));
        }
        let is_in = |path: &RelPath| {
            let stays = stay.contains(path) || patch.without.contains(path);
            if stays { before.has(path) } else { goal == Side::In }
        };
        let changes: Vec<_> =
            log::steps(&patch.dir)?.into_iter().flat_map(|it| it.changes).collect();
        let own = changes.iter().filter(|change| change.matters() && !change.by_check);
        let (inside, outside): (Vec<_>, Vec<_>) = own.map(|it| &it.path).partition(|it| is_in(it));
        Ok(match (inside.is_empty(), outside.is_empty()) {
            (true, true) => Position::of(goal),
            (false, true) => Position::of(Side::In),
            (true, false) => Position::of(if before.side == Side::In { goal } else { before.side }),
            (false, false) => {
                let except = changes.into_iter().map(|it| it.path).filter(|it| !is_in(it));
                Position { except: except.collect(), ..Position::of(Side::In) }
            }
        })
    }
}

/// The combined change of some applied groups, which are given newest first.
pub(super) fn combined(groups: &[Group]) -> Result<Vec<Net>> {
    let parts = groups.iter().rev().map(|it| Folded { nets: it.nets.clone(), ..Folded::default() });
    Ok(net_changes::combine(parts)?.nets)
}
