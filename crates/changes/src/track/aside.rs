//! Puts old versions that undo will not restore where a person can get at them.
//!
//! Those of by-products, such as logs and rebuilt output, have a folder of their own. Nearly every
//! build replaces some, so they bring no warning and don't keep the job from being cleaned up.

use std::path::{Path, PathBuf};

use reasonix_base::folders;

use super::ledger::Ledger;
use crate::copy::shadow::Shadow;
use crate::copy::shadow::backup::Replaced;
use crate::error::Result;
use crate::note::{Naming, Note};
use crate::path::RelPath;
use crate::restore::set_aside;
use crate::store::Change;
use crate::store::node::as_file;

pub(super) fn earlier_in(log_dir: &Path) -> PathBuf {
    log_dir.join("earlier")
}

impl Ledger {
    /// The originals of a private copy's files are in the project, and need no keeping.
    pub(super) fn set_aside(&self, change: &Change) -> Result<Option<Note>> {
        let Some(old) = change.old_contents().filter(|_| !self.tree.is_copy()) else {
            return Ok(None);
        };
        let (dir, note) = self.place_aside(change.is_regenerable());
        set_aside(&dir, &change.path, old).map(|()| Some(note))
    }

    /// Gives up a change that may be someone else's: its old version is set aside, and `why` names it.
    pub(super) fn disown(&self, change: &Change, why: Option<Naming>) -> Result<Vec<Note>> {
        let is_work = as_file(&change.before).is_some() && !change.is_regenerable();
        let why = why.filter(|_| is_work).map(|note| note(change.path.clone().into()));
        Ok(why.into_iter().chain(self.set_aside(change)?).collect())
    }

    /// Sets aside the old versions that `copy` has of files which were replaced unseen, smallest first.
    pub(super) fn keep_from(
        &mut self,
        copy: &Shadow,
        mut files: Vec<Replaced>,
    ) -> Result<Vec<Note>> {
        files.sort_by_key(|it| it.old_len);
        let mut notes = Vec::new();
        for Replaced { path, old_len, is_by_product } in files {
            if is_by_product {
                let kept = old_len.and_then(|len| self.keep_by_product(copy, &path, len));
                notes.push(kept.unwrap_or_else(|| Note::UnkeptOutput(path.into())));
                continue;
            }
            let Some(len) = old_len else {
                notes.push(Note::Unkept(path.into()));
                continue;
            };
            let (dir, note) = self.place_aside(false);
            copy.copy_out(&path, &dir)?;
            *self.aside_bytes.entry(path.clone()).or_default() += len;
            // One commit changes several files in `.git`, which would crowd out the user's own.
            let repository = path.ancestors().find(|dir| folders::is_repository(dir.name()));
            notes.extend([note, Note::Unattributed(repository.unwrap_or(path).into())]);
        }
        Ok(notes)
    }

    /// By-products have half a budget of their own, so that rebuilds never stop a job.
    fn keep_by_product(&mut self, copy: &Shadow, path: &RelPath, len: u64) -> Option<Note> {
        let spent = self.by_product_bytes + if copy.can_clone { 0 } else { len };
        let (dir, note) = self.place_aside(true);
        (spent <= self.budget_bytes / 2).then(|| copy.copy_out(path, &dir))?.ok()?;
        self.by_product_bytes = spent;
        Some(note)
    }

    /// The current step's folder, and the note that tells of it.
    fn place_aside(&self, is_by_product: bool) -> (PathBuf, Note) {
        let step = format!("{:016x}", self.step_id);
        if is_by_product {
            let all = self.dir.join("by-products");
            return (all.join(step), Note::ByProductsAside(all.display().to_string()));
        }
        let dir = earlier_in(&self.dir).join(step);
        (dir.clone(), Note::SetAside(dir.display().to_string()))
    }
}
