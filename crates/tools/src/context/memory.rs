//! What the model has seen of each file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use reasonix_workspace::{Edit, Existing, Workspace, Written};
use serde::{Deserialize, Serialize};

use crate::context::transcript::ShownTexts;

/// File systems round a modification time down, FAT by this much.
const MAX_CLOCK_ERROR: Duration = Duration::from_secs(2);

/// The fingerprint of each file as the model last read or wrote it, by path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SeenFiles(pub BTreeMap<String, String>);

impl SeenFiles {
    /// Whether it names no file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds later knowledge, which wins.
    pub fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// The reads of one version of a file that are still in the conversation.
#[derive(Default)]
struct Shown {
    lines: Vec<RangeInclusive<usize>>,
    replies: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct ContextMemory {
    pub(crate) seen: SeenFiles,
    /// The part of `seen` that has changed since it was last taken.
    pub(crate) fresh: SeenFiles,
    /// When each file was last known to be as `seen` has it, unless only an earlier job saw it.
    seen_at: HashMap<String, SystemTime>,
    /// Files that are in `seen` only because a command of the model's changed them.
    unread: HashSet<String>,
    /// Files whose last read showed only a part.
    pub(crate) glimpsed: HashSet<String>,
    /// Files that the model's command made, or changed after the model had seen all of them.
    pub(crate) own: HashSet<String>,
    /// When the model ran its first command. From then on it may have seen any file, as with `cat`.
    pub(crate) first_command: Option<SystemTime>,
    pub(crate) transcript: ShownTexts,
    shown: HashMap<String, (String, Shown)>,
    /// Directories that have been searched for guidelines, relative to the project.
    pub(crate) guided: HashSet<PathBuf>,
    /// Hashes of the rewrites that were refused once.
    pub(crate) questioned: HashSet<u64>,
    /// The last `multi_edit`, if it failed. Each edit that failed is `None`, for a retry to fill
    /// in.
    pub(crate) held: Vec<Option<Edit>>,
}

impl ContextMemory {
    pub(crate) fn saw(&mut self, path: &str, fingerprint: &str) {
        self.seen_at.insert(path.to_owned(), SystemTime::now());
        self.unread.remove(path);
        if self.seen.0.insert(path.to_owned(), fingerprint.to_owned()).as_deref()
            != Some(fingerprint)
        {
            self.fresh.0.insert(path.to_owned(), fingerprint.to_owned());
        }
    }

    pub(crate) fn changed_by_command(&mut self, path: &str, fingerprint: &str, is_new: bool) {
        let was_read = self.seen.0.contains_key(path) && !self.unread.contains(path);
        if is_new || (was_read && !self.glimpsed.contains(path)) {
            self.own.insert(path.to_owned());
        }
        self.saw(path, fingerprint);
        if !was_read {
            self.unread.insert(path.to_owned());
        }
    }

    /// The files that the model has read or written by tool, and that have changed since.
    pub(crate) fn outdated(&mut self, workspace: &Workspace) -> HashSet<String> {
        let mut outdated = HashSet::new();
        for (path, seen) in self.seen.0.iter().filter(|(path, _)| !self.unread.contains(*path)) {
            let (now, modified) =
                (SystemTime::now(), workspace.info(path).ok().and_then(|it| it.modified));
            // A file that is older than the last look at it needs no read.
            if modified
                .zip(self.seen_at.get(path))
                .is_some_and(|(it, at)| it + MAX_CLOCK_ERROR < *at)
            {
                continue;
            }
            match workspace.fingerprint(path) {
                Some(current) if current == *seen => _ = self.seen_at.insert(path.clone(), now),
                Some(_) => _ = outdated.insert(path.clone()),
                None => {}
            }
        }
        outdated
    }

    /// Whether someone else has changed the file since the model last saw it, by a tool or a command.
    pub(crate) fn is_stale(&self, file: &Existing) -> bool {
        let modified = file.modified.filter(|time| *time < SystemTime::now() + MAX_CLOCK_ERROR);
        let has_changed = match self.seen.0.get(&file.path) {
            Some(seen) => *seen != file.fingerprint,
            None => self.first_command.is_some() && modified > self.first_command,
        };
        if !has_changed {
            return false;
        }
        // It may have been shown again since, by a command or in parts.
        let since = modified.max(self.seen_at.get(&file.path).copied());
        let lines = file.text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let since = since.or(Some(SystemTime::UNIX_EPOCH));
        file.text.trim().is_empty() || !self.transcript.missing(lines, since).is_empty()
    }

    /// Records an edit. Its result shows only the changed lines, so a file that someone else had
    /// changed before the edit still counts as stale.
    pub(crate) fn edited(&mut self, file: &Written) {
        if self.seen.0.get(&file.path).is_none_or(|known| Some(known) == file.old.as_ref()) {
            self.saw(&file.path, &file.new);
        }
    }

    /// After a move or a copy, what the model has seen of the old paths holds for the new ones.
    pub(crate) fn carry(&mut self, from: &str, to: &str) {
        let moved = self.seen.0.iter().filter_map(|(path, fingerprint)| {
            let rest =
                path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some((format!("{to}{rest}"), fingerprint.clone()))
        });
        for (path, fingerprint) in moved.collect::<Vec<_>>() {
            self.saw(&path, &fingerprint);
        }
    }

    /// Records a read, and tells whether the conversation holds it already. `lines` is set if the reply is just
    /// these lines, in full.
    pub(crate) fn repeats(
        &mut self,
        path: &str,
        fingerprint: &str,
        reply: &str,
        lines: Option<RangeInclusive<usize>>,
    ) -> bool {
        let (version, shown) = self.shown.entry(path.to_owned()).or_default();
        if version != fingerprint {
            (*version, *shown) = (fingerprint.to_owned(), Shown::default());
        }
        let mut hasher = DefaultHasher::new();
        reply.hash(&mut hasher);
        let within = |lines: &RangeInclusive<usize>| {
            shown.lines.iter().any(|old| old.contains(lines.start()) && old.contains(lines.end()))
        };
        let repeated =
            shown.replies.contains(&hasher.finish()) || lines.as_ref().is_some_and(within);
        if !repeated {
            shown.replies.push(hasher.finish());
            shown.lines.extend(lines);
        }
        repeated
    }

    pub(crate) fn forget_context(&mut self) {
        self.shown.clear();
        self.guided.clear();
        self.transcript = ShownTexts::default();
    }
}
