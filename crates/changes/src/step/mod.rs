//! Ends a step: works out what it changed, and logs that.

mod check;
mod command;
mod moves;
mod others;
pub(crate) mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use crate::activity::{Activity, Trace};
use crate::error::{Context, Result};
use crate::path::{RelPath, name_some, resolve};
use crate::snapshot::{Snapshots, Tree};
use crate::store::blob::{Blob, Pack};
use crate::store::lock::{enter, open_private};
use crate::store::log::{Action, Begin, Change, Record, Step, Writer};
use crate::store::node::{Node, changed_at, nanos};

/// The last contents that the log has for each path, which the next step need not store again.
pub(crate) type Latest = BTreeMap<RelPath, Blob>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    /// The worker saw the step end.
    Seen,
    /// The worker died, some unknown time ago.
    Orphaned,
}

/// What a step did.
#[derive(Default)]
struct Findings {
    changes: Vec<Change>,
    /// Paths that undo cannot cover, by what happened to them.
    uncovered: BTreeMap<&'static str, Vec<RelPath>>,
    /// Old versions that no change accounts for, but that must not be lost.
    stranded: Vec<(RelPath, Blob)>,
    /// These go into the [`Step`] as they are.
    built: Vec<RelPath>,
    spared: Vec<RelPath>,
    moved_away: Vec<RelPath>,
}

impl Findings {
    fn cannot_cover(&mut self, what: &'static str, path: &RelPath) {
        self.uncovered.entry(what).or_default().push(path.clone());
    }

    /// Leaves out what was modified after `deadline`.
    fn drop_late(&mut self, tree: &Path, deadline: u64) {
        let is_late = |change: &mut Change| {
            let modified = |metadata: std::fs::Metadata| {
                changed_at(&metadata).max(metadata.modified().map_or(0, nanos))
            };
            change
                .path
                .under(tree)
                .symlink_metadata()
                .is_ok_and(|metadata| modified(metadata) > deadline)
        };
        let late: Vec<Change> =
            self.changes.extract_if(.., is_late).filter(Change::is_listed).collect();
        for change in late {
            self.cannot_cover("files that changed again after the worker died", &change.path);
            self.stranded.extend(
                change.before.as_ref().and_then(Node::blob).map(|blob| (change.path, blob.clone())),
            );
        }
    }
}

/// The places that one job's steps involve.
pub(crate) struct Site {
    pub(crate) log_dir: PathBuf,
    pub(crate) activity: Activity,
    pub(crate) snapshots: Snapshots,
    pack: Pack,
    leftovers: Mutex<check::Leftovers>,
}

impl Site {
    pub(crate) fn new(tree: &Path, cache_dir: &Path, log_dir: &Path) -> Result<Self> {
        let (cache_dir, log_dir) = (resolve(cache_dir), resolve(log_dir));
        // The state directory can lie inside the tree, and must not be measured.
        let state_dir =
            cache_dir.ancestors().find(|dir| log_dir.starts_with(dir)).unwrap_or(&cache_dir);
        let tree = Tree::open(tree, &[state_dir, &cache_dir, &log_dir])?;
        // Releases with different cache formats can run side by side.
        let cache = cache_dir.join("v1");
        Ok(Self {
            activity: Activity::new(&cache, &tree.root),
            snapshots: Snapshots::new(tree, cache),
            pack: Pack::in_dir(&log_dir),
            leftovers: Mutex::default(),
            log_dir,
        })
    }

    fn root(&self) -> &Path {
        &self.snapshots.tree.root
    }

    /// Logs the end of the step that `begin` opened, and returns it.
    pub(crate) fn finish(
        &self,
        writer: &Writer,
        begin: &Begin,
        ending: Ending,
        script: &str,
        latest: &Latest,
    ) -> Result<Step> {
        let (mut findings, scan) = match &begin.action {
            Action::Write { targets, before } => {
                if ending == Ending::Orphaned {
                    write::remove_staged(self, targets, begin.owner);
                }
                (write::measure(self, targets, before)?, None)
            }
            Action::Command { trace_offset, overlapped, is_check } => {
                let (mut findings, scan) =
                    command::measure(self, begin.owner, ending, script, latest)?;
                let doubtful = *overlapped || ending == Ending::Orphaned;
                others::subtract(
                    self,
                    begin.owner,
                    *trace_offset,
                    doubtful,
                    script,
                    &mut findings.changes,
                )?;
                if *is_check {
                    findings = check::sift(findings, script, latest, &mut enter(&self.leftovers));
                    // The originals of a copy's files are in the project.
                    findings.stranded.retain(|_| !self.snapshots.tree.is_copy());
                }
                (findings, scan)
            }
        };
        if self.snapshots.tree.is_copy() {
            check::see_past(&mut findings.changes, &enter(&self.leftovers));
        }
        let mut at = nanos(SystemTime::now());
        if ending == Ending::Orphaned {
            findings.drop_late(self.root(), begin.deadline);
            at = at.min(begin.deadline);
        }
        let uncovered = self.explain(&findings, begin.id)?;
        let at = at.max(begin.follows.saturating_add(1));
        let Findings { changes, built, spared, moved_away, .. } = findings;
        let step = Step { id: begin.id, at, changes, uncovered, built, spared, moved_away };
        writer.append(&[Record::Step(step.clone())])?;
        let changes = &step.changes;

        // The step is safe now. Failing below must not get it logged twice, and costs little: other
        // jobs may take these edits for their own, and the next snapshot reads a few files again.
        let was_command = matches!(begin.action, Action::Command { .. });
        if ending == Ending::Seen && (was_command || !changes.is_empty()) {
            let _ = self.activity.record(Trace {
                owner: begin.owner,
                step: begin.id,
                log_dir: self.log_dir.clone(),
                was_command,
                edited: changes.iter().any(Change::is_listed),
                writes: (changes.iter())
                    .filter(|change| !was_command || others::names(script, &change.path))
                    .cloned()
                    .collect(),
            });
        }
        if let Some(scan) = scan {
            let _ = self.snapshots.commit(begin.owner, &scan);
        }
        Ok(step)
    }

    /// Puts into sentences what undo cannot cover, and sets stranded contents out as plain files.
    fn explain(&self, findings: &Findings, step: u64) -> Result<Vec<String>> {
        let mut sentences = Vec::new();
        for (what, paths) in &findings.uncovered {
            sentences.push(format!("Undo does not cover {what}: {}.", name_some(paths)));
        }
        let dir = self.log_dir.join("earlier").join(format!("{step:016x}"));
        for (path, blob) in &findings.stranded {
            let path = path.under(&dir);
            let file = open_private(&path)?;
            self.pack.extract(blob, &file, &path)?;
            file.sync_data().doing("write", &path)?;
        }
        if !findings.stranded.is_empty() {
            sentences.push(format!(
                "Earlier versions of files that undo does not cover are in {}.",
                dir.display()
            ));
        }
        Ok(sentences)
    }
}
