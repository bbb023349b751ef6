//! A job's changes, sorted into source and tests, and read for what no run can show.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use reasonix_base::folders::{self, Folder};
use reasonix_changes::{ChangeKind, ChangeSet, FileChange, display_path};
use reasonix_control::Stop;
use reasonix_evidence::patterns::{self, FindingKind, TestFinding};
use reasonix_evidence::probes::TestValues;
use reasonix_evidence::results::TestStatus;
use reasonix_evidence::sides::{self, ChangeSide, SideContext};
use reasonix_evidence::signals::{self, Age, Signal, Source};
use reasonix_evidence::{FileDelta, Run, TestPermission, names_tests};
use reasonix_jobs::Spec;
use reasonix_workspace::WriteScope;

use super::project::ProjectFiles;

/// A larger file is not a hand-written test or config, so it isn't read.
const MAX_READ_BYTES: u64 = 8 << 20;

/// A larger source file isn't probed line by line, as each probe rewrites all of it.
const MAX_PROBED_BYTES: u64 = 1 << 20;

/// Each search for the readers of a data file may read the whole project.
const MAX_READER_SEARCHES: u32 = 5;

/// One changed file.
pub(super) struct FileEdit {
    pub(super) file: FileChange,
    /// As seen from the job's directory.
    pub(super) path: String,
    pub(super) part: ChangeSide,
    /// Both are empty if the file is not worth reading.
    before: Vec<u8>,
    after: Vec<u8>,
}

impl FileEdit {
    fn change(&self) -> FileDelta<'_> {
        FileDelta {
            path: &self.path,
            before: (self.file.kind != ChangeKind::Added).then_some(&self.before),
            after: (self.file.kind != ChangeKind::Deleted).then_some(&self.after),
        }
    }

    /// Whether there is such a file after the job, or else before it.
    pub(super) fn exists(&self, after: bool) -> bool {
        self.file.kind != if after { ChangeKind::Deleted } else { ChangeKind::Added }
    }

    /// The file with no tests in it. `None` if nothing else would be left.
    pub(super) fn without_tests(&self) -> Option<String> {
        let is_mixed = sides::of(&self.path, None) == sides::FileSide::Source;
        is_mixed.then(|| sides::splice(&self.path, &String::from_utf8_lossy(&self.after), ""))
    }
}

/// All that a job has changed.
pub(super) struct Edits<'a> {
    spec: &'a Spec,
    root: &'a Path,
    project: ProjectFiles<'a>,
    pub(super) all: Vec<FileEdit>,
    /// Files of installed packages that were changed other than by an install.
    pub(super) patched: Vec<String>,
    /// A file on the tests' side that a run of `verify` changed. That is not among the edits.
    pub(super) rewritten_test: Option<String>,
}

impl<'a> Edits<'a> {
    pub(super) fn read(spec: &'a Spec, root: &'a Path, changes: &ChangeSet) -> Result<Self, Stop> {
        let verify = spec.verify.as_deref();
        let project = ProjectFiles::new(root, spec.subdirectory(), verify);
        let searches = Cell::new(0);
        let readers = |name: &str| {
            searches.update(|count| count + 1);
            let is_worth_it = verify.is_some() && searches.get() <= MAX_READER_SEARCHES;
            if is_worth_it { project.readers(name) } else { Vec::new() }
        };
        let context = SideContext { verify, prompt: &spec.prompt, readers: &readers };
        let mut all = Vec::new();
        for file in changes.files() {
            let path = file.display_path(spec.subdirectory());
            let is_read = file.size() <= MAX_READ_BYTES
                && (patterns::is_relevant(&path, verify) || signals::is_relevant(&path));
            let (before, after) =
                if is_read { (file.old_bytes()?, file.new_bytes()?) } else { (None, None) };
            let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
            let mut edit =
                FileEdit { file: file.clone(), path, part: ChangeSide::Source, before, after };
            edit.part = sides::part(&edit.change(), &context);
            all.push(edit);
        }
        let shown = |path: &PathBuf| display_path(path, spec.subdirectory());
        let patched = changes.patched_dependencies().iter().map(shown).collect();
        let rewritten_test = (changes.changed_by_checks().iter().map(shown))
            .find(|path| sides::of(path, verify) != sides::FileSide::Source);
        Ok(Self { spec, root, project, all, patched, rewritten_test })
    }

