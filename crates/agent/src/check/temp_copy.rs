//! A private copy that lasts for one check. Old files go here, never into the user's tree.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use reasonix_base::Context;
use reasonix_changes::{FileChange, Rerouting, Tracker};
use reasonix_control::Stop;
use reasonix_evidence::results::Focus;
use reasonix_sandbox::{View, plain_name};

use super::reach;
use super::run::{CheckRunner, Checked};
use crate::process::job::Job;
use crate::tree::copy::{self, Purpose};
use crate::tree::{self, shell::Shell};

/// A copy of a tree, in which commands see the project's installed packages. Dropping removes it.
pub(crate) struct TempCopy {
    scratch: PathBuf,
    root: PathBuf,
    shared: Vec<PathBuf>,
    /// Present where a command may otherwise read the real project.
    rerouting: Option<Rerouting>,
    rerouted: OnceLock<Result<(), Stop>>,
}

/// Whether a copy can be shown at the project's own path. If not, absolute paths in scripts and
/// installed packages may still lead to the real tree.
pub(super) fn hides_real_tree(job: &Job) -> bool {
    reasonix_sandbox::probe(job.settings.sandbox).has_mount_view()
}

impl TempCopy {
    /// Copies `source`, which is the project or a job's private copy of it.
    pub(crate) fn of(job: &Job, source: &Path) -> Result<Self, Stop> {
        reasonix_base::create_private_dir(&job.dir.scratch())?;
        let scratch =
            tempfile::Builder::new().prefix("check-").tempdir_in(job.dir.scratch())?.keep();
        let (shared, rerouting, rerouted) = Default::default();
        let mut copy = Self { root: scratch.join("copy"), scratch, shared, rerouting, rerouted };
        let made = copy::fill(job, source, &copy.root, Purpose::Check)?;
        (copy.root, copy.shared) = (made.root, made.shared);
        if reach::may_miss_copy(job) {
            copy.rerouting = Some(Rerouting::new(source, &copy.root, &plain_name(&copy.root))?);
        }
        Ok(copy)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A folder beside the copy, which goes with it.
    pub(crate) fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Whether the files that name the project name this copy when a command runs.
    pub(super) fn is_rerouted(&self) -> bool {
        self.rerouting.as_ref().is_some_and(Rerouting::is_possible)
    }

    /// This waits for the first command, as changes that are merged in before then must find the
    /// files as they were.
    fn reroute_all(&self) -> Result<(), Stop> {
        let Some(rerouting) = &self.rerouting else { return Ok(()) };
        let reroute = || rerouting.files()?.iter().try_for_each(|file| self.reroute(file));
        self.rerouted.get_or_init(reroute).clone()
    }

    fn reroute(&self, relative: &Path) -> Result<(), Stop> {
        Ok(self.rerouting.as_ref().map_or(Ok(()), |rerouting| rerouting.apply(relative))?)
    }

    /// Makes a file what it is in the tree `source`.
    pub(super) fn restore(&self, relative: &Path, source: &Path) -> Result<(), Stop> {
        if !self.owns(relative) {
            return Ok(());
        }
        let (from, to) = (source.join(relative), self.root.join(relative));
        self.remove(relative)?;
        let Some(kind) = from.symlink_metadata().ok().map(|it| it.file_type()) else {
            return Ok(());
        };
        to.parent().map_or(Ok(()), fs::create_dir_all).doing("create the folder of", &to)?;
        #[cfg(unix)]
        if kind.is_symlink() {
            let link = from.read_link().and_then(|target| std::os::unix::fs::symlink(target, &to));
            link.doing("link", &to)?;
            return self.reroute(relative);
        }
        if kind.is_file() || kind.is_symlink() {
            fs::copy(&from, &to).doing("copy", &from)?;
        }
        self.reroute(relative)
    }

    /// Removes whatever is at a path.
    pub(super) fn remove(&self, relative: &Path) -> Result<(), Stop> {
        if self.owns(relative) {
            reasonix_base::remove_tree(&self.root.join(relative))?;
        }
        Ok(())
    }

    /// Puts a file back as it was before the job.
    pub(super) fn revert(&self, file: &FileChange) -> Result<(), Stop> {
        if self.owns(&file.path) {
            file.revert_in(self.root())?;
            self.reroute(&file.path)?;
        }
        Ok(())
    }

    /// Replaces or removes a file.
    pub(super) fn put(&self, relative: &Path, text: Option<impl AsRef<[u8]>>) -> Result<(), Stop> {
        if !self.owns(relative) {
            return Ok(());
        }
        let path = self.root.join(relative);
        let old = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
        self.remove(relative)?;
        let Some(text) = text else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all).doing("create the folder of", &path)?;
        fs::write(&path, text).doing("write", &path)?;
        let restored = old.map_or(Ok(()), |old| fs::set_permissions(&path, old.permissions()));
        restored.doing("set the mode of", &path)?;
        self.reroute(relative)
    }

