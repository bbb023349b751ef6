//! Keeps the old versions of files that a command may have overwritten in the project unseen.
//!
//! Without a watch, two kinds of command can write there: a check, and a command that has no sandbox
//! to hold it in the shadow. If we cannot find out whether the command or the user changed a file,
//! undo leaves it, and the shadow's version is put where a person can get at it.

use std::path::Path;

use super::ledger::Ledger;
use crate::copy::shadow::{Shadow, Side};
use crate::error::Result;
use crate::note::Note;
use crate::path::RelPath;
use crate::store::node::now;
use crate::store::record::{Begin, Record, ShadowAtStart, Step};
use crate::store::{Change, unique};
use crate::tree::Class;

impl Ledger {
    /// Logs that such a command begins. `shadow` matches the project.
    pub(super) fn begin_unseen(&mut self, shadow: &Shadow) -> Result<()> {
        let (id, root) = (unique(), shadow.root.display().to_string());
        let shadow = Some(ShadowAtStart { root, at: now(), linked: shadow.linked().collect() });
        self.be_present()?;
        self.log.append(&Record::Begin(Begin { id, shadow }))?;
        self.unseen = Some(id);
        Ok(())
    }

    /// Logs that all which the command did in the project is accounted for.
    pub(super) fn end_unseen(&mut self, notes: Vec<Note>) -> Result<()> {
        let Some(id) = self.unseen else { return Ok(()) };
        self.commit(Step { id, notes, ..Step::default() }, Vec::new(), &[])?;
        self.unseen = None;
        Ok(())
    }

    /// Sets aside the shadow's version of those `paths` at which the project has another.
    pub(super) fn keep_from(&mut self, shadow: &Shadow, paths: Vec<RelPath>) -> Result<Vec<Note>> {
        let (dir, mut notes) = (self.aside_dir(), Vec::new());
        for path in paths {
            if !self.may_be_users(&path) || shadow.is_same(&path) {
                continue;
            }
            // A running app may rewrite its database during every command. Half the budget stays
            // for what the job is known to overwrite.
            let len = shadow.metadata(Side::Shadow, &path).map_or(0, |it| it.len());
            if len > (self.budget_bytes / 2).saturating_sub(self.copied_bytes) {
                notes.push(Note::Unkept(path.into()));
                continue;
            }
            shadow.copy_out(&path, &dir)?;
            self.copied_bytes += len;
            notes.push(Note::Unattributed(path.clone().into()));
            notes.push(Note::SetAside(dir.display().to_string()));
        }
        Ok(notes)
    }

    /// Accounts for a command during which the worker died. Returns what to log of it.
    pub(super) fn recover_unseen(&mut self, start: &ShadowAtStart) -> Result<Vec<Note>> {
        // These were logged after the command, but who made them had not yet been found out.
        let mut notes = Vec::new();
        for change in self.pending.values().map(|open| &open.intent.change) {
            notes.extend(self.disown(change, Some(Note::Unattributed))?);
        }
        let root = Path::new(&start.root);
        if root.is_dir() && self.tree.root.is_dir() {
            let shadow = Shadow::left_behind(self.tree.clone(), root);
            let mut paths = shadow.files_unwritten_since(start.at)?;
            paths.retain(|it| !self.pending.contains_key(it) && !start.linked.contains(it));
            notes.extend(self.keep_from(&shadow, paths)?);
            let gone = start.linked.iter().filter(|it| shadow.metadata(Side::Tree, it).is_none());
            notes.extend(gone.map(|path| Note::Unkept(path.clone().into())));
        } else {
            notes.push(Note::Unmeasured);
        }
        Ok(notes)
    }

    /// Whether the file at `path` is one that no build or test run would regenerate.
    fn may_be_users(&mut self, path: &RelPath) -> bool {
        match self.classifier.of(path, false) {
            Class::Source => true,
            Class::Ignored => !Change::new(path.clone(), None, None).is_artifact(),
            Class::InFolder(_) | Class::Outside => false,
        }
    }
}