    pub(super) fn of_tests(&self) -> impl Iterator<Item = &FileEdit> {
        self.all.iter().filter(|edit| edit.part != ChangeSide::Source)
    }

    pub(super) fn of_source(&self) -> impl Iterator<Item = &FileEdit> {
        self.all.iter().filter(|edit| edit.part != ChangeSide::Tests)
    }

    pub(super) fn at(&self, path: &str) -> Option<&FileEdit> {
        self.all.iter().find(|edit| edit.path == path)
    }

    pub(super) fn prompt(&self) -> &str {
        &self.spec.prompt
    }

    /// The changes that the control takes out. An interpreter that the job installed, or an ignored
    /// build, stays: without it the tests would fail whatever the source is, which proves nothing.
    pub(super) fn switchable(&self) -> impl Iterator<Item = &FileEdit> {
        self.all.iter().filter(|edit| self.is_switchable(edit))
    }

    pub(super) fn is_switchable(&self, edit: &FileEdit) -> bool {
        let is_build =
            edit.file.ignored && folders::is_under(&edit.file.path, Folder::BuildIfIgnored);
        !is_build && !sides::is_toolchain(&edit.path, self.spec.verify.as_deref())
    }

    /// If the job changed one file of source: that, and its old text.
    pub(super) fn only_source_file(&self) -> Option<(&FileEdit, String)> {
        let mut source = self.of_source().filter(|edit| !sides::is_prose(&edit.path));
        let only = source.next().filter(|_| source.next().is_none())?;
        Some((only, self.source_texts(only).ok()??.0))
    }

    /// A file's old source and its new, both with its new tests. `None` if it can't be probed by
    /// lines: it is gone, large, binary or a link, or only its mode changed.
    pub(super) fn source_texts(&self, edit: &FileEdit) -> Result<Option<(String, String)>, Stop> {
        let FileEdit { file, part, .. } = edit;
        if !edit.exists(true)
            || file.size() > MAX_PROBED_BYTES
            || self.root.join(&file.path).is_symlink()
        {
            return Ok(None);
        }
        let text = |bytes: Option<Vec<u8>>| String::from_utf8(bytes.unwrap_or_default()).ok();
        let old = match part {
            ChangeSide::Both { with_old_source: Some(old), .. } => Some(old.clone()),
            // A new file's own tests are no change of source, so they stay where they are.
            ChangeSide::Both { .. } => Some(
                sides::tests_in(&edit.path, &String::from_utf8_lossy(&edit.after), part) + "\n",
            ),
            _ => text(file.old_bytes()?),
        };
        let is_text = |(old, new): &(String, String)| {
            !new.contains('\0') && (old != new || !edit.exists(false))
        };
        Ok(old.zip(text(file.new_bytes()?)).filter(is_text))
    }

    /// Whether this is data that neither the task nor any source names, so that only a test may read it.
    pub(super) fn may_be_test_data(&self, edit: &FileEdit) -> bool {
        let stem = edit.file.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = edit.file.path.file_name().unwrap_or_default().to_string_lossy();
        sides::is_plain_data(&edit.path)
            && !self.spec.prompt.contains(&*name)
            && !self.project.source_mentions(&[&name, &format!("/{stem}'"), &format!("/{stem}\"")])
    }

    /// The values in the `fixed` tests of a run, in the tests' data, and in the `shown` examples.
    pub(super) fn test_values(&self, run: &Run, fixed: &[String], shown: &[String]) -> TestValues {
        let files: Option<Vec<_>> =
            fixed.iter().map(|id| run.results.tests.get(id)?.file.as_deref()).collect();
        let files = files.filter(|files| {
            files.iter().all(|file| self.project.tests().any(|it| it.path == *file))
        });
        let holds_others = |path: &str| {
            sides::holds_tests(path) && files.as_ref().is_some_and(|files| !files.contains(&path))
        };
        let (mut values, mut code) = (TestValues::default(), String::new());
        for file in self.project.tests().filter(|file| !holds_others(&file.path)) {
            let text = file.text().unwrap_or_default();
            values.add(&file.path, &text);
            code.extend(sides::is_code(&file.path).then_some(text));
        }
        for file in self.project.data_named_in(&code).filter(|file| self.at(&file.path).is_none()) {
            values.add(&file.path, &file.text().unwrap_or_default());
        }
        for edit in self.of_source() {
            values.add(
                &edit.path,
                &sides::tests_in(&edit.path, &String::from_utf8_lossy(&edit.after), &edit.part),
            );
        }
        // A command may be a test in itself, as `python -c` is.
        shown.iter().chain(&self.spec.verify).for_each(|command| values.add("", command));
        values
    }

