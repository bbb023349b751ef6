//! Decides what to keep of each write that the sandbox reports.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use reasonix_base::Spellings;
use reasonix_sandbox::Write;

use super::in_flight::InFlight;
use super::keep::Effect;
use super::ledger::{Ledger, Looks};
use super::links::Links;
use super::packages::PackageWrites;
use crate::error::Result;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::node::{self, is_real_dir};
use crate::store::record::{Author, Intent};
use crate::store::{Change, FolderKind, ToolFolder};
use crate::tree::Class;

#[derive(Default)]
pub(super) struct Watch {
    /// Whose the writes are: a check's while one runs, and otherwise a command's.
    pub(super) author: Author,
    pub(super) packages: PackageWrites,
    pub(super) links: Links,
    pub(super) in_flight: InFlight,
    /// Kept for one step, and told of each name that its commands make.
    pub(super) spellings: Spellings,
    /// What has been logged about tools' folders.
    told: BTreeSet<Note>,
    /// The keys of the paths that checks wrote in the folders that a private copy carries.
    written_by_checks: HashSet<u64>,
}

impl Watch {
    pub(super) fn before(&mut self, ledger: &mut Ledger, write: Write) -> Result<()> {
        let tree = ledger.tree.clone();
        let listed = |path: &Path| RelPath::from_path(&self.spellings.respell(&tree.root, path));
        match write {
            Write::Create(path) => {
                let path = listed(path);
                self.spellings.note_new(&path.under(&tree.root));
                self.touch(ledger, &path, Effect::Create)
            }
            Write::Remove(path) => self.touch(ledger, &listed(path), Effect::Remove),
            Write::Modify(path) => self.alter(ledger, listed(path), Effect::Modify),
            Write::Chmod(path) => self.alter(ledger, listed(path), Effect::Chmod),
            Write::Rename { from, to } => {
                let (from, found) = (from.map(listed), to.map(listed));
                let name = to.and_then(Path::file_name).unwrap_or_default().as_encoded_bytes();
                let to = found.as_ref().and_then(RelPath::parent).map(|dir| dir.join(name));
                if found == to {
                    self.rename(ledger, from, to.clone())?;
                    to.iter().for_each(|to| self.spellings.note_new(&to.under(&tree.root)));
                    return Ok(());
                }
                // The destination is there under another spelling. Which of the two a rename leaves
                // is up to the disk, so both are followed, and its folder is listed again.
                if found != from {
                    self.rename(ledger, from.clone(), found)?;
                }
                self.rename(ledger, from, to)?;
                self.spellings = Spellings::default();
                Ok(())
            }
        }
    }

    /// A write to the file itself reaches all its names.
    fn alter(&mut self, ledger: &mut Ledger, path: RelPath, effect: Effect) -> Result<()> {
        // An unpacker sets the mode of each file that it has just made, which needs no new intent.
        match ledger.pending.get_mut(&path).filter(|_| effect == Effect::Chmod) {
            Some(open) if open.intent.change.before.is_none() && open.intent.by == self.author => {
                ledger.counter += 1;
                open.looks = Looks { write: ledger.counter, ..Looks::default() };
                self.in_flight.note(&path);
            }
            _ => self.touch(ledger, &path, effect)?,
        }
        if ledger.pending.contains_key(&path) {
            for name in self.links.other_names(ledger, &path) {
                self.touch(ledger, &name, effect)?;
            }
        }
        Ok(())
    }

    fn rename(
        &mut self,
        ledger: &mut Ledger,
        from: Option<RelPath>,
        to: Option<RelPath>,
    ) -> Result<()> {
        let tree = ledger.tree.clone();
        let is_dir = from.as_ref().is_some_and(|from| is_real_dir(&tree.place_of(from)));
        let mut is_tools_own = |path: &Option<RelPath>| {
            path.as_ref().is_some_and(|path| match ledger.classifier.of(path, is_dir) {
                Class::InFolder(folder) => {
                    !matches!(folder.kind, FolderKind::Output | FolderKind::Repository)
                        && !ledger.carries(&folder)
                }
                class => class == Class::Outside,
            })
        };
        let members = match &from {
            Some(dir) if is_dir && !(is_tools_own(&from) && is_tools_own(&to)) => {
                tree.descendants(dir)?
            }
            _ => Vec::new(),
        };
        let has = |this: &Self, path: &RelPath| {
            tree.has(path) && path.as_listed(&tree.root, &this.spellings) == *path
        };
        // The destination goes first: a rename inside a tool's folder is a write, not a deletion.
        if let Some(to) = &to {
            let effect = if has(self, to) { Effect::Remove } else { Effect::Create };
            // No rename replaces a directory with files in it, so those are not newcomers.
            let is_filled =
                || node::children(tree.layer_of(to), to).is_ok_and(|inside| !inside.is_empty());
            let is_unknown = from.is_none() && !(is_real_dir(&tree.place_of(to)) && is_filled());
            let arrival = if is_unknown { Arrival::FromOutside } else { Arrival::FromInside };
            self.write(ledger, to, effect, arrival)?;
        }
        let Some(from) = &from else { return Ok(()) };
        for member in &members {
            self.touch(ledger, member, Effect::Move)?;
            if let Some(moved) = to.as_ref().map(|to| member.moved(from, to)) {
                // When two directories are exchanged, something may be there already.
                let is_taken = has(self, &moved);
                self.touch(ledger, &moved, if is_taken { Effect::Move } else { Effect::Create })?;
            }
        }
        self.touch(ledger, from, Effect::Move)
    }

