//! A command whose writes cannot be watched: its step is the difference between two snapshots.
//! That shows when a file changed but not who changed it, so every change is uncertain.

use reasonix_base::folders;

use super::ledger::Ledger;
use crate::error::Result;
use crate::git::Git;
use crate::path::RelPath;
use crate::snapshot::{Difference, Entry, Kind, Snapshots};
use crate::store::record::{Author, Fact, Step};
use crate::store::{Blob, Change, FolderKind, Node, ToolFolder};

impl Ledger {
    /// Logs as `step` what has changed since the snapshot of `owner`. What changed after `deadline`
    /// is left alone.
    pub(super) fn measure(
        &mut self,
        snapshots: &Snapshots,
        owner: u64,
        mut step: Step,
        author: Author,
        deadline: u64,
    ) -> Result<()> {
        if !snapshots.exists(owner) || !self.tree.root.is_dir() {
            step.facts.push(Fact::Unmeasured);
            return self.commit(step, Vec::new(), &[]);
        }
        let scan = snapshots.rescan(owner)?;
        let (mut outcomes, mut git) = (Vec::new(), None);
        for difference in scan.differences() {
            let has_outgrown = difference.new.as_ref().is_some_and(|new| new.kind == Kind::Large);
            let Some(mut change) = self.judge(difference, &mut step.facts) else { continue };
            let is_jobs = author != Author::Check || self.history.has_changed(&change.path);
            if !self.import(&mut change, is_jobs, snapshots, &mut git)? {
                step.facts.push(Fact::Unkept(change.path));
            } else if has_outgrown {
                step.facts.extend(self.set_aside(&change)?);
            } else if self.is_changed_after(&change.path, deadline) {
                step.facts.extend(self.disown(&change)?);
            } else {
                outcomes.push((if is_jobs { Author::Command } else { Author::Check }, change));
            }
        }
        self.commit(step, outcomes, &[])?;
        self.log.sync()?;
        // Failing here only makes the next snapshot read a few files again.
        let _ = snapshots.commit(owner, &scan);
        Ok(())
    }

    /// The part of a difference that can be undone. The rest goes into `facts`.
    fn judge(
        &self,
        Difference { path, old, new }: Difference,
        facts: &mut Vec<Fact>,
    ) -> Option<Change> {
        let kind = |entry: &Option<Entry>| entry.as_ref().map(|entry| entry.kind);
        let is_unkept = |entry| matches!(kind(entry), Some(Kind::Large | Kind::Bulk));
        let tool_folder = self.tree.folder_kind(&path, true);
        if tool_folder == Some(FolderKind::Cache) || path.name() == b".reasonix" {
            return None;
        }
        if is_unkept(&old) || is_unkept(&new) || kind(&old) == Some(Kind::Sealed) {
            facts.push(Fact::Unkept(path.clone()));
        } else if kind(&new) == Some(Kind::Sealed) {
            let kind = tool_folder.unwrap_or(FolderKind::Repository);
            facts.push(Fact::Wrote(ToolFolder { path: path.clone(), kind }));
        }
        // To call it a new file would have undo delete it.
        if kind(&old) == Some(Kind::Large) {
            return None;
        }
        let ignored = old.iter().chain(&new).all(|entry| entry.ignored);
        let [before, after] = [old, new].map(|entry| entry.as_ref().and_then(Entry::node));
        let is_output = |dir: &RelPath| ignored && folders::by_name(dir.name()).is_some();
        let folder = path.ancestors().find(is_output);
        let folder = folder.map(|path| ToolFolder { path, kind: FolderKind::Output });
        let quiet = folder.is_some();
        let change = Change::new(path, before, after);
        (change.before != change.after).then_some(Change {
            ignored,
            quiet,
            folder,
            uncertain: true,
            ..change
        })
    }

    /// Copies contents into the job's log, from the cache or from the user's repository. False means
    /// that the repository has lost them.
    fn import(
        &self,
        change: &mut Change,
        with_after: bool,
        snapshots: &Snapshots,
        git: &mut Option<Git>,
    ) -> Result<bool> {
        let logged = self.history.get(&change.path).and_then(|own| own.after.as_ref()?.blob());
        let sides = [Some(&mut change.before), with_after.then_some(&mut change.after)];
        for side in sides.into_iter().flatten() {
            let Some(Node::File { blob, .. } | Node::Link { blob }) = side else { continue };
            *blob = match logged {
                Some(logged) if logged == blob => logged.clone(),
                _ if blob.at != Blob::ELSEWHERE => self.pack.keep(&snapshots.pack.claim(blob))?,
                _ => {
                    let git = match git {
                        Some(git) => git,
                        None => {
                            git.insert(Git::start(&self.tree.project, &["cat-file", "--batch"])?)
                        }
                    };
                    match git.request_blob(&blob.id.to_string()) {
                        Some(len) if len == blob.len => self.pack.append(&mut git.output, len)?,
                        _ => return Ok(false),
                    }
                }
            };
        }
        Ok(true)
    }
}
