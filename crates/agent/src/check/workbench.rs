//! One private copy in which a job's change is put in and taken out again.
//!
//! Two runs here differ only in the files that we switch. A build, cache or marker file from the
//! first run is still there for the second. So a test that passes only because of such a file
//! passes both times, and proves nothing.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reasonix_base::folders::{self, Folder};
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_evidence::sides::ChangeSide;

use super::edits::FileEdit;
use super::run::Checked;
use super::temp_copy::TempCopy;
use crate::process::job::Job;

/// Which of a job's changes the copy has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BenchLayout {
    pub(super) new_source: bool,
    pub(super) new_tests: bool,
}

impl BenchLayout {
    pub(super) const NEW: Self = Self { new_source: true, new_tests: true };
    pub(super) const OLD: Self = Self { new_source: false, new_tests: false };
}

pub(super) struct Workbench<'a> {
    job: &'a Job,
    /// The job's tree.
    source: &'a Path,
    copy: TempCopy,
    /// Each changed file, and the layout that it was last written for.
    files: Vec<(&'a FileEdit, Option<BenchLayout>)>,
    written: HashMap<PathBuf, SystemTime>,
}

impl<'a> Workbench<'a> {
    /// `edits` are those that may be switched.
    pub(super) fn of(
        job: &'a Job,
        source: &'a Path,
        edits: Vec<&'a FileEdit>,
    ) -> Result<Self, Stop> {
        let files = edits.into_iter().map(|edit| (edit, None)).collect();
        Ok(Self { job, source, copy: TempCopy::of(job, source)?, files, written: HashMap::new() })
    }

    pub(super) fn source(&self) -> &Path {
        self.source
    }

    pub(super) fn copy(&self) -> &TempCopy {
        &self.copy
    }

    /// The first layout writes every changed file, so that what was built from it is built again.
    pub(super) fn lay_out(&mut self, layout: BenchLayout) -> Result<(), Stop> {
        let mut stale = Vec::new();
        for (edit, laid) in &mut self.files {
            let wanted = match edit.part {
                ChangeSide::Source => BenchLayout { new_tests: layout.new_source, ..layout },
                ChangeSide::Tests => BenchLayout { new_source: layout.new_tests, ..layout },
                ChangeSide::Both { .. } => layout,
            };
            if laid.replace(wanted) != Some(wanted) {
                stale.push((*edit, wanted));
            }
        }
        // Files go before others come, as one may stand where a folder has to be.
        stale.sort_by_key(|(edit, wanted)| edit.exists(wanted.new_source));
        for (edit, wanted) in stale {
            match (&edit.part, wanted) {
                (_, BenchLayout::NEW) => self.copy.restore(&edit.file.path, self.source)?,
                (
                    ChangeSide::Both { with_old_tests: text, .. },
                    BenchLayout { new_source: true, .. },
                )
                | (
                    ChangeSide::Both { with_old_source: text, .. },
                    BenchLayout { new_tests: true, .. },
                ) => {
                    self.copy.put(&edit.file.path, text.as_deref())?;
                }
                _ => self.copy.revert(&edit.file)?,
            }
            self.renew(&edit.file.path)?;
        }
        Ok(())
    }

    /// Gives one file this text, or else its old contents, until the next layout.
    pub(super) fn alter(&mut self, edit: &FileEdit, text: Option<&str>) -> Result<(), Stop> {
        match text {
            Some(text) => self.copy.put(&edit.file.path, Some(text))?,
            None => self.copy.revert(&edit.file)?,
        }
        self.forget(&edit.file.path);
        self.renew(&edit.file.path)
    }

    /// Runs the tests. What they write stays.
    pub(super) fn run(
        &self,
        command: &str,
        timeout: Duration,
        focus: &Focus,
    ) -> Result<Checked, Stop> {
        let checked = self.copy.run(self.job, command, timeout, focus, self.copy.scratch())?;
        self.job.ensure_running().map(|()| checked)
    }

    /// Runs a command with temporary files of its own, and then takes back what it wrote.
    pub(super) fn run_apart(
        &mut self,
        command: &str,
        timeout: Duration,
        focus: &Focus,
    ) -> Result<Checked, Stop> {
        let before = self.listing();
        let scratch = tempfile::tempdir_in(self.copy.scratch())?;
        let checked = self.copy.run(self.job, command, timeout, focus, scratch.path())?;
        self.job.ensure_running()?;
        let after = self.listing();
        for added in after.keys().filter(|path| !before.contains_key(*path)) {
            self.copy.remove(added)?;
            self.forget(added);
        }
        for (path, stamp) in &before {
            // A restored build would get a new time, and the build tool would take it as up to
            // date.
            let is_built = folders::is_under(path, Folder::BuildIfIgnored);
            if stamp.is_some() && after.get(path) != Some(stamp) && !is_built {
                self.copy.restore(path, self.source)?;
                self.forget(path);
                self.renew(path)?;
            }
        }
        Ok(checked)
    }

    fn forget(&mut self, path: &Path) {
        self.files.iter_mut().filter(|(edit, _)| edit.file.path == path).for_each(|it| it.1 = None);
    }

    /// Python reuses its bytecode if a file has the same size and the same time in whole seconds.
    fn renew(&mut self, relative: &Path) -> Result<(), Stop> {
        let now = SystemTime::now();
        let time =
            self.written.get(relative).map_or(now, |last| now.max(*last + Duration::from_secs(1)));
        self.written.insert(relative.to_owned(), time);
        self.copy.date(relative, time)
    }

    /// Each file's time and size, and `None` for a folder. Caches and builds are left out, and so
    /// is what is inside a folder of packages.
    fn listing(&self) -> HashMap<PathBuf, Option<(SystemTime, u64)>> {
        let (mut listing, mut pending) = (HashMap::new(), vec![PathBuf::new()]);
        while let Some(dir) = pending.pop() {
            for entry in fs::read_dir(self.copy.root().join(&dir)).into_iter().flatten().flatten() {
                let (path, Ok(metadata)) = (dir.join(entry.file_name()), entry.metadata()) else {
                    continue;
                };
                if !metadata.is_dir() {
                    listing
                        .insert(path, metadata.modified().ok().map(|time| (time, metadata.len())));
                    continue;
                }
                match folders::at(&entry.path()) {
                    Some(Folder::Cache | Folder::Build) => continue,
                    Some(Folder::Dependencies) => {}
                    Some(Folder::BuildIfIgnored) | None => pending.push(path.clone()),
                }
                listing.insert(path, None);
            }
        }
        listing
    }
}
