//! Commits a job's own lines, and leaves the user's uncommitted and staged work as it was.
//!
//! Each change is merged onto `HEAD` as a diff from what the job found to what it left, so an edit
//! of the user's in the same file stays out. Only git's plumbing runs, with hooks turned off: a hook
//! may run the worker's code, outside the sandbox.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use reasonix_base::fold_name;

use super::perform::keep_within;
use super::{OperationLog, group};
use crate::diff::merge;
use crate::error::Result;
use crate::git::writer::{Entries, Entry, Writer};
use crate::patch::Stack;
use crate::path::{RelPath, os_string};
use crate::restore::{Conflict, Direction, Planner, Reason};
use crate::store::Change;
use crate::store::node::as_file;
use crate::tree::Tree;

/// A commit that was made.
#[derive(Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    pub message: String,
    /// Relative to the project.
    pub files: Vec<PathBuf>,
}

/// How a request to commit ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Committed {
    /// There are no commits if `HEAD` has all the changes already.
    Made { commits: Vec<Commit>, skipped: Vec<Conflict> },
    /// Nothing was committed.
    Conflict { conflicts: Vec<Conflict> },
}

impl OperationLog {
    /// Makes a commit on `HEAD`, with its message, of what each stack has in the project. They are
    /// made in the order in which they went in.
    pub fn commit(&self, tasks: &[(Stack, String)], paths: &[PathBuf]) -> Result<Committed> {
        let _locks = self.lock()?;
        let git = Writer::open(&self.project, &self.dir.join("index"))?;
        let stacks: Vec<Stack> = tasks.iter().map(|(stack, _)| stack.clone()).collect();
        self.take_back_unfinished(&stacks)?;
        let mut all = self.groups(&stacks, Direction::Out)?;
        keep_within(&mut all, paths);
        let lacking = Planner::new(&self.project).lacking(&group::combined(&all)?)?;
        let mut conflicts: Vec<_> =
            lacking.iter().map(|path| Conflict::new(path, Reason::Missing)).collect();

        let mut parts = Vec::new();
        for (stack, message) in tasks {
            let mut groups = self.groups([stack], Direction::Out)?;
            keep_within(&mut groups, paths);
            let changes = group::combined(&groups)?.into_iter().map(|net| net.change);
            let changes: Vec<_> = changes.filter(Change::is_listed).collect();
            parts.push((groups.last().and_then(|group| group.moved_at), changes, message));
        }
        parts.sort_by_key(|(moved_at, ..)| *moved_at);
        let head = git.entries_of_head()?;
        if git.ignores_case() {
            spell_as_committed(
                parts.iter_mut().flat_map(|(_, changes, _)| changes).collect(),
                &head,
            );
        }
        let changed = parts.iter().flat_map(|(_, changes, _)| changes).map(|it| &it.path);
        let left_out = git.untrackable(changed.filter(|path| !head.contains_key(path)))?;

        let (mut planned, mut updates) = (Entries::new(), Vec::new());
        for (_, changes, message) in parts {
            let mut update = Entries::new();
            for change in changes.iter().filter(|it| !left_out.contains_key(&it.path)) {
                let path = &change.path;
                let tip = planned.get(path).map_or(head.get(path), Option::as_ref);
                match self.onto(&git, change, tip)? {
                    Some(entry) if entry.as_ref() == tip => {}
                    Some(entry) => drop(update.insert(path.clone(), entry)),
                    None => conflicts.push(Conflict::new(path, Reason::Uncommitted)),
                }
            }
            planned.extend(update.clone());
            updates.extend((!update.is_empty()).then_some((update, message)));
        }
        if !conflicts.is_empty() {
            conflicts.sort_by(|a, b| a.path.cmp(&b.path));
            conflicts.dedup_by(|a, b| a.path == b.path);
            return Ok(Committed::Conflict { conflicts });
        }

        let (mut commits, mut tip) = (Vec::new(), git.head.clone());
        for (update, message) in updates {
            let id = git.commit(tip.as_deref(), &update, message)?;
            let files = update.keys().map(RelPath::to_path).collect();
            commits.push(Commit { id: id.clone(), message: message.clone(), files });
            tip = Some(id);
        }
        if let Some(last) = commits.last() {
            git.advance(&last.id, &staged_after(&git, &head, &planned)?)?;
        }
        let skipped = left_out.iter().map(|(path, reason)| Conflict::new(path, *reason));
        Ok(Committed::Made { commits, skipped: skipped.collect() })
    }

