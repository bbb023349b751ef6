//! Keeps what is at a path before the job changes it.

use std::io::ErrorKind;

use super::ledger::{Ledger, Looks, Pending};
use crate::diff;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::store::node::{self, has_other_names};
use crate::store::record::{Author, Intent, Record};
use crate::store::{Blob, Contents, FolderKind, Node, Pack};

/// What a write is about to do to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    /// Nothing is there yet.
    Create,
    /// The file's bytes may change.
    Modify,
    Chmod,
    /// It is deleted, or something else takes its place.
    Remove,
    /// It lives on under another name, where it may change.
    Move,
}

impl Ledger {
    /// Keeps what is at the path of `intent`, and logs that it may change. After an error, the
    /// write must not happen.
    pub(super) fn intend(&mut self, mut intent: Intent, effect: Effect) -> Result<()> {
        let path = intent.change.path.clone();
        let place = path.under(self.old_root.as_ref().unwrap_or(&self.tree.root));
        let metadata = if effect == Effect::Create { None } else { place.symlink_metadata().ok() };
        self.counter += 1;
        let looks = Looks { write: self.counter, ..Looks::default() };
        if self.pending.get(&path).is_some_and(|open| open.is_outgrown_by(&intent, effect)) {
            self.settle(vec![path.clone()])?;
        }
        if let Some(open) = self.pending.get_mut(&path) {
            open.looks = looks;
            open.intent.change.in_place &= matches!(effect, Effect::Modify | Effect::Chmod);
            return open.detach(&self.pack);
        }

        intent.number = self.counter;
        intent.mode_only = effect == Effect::Chmod;
        if intent.by == Author::Check && self.history.has_changed(&path) {
            // What is verified must be what the diff shows, so a formatter's edit is the job's.
            intent.by = Author::Command;
        }
        let mut is_linked = false;
        if let Some(metadata) = &metadata {
            let has_other_names = has_other_names(metadata);
            let may_link = effect == Effect::Remove && !has_other_names;
            let change = &mut intent.change;
            change.in_place = has_other_names && matches!(effect, Effect::Modify | Effect::Chmod);
            if change.ignored || change.quiet {
                change.dated = metadata.modified().ok().map(node::nanos);
            }
            let shadow = self.old_root.as_ref();
            let relocated = shadow.and_then(|root| self.tree.contents_moved_from(root, &place));
            let read = Node::read(&place, |contents| {
                if let Some(bytes) = relocated {
                    return Ok(Blob::holding(bytes));
                }
                let (blob, linked) = self.keep(&intent, contents, may_link)?;
                is_linked = linked;
                Ok(blob)
            });
            intent.change.before = read.or_else(|error| self.last_known(&path, metadata, error))?;
        }
        self.open(Pending { intent, is_linked, looks })
    }

    /// Logs an intent whose `before` is filled in.
    pub(super) fn reopen(&mut self, mut intent: Intent) -> Result<()> {
        self.counter += 1;
        intent.number = self.counter;
        let looks = Looks { write: self.counter, ..Looks::default() };
        self.open(Pending { intent, is_linked: false, looks })
    }

    fn open(&mut self, mut pending: Pending) -> Result<()> {
        self.be_present()?;
        // The old bytes may be known from a patch that this job builds on.
        pending.intent.change.relocate(|blob| self.pack.keep(blob))?;
        self.log.append(&Record::Intent(pending.intent.clone()))?;
        self.adopt(pending);
        Ok(())
    }

    /// Takes on an intent that is in the log already.
    pub(super) fn adopt(&mut self, pending: Pending) {
        let Intent { change, arrives, .. } = &pending.intent;
        change.blobs().for_each(|blob| self.history.hold(blob));
        self.arrivals.extend(arrives.then(|| change.path.clone()));
        self.pending.insert(change.path.clone(), pending);
    }

    /// Stores old contents in the cheapest way, and says whether that was a hard link.
    pub(super) fn keep(
        &mut self,
        intent: &Intent,
        contents: Contents,
        may_link: bool,
    ) -> Result<(Blob, bool)> {
        let (path, blob) = (&intent.change.path, &contents.blob);
        let logged = self.history.get(path).and_then(|own| own.after.as_ref()?.blob());
        let logged = logged.filter(|it| *it == blob && !contents.is_large()).cloned();
        let logged = logged.or_else(|| self.copied.get(&blob.id).cloned());
        if let Some(stored) = logged.or_else(|| self.pack.find_large(&contents)) {
            return Ok((stored, false));
        }
        let is_checks_own = intent.by == Author::Check && self.history.is_leftover(path, blob);
        if is_checks_own || (intent.mode_only && blob.len > diff::MAX_BYTES) {
            return Ok((blob.hash_only(), false));
        }
        if may_link && let Some(linked) = self.pack.link(&contents) {
            return Ok((linked, true));
        }
        if let Some(cloned) = self.pack.add_clone(&contents)? {
            return self.pack.sync_large(&cloned).map(|()| (cloned, false));
        }
        // What a tool can make again must leave room for what it cannot.
        let is_optional =
            intent.change.folder.as_ref().is_some_and(|it| it.kind != FolderKind::Repository);
        let budget = if is_optional { self.budget_bytes / 2 } else { self.budget_bytes };
        if blob.len > budget.saturating_sub(self.copied_bytes) {
            return Err(Error::OverBudget { path: path.to_string(), budget: self.budget_bytes });
        }
        let stored = self.pack.add(contents)?;
        self.copied_bytes += stored.len;
        if stored.at == Blob::LARGE {
            self.pack.sync_large(&stored)?;
        } else {
            self.copied.insert(stored.id, stored.clone());
        }
        Ok((stored, false))
    }

    /// Tests make their own files unreadable, and must be able to clear them away again.
    fn last_known(
        &self,
        path: &RelPath,
        metadata: &std::fs::Metadata,
        error: Error,
    ) -> Result<Option<Node>> {
        match self.history.get(path).map(|own| &own.after) {
            Some(Some(Node::File { blob, .. })) if is_denied(&error) => {
                Ok(Some(Node::File { mode: node::mode_of(metadata), blob: blob.clone() }))
            }
            _ if is_denied(&error) && self.classifier.is_made(path) => Ok(None),
            _ => Err(error),
        }
    }
}

impl Pending {
    /// Whether this intent says too little to cover the next write too.
    fn is_outgrown_by(&self, next: &Intent, effect: Effect) -> bool {
        let Intent { mode_only, by, arrives, .. } = self.intent;
        (mode_only && effect != Effect::Chmod)
            || (next.arrives && !arrives)
            || (by == Author::Check && next.by != Author::Check)
    }

    /// A deletion can fail, and then the file that was linked may still be written.
    pub(super) fn detach(&mut self, pack: &Pack) -> Result<()> {
        if self.is_linked {
            self.intent.change.blobs().try_for_each(|blob| pack.detach(blob))?;
            self.is_linked = false;
        }
        Ok(())
    }
}

pub(super) fn is_denied(error: &Error) -> bool {
    matches!(error, Error::Io(io) if ["read", "inspect"].contains(&io.action) && io.cause.kind() == ErrorKind::PermissionDenied)
}
