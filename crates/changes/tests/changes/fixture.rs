//! A scratch project, and jobs that work in it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use reasonix_changes::{
    Action, ChangeSet, MergeResult, Note, OperationLog, Patch, ShadowPlace, Stack, StepReport,
    Tracker,
};
use reasonix_sandbox::{Observer, Write};
use tempfile::TempDir;

pub(crate) const TEN_LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/// Each path's type and mode, and its contents.
pub(crate) type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub(crate) struct Project {
    pub(crate) scratch: TempDir,
    pub(crate) root: PathBuf,
}

impl Project {
    /// A folder without git, set up by `script`.
    pub(crate) fn plain(script: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        Self { scratch, root }
    }

    /// A repository in which what `script` made is committed.
    pub(crate) fn committed(script: &str) -> Self {
        Self::plain(&format!(
            "git init -qb main\n{script}\ngit add -A; git commit -qm first --allow-empty"
        ))
    }

    pub(crate) fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub(crate) fn picture(&self) -> Picture {
        picture(&self.root)
    }

    pub(crate) fn has_clones(&self) -> bool {
        reasonix_changes::can_clone(&self.root, self.scratch.path())
    }

    pub(crate) fn log(&self) -> OperationLog {
        OperationLog::new(&self.scratch.path().join("state/log"), "project", &self.root)
    }

    pub(crate) fn job(&self, name: &str) -> Job {
        self.job_in(&self.root, name)
    }

    pub(crate) fn job_in(&self, tree: &Path, name: &str) -> Job {
        let state = self.scratch.path().join("state");
        let (cache, log) = (state.join("cache"), state.join(name));
        let tracker = Tracker::open(tree, &cache, &log).unwrap();
        let job = Job {
            tracker,
            tree: tree.to_owned(),
            patches: vec![Patch::new(name.into(), log.clone(), tree == self.root)],
            operations: self.log(),
            cache,
            log,
        };
        job.with_shadow(|place| place)
    }
}

pub(crate) struct Job {
    pub(crate) tracker: Tracker,
    pub(crate) tree: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) log: PathBuf,
    pub(crate) patches: Stack,
    pub(crate) operations: OperationLog,
}

impl Job {
    /// Begins a command's step, and returns the directory in which the command runs.
    pub(crate) fn begin_command(&self) -> PathBuf {
        self.tracker.before_command().unwrap();
        self.tracker.view().map_or(self.tree.clone(), |view| view.copy)
    }

    pub(crate) fn command(&self, script: &str) -> StepReport {
        sh(&self.begin_command(), script);
        self.tracker.after_step().unwrap()
    }

    pub(crate) fn check(&self, script: &str) {
        self.check_beside(script, "");
    }

    /// A check during which someone else runs `meanwhile` in the tree.
    pub(crate) fn check_beside(&self, script: &str, meanwhile: &str) {
        self.tracker.before_check().unwrap();
        sh(&self.tree, &format!("{script}\n{meanwhile}"));
        self.tracker.after_check(|shadow| drop(sh(&shadow.copy, script))).unwrap();
    }

    /// The same job, with a tracker that counts on being told of each write.
    pub(crate) fn watched(self) -> Self {
        Self { tracker: self.tracker.with_shadow(|| None), ..self }
    }

    /// The same job, with no sandbox to hold its commands in the shadow.
    pub(crate) fn unconfined(self) -> Self {
        self.with_shadow(|it| ShadowPlace { holds_commands: false, guards_repository: false, ..it })
    }

    pub(crate) fn with_shadow(self, vary: impl FnOnce(ShadowPlace) -> ShadowPlace) -> Self {
        let place = vary(self.shadow_place());
        Self { tracker: self.tracker.with_shadow(|| Some(place)), ..self }
    }

    /// As on a Mac.
    pub(crate) fn shadow_place(&self) -> ShadowPlace {
        ShadowPlace {
            dir: self.log.with_extension("shadow"),
            is_mounted: false,
            holds_commands: true,
            guards_repository: true,
            replaceable: Default::default(),
            operations: self.operations.clone(),
        }
    }

    pub(crate) fn with_budget(self, bytes: u64) -> Self {
        Self { tracker: self.tracker.with_budget(bytes), ..self }
    }

    pub(crate) fn set_aside(&self) -> String {
        versions_in(&self.log, "earlier")
    }

    /// A watched command's step: the sandbox reports `writes`, and then `script` makes them.
    pub(crate) fn writes(&self, writes: &[Write], script: &str) -> StepReport {
        self.tracker.before_command().unwrap();
        self.report(writes, script);
        self.tracker.after_step().unwrap()
    }

