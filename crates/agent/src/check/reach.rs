//! Whether a command that runs in a private copy reads the job's changes there.
//!
//! On macOS and Windows nothing turns an absolute path to the copy. A [`TempCopy`] reroutes the
//! project's own files, but a program from elsewhere can still lead a test to the real project. We
//! can't see that happen. So we spoil the changed files in the copy: a command that does no worse then
//! has not tested them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reasonix_base::Context;
use reasonix_changes::{ChangeKind, FileChange, Rerouting, display_path};
use reasonix_control::Stop;
use reasonix_evidence::Probed;
use reasonix_evidence::probes::failing_when_run;
use reasonix_evidence::results::Focus;
use reasonix_evidence::sides::{self, FileSide};
use reasonix_jobs::Spec;

use super::infra_failure::InfraFailure;
use super::reinstall;
use super::run::Checked;
use super::temp_copy::TempCopy;
use crate::process::job::Job;

/// No language or format accepts this.
const NONSENSE: &str = ") ] } <?php ) spoiled by reasonix for one run \"\n";

/// A larger file is not worth holding in memory to be put back.
const MAX_SPOILED_BYTES: u64 = 8 << 20;

/// Whether a command in a private copy may read the real project on this system.
pub(crate) fn may_miss_copy(job: &Job) -> bool {
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    !level.has_mount_view() && !level.watches_writes()
}

/// The files of an isolated job's own copy that could lead a command to the project, as the host names
/// them. That copy is never rerouted, since it may be applied.
pub(super) fn files_naming_project(job: &Job, root: &Path) -> Result<Vec<String>, Stop> {
    if !job.spec.is_isolated() || !may_miss_copy(job) {
        return Ok(Vec::new());
    }
    let files = Rerouting::new(&job.spec.project, root, root)?.files()?;
    let paths = files.iter().map(|file| display_path(file, job.spec.subdirectory()));
    Ok(paths.filter(|path| !sides::is_prose(path)).collect())
}

/// What a changed file is, from the most telling to the least. Many files beside the code are read
/// by no test. And tests are nearly always read in the copy, so they can't vouch for the source.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Code,
    OtherSource,
    DeletedSource,
    Tests,
    /// Such as `.gitignore`, or a workflow in `.github`.
    Settings,
}