    /// What `change` makes of a committed file, or `None` if they conflict.
    fn onto(
        &self,
        git: &Writer,
        change: &Change,
        tip: Option<&Entry>,
    ) -> Result<Option<Option<Entry>>> {
        let store = |state| as_file(state).map(|it| git.store(&change.path, it, tip)).transpose();
        let (before, after) = (store(&change.before)?, store(&change.after)?);
        let is_union =
            || Tree::open(&self.project, &[]).is_ok_and(|it| it.merges_by_union(&change.path));
        merge_entries(git, before.as_ref(), tip, after.as_ref(), is_union)
    }
}

/// Where git ignores case, it goes on tracking `readme.md` after the user renames it to `README.md`,
/// and on a Mac it composes accents. A job's edit of such a file belongs under git's name for it.
fn spell_as_committed(changes: Vec<&mut Change>, head: &BTreeMap<RelPath, Entry>) {
    let fold = |path: &RelPath| fold_name(&os_string(path.bytes()));
    // If the job itself changed the spelling, that is the change to commit.
    let changed: BTreeSet<RelPath> = changes.iter().map(|it| it.path.clone()).collect();
    let others = head.keys().filter(|path| !changed.contains(path));
    let committed: HashMap<_, _> = others.map(|path| (fold(path), path)).collect();
    for change in changes.into_iter().filter(|it| !head.contains_key(&it.path)) {
        if as_file(&change.before).is_some()
            && let Some(path) = committed.get(&fold(&change.path))
        {
            change.path = (*path).clone();
        }
    }
}

/// What the index must hold for the user's staged work to be the same diff after the commits.
fn staged_after(
    git: &Writer,
    head: &BTreeMap<RelPath, Entry>,
    planned: &Entries,
) -> Result<Entries> {
    let (index, mut staged) = (git.entries_of_index()?, Entries::new());
    for (path, committed) in planned {
        let merged =
            merge_entries(git, head.get(path), index.get(path), committed.as_ref(), || false)?;
        // On a conflict the user has staged their own version of the job's lines, which stays.
        staged.extend(merged.map(|entry| (path.clone(), entry)));
    }
    Ok(staged)
}

/// Makes in `kept` the change from `base` to `other`. `None` is a conflict.
fn merge_entries(
    git: &Writer,
    base: Option<&Entry>,
    kept: Option<&Entry>,
    other: Option<&Entry>,
    is_union: impl FnOnce() -> bool,
) -> Result<Option<Option<Entry>>> {
    if kept == base || kept == other || other == base {
        return Ok(Some(if kept == base { other } else { kept }.cloned()));
    }
    let (Some(base), Some(kept), Some(other)) = (base, kept, other) else { return Ok(None) };
    let mode = if other.mode == base.mode { &kept.mode } else { &other.mode }.clone();
    if kept.id == base.id || kept.id == other.id || other.id == base.id {
        let id = if kept.id == base.id { &other.id } else { &kept.id }.clone();
        return Ok(Some(Some(Entry { mode, id })));
    }
    let (base, kept, other) = (git.read(base)?, git.read(kept)?, git.read(other)?);
    let merged = merge::text(&base, &kept, &other)
        .or_else(|| is_union().then(|| merge::text_union(&base, &kept, &other)).flatten());
    merged.map(|bytes| Ok(Some(Entry { mode, id: git.store_bytes(&bytes)? }))).transpose()
}
