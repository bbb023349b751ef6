//! A job's net changes, and what can be done with them.

use std::path::{Path, PathBuf};

use reasonix_workspace::TEXT_SAMPLE_BYTES;

use crate::copy::Exposed;
use crate::diff::merge::Merged;
use crate::diff::{self, CONTEXT_LINES, Effort};
use crate::error::Result;
use crate::file_change::{ChangeLine, FileChange};
use crate::net_changes::{self, Net};
use crate::note::{self, Note};
use crate::restore::{self, Merger, Outcome};
use crate::review::{Collector, Pending};
use crate::store::node::as_file;
use crate::store::record::{Direction, Fact};
use crate::store::{Node, Pack, log};

/// Everything that a job changed, net of its own reversals and of other people's edits.
#[derive(Debug)]
pub struct ChangeSet {
    log_dir: PathBuf,
    pack: Pack,
    nets: Vec<Net>,
    files: Vec<FileChange>,
    notes: Vec<Note>,
    patched: Vec<PathBuf>,
    changed_by_checks: Vec<PathBuf>,
}

impl ChangeSet {
    pub(crate) fn read(log_dir: &Path) -> Result<Self> {
        let pack = Pack::in_dir(log_dir);
        let folded = net_changes::fold(&pack, log::steps(log_dir)?)?;
        let listed = folded.nets.iter().map(|net| &net.change).filter(|change| change.is_listed());
        let patched = folded.facts.iter().filter_map(|fact| match fact {
            Fact::Patched(path) => Some(path.to_path()),
            _ => None,
        });
        let changed_by_checks = folded.facts.iter().filter_map(|fact| match fact {
            Fact::ChangedByCheck(path) => Some(path.to_path()),
            _ => None,
        });
        Ok(Self {
            log_dir: log_dir.to_owned(),
            files: listed.map(|change| FileChange::new(change, &pack)).collect(),
            notes: note::notes(&folded),
            patched: patched.collect(),
            changed_by_checks: changed_by_checks.collect(),
            nets: folded.nets,
            pack,
        })
    }

    /// The changed files and symlinks, in path order. Directories and by-products are restored, but
    /// not listed.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Whether no listed file changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether undo would take out more than artifacts: a listed file, or an ignored one.
    pub fn has_anything_to_undo(&self) -> bool {
        let is_worth_it = |Net { change, .. }: &Net| {
            !change.is_minor()
                || !change.is_artifact()
                || (change.folder.is_some() && change.after.is_none())
        };
        self.nets.iter().any(is_worth_it)
    }

    /// Whether the job changed any file that is not listed, be it only by an install or a patch.
    pub fn has_unlisted_changes(&self) -> bool {
        let is_unlisted = |Net { change, .. }: &Net| {
            change.is_minor() && as_file(&change.before) != as_file(&change.after)
        };
        let tells_of_some = |note: &Note| {
            matches!(note, Note::Installed(_) | Note::InstalledInCopy(_) | Note::Unkept(_))
        };
        !self.patched.is_empty()
            || self.nets.iter().any(is_unlisted)
            || self.notes.iter().any(tells_of_some)
    }

    /// The ignored files that commands made, other than artifacts, relative to the tree.
    pub fn added_ignored_files(&self) -> impl Iterator<Item = PathBuf> {
        let changes = self.nets.iter().map(|net| &net.change);
        let added = changes.filter(|it| it.before.is_none() && as_file(&it.after).is_some());
        added.filter(|it| it.is_minor() && !it.is_artifact()).map(|it| it.path.to_path())
    }

    /// What the job did that is not listed, or that undo or apply cannot cover.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Files of installed packages that the job changed other than by an install, relative to the
    /// tree. A pass that rests on such a patch holds on no other machine.
    pub fn patched_dependencies(&self) -> &[PathBuf] {
        &self.patched
    }

    /// The user's files that a check overwrote or deleted, relative to the tree.
    pub fn changed_by_checks(&self) -> &[PathBuf] {
        &self.changed_by_checks
    }