    pub(super) fn touch(
        &mut self,
        ledger: &mut Ledger,
        path: &RelPath,
        effect: Effect,
    ) -> Result<()> {
        self.write(ledger, path, effect, Arrival::None)
    }

    fn write(
        &mut self,
        ledger: &mut Ledger,
        path: &RelPath,
        effect: Effect,
        arrival: Arrival,
    ) -> Result<()> {
        if path.is_root() {
            return Ok(());
        }
        if !ledger.arrivals.is_empty()
            && let Some(dir) =
                path.ancestors().chain([path.clone()]).find(|it| ledger.arrivals.contains(it))
        {
            ledger.take_in(&dir)?;
        }
        if effect == Effect::Create {
            ledger.classifier.note_made(path);
        }
        ledger.classifier.note_write(path);
        self.links.note_name(path);
        self.in_flight.note(path);
        let is_dir = effect != Effect::Create && is_real_dir(&path.under(ledger.old_layer(path)));
        let class = ledger.classifier.of(path, is_dir);
        let is_cache = matches!(&class, Class::InFolder(it) if it.kind == FolderKind::Cache);
        let is_deletion =
            matches!(effect, Effect::Remove | Effect::Move) && arrival == Arrival::None;
        if self.author != Author::Check && !is_cache && !is_deletion {
            self.packages.note(&ledger.tree, path, effect);
        }

        let mut intent = Intent {
            change: Change::new(path.clone(), None, None),
            by: self.author,
            arrives: arrival == Arrival::FromOutside,
            ..Intent::default()
        };
        let known = ledger.known(path).filter(|known| known.folder.is_none());
        match (known, class) {
            (_, Class::Outside) => return Ok(()),
            (Some(known), _) => intent.change.ignored = known.ignored || known.quiet,
            (None, Class::Source) => {}
            (None, Class::Ignored) => intent.change.ignored = true,
            (None, Class::InFolder(folder)) => {
                (intent.change.quiet, intent.change.folder) = (true, Some((*folder).clone()));
                if ledger.carries(&folder) {
                    return self.carry(ledger, &folder, intent, effect);
                }
                if folder.kind != FolderKind::Repository {
                    return self.write_in(ledger, &folder, intent, effect, is_deletion);
                }
            }
        }
        ledger.intend(intent, effect)
    }

    /// No write is refused for the sake of landing it, but half an install must not land.
    fn carry(
        &mut self,
        ledger: &mut Ledger,
        folder: &ToolFolder,
        intent: Intent,
        effect: Effect,
    ) -> Result<()> {
        let (key, lost) = (intent.change.path.key(), folder.written());
        if self.author == Author::Check {
            self.written_by_checks.insert(key);
        } else if !self.told.contains(&lost)
            && ledger.carry(intent, effect, self.written_by_checks.contains(&key)).is_err()
        {
            self.tell_once(ledger, lost)?;
            self.tell_once(ledger, Note::Unkept(folder.path.clone().into()))?;
        }
        Ok(())
    }

    /// In a tool's folder only deletions are kept, unless it is one like `out` or `tmp`, where people
    /// keep files too. No write there is refused for the sake of a copy.
    fn write_in(
        &mut self,
        ledger: &mut Ledger,
        folder: &ToolFolder,
        intent: Intent,
        effect: Effect,
        is_deletion: bool,
    ) -> Result<()> {
        let path = &intent.change.path;
        // A new file may take the place of an old one or, during an unwatched check, be the user's.
        if ledger.old_root.is_some() || ledger.pending.contains_key(path) {
            ledger.classifier.forget_made(path);
        }
        let is_old = effect != Effect::Create && !ledger.classifier.is_made(path);
        let is_worth_keeping = match folder.kind {
            FolderKind::Cache => return Ok(()),
            _ if ledger.tree.is_shared(path) => false,
            FolderKind::Output => {
                is_old || ledger.pending.contains_key(path) || ledger.history.has_written(path)
            }
            _ if self.author == Author::Check => false,
            // Once its tool has written there, what was deleted would not fit with the rest.
            _ => is_old && is_deletion && !self.told.contains(&folder.written()),
        };
        let note = if !is_worth_keeping {
            folder.written()
        } else if ledger.intend(intent, effect).is_err() {
            self.tell_once(ledger, folder.written())?;
            Note::UnkeptOutput(folder.path.clone().into())
        } else {
            return Ok(());
        };
        self.tell_once(ledger, note)
    }

    fn tell_once(&mut self, ledger: &mut Ledger, note: Note) -> Result<()> {
        if !self.told.contains(&note) {
            ledger.note(vec![note.clone()])?;
            self.told.insert(note);
        }
        Ok(())
    }
}

/// Whether a path is the destination of a rename.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    None,
    FromInside,
    FromOutside,
}