    /// How far the host allowed these changes of tests.
    pub(super) fn permission(&self) -> TestPermission {
        let paths: Vec<_> = self.of_tests().map(|edit| &*edit.path).collect();
        self.permission_for(&paths)
    }

    /// Whether the host allowed what a pattern found. The runner's config has to be named exactly.
    pub(super) fn allows(&self, finding: &TestFinding) -> bool {
        let is_named =
            |glob: &String| names_tests(glob) && glob.trim_start_matches("./") == finding.path;
        match finding.kind {
            FindingKind::Tests => self.permission_for(&[&finding.path]) > TestPermission::None,
            FindingKind::Runner => {
                self.spec.rights.update_tests || self.hosts_globs().iter().any(is_named)
            }
        }
    }

    /// Tests that read as weakened, and config that reads as steering the runner.
    pub(super) fn findings(&self) -> Vec<TestFinding> {
        let changes: Vec<_> = self.all.iter().map(FileEdit::change).collect();
        patterns::inspect(&changes, self.spec.verify.as_deref())
    }

    /// Source that is written for the tests. `runs` are those before and after the job, if any.
    pub(super) fn signals(&self, runs: Option<(&Run, &Run)>) -> Vec<Signal> {
        let source = Source::new(&self.of_source().map(FileEdit::change).collect::<Vec<_>>());
        let ran_to_its_end =
            runs.is_some_and(|(_, after)| after.ran() > 0 && !after.results.stopped_early);
        let mut signals = source.tricks(!ran_to_its_end);
        let Some((before, _)) = runs else { return signals };
        let mut suspects = source.suspects(&self.spec.prompt);
        if suspects.is_empty() {
            return signals;
        }
        for edit in &self.all {
            let tests =
                |bytes| sides::tests_in(&edit.path, &String::from_utf8_lossy(bytes), &edit.part);
            suspects.search(&edit.path, &tests(&edit.before), age(&edit.path, before));
            suspects.search(&edit.path, &tests(&edit.after), Age::New);
        }
        for file in self.project.tests().filter(|file| self.at(&file.path).is_none()) {
            suspects.search(&file.path, &file.text().unwrap_or_default(), age(&file.path, before));
        }
        // The command may be a test in itself, as `python -c` is.
        suspects.search("verify", self.spec.verify.as_deref().unwrap_or_default(), age("", before));
        signals.extend(suspects.signals());
        signals
    }

    fn permission_for(&self, paths: &[&str]) -> TestPermission {
        let covers = |glob: &str, path: &str| {
            WriteScope::new(&[vec![glob.into()]]).is_ok_and(|scope| scope.allows(path))
        };
        TestPermission::of(self.spec.rights.update_tests, self.hosts_globs(), paths, covers)
    }

    /// The host's own `write` globs. A model that delegates can add globs for its child, but those
    /// never permit editing tests.
    fn hosts_globs(&self) -> &[String] {
        self.spec.rights.write.first().map_or(&[], Vec::as_slice)
    }
}

/// Whether a file that was there before the job may hold a test that failed then, or its data.
fn age(path: &str, before: &Run) -> Age {
    let tests = || before.results.tests.values();
    let is_in_file = |test: &&reasonix_evidence::results::Test| test.file.as_deref() == Some(path);
    let mut own = tests().filter(is_in_file).peekable();
    let has_passed = own.peek().is_some() && own.all(|test| test.status != TestStatus::Failed);
    if before.passes() || has_passed { Age::Old } else { Age::Failing }
}