    /// Sets when a file was modified, if there is one.
    pub(super) fn date(&self, relative: &Path, time: SystemTime) -> Result<(), Stop> {
        let path = self.root.join(relative);
        if !self.owns(relative) || !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            return Ok(());
        }
        let file = File::options().read(true).write(cfg!(windows)).open(&path);
        Ok(file.and_then(|file| file.set_modified(time)).doing("set the time of", &path)?)
    }

    /// Whether a path really lies in the copy. One under a shared folder, such as `node_modules`,
    /// leads to the project's files and must not be written.
    pub(super) fn owns(&self, relative: &Path) -> bool {
        let is_borrowed =
            |dir: &Path| self.root.join(dir).is_symlink() || self.shared.iter().any(|it| it == dir);
        !relative.ancestors().skip(1).any(is_borrowed)
    }

    /// Runs a command in the copy, from the job's directory.
    pub(crate) fn check(&self, job: &Job, command: &str) -> Result<Checked, Stop> {
        self.run(job, command, job.settings.verify_timeout, &Focus::default(), &self.scratch)
    }

    /// The same, with its temporary files in `scratch`.
    pub(crate) fn run(
        &self,
        job: &Job,
        command: &str,
        timeout: Duration,
        focus: &Focus,
        scratch: &Path,
    ) -> Result<Checked, Stop> {
        let Job { spec, settings, .. } = job;
        self.reroute_all()?;
        let view = View {
            copy: self.root.clone(),
            shared: self.shared.clone(),
            scratch: self.scratch.join("overlays"),
        };
        let shell = match Shell::new(&job.store, spec, settings, scratch, Some(view)) {
            Ok(shell) => shell,
            Err(error) => return Ok(Checked::refused(command, error.to_string())),
        };
        let seen_root = if hides_real_tree(job) { &spec.project } else { &self.root };
        let runner = CheckRunner {
            shell: &shell,
            shadow: None,
            cwd: &seen_root.join(spec.subdirectory()),
            written: std::slice::from_ref(&self.root),
            redactor: job.redactor.keys(),
        };
        job.has_run_in_copy.store(true, Ordering::Relaxed);
        let run = || runner.check_focused(command, timeout, focus, &|| job.must_stop(), |_| ());
        Ok(lookout(job)?.during_command_elsewhere(run)?)
    }
}

/// The tracker that keeps what commands in the job's temporary copies destroy in the project.
fn lookout(job: &Job) -> Result<&Tracker, Stop> {
    let Job { store, spec, settings, dir, .. } = job;
    let (patch, scratch) = (dir.checks().join("copies"), dir.scratch().join("lookout"));
    let open = || Ok(tree::track(store, spec, settings, &spec.project, &patch, &scratch)?);
    job.lookout.get_or_init(open).as_deref().map_err(Stop::clone)
}

impl Drop for TempCopy {
    fn drop(&mut self) {
        // What is left goes with the job's scratch directory.
        let _ = reasonix_base::remove_tree(&self.scratch);
    }
}
