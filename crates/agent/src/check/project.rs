//! Looks things up in the files that a job did not change.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use reasonix_changes::display_path;
use reasonix_evidence::sides::{self, FileSide};

const MAX_ENTRIES_SEARCHED: usize = 200_000;
const MAX_TEXT_BYTES: u64 = 2 << 20;
const MAX_MATCHING_PATHS: usize = 20;

/// The files and folders below `root` that are neither hidden nor ignored.
pub(super) fn walk(root: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    ignore::WalkBuilder::new(root).require_git(false).build().take(MAX_ENTRIES_SEARCHED).flatten()
}

/// What a path could mean. Models and commands both drop leading directories.
pub(super) fn matching_paths(path: &str, cwd: &Path, root: &Path) -> Vec<PathBuf> {
    let direct: Vec<_> =
        [cwd, root].map(|dir| dir.join(path)).into_iter().filter(|it| it.exists()).collect();
    if !direct.is_empty() {
        return direct;
    }
    let entries = walk(root).map(ignore::DirEntry::into_path);
    entries.filter(|entry| entry.ends_with(path)).take(MAX_MATCHING_PATHS).collect()
}

/// A job's tree, listed when it is first asked about.
pub(super) struct ProjectFiles<'a> {
    root: &'a Path,
    subdirectory: &'a Path,
    verify: Option<&'a str>,
    files: OnceCell<Vec<ProjectFile>>,
}

pub(super) struct ProjectFile {
    /// As seen from the job's directory.
    pub(super) path: String,
    location: PathBuf,
    is_test_side: bool,
}

impl ProjectFile {
    pub(super) fn text(&self) -> Option<String> {
        self.location.metadata().ok().filter(|it| it.len() <= MAX_TEXT_BYTES)?;
        fs::read_to_string(&self.location).ok()
    }
}

impl<'a> ProjectFiles<'a> {
    pub(super) fn new(root: &'a Path, subdirectory: &'a Path, verify: Option<&'a str>) -> Self {
        Self { root, subdirectory, verify, files: OnceCell::new() }
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = &ProjectFile> {
        self.files().iter().filter(|file| file.is_test_side)
    }

    /// The code files that mention `name`: one test, and up to two source files. Two are needed, as
    /// one may be the named file itself.
    pub(super) fn readers(&self, name: &str) -> Vec<String> {
        let reads = |file: &&ProjectFile| {
            sides::is_code(&file.path) && file.text().is_some_and(|text| text.contains(name))
        };
        let Some(test) = self.tests().find(reads) else { return Vec::new() };
        let source = self.files().iter().filter(|file| !file.is_test_side).filter(reads).take(2);
        [test].into_iter().chain(source).map(|file| file.path.clone()).collect()
    }

    /// Whether any code that is not the tests' has one of these texts.
    pub(super) fn source_mentions(&self, names: &[&str]) -> bool {
        let source =
            self.files().iter().filter(|it| !it.is_test_side && !sides::is_prose(&it.path));
        let mut texts =
            source.filter(|it| !sides::is_plain_data(&it.path)).filter_map(ProjectFile::text);
        texts.any(|text| names.iter().any(|name| text.contains(name)))
    }

    /// The data files outside the tests' folders whose name, or whose folder's, is in this code.
    pub(super) fn data_named_in(&self, code: &str) -> impl Iterator<Item = &ProjectFile> {
        let words: HashSet<&str> = code.split(['"', '\'', '`', '/']).collect();
        let is_named = move |file: &&ProjectFile| {
            file.path.rsplit('/').take(2).any(|name| words.contains(name))
        };
        self.files()
            .iter()
            .filter(|it| !it.is_test_side && sides::is_plain_data(&it.path))
            .filter(is_named)
    }

    fn files(&self) -> &[ProjectFile] {
        let file = |entry: ignore::DirEntry| {
            entry.file_type().filter(fs::FileType::is_file)?;
            let path = display_path(entry.path().strip_prefix(self.root).ok()?, self.subdirectory);
            let is_test_side = sides::of(&path, self.verify) != FileSide::Source;
            Some(ProjectFile { path, location: entry.into_path(), is_test_side })
        };
        self.files.get_or_init(|| walk(self.root).filter_map(file).collect())
    }
}
