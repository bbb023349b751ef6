//! A job's net changes, and what can be done with them.

use std::path::{Path, PathBuf};

use reasonix_workspace::TEXT_SAMPLE_BYTES;

use crate::copy::Exposed;
use crate::diff::merge;
use crate::diff::{self, CONTEXT_LINES, Effort};
use crate::error::Result;
use crate::file_change::{ChangeLine, FileChange};
use crate::net_changes::{self, Folded, Net};
use crate::note::{self, Note};
use crate::patch::{self, Stack};
use crate::path::RelPath;
use crate::restore::{self, Conflict, Direction, MergeResult, OnConflict, Plan, Planner};
use crate::review::{Collector, Pending};
use crate::store::Change;
use crate::store::node::as_file;
use crate::store::record::Step;

/// Everything that a job changed, net of its own reversals and of other people's edits.
#[derive(Debug)]
pub struct ChangeSet {
    nets: Vec<Net>,
    files: Vec<FileChange>,
    notes: Vec<Note>,
    patched: Vec<PathBuf>,
    changed_by_checks: Vec<PathBuf>,
}

impl ChangeSet {
    /// The changes of a job: one stack or, for a batch, one for each task in the order in which
    /// they began.
    pub fn of(stacks: &[Stack]) -> Result<Self> {
        let folded = stacks.iter().map(|stack| net_changes::fold(patch::steps_of(stack)?));
        Ok(Self::new(net_changes::combine(folded.collect::<Result<Vec<_>>>()?)?))
    }

    pub(crate) fn of_steps(steps: Vec<Step>) -> Result<Self> {
        net_changes::fold(steps).map(Self::new)
    }

    fn new(folded: Folded) -> Self {
        let listed = folded.nets.iter().map(|net| &net.change).filter(|change| change.is_listed());
        let changed_by_checks = folded.notes.iter().flat_map(|note| match note {
            Note::ChangedByCheck(paths) => &paths.first[..],
            _ => &[],
        });
        Self {
            files: listed.map(FileChange::new).collect(),
            notes: note::summary(&folded),
            patched: folded.patched.iter().map(RelPath::to_path).collect(),
            changed_by_checks: changed_by_checks.map(RelPath::to_path).collect(),
            nets: folded.nets,
        }
    }

    /// The changed files and symlinks, in path order. Directories and by-products are restored, but
    /// not listed.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Whether the job changed `path`, which is relative to the tree, or anything below it.
    pub fn touches(&self, path: &Path) -> bool {
        let path = RelPath::from_path(path);
        self.nets.iter().any(|net| net.change.path.is_within(&path))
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
            change.is_minor()
                && !change.by_check
                && as_file(&change.before) != as_file(&change.after)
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
            let samples = kept.map(|blob| blob.start(TEXT_SAMPLE_BYTES));
            collector.add_oversized(&file.location, &samples.collect::<Result<Vec<_>>>()?);
        }
        Ok(collector.finish())
    }

    /// The listed files whose change `tree` no longer has in full, as after a `git stash`.
    pub fn missing_from(&self, tree: &Path) -> Result<Vec<PathBuf>> {
        let (mut missing, spellings) = (Vec::new(), reasonix_base::Spellings::default());
        for change in self.nets.iter().map(|net| &net.change).filter(|change| change.is_listed()) {
            let current = restore::state_in(tree, change, &spellings)?;
            let merged = merge::carry(&change.before, &current, &change.after)?;
            missing
                .extend((!merged.clean || merged.value != current).then(|| change.path.to_path()));
        }
        Ok(missing)
    }

    /// Where someone has changed the job's lines in `tree`, so that an apply would write nothing.
    pub fn conflicts_with(&self, tree: &Path) -> Result<Vec<Conflict>> {
        Ok(self.plan_for(tree)?.conflicts)
    }

    /// Puts the job's changes into a private copy, keeping other edits. Only an
    /// [`OperationLog`](crate::OperationLog) writes in the project.
    pub fn merge_into(&self, copy: &Path, on_conflict: OnConflict) -> Result<MergeResult> {
        let exposed = Exposed::open(copy, self.nets.iter().map(|net| &net.change))?;
        let mut plan = self.plan_for(copy)?;
        if on_conflict == OnConflict::Refuse && !plan.conflicts.is_empty() {
            return Ok(MergeResult::Conflict { conflicts: plan.conflicts });
        }
        plan.skipped = std::mem::take(&mut plan.conflicts);
        // Files of a large copy are hard links to a mirror, which must stay as it is.
        plan.writes.iter_mut().for_each(|write| write.in_place = false);
        restore::all_or_nothing(copy, &plan.writes)?;
        if on_conflict == OnConflict::Overwrite {
            let is_left =
                |it: &&Change| plan.skipped.iter().any(|left| left.path == it.path.to_path());
            let left = self.nets.iter().map(|net| &net.change).filter(is_left);
            restore::force(copy, &left.map(|it| (&it.path, it.after.clone())).collect::<Vec<_>>())?;
        }
        exposed.close().map(|()| plan.outcome(None))
    }

    fn plan_for(&self, tree: &Path) -> Result<Plan> {
        let mut planner = Planner::new(tree);
        planner.carry(&self.nets, Direction::In)?;
        planner.finish()
    }
}
