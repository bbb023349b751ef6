//! What the tests need that no commit holds: installed packages and generated files.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use anyhow::Result;
use reasonix_base::folders::{self, Folder};
use reasonix_jobs::fingerprint;

use crate::history::UserRepository;

/// A larger ignored file is data or a log, rather than generated source.
const MAX_GENERATED_BYTES: u64 = 4 << 20;

/// Native modules that are built beside their source. No other compiled file is taken along, as it
/// would be the answer in another form.
const NATIVE_MODULES: [&str; 3] = ["so", "pyd", "node"];

/// A survey of the real checkout and of the environments outside it. All paths are absolute.
pub(super) struct Installed {
    /// Dependency folders in the checkout.
    pub(super) folders: Vec<PathBuf>,
    /// Ignored files among the tracked ones, such as a lock file or a generated `_version.py`.
    pub(super) files: Vec<PathBuf>,
    /// The folders of the checkout that environments outside it import from.
    pub(super) editable: BTreeSet<PathBuf>,
    /// Every installed file, in the checkout or outside, by name.
    pub(super) by_name: HashMap<OsString, Vec<PathBuf>>,
    /// Changes when a package is installed, removed or upgraded.
    pub(super) fingerprint: String,
}

impl Installed {
    pub(super) fn survey(repository: &UserRepository, verify: &str) -> Result<Self> {
        let root = &repository.root;
        let absolute = |paths: Vec<PathBuf>| paths.into_iter().map(|path| root.join(path));
        let folders: Vec<_> =
            absolute(repository.untracked(false)?).filter(|it| holds_packages(it)).collect();
        let files: Vec<_> = absolute(repository.untracked(true)?)
            .filter(|path| !path.starts_with(root.join(".reasonix")) && is_generated(path))
            .collect();
        let mut this = Self {
            folders,
            files,
            editable: BTreeSet::new(),
            by_name: HashMap::new(),
            fingerprint: String::new(),
        };

        let outside = outside_site_packages(root, verify, &this.folders);
        for entry in outside.iter().flat_map(|packages| entries_of(packages)) {
            if entry.path().extension().is_some_and(|extension| extension == "pth") {
                let text = fs::read_to_string(entry.path()).unwrap_or_default();
                this.editable
                    .extend(text.lines().map(PathBuf::from).filter(|it| it.starts_with(root)));
            }
        }
        let mut listing = BTreeSet::new();
        for folder in [&this.folders[..], &outside].concat() {
            this.index(&folder, &mut listing);
        }
        this.fingerprint = fingerprint(String::from_iter(listing).as_bytes());
        Ok(this)
    }

    fn index(&mut self, folder: &Path, listing: &mut BTreeSet<String>) {
        for entry in entries_of(folder) {
            let (name, path) = (entry.file_name(), entry.path());
            let Ok(metadata) = entry.metadata() else { continue };
            if !metadata.is_dir() {
                listing.insert(format!("{} {}\n", path.display(), metadata.len()));
                self.by_name.entry(name).or_default().push(path);
            } else if folders::by_name(name.as_encoded_bytes()) != Some(Folder::Cache) {
                self.index(&path, listing);
            }
        }
    }
}

/// What an installed folder holds, less the caches in which bundlers and test runners keep the
/// project's own source.
pub(super) fn entries_of(folder: &Path) -> Vec<DirEntry> {
    let is_cache = |entry: &DirEntry| {
        let name = entry.file_name();
        folder.ends_with("node_modules")
            && (name == ".cache" || name.as_encoded_bytes().starts_with(b".vite"))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter(|it| !is_cache(it)).collect()
}

fn holds_packages(path: &Path) -> bool {
    // An editable install may keep the project's metadata in this folder alone.
    let is_metadata = path.extension().is_some_and(|extension| extension == "egg-info");
    path.is_dir() && (is_metadata || folders::at(path) == Some(Folder::Dependencies))
}

fn is_generated(path: &Path) -> bool {
    let has_extension =
        |names: &[&str]| path.extension().is_some_and(|found| names.iter().any(|it| found == *it));
    let Some(file) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
        return false;
    };
    // Reports, ours among them, quote source with escapes that would hide it from the search for leaks.
    let is_text = || !has_extension(&["html"]) && fs::read_to_string(path).is_ok();
    has_extension(&NATIVE_MODULES) || (file.len() <= MAX_GENERATED_BYTES && is_text())
}

/// The package folders of the Python environments outside the checkout that tests may run in:
/// those that are active, on the `PATH`, named in the test command, or linked from the checkout.
fn outside_site_packages(root: &Path, verify: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut clues: Vec<PathBuf> = folders.to_vec();
    clues.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(env::var_os).map(Into::into));
    clues.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let words = verify.split(|c: char| c.is_whitespace() || "'\"=;:&|".contains(c));
    clues.extend(words.filter(|word| word.contains('/')).map(|word| root.join(word)));

    let is_environment =
        |dir: &&Path| dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists();
    let environments = clues.iter().filter_map(|clue| clue.ancestors().find(is_environment));
    let outside: BTreeSet<_> =
        environments.flat_map(dunce::canonicalize).filter(|it| !it.starts_with(root)).collect();
    let libraries = outside.iter().flat_map(|environment| {
        let versions = entries_of(&environment.join("lib")).into_iter().map(|entry| entry.path());
        versions.chain([environment.join("Lib")])
    });
    let packages = libraries.flat_map(|dir| dunce::canonicalize(dir.join("site-packages")));
    packages.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The folders that Python must import from to find this tree's own packages; none if it has none.
pub(super) fn python_roots(tree: &Path) -> Vec<PathBuf> {
    if !["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| tree.join(name).exists()) {
        return Vec::new();
    }
    let src = tree.join("src");
    let holds_packages = src.is_dir() && !src.join("__init__.py").exists();
    vec![if holds_packages { src } else { tree.to_owned() }]
}
