//! Logs what commands write where the sandbox cannot report it, by comparing the tree with its
//! [`Shadow`]. Each difference is then treated like a write that the sandbox reported.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;

use reasonix_sandbox::View;

use super::keep::Effect;
use super::packages::is_receipt;
use super::settle::MAX_STEP_PATHS;
use super::{NotCarried, State};
use crate::copy::shadow::{Difference, Kind, Shadow, Side};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::path::{RelPath, is_reserved_name};
use crate::store::node::mode_of;
use crate::store::record::Step;
use crate::store::{Change, FolderKind, unique};
use crate::tree;

impl State {
    /// Makes in the project, and logs, what commands have written in the shadow.
    pub(super) fn carry_over(&mut self, shadow: &mut Shadow) -> Result<()> {
        let differences = differences(shadow, Side::Shadow)?;
        if differences.is_empty() {
            return Ok(());
        }
        let _lock = tree::lock(&self.ledger.tree.root)?;
        // Removals are logged before anything is made. On a disk that ignores case, `Utils` would
        // otherwise pass for the `utils` that was removed.
        let phases = differences.chunk_by(|a, b| a.phase() == b.phase());
        for group in phases.flat_map(|phase| phase.chunks(MAX_STEP_PATHS)) {
            let announce =
                |it: &Difference| (shadow.version_in_tree(&it.path), self.announce(shadow, it));
            let announced: Vec<_> = group.iter().map(announce).collect();
            self.ledger.log.sync()?;
            let mut unwritten = Vec::new();
            for (difference, (version, announced)) in group.iter().zip(announced) {
                let written =
                    announced.and_then(|effect| write(shadow, difference, effect, version));
                let Err(why) = written else {
                    shadow.note(Side::Shadow, difference);
                    continue;
                };
                shadow.discard(difference);
                unwritten.push(difference.path.clone());
                // A directory stays if someone else has put a file in it.
                if difference.kind != Kind::Dir {
                    self.not_carried.push((difference.path.to_path(), why));
                }
            }
            self.ledger.withdraw(unwritten, Vec::new())?;
            self.ledger.settle(self.ledger.pending.keys().cloned().collect())?;
        }
        self.watch.packages.trust_writes();
        Ok(())
    }

    /// Keeps the project's old bytes. Returns what is to happen there, if anything.
    fn announce(
        &mut self,
        shadow: &Shadow,
        difference: &Difference,
    ) -> Result<Option<Effect>, NotCarried> {
        let path = &difference.path;
        let is_repository = is_reserved_name(path.name()) && difference.kind == Kind::File;
        if difference.kind == Kind::Linked || (is_repository && shadow.had(Side::Tree, path)) {
            return Err(NotCarried::OnlyLinked);
        }
        if !shadow.is_unchanged(Side::Tree, path) {
            if !shadow.is_same(path) {
                return Err(NotCarried::Conflict);
            }
            // A package's file can be one file with two names, which the command wrote into.
            if difference.writes_file() && difference.folder == Some(FolderKind::Dependencies) {
                self.watch.packages.note(&self.ledger.tree, path, Effect::Modify);
            }
            return Ok(None);
        }
        let effect = effect(shadow, difference, Side::Tree);
        let kept = effect.map_or(Ok(()), |it| self.watch.touch(&mut self.ledger, path, it));
        kept.map_err(|error| NotCarried::Failed(self.note_refusal(&error)))?;
        Ok(effect.or(Some(Effect::Chmod)))
    }

    /// Logs what has changed in the tree itself since the shadow was refreshed.
    ///
    /// In the project, that may be the user's doing. So if anything of value has changed, `repeat`
    /// runs the same command in the shadow. Only what comes out the same there is the command's.
    pub(super) fn log_in_tree(
        &mut self,
        shadow: &mut Shadow,
        backup: Option<&Shadow>,
        repeat: &mut dyn FnMut(View),
    ) -> Result<()> {
        let (mut found, mut is_in_doubt) = (differences(shadow, Side::Tree)?, false);
        let mut notes = self.set_aside_rebuilt(shadow, &mut found)?;
        self.ledger.old_root = Some(shadow.root.clone());
        let backed_up =
            backup.filter(|_| !self.ledger.tree.is_copy()).map_or(&[][..], Shadow::covered);
        for difference in
            found.iter().filter(|it| it.kind != Kind::Build && !backed_up.contains(&it.path))
        {
            let path = &difference.path;
            let is_lost = shadow.had(Side::Tree, path) && !shadow.had(Side::Shadow, path);
            let is_kept = difference.kind != Kind::Linked
                && !is_lost
                && effect(shadow, difference, Side::Shadow)
                    .is_none_or(|effect| self.watch.touch(&mut self.ledger, path, effect).is_ok());
            notes.extend((!is_kept).then(|| Note::Unkept(path.clone().into())));
            is_in_doubt |= !self.ledger.tree.is_copy() && self.needs_second_run(difference);
        }
        self.ledger.old_root = None;
        self.watch.packages.trust_writes();
        if is_in_doubt {
            self.ledger.log.sync()?;
            repeat(shadow.view());
            self.withdraw_unrepeated(shadow)?;
        }
        self.ledger.end_unseen(backup)?;
        self.ledger.settle(self.ledger.pending.keys().cloned().collect())?;
        self.ledger.note(notes)
    }

