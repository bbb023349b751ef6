//! What a job installs or builds in a private copy is logged, so that it lands with the job.
//!
//! In the project such writes simply stay. In a copy they would be lost, and the project would get
//! a `package.json` without its package.

use super::keep::Effect;
use super::ledger::Ledger;
use crate::error::Result;
use crate::store::node::{self, nanos};
use crate::store::record::Intent;
use crate::store::{Blob, FolderKind, Node, ToolFolder};

impl Ledger {
    /// Whether writes in `folder` are logged. Those that a tool brings up to date whenever it runs are
    /// left out, as they are large: a compiler's `target`, or the environments of tox.
    pub(super) fn carries(&self, folder: &ToolFolder) -> bool {
        self.tree.is_copy()
            && !matches!(folder.path.name(), b".tox" | b".nox")
            && matches!(
                folder.kind,
                FolderKind::Dependencies | FolderKind::Output | FolderKind::Shared
            )
    }

    /// Logs that a path in such a folder may change. What a check wrote there never lands, so
    /// after one the change starts from the job's last version, or else from the project's.
    pub(super) fn carry(
        &mut self,
        mut intent: Intent,
        effect: Effect,
        is_checks: bool,
    ) -> Result<()> {
        let path = intent.change.path.clone();
        if self.pending.get(&path).is_some_and(|open| open.intent.arrives || !intent.arrives) {
            return self.intend(intent, effect);
        }
        self.settle(vec![path.clone()])?;
        let tree = self.tree.clone();
        let layer = &if is_checks { &tree.project } else { self.old_layer(&path) }.to_owned();
        intent.change.before = match self.history.get(&path) {
            Some(own) => own.after.clone(),
            None if effect == Effect::Create && !is_checks => None,
            None if !node::is_reachable(layer, &path) => None,
            None => {
                let place = path.under(layer);
                let modified = place.symlink_metadata().and_then(|it| it.modified());
                intent.change.dated = modified.ok().map(nanos);
                Node::read(&place, |contents| match tree.contents_in_project(&place) {
                    Some(bytes) => self.pack.keep(&Blob::holding(bytes)),
                    None => Ok(self.keep(&intent, contents, false)?.0),
                })?
            }
        };
        self.reopen(intent)
    }
}