impl Kind {
    /// `None` for prose, which no command is expected to read.
    fn of(file: &FileChange, spec: &Spec) -> Option<Self> {
        let path = file.display_path(spec.subdirectory());
        let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
        match (sides::of(&path, spec.verify.as_deref()), file.kind) {
            _ if sides::is_prose(&path) => None,
            (FileSide::Tests | FileSide::Runner, _) => Some(Self::Tests),
            _ if file.path.iter().any(is_hidden) && !sides::is_code(&path) => Some(Self::Settings),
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
        let mut kinds = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
        for file in changed.into_iter().filter(can_be_spoiled) {
            if let Some(kind) = Kind::of(file, &job.spec) {
                // The project has no version of a new file, so old files tell more.
                let is_new = file.kind == ChangeKind::Added;
                let folder = kinds.entry((kind, is_new)).or_default().entry(file.path.parent());
                folder.or_default().insert(file.path.clone());
            }
        }
        let folders = kinds.into_values().next().unwrap_or_default();
        Self { job, copy, folders: folders.into_values().map(Vec::from_iter).collect() }
    }

    /// Leaves out each folder with a file that is known to be read.
    pub(super) fn unless(mut self, is_read: impl Fn(&Path) -> bool) -> Self {
        self.folders.retain(|files| !files.iter().any(|file| is_read(file)));
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// A file of the first folder that the tests don't run in the copy, as the host names it.
    /// `usual` is the run of `command` there.
    pub(crate) fn first_unrun(
        &self,
        command: &str,
        usual: &Checked,
    ) -> Result<Option<String>, Stop> {
        let trial = Trial { command, usual, focus: &Focus::default(), must_run: true };
        self.first_missed(&self.folders, trial)
    }

    /// A changed file, if `command` reads none in the copy. `usual` is its run with `focus` there.
    pub(crate) fn misses_all(
        &self,
        command: &str,
        usual: &Checked,
        focus: &Focus,
    ) -> Result<Option<String>, Stop> {
        let all = Some(self.folders.concat()).filter(|files| !files.is_empty());
        self.first_missed(all.as_slice(), Trial { command, usual, focus, must_run: false })
    }

    fn first_missed(
        &self,
        groups: &[Vec<PathBuf>],
        trial: Trial<'_>,
    ) -> Result<Option<String>, Stop> {
        let Self { job, copy, .. } = *self;
        if groups.is_empty() {
            return Ok(None);
        }
        job.ensure_running()?;
        let unless_noticed = |files: &Vec<PathBuf>| {
            let path = display_path(&files[0], job.spec.subdirectory());
            self.notices(files, trial).map(|is_noticed| (!is_noticed).then_some(path)).transpose()
        };
        let missed = groups.iter().find_map(unless_noticed).transpose();
        let (Trial { command, focus, .. }, timeout) = (trial, job.settings.verify_timeout);
        let run = || copy.run(job, command, timeout, focus, copy.scratch());
        reinstall::after_altered_runs(job, run)?;
        missed
    }

    fn notices(&self, files: &[PathBuf], trial: Trial<'_>) -> Result<bool, Stop> {
        // A linter that runs before the tests may be all that objects to nonsense. Without the names
        // of tests, we could not tell.
        let is_nameless = trial.must_run && trial.usual.run.ran() == 0;
        let by_nonsense = (!is_nameless).then(|| self.probe(files, trial, |_, _| NONSENSE.into()));
        let probed = match by_nonsense.transpose()? {
            None | Some(Probed::CannotStart) => self.probe(files, trial, failing_when_run)?,
            Some(probed) => probed,
        };
        Ok(probed != Probed::Passes)
    }

    /// Runs the command once, with each file replaced by `spoil` of its path and contents.
    fn probe(
        &self,
        files: &[PathBuf],
        Trial { command, usual, focus, .. }: Trial<'_>,
        spoil: impl Fn(&str, &str) -> String,
    ) -> Result<Probed, Stop> {
        let Self { job, copy, .. } = *self;
        let mut saved = Vec::new();
        for file in files {
            let path = copy.root().join(file);
            let bytes = path.exists().then(|| fs::read(&path)).transpose().doing("read", &path)?;
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            self.put(file, Some(spoil(&file.to_string_lossy(), &text).into()))?;
            saved.push(bytes);
        }
        let focus = Focus { stops_at_failure: usual.run.passes(), ..focus.clone() };
        let spoiled = copy.run(job, command, usual.probe_timeout(job), &focus, copy.scratch())?;
        files.iter().zip(saved).try_for_each(|(file, bytes)| self.put(file, bytes))?;
        job.ensure_running()?;
        // A command that names no tests and fails anyway can only show a difference in its words.
        let is_nameless_failure = !usual.run.passes() && usual.run.ran() == 0;
        let words = |it: &Checked| it.output.replace(|c: char| c.is_ascii_digit(), "");
        match &spoiled.infra_failure {
            // Such a run shows nothing, and so it doesn't show that the files are read.
            Some(InfraFailure::Refused(_) | InfraFailure::TimedOut) => Ok(Probed::Passes),
            _ if is_nameless_failure && words(usual) != words(&spoiled) => Ok(Probed::Fails),
            _ => Ok(usual.run.probed_by(&spoiled.run)),
        }
    }

    /// The `make` of macOS compares whole seconds, and the last build may be less than one old.
    fn put(&self, file: &Path, bytes: Option<Vec<u8>>) -> Result<(), Stop> {
        self.copy.put(file, bytes)?;
        self.copy.date(file, SystemTime::now() + Duration::from_secs(1))
    }
}

/// A command, and what a run of it on spoiled files is compared with.
#[derive(Clone, Copy)]
struct Trial<'a> {
    command: &'a str,
    usual: &'a Checked,
    focus: &'a Focus,
    /// It is not enough that the command reads the files, as a linter does.
    must_run: bool,
}
