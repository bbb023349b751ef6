//! What a person should know about a job's changes, beyond their list.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::net_changes::Folded;
use crate::path::RelPath;
use crate::store::record::Fact;
use crate::store::{Change, FolderKind};

const MAX_NAMES: usize = 5;

/// Something that is not listed as a change, or that undo or apply does not cover. It is shown as a
/// sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// After a crash: someone else may have made these changes.
    Uncertain(Names),
    /// Ignored files that commands changed. Undo restores them.
    IgnoredEdits(Names),
    /// Tools' folders in which the job deleted files. Undo restores them.
    Emptied(Names),
    /// Someone changed the job's own lines between two of its steps.
    Reworked(Names),
    Unkept(Names),
    /// Files that a check overwrote or deleted. Undo restores them.
    DestroyedByCheck(Names),
    /// The same in a private copy, or where the new version may be the user's own.
    ChangedByCheck(Names),
    ChangedAfterDeath(Names),
    Unattributed(Names),
    /// A folder with the old versions of files that undo does not restore.
    SetAside(String),
    Installed(Names),
    InstalledInCopy(Names),
    /// Tools' folders in which other writes stay.
    Built(Names),
    /// Folders that a private copy only shows, and in which its job wrote.
    NotApplied(Names),
    Refused(String),
    Unmeasured,
}

/// The first few of some paths, relative to the tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    pub first: Vec<String>,
    pub more: usize,
}

impl Note {
    /// Whether it is worth saying only to someone who undoes the job.
    pub fn is_only_for_undo(&self) -> bool {
        matches!(self, Self::Built(_))
    }
}

impl fmt::Display for Names {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.first.join(", "))?;
        if self.more == 0 { Ok(()) } else { write!(out, " and {} more", self.more) }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uncertain(it) => {
                write!(out, "{it}: changed during a command, but perhaps not by it.")
            }
            Self::IgnoredEdits(it) => {
                write!(out, "Commands also changed these ignored files: {it}.")
            }
            Self::Emptied(it) => {
                write!(out, "The job also deleted files in {it}. Undo brings them back.")
            }
            Self::Reworked(it) => write!(
                out,
                "Something else changed the job's work in {it} between two steps; undo keeps that version."
            ),
            Self::Unkept(it) => {
                write!(out, "Undo does not cover these, which changed but could not be kept: {it}.")
            }
            Self::DestroyedByCheck(it) => {
                write!(out, "verify overwrote or deleted these files, which undo restores: {it}.")
            }
            Self::ChangedByCheck(it) => {
                write!(out, "verify overwrote or deleted these files: {it}.")
            }
            Self::ChangedAfterDeath(it) => write!(
                out,
                "Undo does not cover files that changed again after the worker died: {it}."
            ),
            Self::Unattributed(it) => write!(
                out,
                "These files changed while a command ran, and we cannot tell whether it changed them, so undo leaves those changes: {it}."
            ),
            Self::SetAside(dir) => {
                write!(out, "Earlier versions of files that undo does not cover are in {dir}.")
            }
            Self::Installed(it) => write!(
                out,
                "The job installed or removed packages in {it}. That install stays after an undo."
            ),
            Self::InstalledInCopy(it) => write!(
                out,
                "The job installed packages in {it}, in its private copy only. The install must be repeated after apply."
            ),
            Self::Built(it) => write!(out, "What the job's commands or tests wrote in {it} stays."),
            Self::NotApplied(it) => write!(
                out,
                "What the job's commands wrote in {it} is not applied: its private copy only showed that folder."
            ),
            Self::Refused(cause) => write!(
                out,
                "A command's write was refused, as undo could not keep the old bytes: {cause}."
            ),
            Self::Unmeasured => {
                out.write_str("Undo does not cover the command during which the worker died.")
            }
        }
    }
}

