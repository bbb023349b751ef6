//! Keeps the old versions of files that a command may have overwritten in the project unseen.
//!
//! Without a watch, two kinds of command can write there: a check, and a command that has no sandbox
//! to hold it in its copy. If we cannot find out whether the command or the user changed a file,
//! undo leaves it, and its old version is put where a person can get at it.

use std::sync::Arc;

use super::ledger::Ledger;
use crate::copy::shadow::backup::Allowance;
use crate::copy::shadow::{Shadow, Side};
use crate::error::Result;
use crate::note::Note;
use crate::store::node::now;
use crate::store::record::{Begin, CopyAtStart, Record, Step};
use crate::store::unique;
use crate::tree::Tree;

impl Ledger {
    /// All that is replaced is set aside, whatever its size. It is the next command that is refused.
    pub(super) fn allowance(&self) -> Allowance {
        Allowance { budget: self.budget_bytes, spent: self.aside_bytes.clone() }
    }

    /// Logs that such a command begins, and which copies have the project's old bytes.
    pub(super) fn begin_unseen(
        &mut self,
        shadow: Option<&Shadow>,
        backup: Option<&Shadow>,
    ) -> Result<()> {
        let start = |copy: &Shadow, paths| CopyAtStart { root: copy.root.clone(), paths };
        let shadow = shadow.map(|it| start(it, it.linked().collect()));
        let backup = backup.map(|it| start(it, it.covered().to_vec()));
        let id = unique();
        self.be_present()?;
        self.log.append(&Record::Begin(Begin { id, at: now(), shadow, backup }))?;
        self.unseen = Some(id);
        Ok(())
    }

    /// Sets aside what was replaced where `backup` covers it, and logs that all which the command
    /// did in the project is accounted for.
    pub(super) fn end_unseen(&mut self, backup: Option<&Shadow>) -> Result<()> {
        let Some(id) = self.unseen else { return Ok(()) };
        let notes = backup.map(|it| self.keep_from(it, it.replaced()?)).transpose()?;
        let step = Step { id, notes: notes.unwrap_or_default(), ..Step::default() };
        self.commit(step, Vec::new(), &[])?;
        self.unseen = None;
        Ok(())
    }

    /// Accounts for a command during which the worker died, at about `last_seen`.
    pub(super) fn recover_unseen(
        &mut self,
        Begin { id, at, shadow, backup }: Begin,
        project: Arc<Tree>,
        last_seen: u64,
    ) -> Result<()> {
        let mut copies = shadow.iter().chain(&backup).peekable();
        let is_measurable = copies.peek().is_some() && copies.all(|it| it.root.is_dir());
        let (mut notes, mut settled) = (Vec::new(), Vec::new());
        notes.extend((!is_measurable).then_some(Note::Unmeasured));
        let mut backed_up = Vec::new();
        if let Some(CopyAtStart { root, paths }) = backup.filter(|it| it.root.is_dir()) {
            let backup = Shadow::left_behind(project.clone(), root, Some(paths));
            let replaced = backup.replaced_since(at)?;
            backed_up.extend(replaced.iter().map(|it| it.path.clone()));
            notes.extend(self.keep_from(&backup, replaced)?);
        }
        if let Some(CopyAtStart { root, paths: linked }) = shadow {
            // These were logged after the check, but who made them had not yet been found out.
            for (path, open) in &self.pending {
                notes.extend(self.disown(&open.intent.change, Some(Note::Unattributed))?);
                settled.push(path.clone());
            }
            let shadow = Shadow::left_behind(project, root, None);
            if shadow.root.is_dir() {
                let mut replaced = shadow.replaced_since(at)?;
                replaced.retain(|it| {
                    !self.pending.contains_key(&it.path) && !linked.contains(&it.path)
                });
                notes.extend(self.keep_from(&shadow, replaced)?);
            }
            let gone = linked.into_iter().filter(|it| shadow.metadata(Side::Tree, it).is_none());
            let lost = gone.filter(|gone| !backed_up.iter().any(|it| it.is_within(gone)));
            notes.extend(lost.map(|path| Note::Unkept(path.into())));
        }
        self.commit(Step { id, at: last_seen, notes, ..Step::default() }, Vec::new(), &settled)
    }
}