    /// A by-product is not worth a second run. Since the user may have overwritten it, it is taken
    /// out of `found`, so that undo leaves it, and its old version is set aside.
    fn set_aside_rebuilt(
        &mut self,
        shadow: &Shadow,
        found: &mut Vec<Difference>,
    ) -> Result<Vec<Note>> {
        let ledger = &mut self.ledger;
        if ledger.tree.is_copy() {
            return Ok(Vec::new());
        }
        let mut rebuilt = shadow.replaced_among(found.iter().filter(|it| it.writes_file()));
        let is_listed = |path: &RelPath| ledger.history.get(path).is_some_and(Change::is_listed);
        rebuilt.retain(|it| it.is_by_product && !is_listed(&it.path));
        let paths: HashSet<_> = rebuilt.iter().map(|it| &it.path).collect();
        found.retain(|it| !paths.contains(&it.path));
        ledger.keep_from(shadow, rebuilt)
    }

    /// Whether we must find out who made this change: it is to no by-product, and no earlier check
    /// was seen to make it.
    fn needs_second_run(&mut self, difference: &Difference) -> bool {
        let Some(open) = self.ledger.pending.get_mut(&difference.path) else { return false };
        let change = &mut open.intent.change;
        if change.is_regenerable() {
            // To bring back a deleted file costs nobody anything, but a new one may be the user's.
            change.uncertain = difference.found.is_some();
            return false;
        }
        difference.kind == Kind::File
            && self.ledger.history.leftover(&change.path, &change.before).is_none()
    }

    fn withdraw_unrepeated(&mut self, shadow: &mut Shadow) -> Result<()> {
        let repeated = differences(shadow, Side::Shadow)?;
        repeated.iter().for_each(|difference| shadow.discard(difference));
        let repeated: HashSet<&RelPath> = repeated.iter().map(|it| &it.path).collect();
        let (mut others, mut notes) = (Vec::new(), Vec::new());
        for (path, open) in &self.ledger.pending {
            let change: &Change = &open.intent.change;
            let is_repeated = repeated.contains(path);
            // A new report or database differs from run to run, and overwrote nothing of the user's.
            let is_checks_own = change.before.is_none()
                || self.ledger.history.leftover(path, &change.before).is_some();
            if replaces_by_product(change) || is_repeated && (is_checks_own || shadow.is_same(path))
            {
                continue;
            }
            others.push(path.clone());
            notes.extend(self.ledger.disown(change, is_repeated.then_some(Note::ChangedByCheck))?);
        }
        self.ledger.withdraw(others, notes)
    }
}

impl super::ledger::Ledger {
    /// Closes the intents on `paths` as if nothing had changed there, and logs `notes`.
    fn withdraw(&mut self, mut paths: Vec<RelPath>, notes: Vec<Note>) -> Result<()> {
        paths.retain(|path| self.pending.contains_key(path));
        if paths.is_empty() {
            return Ok(());
        }
        for path in &paths {
            self.pending.get_mut(path).map_or(Ok(()), |open| open.detach(&self.pack))?;
        }
        self.commit(Step { id: unique(), notes, ..Step::default() }, Vec::new(), &paths)
    }
}

fn replaces_by_product(change: &Change) -> bool {
    change.old_contents().is_some() && change.is_regenerable()
}

fn differences(shadow: &Shadow, side: Side) -> Result<Vec<Difference>> {
    let mut differences = shadow.scan(side, &AtomicBool::new(false))?;
    // An installer writes its receipt last, though often within the same tick of the clock.
    let tick = |it: &Difference| it.found.as_ref().map(crate::store::node::changed_at);
    let same_tick = |a: &Difference, b: &Difference| a.writes_file() && tick(a) == tick(b);
    for files in differences.chunk_by_mut(same_tick) {
        files.sort_by_key(|file| is_receipt(file.path.name()));
    }
    Ok(differences)
}

/// What a difference does to the side that is still `unchanged`. `None` if only a date changed.
fn effect(shadow: &Shadow, difference: &Difference, unchanged: Side) -> Option<Effect> {
    let path = &difference.path;
    let Some(found) = &difference.found else { return Some(Effect::Remove) };
    let old = shadow.metadata(unchanged, path).filter(|_| shadow.had(unchanged, path));
    match old {
        Some(old) if shadow.is_same(path) => {
            (mode_of(&old) != mode_of(found)).then_some(Effect::Chmod)
        }
        Some(_) => Some(Effect::Modify),
        None => Some(Effect::Create),
    }
}

fn write(
    shadow: &Shadow,
    difference: &Difference,
    effect: Option<Effect>,
    version: Option<u64>,
) -> Result<(), NotCarried> {
    let written = match (effect, &difference.found) {
        (None, _) => Ok(()),
        (Some(Effect::Chmod), Some(found)) => shadow.copy_metadata_to_tree(&difference.path, found),
        (Some(_), _) => shadow.copy_to_tree(difference, version),
    };
    written.map_err(|error| match error {
        Error::Raced(_) => NotCarried::Conflict,
        error => NotCarried::Failed(error.to_string()),
    })
}