/// The notes on some steps, the gravest first.
pub(crate) fn notes(Folded { nets, facts }: &Folded) -> Vec<Note> {
    let changes = || nets.iter().map(|net| &net.change);
    // If the job went on to change a file that a check had, undo goes back to before both.
    let is_open = |path: &&RelPath| nets.binary_search_by(|net| net.change.path.cmp(path)).is_err();
    let from_facts = |note, pick: &dyn Fn(&Fact) -> Option<&RelPath>| {
        naming(note, facts.iter().filter_map(pick))
    };
    let from_changes = |note, pick: &dyn Fn(&Change) -> bool| {
        naming(
            note,
            changes()
                .filter(|it| pick(it))
                .map(|it| it.folder.as_ref().map_or(&it.path, |it| &it.path)),
        )
    };
    let is_installed = |dir: &RelPath| {
        facts.iter().any(|it| matches!(it, Fact::Installed { folder, .. } if folder.is_within(dir)))
    };
    let is_carried =
        |dir: &RelPath| changes().any(|it| it.folder.as_ref().is_some_and(|it| it.path == *dir));
    let is_file_change = |it: &Change| it.blobs().next().is_some();

    let mut notes: Vec<Note> = Vec::new();
    notes.extend(facts.contains(&Fact::Unmeasured).then_some(Note::Unmeasured));
    notes.extend(facts.iter().find_map(|it| match it {
        Fact::Refused { cause } => Some(Note::Refused(cause.clone())),
        _ => None,
    }));
    notes.extend(from_facts(Note::Unkept, &|it| match it {
        Fact::Unkept(path) => Some(path),
        _ => None,
    }));
    notes.extend(from_changes(Note::DestroyedByCheck, &|it| it.by_check));
    notes.extend(from_facts(Note::ChangedByCheck, &|it| match it {
        Fact::ChangedByCheck(path) => Some(path).filter(is_open),
        _ => None,
    }));
    notes.extend(from_facts(Note::ChangedAfterDeath, &|it| match it {
        Fact::ChangedAfterDeath(path) => Some(path),
        _ => None,
    }));
    notes.extend(from_facts(Note::Unattributed, &|it| match it {
        Fact::Unattributed(path) => Some(path),
        _ => None,
    }));
    let dirs = facts.iter().filter_map(|it| match it {
        Fact::SetAside { path, dir }
            if is_open(&path) || !facts.contains(&Fact::ChangedByCheck(path.clone())) =>
        {
            Some(Path::new(dir))
        }
        _ => None,
    });
    let mut dirs: BTreeSet<_> = dirs.collect();
    // Each step has a folder of its own, and one note on their parent is enough.
    if dirs.len() > 1 {
        dirs = dirs.iter().filter_map(|dir| dir.parent()).collect();
    }
    notes.extend(dirs.iter().map(|dir| Note::SetAside(dir.display().to_string())));
    notes.extend(naming(
        Note::Reworked,
        nets.iter().filter(|it| it.is_reworked()).map(|it| &it.change.path),
    ));
    notes.extend(from_changes(Note::Uncertain, &|it| {
        it.uncertain && !it.by_check && is_file_change(it) && !it.is_regenerable()
    }));
    notes.extend(from_changes(Note::IgnoredEdits, &|it| it.is_unlisted_edit() && !it.uncertain));
    notes.extend(from_changes(Note::Emptied, &|it| {
        let is_emptied = it.folder.as_ref().is_some_and(|folder| !is_installed(&folder.path));
        is_emptied && it.after.is_none() && is_file_change(it)
    }));
    for (note, wanted) in
        [(Note::Installed as fn(Names) -> Note, false), (Note::InstalledInCopy, true)]
    {
        notes.extend(from_facts(note, &|it| match it {
            Fact::Installed { folder, in_copy } if *in_copy == wanted => {
                Some(folder).filter(|it| !(*in_copy && is_carried(it)))
            }
            _ => None,
        }));
    }
    for (note, is_shared) in [(Note::NotApplied as fn(Names) -> Note, true), (Note::Built, false)] {
        notes.extend(from_facts(note, &|it| match it {
            Fact::Wrote(folder) if (folder.kind == FolderKind::Shared) == is_shared => {
                Some(&folder.path).filter(|it| !is_installed(it))
            }
            _ => None,
        }));
    }
    notes
}

fn naming<'a>(note: fn(Names) -> Note, paths: impl Iterator<Item = &'a RelPath>) -> Option<Note> {
    let paths: BTreeSet<_> = paths.collect();
    let first: Vec<_> = paths.iter().take(MAX_NAMES).map(ToString::to_string).collect();
    (!first.is_empty()).then(|| note(Names { more: paths.len() - first.len(), first }))
}
