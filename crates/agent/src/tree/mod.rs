//! Where a job works: its tree, the tools on it, and the record of what they change.

pub(crate) mod copy;
mod hosts_files;
pub(crate) mod shell;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{env, thread};

use reasonix_base::{PathGlobs, enter};
use reasonix_changes::{ShadowPlace, Tracker, display_path};
use reasonix_control::{Settings, Stop};
use reasonix_jobs::{Event, Spec, Store};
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
    /// A child is given its parent's `shared`.
    pub(crate) fn open(job: &Job, shared: Vec<PathBuf>) -> Result<Self, Stop> {
        let (spec, store) = (&job.spec, &job.store);
        let root = store.tree_of(spec);
        let shared = if spec.owns_copy() { copy::make(job, &root)? } else { shared };
        // Without mounts, that path is a symlink to the copy.
        let root = root.read_link().ok().filter(|_| spec.is_isolated()).unwrap_or(root);
        let alias = spec.is_isolated().then(|| Alias {
            project: spec.project.clone(),
            copy: root.clone(),
            shared: shared.clone(),
        });
        let worktree = Self {
            toolbox: toolbox_on(job, &root, alias)?,
            tracker: track(
                store,
                spec,
                &job.settings,
                &root,
                &job.dir.changes(),
                &job.dir.scratch(),
            )?,
            shell: OnceLock::new(),
            reported: Mutex::default(),
            root,
            shared,
        };
        worktree.note_touched(job)?;
        Ok(worktree)
    }

    /// Takes the first snapshot while the model thinks. If that fails, the first command reports
    /// it.
    pub(crate) fn warm_up(&self, job: &Job) {
        let tracker = self.tracker.clone();
        job.warming.get_or_init(|| {
            thread::spawn(move || {
                let _ = tracker.warm_up();
                reasonix_sandbox::release_memory();
            })
        });
    }

    /// The shell of this tree, which reports its writes to the tracker, or why there is none.
    pub(crate) fn shell(&self, job: &Job) -> Result<&Shell, &String> {
        let make = || {
            let view = job.spec.is_isolated().then(|| View {
                copy: self.root.clone(),
                shared: self.shared.clone(),
                scratch: job.dir.scratch().join("overlays"),
            });
            let shell = Shell::of_job(job, view).map_err(|error| error.to_string())?;
            shell.observe(self.tracker.clone());
            Ok(shell)
        };
        self.shell.get_or_init(make).as_ref()
    }

    /// Runs a command. The inner error says why it could not run, which needn't end the job.
    pub(crate) fn run(
        &self,
        job: &Job,
        script: &str,
        timeout: Duration,
    ) -> Result<Result<Finished, String>, Stop> {
        shell::run_for(job, self.shell(job), self.tracker.view(), script, timeout)
    }

    /// Reports the paths that have changed for the first time.
    pub(crate) fn note_touched(&self, job: &Job) -> Result<(), Stop> {
        let mut reported = enter(&self.reported);
        let touched =
            self.tracker.touched().into_iter().filter(|path| reported.insert(path.clone()));
        let new: Vec<_> =
            touched.map(|path| display_path(&path, job.spec.subdirectory())).collect();
        if new.is_empty() { Ok(()) } else { job.emit(Event::Touched(new)) }
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        if let Some(Ok(shell)) = self.shell.get() {
            shell.end_background();
        }
        // If this fails, the step stays open. `record_result` then tries again and reports the
        // error.
        let _ = self.tracker.finish();
    }
}

/// A tracker of `root`. The shell that runs its commands must [observe](Shell::observe) with it.
pub(crate) fn track(
    store: &Store,
    spec: &Spec,
    settings: &Settings,
    root: &Path,
    log_dir: &Path,
    scratch: &Path,
) -> Result<Arc<Tracker>, reasonix_changes::Error> {
    let tracker = Tracker::open(root, &store.snapshot_cache(&spec.project), log_dir)?;
    let (mode, dir) = (settings.sandbox, scratch.join("shadow"));
    let operations = store.log(&spec.project);
    // The config has refused any glob that is wrong.
    let replaceable = PathGlobs::new(&settings.replaceable, &spec.project).unwrap_or_default();
    let tracker = tracker.with_shadow(move || {
        let level = reasonix_sandbox::probe(mode);
        (!level.watches_writes()).then(|| ShadowPlace {
            dir,
            is_mounted: level.has_mount_view(),
            holds_commands: level.is_confined(),
            guards_repository: level.guards_repository(),
            replaceable,
            operations,
        })
    });
    Ok(Arc::new(tracker.with_budget(settings.undo_budget_bytes)))
}

/// The job's file tools, on the tree at `root`.
pub(crate) fn toolbox_on(job: &Job, root: &Path, alias: Option<Alias>) -> Result<Toolbox, Stop> {
    let (spec, store) = (&job.spec, &job.store);
    let mut secret = env::home_dir().map(|home| credential_paths(&home)).unwrap_or_default();
    secret.extend(job.settings.hidden.iter().cloned().chain([store.path().to_owned()]));
    let temp = temp_in(&job.dir.scratch());
    // The project must stay readable even if it lies in a hidden directory, as a host's own
    // checkouts do.
    let mut readable = vec![spec.project.clone(), temp.clone(), command_cache(store, spec)];
    readable.extend(hosts_files::named_plans(spec));
    let workspace = Workspace::open(Scope {
        root: root.to_owned(),
        read_only: spec.rights.read_only,
        write: spec.rights.write.clone(),
        protected: PROTECTED.iter().map(ToString::to_string).collect(),
        secret,
        temp: Some(tmp_in(&temp)),
        readable,
        alias,
    })?;
    let workspace = workspace.working_in(spec.subdirectory())?.hiding(&job.settings.hide)?;
    Ok(Toolbox::new(workspace).for_claude(hosts_files::is_from_claude(spec)))
}
