//! What changed during a host's turn, as opposed to the user's own uncommitted work.
//!
//! Git has the old form of each file that was clean when the turn started, so only the others are
//! copied. Nothing is written in the repository.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use reasonix_agent::MAX_DIFF_BYTES;
use reasonix_base::{Context, Lock, create_private_dir, remove_tree, replace_private_file};
use reasonix_changes::review::{FileDiff, Pending, between, pending};
use reasonix_jobs::{Store, fingerprint};
use reasonix_service::{Subject, git_output};
use serde::{Deserialize, Serialize};

/// A cache, so a release that changes its form takes another name.
const START_FILE: &str = "start-1.json";
/// The user's own work may be more than a reviewer could read, and must still be set aside.
const MAX_UNCOMMITTED_BYTES: usize = 8 * MAX_DIFF_BYTES;
/// How long the copies for a silent session are kept.
const MAX_IDLE_TIME: Duration = Duration::from_hours(48);

/// The current turn of one session in one project.
pub(super) struct Turn {
    project: PathBuf,
    folder: PathBuf,
    _cache: Lock,
}

/// The tree as it was when the turn started.
#[derive(Serialize, Deserialize)]
struct TurnStart {
    at: Timestamp,
    head: String,
    /// False between turns. The tree is noted then too, for a host that reports no turn's start.
    is_under_way: bool,
    uncommitted: BTreeMap<String, SavedVersion>,
    skipped: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct SavedVersion {
    /// The fingerprint of its bytes, which names the copy. `None` for a deleted file or a submodule.
    copy: Option<String>,
    /// The fingerprint of its diff.
    diff: String,
}

impl Turn {
    pub(super) fn of(store: &Store, project: PathBuf, session: Option<&str>) -> Result<Self> {
        let session = fingerprint(session.unwrap_or_default().as_bytes());
        let folder = store.cache_dir(&project).join("turns").join(session);
        Ok(Self { _cache: store.hold_cache(&project)?, project, folder })
    }

    /// Starts a turn, unless the last one has had no verdict yet, as when the user interrupted it.
    pub(super) fn begin(&self) -> Result<()> {
        if self.start().is_some_and(|start| start.is_under_way) {
            return Ok(());
        }
        self.note_tree(true)
    }

    /// Leaves all that has changed so far out of later reviews.
    pub(super) fn end(&self) -> Result<()> {
        self.note_tree(false)
    }

    /// What has changed since the turn started. If that moment is unknown, all that is uncommitted.
    pub(super) fn change(&self) -> Result<Subject> {
        let Some(start) = self.start() else {
            return Subject::uncommitted(self.project.clone(), None);
        };
        let base = self.before_own_commits(&start);
        let now = pending(&self.project, base.as_deref(), MAX_UNCOMMITTED_BYTES)?;
        let mut diffs: BTreeMap<_, _> =
            now.files.into_iter().map(|it| (it.path, it.diff)).collect();
        let mut skipped = now.skipped;
        skipped.retain(|path| !start.skipped.contains(path));
        for (path, old) in &start.uncommitted {
            let new = self.contents(path);
            if new.as_deref().map(fingerprint) != old.copy {
                let copy = old.copy.as_ref().map(|name| self.folder.join(name));
                let old = copy.map(|copy| fs::read(&copy).doing("read", copy)).transpose()?;
                diffs.remove(path);
                diffs
                    .extend(between(path, old, new).files.into_iter().map(|it| (it.path, it.diff)));
            } else if new.is_some()
                || diffs.get(path).is_some_and(|diff| fingerprint(diff.as_bytes()) == old.diff)
            {
                diffs.remove(path);
            }
        }
        let bytes: usize = diffs.values().map(String::len).sum();
        let change = Pending {
            files: diffs.into_iter().map(|(path, diff)| FileDiff { path, diff }).collect(),
            skipped,
            truncated: now.truncated || bytes > MAX_DIFF_BYTES,
        };
        Ok(Subject::of_change(self.project.clone(), change))
    }

    /// The commit below those that were written in this turn, if there are any. What a pull, a
    /// merge or a change of branch brings in is not the host's work.
    fn before_own_commits(&self, start: &TurnStart) -> Option<String> {
        let range = format!("{}..HEAD", start.head);
        let arguments =
            ["log", "--first-parent", "--no-show-signature", "--format=%at %P", &range, "--"];
        let log = git_output(&self.project, &arguments);
        let parents = log.lines().map_while(|commit| {
            let (written, parent) = commit.split_once(' ')?;
            let has_one_parent = !parent.is_empty() && !parent.contains(' ');
            (has_one_parent && written.parse::<i64>().ok()? >= start.at.as_second())
                .then_some(parent)
        });
        parents.last().map(String::from)
    }

    fn start(&self) -> Option<TurnStart> {
        serde_json::from_slice(&fs::read(self.folder.join(START_FILE)).ok()?).ok()
    }

    fn note_tree(&self, is_under_way: bool) -> Result<()> {
        let at = Timestamp::now();
        let now = pending(&self.project, None, MAX_UNCOMMITTED_BYTES)?;
        create_private_dir(&self.folder)?;
        let mut uncommitted = BTreeMap::new();
        for FileDiff { path, diff } in now.files {
            let copy = self.contents(&path).map(|bytes| self.keep(&bytes)).transpose()?;
            uncommitted.insert(path, SavedVersion { copy, diff: fingerprint(diff.as_bytes()) });
        }
        let head = git_output(&self.project, &["rev-parse", "HEAD"]).trim().to_owned();
        let start = TurnStart { at, head, is_under_way, uncommitted, skipped: now.skipped };
        replace_private_file(&self.folder.join(START_FILE), &serde_json::to_vec(&start)?)?;
        self.remove_what_is_unused(&start);
        Ok(())
    }

    /// A file's bytes, or a link's target.
    fn contents(&self, path: &str) -> Option<Vec<u8>> {
        let path = self.project.join(path);
        match fs::read_link(&path) {
            Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
            Err(_) if path.is_file() => fs::read(path).ok(),
            Err(_) => None,
        }
    }

    fn keep(&self, bytes: &[u8]) -> Result<String> {
        let name = fingerprint(bytes);
        if !self.folder.join(&name).exists() {
            replace_private_file(&self.folder.join(&name), bytes)?;
        }
        Ok(name)
    }

    /// What cannot be removed only takes room, until the project's cache is swept.
    fn remove_what_is_unused(&self, start: &TurnStart) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let copies = start.uncommitted.values().filter_map(|version| version.copy.as_deref());
        let used: HashSet<_> = copies.chain([START_FILE]).collect();
        for file in entries(&self.folder) {
            if !used.contains(&*file.file_name().to_string_lossy()) {
                let _ = fs::remove_file(file.path());
            }
        }
        for session in self.folder.parent().into_iter().flat_map(entries) {
            let idle = session.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
            if idle.is_some_and(|idle| idle > MAX_IDLE_TIME) {
                let _ = remove_tree(&session.path());
            }
        }
    }
}