    /// Each file in brief. `subdir` is relative to the tree, and paths are seen from it.
    pub fn summary(&self, subdir: &Path) -> Vec<ChangeLine> {
        let effort = Effort::new();
        self.files.iter().map(|file| file.line(subdir, &effort)).collect()
    }

    /// The [summary](Self::summary) as text.
    pub fn lines(&self, subdir: &Path) -> Vec<String> {
        self.summary(subdir).iter().map(ChangeLine::to_string).collect()
    }

    /// The unified diff. `subdir` is relative to the tree, and paths are seen from it.
    pub fn diff(&self, subdir: &Path) -> Result<String> {
        let effort = Effort::new();
        self.files
            .iter()
            .map(|file| Ok(file.patch(&file.seen_from(subdir), CONTEXT_LINES, &effort)?.text))
            .collect()
    }

    /// The changes as input for a review, up to `max_bytes` of diff.
    pub fn pending(&self, max_bytes: usize) -> Result<Pending> {
        let (mut collector, effort) = (Collector::new(max_bytes), Effort::new());
        for file in &self.files {
            if !collector.wants(&file.location) {
                continue;
            }
            if file.size() <= diff::MAX_BYTES {
                collector
                    .add_patch(&file.location, file.patch(&file.location, CONTEXT_LINES, &effort)?);
                continue;
            }
            let kept = file.blobs().filter(|blob| !blob.is_hash_only());
            let samples = kept.map(|blob| self.pack.start_of(blob, TEXT_SAMPLE_BYTES));
            collector.add_oversized(&file.location, &samples.collect::<Result<Vec<_>>>()?);
        }
        Ok(collector.finish())
    }

    /// The listed files whose change `tree` no longer has in full, as after a `git stash`.
    pub fn missing_from(&self, tree: &Path) -> Result<Vec<PathBuf>> {
        self.listed_where(tree, |current, merged| !merged.clean || merged.value != *current)
    }

    /// Whether someone has changed the job's lines in `tree`, so that an apply would write nothing.
    pub fn conflicts_with(&self, tree: &Path) -> Result<bool> {
        Ok(!self.listed_where(tree, |_, merged| !merged.clean)?.is_empty())
    }

    /// The listed files that `pick` chooses, by their state in `tree` and what an apply makes of it.
    fn listed_where(
        &self,
        tree: &Path,
        pick: impl Fn(&Option<Node>, &Merged<Option<Node>>) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut picked = Vec::new();
        for change in self.nets.iter().map(|net| &net.change).filter(|change| change.is_listed()) {
            let (current, merged) = restore::preview(tree, &self.pack, change)?;
            if pick(&current, &merged) {
                picked.push(change.path.to_path());
            }
        }
        Ok(picked)
    }

    /// Takes the job's changes out of `tree`, keeping later edits. All or nothing, and safe to
    /// repeat.
    pub fn undo(&self, tree: &Path) -> Result<Outcome> {
        self.merger(tree, Direction::Undo).run()
    }

    /// Puts the job's changes into `tree`, keeping other edits. All or nothing, and safe to repeat.
    pub fn apply(&self, tree: &Path) -> Result<Outcome> {
        self.merger(tree, Direction::Apply).run()
    }

    /// Puts the job's changes into a fresh copy of the project. Where one conflicts with what the
    /// copy holds, the job's version of that file wins.
    pub fn write_into(&self, copy: &Path) -> Result<()> {
        let changes = self.nets.iter().map(|net| &net.change);
        let (exposed, mut states) = (Exposed::open(copy, changes.clone())?, Vec::new());
        for change in changes {
            let (current, merged) = restore::preview(copy, &self.pack, change)?;
            let state = if merged.clean { merged.value } else { change.after.clone() };
            if state != current {
                states.push((&change.path, state));
            }
        }
        restore::force(copy, &self.pack, &states)?;
        exposed.close()
    }

    pub(crate) fn merger<'a>(&'a self, tree: &'a Path, direction: Direction) -> Merger<'a> {
        Merger::new(tree, &self.log_dir, &self.nets, direction)
    }
}
