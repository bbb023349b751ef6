//! Where a job works: its tree, the tools on it, and the record of what they change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, thread};

use reasonix_changes::{ChangeLog, PrivateCopy, Sharing, Tracker, display_path};
use reasonix_jobs::{Event, JobId, Spec, Store};
use reasonix_sandbox::{PROTECTED, View, credential_paths, tmp_in};
use reasonix_tools::Toolbox;
use reasonix_workspace::{Alias, Scope, Workspace};

use crate::job::Job;
use crate::shell::{Finished, Shell, command_cache, temp_in};
use crate::stop::Stop;

/// The tree that a job changes: the project, or the private copy that its root owns.
pub(crate) fn tree_of(store: &Store, spec: &Spec) -> PathBuf {
    if spec.isolate { store.job(spec.root()).scratch().join("copy") } else { spec.project.clone() }
}

pub(crate) fn snapshot_cache(store: &Store, spec: &Spec) -> PathBuf {
    store.cache_dir(&spec.project).join("snapshots")
}

/// A job's place of work.
pub(crate) struct Site {
    pub(crate) tree: PathBuf,
    /// In a private copy: the ignored directories that show the project's own.
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) toolbox: Toolbox,
    pub(crate) tracker: Arc<Tracker>,
    /// Made for the first command, as probing the system would delay the first request.
    shell: OnceLock<Result<Shell, String>>,
    reported: Mutex<HashSet<PathBuf>>,
}

impl Site {
    /// A private copy starts with the changes of `author`. A child is given its parent's `shared`.
    pub(crate) fn open(job: &Job, author: &JobId, shared: Vec<PathBuf>) -> Result<Self, Stop> {
        let (spec, store) = (&job.spec, &job.store);
        let tree = tree_of(store, spec);
        let owns_copy = spec.isolate && spec.parent().is_none();
        let shared = if owns_copy { make_copy(job, author, &tree)? } else { shared };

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
            alias: spec.isolate.then(|| Alias {
                project: spec.project.clone(),
                copy: tree.clone(),
                shared: shared.clone(),
            }),
        })?;
        let tracker = Tracker::open(&tree, &snapshot_cache(store, spec), &job.dir.changes())?;
        let site = Self {
            toolbox: Toolbox::new(workspace),
            tracker: Arc::new(tracker),
            shell: OnceLock::new(),
            reported: Mutex::default(),
            tree,
            shared,
        };
        site.note_touched(job)?;
        Ok(site)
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

    /// Reports the paths that have changed for the first time.
    pub(crate) fn note_touched(&self, job: &Job) -> Result<(), Stop> {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        let touched =
            self.tracker.touched().into_iter().filter(|path| reported.insert(path.clone()));
        let new: Vec<_> =
            touched.map(|path| display_path(&path, job.spec.subdirectory())).collect();
        if new.is_empty() { Ok(()) } else { job.emit(Event::Touched(new)) }
    }

    /// Runs a command and tells the host what the sandbox had to do with it.
    /// The inner error says why the command could not run, which needn't end the job.
    pub(crate) fn run(
        &self,
        job: &Job,
        script: &str,
        timeout: Duration,
    ) -> Result<Result<Finished, String>, Stop> {
        let shell = self.shell.get_or_init(|| self.make_shell(job).map_err(|it| it.to_string()));
        let ran = shell.as_ref().map_err(String::clone).and_then(|shell| {
            shell.run(script, timeout, &|| job.must_stop()).map_err(|error| error.to_string())
        });
        match &ran {
            Ok(finished) => {
                finished.output.hint.iter().try_for_each(|hint| job.warn(hint.clone()))?;
                for path in &finished.output.tampered {
                    job.emit(protected_change(path, script))?;
                }
            }
            Err(refusal) => job.warn(format!("A command could not run: {refusal}."))?,
        }
        Ok(ran)
    }

    fn make_shell(&self, job: &Job) -> Result<Shell, Stop> {
        let scratch = job.dir.scratch();
        let view = job.spec.isolate.then(|| View {
            copy: self.tree.clone(),
            shared: self.shared.clone(),
            scratch: scratch.join("overlays"),
        });
        let shell = Shell::new(&job.store, &job.spec, &job.settings, &scratch, view)?;
        if let Some(gaps) = shell.level().not_enforced() {
            job.warn(gaps)?;
        }
        Ok(shell)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // The thread that takes the first snapshot may still hold the tracker.
        self.tracker.close();
    }
}

/// The host writes its own config while a command runs, so only a command that names it is blamed.
fn protected_change(path: &str, script: &str) -> Event {
    match path.split('/').next().is_some_and(|top| script.contains(top)) {
        true => Event::Breach(format!("{path}: protected, but a command changed it.")),
        false => Event::Warning(format!(
            "{path}: changed while a command ran. Check it, unless you changed it yourself."
        )),
    }
}

fn make_copy(job: &Job, author: &JobId, copy: &Path) -> Result<Vec<PathBuf>, Stop> {
    job.act("Making a private copy".into())?;
    let level = reasonix_sandbox::probe(job.settings.sandbox);
    let sharing = if level.has_mount_view() {
        Sharing::MountPoints
    } else {
        job.warn(
            "Without namespaces the private copy runs at another path, so absolute paths in \
             scripts and installed packages may lead to the real tree. apply runs verify again."
                .into(),
        )?;
        Sharing::Links
    };
    reasonix_base::create_private_dir(&job.dir.scratch())?;
    let made = PrivateCopy::create(&job.spec.project, copy, sharing)?;
    if sharing == Sharing::Links && level.is_confined() {
        PrivateCopy::link_repository(&job.spec.project, copy)?;
    }
    if let Some(first) = made.left_out.first() {
        let (count, first) = (made.left_out.len(), first.display());
        job.warn(format!(
            "The private copy lacks large or unreadable files: {count}, such as {first}."
        ))?;
    }
    ChangeLog::open(&job.store.job(author).changes())?.net()?.write_into(copy)?;
    Ok(made.shared)
}
