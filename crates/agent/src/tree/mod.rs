//! Where a job works: its tree, the tools on it, and the record of what they change.

pub(crate) mod shell;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, thread};

use reasonix_changes::{ChangeLog, PrivateCopy, Sharing, Tracker, display_path};
use reasonix_control::Stop;
use reasonix_jobs::{AboutTree, Event, JobId};
use reasonix_sandbox::{PROTECTED, View, credential_paths, tmp_in};
use reasonix_tools::Toolbox;
use reasonix_workspace::{Alias, Scope, Workspace};

use self::shell::{Finished, Shell, command_cache, temp_in};
use crate::process::job::Job;

/// A job's place of work.
pub(crate) struct Worktree {
    /// The project, or a private copy of it.
    pub(crate) root: PathBuf,
    /// In a private copy: the ignored directories that show the project's own.
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) toolbox: Toolbox,
    pub(crate) tracker: Arc<Tracker>,
    /// Made for the first command, as probing the system would delay the first request.
    shell: OnceLock<Result<Shell, String>>,
    reported: Mutex<HashSet<PathBuf>>,
}

impl Worktree {
    /// A private copy starts with the changes of `author`. A child is given its parent's `shared`.
    pub(crate) fn open(job: &Job, author: &JobId, shared: Vec<PathBuf>) -> Result<Self, Stop> {
        let (spec, store) = (&job.spec, &job.store);
        let tree = store.tree_of(spec);
        let shared = if spec.owns_copy() { make_copy(job, author, &tree)? } else { shared };

        let mut secret = env::home_dir().map(|home| credential_paths(&home)).unwrap_or_default();
        secret.extend(job.settings.hidden.iter().cloned().chain([store.path().to_owned()]));
        let workspace = Workspace::open(Scope {
            root: tree.join(spec.subdirectory()),
            read_only: spec.rights.read_only,
            write: spec.rights.write.clone(),
            protected: PROTECTED.iter().map(ToString::to_string).collect(),
            secret,
            // The project too may lie in a hidden directory, as a host's own checkouts do.
            readable: vec![
                spec.project.clone(),
                temp_in(&job.dir.scratch()),
                command_cache(store, spec),
            ],
            temp: Some(tmp_in(&temp_in(&job.dir.scratch()))),
            alias: spec.is_isolated().then(|| Alias {
                project: spec.project.clone(),
                copy: tree.clone(),
                shared: shared.clone(),
            }),
        })?;
        let tracker =
            Tracker::open(&tree, &store.snapshot_cache(&spec.project), &job.dir.changes())?;
        let worktree = Self {
            toolbox: Toolbox::new(workspace),
            tracker: Arc::new(tracker),
            shell: OnceLock::new(),
            reported: Mutex::default(),
            root: tree,
            shared,
        };
        worktree.note_touched(job)?;
        Ok(worktree)
    }

    /// Takes the slow first snapshot while the model thinks. A failure shows when one is needed.
    pub(crate) fn warm_up(&self, job: &Job) {
        let tracker = self.tracker.clone();
        job.warming.get_or_init(|| {
            thread::spawn(move || {
                let _ = tracker.warm_up();
                reasonix_sandbox::release_memory();
            })
        });
    }

    /// Runs a command. The inner error says why it could not run, which needn't end the job.
    pub(crate) fn run(
        &self,
        job: &Job,
        script: &str,
        timeout: Duration,
    ) -> Result<Result<Finished, String>, Stop> {
        let shell = self.shell.get_or_init(|| {
            let view = job.spec.is_isolated().then(|| View {
                copy: self.root.clone(),
                shared: self.shared.clone(),
                scratch: job.dir.scratch().join("overlays"),
            });
            Shell::of_job(job, view).map_err(|error| error.to_string())
        });
        shell::run_for(job, shell.as_ref(), script, timeout)
    }

    /// Reports the paths that have changed for the first time.
    pub(crate) fn note_touched(&self, job: &Job) -> Result<(), Stop> {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        let touched =
            self.tracker.touched().into_iter().filter(|path| reported.insert(path.clone()));
        let new: Vec<_> =
            touched.map(|path| display_path(&path, job.spec.subdirectory())).collect();
        if new.is_empty() { Ok(()) } else { job.emit(Event::Touched(new)) }
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // The thread that takes the first snapshot may still hold the tracker.
        self.tracker.close();
    }
}

fn make_copy(job: &Job, author: &JobId, copy: &Path) -> Result<Vec<PathBuf>, Stop> {
    job.act("Making a private copy".into())?;
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    let sharing = if level.has_mount_view() {
        Sharing::MountPoints
    } else {
        job.warn(AboutTree::CopyAtAnotherPath)?;
        Sharing::Links
    };
    reasonix_base::create_private_dir(&job.dir.scratch())?;
    let made = PrivateCopy::create(&job.spec.project, copy, sharing)?;
    if sharing == Sharing::Links && level.is_confined() {
        PrivateCopy::link_repository(&job.spec.project, copy)?;
    }
    if let Some(first) = made.left_out.first() {
        let (count, first) = (made.left_out.len(), first.display().to_string());
        job.warn(AboutTree::CopyLacks { count, first })?;
    }
    ChangeLog::open(&job.store.job(author).changes())?.net()?.write_into(copy)?;
    Ok(made.shared)
}
