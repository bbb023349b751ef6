//! Reads what became of the paths that the job set out to write, and logs that.

use reasonix_base::Spellings;

use super::keep::is_denied;
use super::ledger::Ledger;
use crate::error::Result;
use crate::note::Note;
use crate::parallel;
use crate::path::RelPath;
use crate::store::node::{self, is_dir, mode_of};
use crate::store::record::{Author, Intent, Step};
use crate::store::{Blob, Change, FolderKind, Node, Pack, unique};
use crate::tree::{Class, Tree};

/// Small files are held in memory until their step is logged, so this bounds that memory.
pub(super) const MAX_STEP_PATHS: usize = 256;

/// What is at a path after the job's write.
pub(super) enum After {
    State(Option<Node>),
    Unreadable,
}

pub(super) fn read_after(
    tree: &Tree,
    pack: &Pack,
    intent: &Intent,
    spellings: &Spellings,
) -> Result<After> {
    let Change { path, before, folder, .. } = &intent.change;
    // A merge's paths are exposed, so the copy itself holds them all.
    let root = if intent.by == Author::Tool { &tree.root } else { tree.layer_of(path) };
    if !node::is_literal(root, path, spellings) {
        return Ok(After::State(if intent.mode_only { before.clone() } else { None }));
    }
    let place = path.under(root);
    if intent.mode_only {
        return Ok(After::State(match (before, place.symlink_metadata()) {
            (Some(Node::File { blob, .. }), Ok(now)) if now.is_file() => {
                Some(Node::File { mode: mode_of(&now), blob: blob.clone() })
            }
            (Some(Node::Dir { .. }), Ok(now)) if now.is_dir() => {
                Some(Node::Dir { mode: mode_of(&now) })
            }
            _ => before.clone(),
        }));
    }
    let relocated = folder.as_ref().and_then(|_| tree.contents_in_project(&place));
    let read = Node::read(&place, |contents| match before.as_ref().and_then(Node::blob) {
        _ if relocated.is_some() => Ok(Blob::holding(relocated.unwrap_or_default())),
        Some(old) if *old == contents.blob => Ok(old.clone()),
        _ if contents.is_large() && intent.by != Author::Check => pack.add(contents),
        _ => Ok(contents.blob),
    });
    match read {
        Err(error) if is_denied(&error) => Ok(After::Unreadable),
        read => read.map(After::State),
    }
}

impl Ledger {
    /// Closes the intents on `paths`. After an error, those not yet logged stay open.
    pub(super) fn settle(&mut self, paths: Vec<RelPath>) -> Result<()> {
        self.settle_into(paths, &Step::default, &|_| {})
    }

    /// The same, with each step begun by `new_step` and each change passed through `amend`.
    pub(super) fn settle_into(
        &mut self,
        mut paths: Vec<RelPath>,
        new_step: &dyn Fn() -> Step,
        amend: &dyn Fn(&mut Change),
    ) -> Result<()> {
        let arrivals: Vec<_> =
            paths.iter().filter(|it| self.arrivals.contains(it)).cloned().collect();
        for arrival in arrivals {
            paths.extend(self.take_in(&arrival)?);
        }
        let spellings = Spellings::default();
        for paths in paths.chunks(MAX_STEP_PATHS) {
            let intents = paths.iter().filter_map(|path| Some(&self.pending.get(path)?.intent));
            let (tree, pack) = (&*self.tree, &self.pack);
            let read = |intent: &Intent| {
                Ok((intent.change.path.clone(), read_after(tree, pack, intent, &spellings)?))
            };
            let outcomes = parallel::map(intents.collect(), read)?;
            self.log_outcomes(outcomes, new_step(), amend)?;
        }
        Ok(())
    }

    pub(super) fn log_outcomes(
        &mut self,
        mut read: Vec<(RelPath, After)>,
        mut step: Step,
        amend: &dyn Fn(&mut Change),
    ) -> Result<()> {
        read.sort_by(|a, b| a.0.cmp(&b.0));
        let (mut outcomes, mut settled) = (Vec::new(), Vec::new());
        for (path, after) in read {
            let Some(open) = self.pending.get_mut(&path) else { continue };
            open.detach(&self.pack)?;
            let Intent { mut change, by, .. } = open.intent.clone();
            self.classifier.note_write(&path);
            match after {
                After::State(after) => change.after = after,
                After::Unreadable if by == Author::Check && change.before.is_none() => {}
                After::Unreadable => {
                    change.after.clone_from(&change.before);
                    step.notes.push(Note::Unkept(path.clone().into()));
                    step.notes.extend(self.set_aside(&change)?);
                }
            }
            if change.before != change.after
                && (by == Author::Tool || self.reclassify(&mut change, by))
            {
                amend(&mut change);
                outcomes.push((by, change));
            }
            settled.push(path);
        }
        if settled.is_empty() {
            return Ok(());
        }
        self.commit(Step { id: unique(), ..step }, outcomes, &settled)
    }

    /// Only afterwards can one see that a new path is a directory, or part of a virtual environment.
    /// Returns whether the change is still one to keep.
    fn reclassify(&mut self, change: &mut Change, by: Author) -> bool {
        if change.before.is_some() || self.history.has_written(&change.path) {
            return true;
        }
        match self.classifier.of(&change.path, is_dir(&change.after)) {
            Class::Source => change.ignored = false,
            Class::Ignored => change.ignored = true,
            Class::InFolder(folder)
                if folder.kind == FolderKind::Repository
                    || (by != Author::Check && self.carries(&folder)) =>
            {
                (change.quiet, change.folder) = (true, Some((*folder).clone()));
            }
            Class::InFolder(_) | Class::Outside => return false,
        }
        true
    }

    /// Opens intents for the contents of a directory that has been moved in from outside the tree,
    /// and returns their paths.
    pub(super) fn take_in(&mut self, arrival: &RelPath) -> Result<Vec<RelPath>> {
        let mut members = node::descendants(&self.tree.root, arrival)?;
        members.retain(|path| !self.pending.contains_key(path));
        let Intent { by, change: Change { folder, .. }, .. } =
            self.pending.get(arrival).map(|open| open.intent.clone()).unwrap_or_default();
        for path in &members {
            self.classifier.note_made(path);
            let change = Change {
                quiet: folder.is_some(),
                folder: folder.clone(),
                ..Change::new(path.clone(), None, None)
            };
            self.reopen(Intent { change, by, ..Intent::default() })?;
        }
        self.arrivals.remove(arrival);
        Ok(members)
    }
}
