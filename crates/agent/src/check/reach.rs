//! Whether a command that runs in a private copy reads the job's changes there.
//!
//! On macOS and Windows nothing turns an absolute path to the copy, so a script or an installed
//! package can lead a test to the real project. We can't see that happen. But we can spoil the
//! changed files in the copy: a command that does no worse then has not tested them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use reasonix_base::Context;
use reasonix_changes::{ChangeKind, FileChange, display_path};
use reasonix_control::Stop;
use reasonix_evidence::Probed;
use reasonix_evidence::results::Focus;
use reasonix_evidence::sides::{self, FileSide};
use reasonix_jobs::{AboutCheck, Remark, Spec};

use super::infra_failure::InfraFailure;
use super::run::Checked;
use super::temp_copy::TempCopy;
use crate::process::job::Job;

/// No language or format accepts this.
const NONSENSE: &[u8] = b") ] } <?php ) spoiled by reasonix for one run \"\n";

/// A larger file is not worth holding in memory to be put back.
const MAX_SPOILED_BYTES: u64 = 8 << 20;

/// Whether a command in a private copy may read the real project on this system.
pub(crate) fn may_miss_copy(job: &Job) -> bool {
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    !level.has_mount_view() && !level.watches_writes()
}

/// Whether the work of this job of the host's is left in a copy. Work that lands gets a run of
/// `verify` in the project.
pub(crate) fn stays_in_copy(root: &Spec) -> bool {
    root.is_isolated() && !root.applies_itself
}

/// What a changed file is, from the most telling to the least. Many files beside the code are read
/// by no test. And tests are nearly always read in the copy, so they can't vouch for the source.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Code,
    OtherSource,
    DeletedSource,
    Tests,
}

impl Kind {
    /// `None` for prose, which no command is expected to read.
    fn of(file: &FileChange, spec: &Spec) -> Option<Self> {
        let path = file.display_path(spec.subdirectory());
        match (sides::of(&path, spec.verify.as_deref()), file.kind) {
            _ if sides::is_prose(&path) => None,
            (FileSide::Tests | FileSide::Runner, _) => Some(Self::Tests),
            (FileSide::Source, ChangeKind::Deleted) => Some(Self::DeletedSource),
            (FileSide::Source, _) if sides::is_code(&path) => Some(Self::Code),
            (FileSide::Source, _) => Some(Self::OtherSource),
        }
    }
}

/// Spoils changed files in a copy, for one run at a time. A build there may be left broken, so
/// these runs are the last that the copy is used for.
pub(crate) struct Reach<'a> {
    job: &'a Job,
    copy: &'a TempCopy,
    /// The files to spoil, by folder. A command reaches those of one folder by the same path.
    folders: Vec<Vec<PathBuf>>,
}

impl<'a> Reach<'a> {
    /// Only the most telling [`Kind`] of file that changed is spoiled.
    pub(crate) fn of<'f>(
        job: &'a Job,
        copy: &'a TempCopy,
        changed: impl IntoIterator<Item = &'f FileChange>,
    ) -> Self {
        let can_be_spoiled = |file: &&FileChange| {
            let found = copy.root().join(&file.path).symlink_metadata().ok();
            copy.owns(&file.path)
                && found.is_none_or(|it| it.is_file() && it.len() <= MAX_SPOILED_BYTES)
        };
        let mut kinds = BTreeMap::<Kind, BTreeMap<_, BTreeSet<_>>>::new();
        for file in changed.into_iter().filter(can_be_spoiled) {
            if let Some(kind) = Kind::of(file, &job.spec) {
                let folder = kinds.entry(kind).or_default().entry(file.path.parent());
                folder.or_default().insert(file.path.clone());
            }
        }
        let folders = kinds.into_values().next().unwrap_or_default();
        Self { job, copy, folders: folders.into_values().map(Vec::from_iter).collect() }
    }

    /// Why these commands may not have tested the copy, if so. `verify` must read every folder. Of
    /// the `examples`, which come with their runs, one is enough: another may expect a failure.
    pub(super) fn doubt(
        &self,
        verify: Option<&str>,
        examples: &[(&str, Checked)],
    ) -> Result<Option<Remark>, Stop> {
        if let Some(command) = verify.filter(|_| !self.folders.is_empty()) {
            self.job.act("Checking that verify reads the private copy".into())?;
            let usual = self.copy.check(self.job, command)?;
            for files in &self.folders {
                if let Some(path) = self.missed(files, command, &usual, &Focus::default())? {
                    return Ok(Some(Remark::warning(AboutCheck::VerifyMissesCopy).at(path)));
                }
            }
        }
        let mut missed = None;
        for (example, usual) in examples {
            missed = self.misses_all(example, usual, &Focus::default())?;
            if missed.is_none() {
                break;
            }
        }
        Ok(missed.map(|path| Remark::warning(AboutCheck::ExamplesMissCopy).at(path)))
    }

    /// A changed file, if `command` reads none in the copy. `usual` is its run with `focus` there.
    pub(crate) fn misses_all(
        &self,
        command: &str,
        usual: &Checked,
        focus: &Focus,
    ) -> Result<Option<String>, Stop> {
        self.missed(&self.folders.concat(), command, usual, focus)
    }

    fn missed(
        &self,
        files: &[PathBuf],
        command: &str,
        usual: &Checked,
        focus: &Focus,
    ) -> Result<Option<String>, Stop> {
        let Some(first) = files.first() else { return Ok(None) };
        let focus = Focus { stops_at_failure: usual.run.passes(), ..focus.clone() };
        let probe = |contents| self.probe(files, contents, command, usual, &focus);
        let probed = match probe(NONSENSE)? {
            // A linter that runs before the tests may have stopped it. An empty file gets past that.
            Probed::CannotStart => probe(b"")?,
            probed => probed,
        };
        Ok((probed == Probed::Passes).then(|| display_path(first, self.job.spec.subdirectory())))
    }

    fn probe(
        &self,
        files: &[PathBuf],
        contents: &[u8],
        command: &str,
        usual: &Checked,
        focus: &Focus,
    ) -> Result<Probed, Stop> {
        let Self { job, copy, .. } = *self;
        let mut saved = Vec::new();
        for file in files {
            let path = copy.root().join(file);
            saved.push(path.exists().then(|| fs::read(&path)).transpose().doing("read", &path)?);
            copy.put(file, Some(contents))?;
        }
        let spoiled = copy.run(job, command, usual.probe_timeout(job), focus, copy.scratch())?;
        job.ensure_running()?;
        files.iter().zip(saved).try_for_each(|(file, bytes)| copy.put(file, bytes))?;
        // A command that names no tests and fails anyway can only show a difference in its words.
        let is_nameless_failure = !usual.run.passes() && usual.run.ran() == 0;
        let words = |it: &Checked| it.output.replace(|c: char| c.is_ascii_digit(), "");
        match &spoiled.infra_failure {
            Some(InfraFailure::Refused(cause)) => Err(Stop::failed(cause.clone())),
            _ if is_nameless_failure && words(usual) != words(&spoiled) => Ok(Probed::Fails),
            _ => Ok(usual.run.probed_by(&spoiled.run)),
        }
    }
}
