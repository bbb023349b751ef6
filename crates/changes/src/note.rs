//! What a person should know about a job's changes, beyond their list.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::path::Path;

use derive_more::Display;
use reasonix_base::Few;
use serde::{Deserialize, Serialize};

use crate::net_changes::{Folded, Net};
use crate::path::RelPath;

const MAX_PATHS: usize = 5;

/// Relative to the tree.
type Paths = Few<RelPath>;
/// A kind of note that names paths.
pub(crate) type Naming = fn(Paths) -> Note;

/// Something that is not listed as a change, or that undo or apply does not cover. A job's log has
/// one for each path, and a result one of each kind. The gravest kinds come first.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    #[display("Undo does not cover the command during which the worker died.")]
    Unmeasured,
    #[display("A command's write was refused, as undo could not keep the old bytes: {_0}.")]
    Refused(String),
    #[display("Undo does not cover these, which changed but could not be kept: {_0}.")]
    Unkept(Paths),
    /// Output or packages, where no write is refused for the sake of a copy.
    #[display(
        "Not all old versions could be kept of {_0}. If they are large, raise undo_budget_mb."
    )]
    UnkeptOutput(Paths),
    #[display("verify overwrote or deleted these files, which undo restores: {_0}.")]
    DestroyedByCheck(Paths),
    /// In a private copy, or where the new version may be the user's own.
    #[display("verify overwrote or deleted these files: {_0}.")]
    ChangedByCheck(Paths),
    #[display("Undo does not cover files that changed again after the worker died: {_0}.")]
    ChangedAfterDeath(Paths),
    #[display(
        "These files changed while a command ran, and we cannot tell whether it changed them, so \
         undo leaves those changes: {_0}."
    )]
    Unattributed(Paths),
    #[display("Earlier versions of files that undo does not cover are in {_0}.")]
    SetAside(String),
    #[display(
        "Something else changed the job's work in {_0} between two steps; undo keeps that version."
    )]
    Reworked(Paths),
    /// Found after a crash.
    #[display("{_0}: changed during a command, but perhaps not by it.")]
    Uncertain(Paths),
    #[display(
        "verify ran in a copy of the project, so that it could not change {_0}, which is too large \
         to keep for undo. To let it, raise undo_budget_mb or add it to `replaceable`."
    )]
    CheckedInShadow(Paths),
    /// Undo restores them.
    #[display("Commands also changed these ignored files: {_0}.")]
    IgnoredEdits(Paths),
    #[display("The job also deleted files in {_0}. Undo brings them back.")]
    Emptied(Paths),
    #[display("The job installed or removed packages in {_0}. That install stays after an undo.")]
    Installed(Paths),
    #[display(
        "The job installed packages in {_0}, in its private copy only. The install must be \
         repeated after apply."
    )]
    InstalledInCopy(Paths),
    #[display(
        "What the job's commands wrote in {_0} is not applied: its private copy only showed that \
         folder."
    )]
    NotApplied(Paths),
    /// Tools' folders, in which the old bytes were not kept.
    #[display("What the job's commands or tests wrote in {_0} stays.")]
    Built(Paths),
    #[display(
        "Output and logs that were rewritten stay as they are. Earlier versions are in {_0}."
    )]
    ByProductsAside(String),
}

impl Note {
    /// Whether it is worth saying only to someone who undoes the job.
    pub fn is_only_for_undo(&self) -> bool {
        matches!(self, Self::Built(_) | Self::ByProductsAside(_))
    }

    fn paths_mut(&mut self) -> Option<&mut Paths> {
        match self {
            Self::Unmeasured | Self::Refused(_) | Self::SetAside(_) | Self::ByProductsAside(_) => {
                None
            }
            Self::Unkept(paths)
            | Self::UnkeptOutput(paths)
            | Self::DestroyedByCheck(paths)
            | Self::ChangedByCheck(paths)
            | Self::ChangedAfterDeath(paths)
            | Self::Unattributed(paths)
            | Self::Reworked(paths)
            | Self::Uncertain(paths)
            | Self::CheckedInShadow(paths)
            | Self::IgnoredEdits(paths)
            | Self::Emptied(paths)
            | Self::Installed(paths)
            | Self::InstalledInCopy(paths)
            | Self::NotApplied(paths)
            | Self::Built(paths) => Some(paths),
        }
    }

    /// Takes in a later note of the same kind, and returns whether it could.
    fn absorb(&mut self, later: &mut Self) -> bool {
        let names_folder = matches!(self, Self::SetAside(_) | Self::ByProductsAside(_));
        if discriminant(self) != discriminant(later) || names_folder {
            return false;
        }
        if let Some((ours, theirs)) = self.paths_mut().zip(later.paths_mut()) {
            let all = Few::of(ours.first.drain(..).chain(theirs.first.drain(..)), MAX_PATHS);
            *ours = Few { more: ours.more + all.more, ..all };
        }
        true
    }
}

/// The logged notes that still hold, and those that follow from the net changes.
pub(crate) fn summary(Folded { nets, notes: logged, .. }: &Folded) -> Vec<Note> {
    let installed = logged.iter().flat_map(|note| match note {
        Note::Installed(folders) | Note::InstalledInCopy(folders) => &folders.first[..],
        _ => &[],
    });
    let installed: Vec<_> = installed.collect();
    let has_install = |dir: &RelPath| installed.iter().any(|folder| folder.is_within(dir));
    let is_changed = |path: &RelPath| nets.binary_search_by(|it| it.change.path.cmp(path)).is_ok();
    let is_carried = |dir: &RelPath| {
        nets.iter().any(|net| net.change.folder.as_ref().is_some_and(|it| it.path == *dir))
    };
    let still_holds = |note: &Note| match note {
        // If the job went on to change a file that a check had, undo goes back to before both.
        Note::ChangedByCheck(paths) => !paths.first.iter().any(is_changed),
        Note::InstalledInCopy(folders) => !folders.first.iter().any(is_carried),
        // The note on the install says more.
        Note::Built(folders) | Note::NotApplied(folders) | Note::Emptied(folders) => {
            !folders.first.iter().any(has_install)
        }
        _ => true,
    };
    // Each step sets files aside in a folder of its own, and one note on their parent is enough.
    let has_many_dirs = logged.iter().filter(|it| matches!(it, Note::SetAside(_))).count() > 1;
    let widened = logged.iter().map(|note| match note {
        Note::SetAside(dir) if has_many_dirs => {
            Note::SetAside(Path::new(dir).parent().unwrap_or(dir.as_ref()).display().to_string())
        }
        note => note.clone(),
    });
    let all: BTreeSet<_> =
        widened.chain(nets.iter().flat_map(on_net)).filter(still_holds).collect();
    let mut notes = Vec::from_iter(all);
    notes.dedup_by(|later, first| first.absorb(later));
    notes
}

fn on_net(net: &Net) -> impl Iterator<Item = Note> {
    let change = &net.change;
    let is_of_file = change.blobs().next().is_some();
    let is_uncertain = change.uncertain && !change.by_check && !change.is_regenerable();
    let kinds: [(bool, Naming); 5] = [
        (change.by_check && !change.is_regenerable(), Note::DestroyedByCheck),
        (net.is_reworked(), Note::Reworked),
        (is_of_file && is_uncertain, Note::Uncertain),
        (change.is_unlisted_edit() && !change.uncertain, Note::IgnoredEdits),
        (is_of_file && change.folder.is_some() && change.after.is_none(), Note::Emptied),
    ];
    let path = change.folder.as_ref().map_or(&change.path, |folder| &folder.path);
    kinds.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note(path.clone().into()))
}