    pub(crate) fn report(&self, writes: &[Write], script: &str) {
        writes.iter().for_each(|write| self.tracker.before(*write, Default::default()).unwrap());
        sh(&self.tree, script);
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.net().notes().iter().map(Note::to_string).collect()
    }

    /// A file tool's step, with `script` standing in for the tool.
    pub(crate) fn tool(&self, paths: &[&str], script: &str) {
        self.announce(paths);
        sh(&self.tree, script);
        self.tracker.after_step().unwrap();
    }

    pub(crate) fn announce(&self, paths: &[&str]) {
        self.tracker
            .before_write(&paths.iter().map(|path| self.tree.join(path)).collect::<Vec<_>>())
            .unwrap();
    }

    /// Replaces the line `from` of a file.
    pub(crate) fn edit(&self, path: &str, from: &str, to: &str) {
        self.tool(&[path], &replace(path, from, to));
    }

    pub(crate) fn net(&self) -> ChangeSet {
        ChangeSet::of(std::slice::from_ref(&self.patches)).unwrap()
    }

    /// Counts another job's work as this one's, as a parent or a resume does.
    pub(crate) fn include(&mut self, other: &Self) {
        self.tracker.include(other.patches.clone()).unwrap();
        self.patches.splice(0..0, other.patches.clone());
    }

    /// An operation on the project.
    pub(crate) fn perform(&self, action: Action) -> MergeResult {
        self.operations.perform(action, "user", std::slice::from_ref(&self.patches), &[]).unwrap()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.net().lines(Path::new(""))
    }

    pub(crate) fn undo(&self) {
        merged(self.perform(Action::Undo));
    }

    pub(crate) fn apply(&self) {
        merged(self.perform(Action::Apply));
    }
}

/// What has been set aside in a folder of a job's log, as `path:line` in order.
pub(crate) fn versions_in(log: &Path, folder: &str) -> String {
    let list = "find . -type f | cut -c3- | xargs grep -H .";
    sh(log, &format!("for step in {folder}/*; do (cd $step; {list}); done | sort"))
}

/// Ends the job without ending its step, and recovers its log.
pub(crate) fn orphan(
    project: &Project,
    Job { tracker, tree, cache, log, patches, .. }: Job,
) -> Job {
    drop(tracker);
    let records = || fs::read_to_string(log.join("steps.jsonl")).unwrap().lines().count();
    let before = records();
    for _ in 0..2 {
        patches[0].recover(&tree, &cache).unwrap();
        assert_eq!(records(), before + 1, "the step is closed exactly once");
    }
    project.job_in(&tree, "job")
}

pub(crate) fn create(path: &str) -> Write<'_> {
    Write::Create(Path::new(path))
}

pub(crate) fn modify(path: &str) -> Write<'_> {
    Write::Modify(Path::new(path))
}

pub(crate) fn remove(path: &str) -> Write<'_> {
    Write::Remove(Path::new(path))
}

pub(crate) fn rename<'a>(from: &'a str, to: &'a str) -> Write<'a> {
    Write::Rename { from: Some(Path::new(from)), to: Some(Path::new(to)) }
}

#[track_caller]
pub(crate) fn merged(outcome: MergeResult) {
    assert!(matches!(outcome, MergeResult::Merged { .. }), "{outcome:?}");
}

pub(crate) fn conflicts(outcome: MergeResult) -> Vec<String> {
    let MergeResult::Conflict { conflicts } = outcome else { panic!("no conflict: {outcome:?}") };
    conflicts.iter().map(|conflict| conflict.path.display().to_string()).collect()
}

/// A script that replaces the line `from`, with any `sed`.
pub(crate) fn replace(path: &str, from: &str, to: &str) -> String {
    format!("sed -i.orig 's/^{from}$/{to}/' '{path}'; rm '{path}.orig'")
}

#[track_caller]
pub(crate) fn sh(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("umask 022\n{script}")]).current_dir(dir).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    // A commit would leave a process behind, whose lock comes and goes in `.git`.
    command.env("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Everything below `root`, `.git` included.
pub(crate) fn picture(root: &Path) -> Picture {
    let mut picture = Picture::new();
    let mut dirs = vec![root.to_owned()];
    while let Some(dir) = dirs.pop() {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let contents = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            picture.insert(
                path.strip_prefix(root).unwrap().to_owned(),
                (metadata.permissions().mode(), contents),
            );
            dirs.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

/// Makes a file of zeros that takes no space.
pub(crate) fn sparse(path: &Path, mebibytes: u64) {
    fs::File::create(path).unwrap().set_len(mebibytes << 20).unwrap();
}
