//! Finds the files that hold secrets, and notices when they come or change.
//!
//! A folder is listed once. After that its modification time shows whether it has gained a file, so
//! a later scan costs one `stat` for each folder and each file of secrets.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reasonix_base::folders::{self, Folder};
use reasonix_base::secret_names::is_dotenv;
use reasonix_base::{Hide, PathGlobs};

use crate::names::is_named_for_credentials;

/// How many entries the quick first scan reads, shallowest folders first.
const MAX_SHALLOW_ENTRIES: usize = 500;
/// Bounds the full scan, as a job may be started in a huge folder.
const MAX_ENTRIES: usize = 2_000_000;
/// For each place outside the project that a glob names, which may be `/`.
const MAX_OUTSIDE_ENTRIES: usize = 2_000;
/// No more is read of any one file.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 20;

/// How far to look for files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Shallow,
    Full,
}

/// Why a file matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Role {
    Dotenv,
    /// Its name says that it holds keys among other things, as `credentials.json` does.
    Credentials,
    HiddenDotenv,
    Hidden,
    /// A hidden log or the like. Its lines aren't treated as secrets, since running the program
    /// again prints the same ones.
    HiddenOutput,
    Revealed,
}

impl Role {
    pub(crate) fn is_hidden(self) -> bool {
        matches!(self, Self::HiddenDotenv | Self::Hidden | Self::HiddenOutput)
    }
}

/// Says which files matter.
pub(crate) struct Roles {
    pub(crate) project: PathBuf,
    pub(crate) copy: Option<PathBuf>,
    pub(crate) hide: Hide,
    pub(crate) reveal: PathGlobs,
}

impl Roles {
    /// The project, and its private copy.
    pub(crate) fn trees(&self) -> impl Iterator<Item = &Path> {
        [self.project.as_path()].into_iter().chain(self.copy.as_deref())
    }

    pub(crate) fn of(&self, path: &Path) -> Option<Role> {
        let in_copy = self.copy.as_ref().and_then(|copy| path.strip_prefix(copy).ok());
        let in_project = in_copy.map(|inside| self.project.join(inside));
        let path = in_project.as_deref().unwrap_or(path);
        match (self.hide.matches(path), is_dotenv(path)) {
            _ if self.reveal.matches(path) => Some(Role::Revealed),
            (true, true) => Some(Role::HiddenDotenv),
            (true, false) if folders::is_artifact(path.as_os_str().as_encoded_bytes()) => {
                Some(Role::HiddenOutput)
            }
            (true, false) => Some(Role::Hidden),
            (false, true) => Some(Role::Dotenv),
            (false, false) => is_named_for_credentials(path).then_some(Role::Credentials),
        }
    }
}

/// A file's size and time. `None` if it is missing, or was written so recently that another write
/// could leave the same time.
type FileStamp = Option<(u64, SystemTime)>;

#[derive(Default)]
pub(crate) struct SecretFiles {
    unlisted: VecDeque<PathBuf>,
    listed: Vec<(PathBuf, FileStamp)>,
    files: Vec<(PathBuf, Role, FileStamp)>,
    seen: HashSet<PathBuf>,
    entries: usize,
}

impl SecretFiles {
    pub(crate) fn add_folder(&mut self, folder: PathBuf) {
        if self.seen.insert(folder.clone()) {
            self.unlisted.push_back(folder);
        }
    }

    /// Adds the file if it matters.
    pub(crate) fn add_file(&mut self, path: PathBuf, roles: &Roles) {
        if let Some(role) = roles.of(&path)
            && path.is_file()
            && self.seen.insert(path.clone())
        {
            self.files.push((path, role, None));
        }
    }

    /// Adds what `hide` and `reveal` match outside the project, as it is now.
    pub(crate) fn add_outside(&mut self, roles: &Roles) {
        let roots = roles.hide.roots().iter().chain(roles.reveal.roots());
        for root in roots.filter(|root| !root.starts_with(&roles.project)) {
            let walk = ignore::WalkBuilder::new(root).standard_filters(false).build();
            for entry in walk.take(MAX_OUTSIDE_ENTRIES).flatten() {
                self.add_file(entry.into_path(), roles);
            }
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.unlisted.is_empty() || self.entries >= MAX_ENTRIES
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(move |file| file.1 == role).map(|file| file.0.as_path())
    }

    /// Lists the folders again that have changed.
    pub(crate) fn list_changed(&mut self, roles: &Roles) {
        for index in 0..self.listed.len() {
            let (folder, known) = &mut self.listed[index];
            if has_changed(folder, known) {
                let folder = folder.clone();
                self.list(&folder, roles);
            }
        }
    }

    /// Lists the folders that never were, shallowest first.
    pub(crate) fn list_new(&mut self, depth: Depth, roles: &Roles) {
        let most = if depth == Depth::Full { MAX_ENTRIES } else { MAX_SHALLOW_ENTRIES };
        while self.entries < most
            && let Some(folder) = self.unlisted.pop_front()
        {
            self.listed.push((folder.clone(), stamp(&folder)));
            self.entries += self.list(&folder, roles);
        }
    }

    /// The files with secrets that are new or have changed since the last call, smallest first.
    pub(crate) fn changed(&mut self) -> Vec<(PathBuf, Role)> {
        let mut changed = Vec::new();
        for (path, role, known) in &mut self.files {
            if *role != Role::Revealed && has_changed(path, known) {
                changed.push((path.clone(), *role));
            }
        }
        changed.sort_by_cached_key(|(path, _)| path.metadata().map_or(0, |it| it.len()));
        changed
    }

    /// Returns how many entries the folder has.
    fn list(&mut self, folder: &Path, roles: &Roles) -> usize {
        let entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        let names: Vec<_> = entries.iter().map(fs::DirEntry::file_name).collect();
        let is_a_tools = names.iter().any(|it| folders::marked_by(it.as_encoded_bytes()).is_some());
        if is_a_tools && roles.trees().all(|tree| tree != folder) {
            return 0;
        }
        // Nearly all files are source, which matters only where a rule may match it.
        let has_rules = !roles.hide.is_empty() || !roles.reveal.roots().is_empty();
        for (entry, name) in entries.iter().zip(&names) {
            let (may_matter, name) =
                (has_rules || !folders::is_source(name.as_ref()), name.as_encoded_bytes());
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if may_matter {
                    self.add_file(entry.path(), roles);
                }
            } else if !folders::is_repository(name)
                // Our own records, whose ids look like keys.
                && name != b".reasonix"
                && matches!(folders::by_name(name), None | Some(Folder::BuildIfIgnored))
            {
                self.add_folder(entry.path());
            }
        }
        entries.len()
    }
}

fn has_changed(path: &Path, known: &mut FileStamp) -> bool {
    let before = std::mem::replace(known, stamp(path));
    before.is_none() || before != *known
}

fn stamp(path: &Path) -> FileStamp {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    // File times move in ticks: of a few milliseconds, or on some file systems of whole seconds.
    let is_coarse = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
    modified.elapsed().map_or(true, |age| age > tick).then_some((metadata.len(), modified))
}

/// The start of a regular file.
pub(crate) fn read(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would block, and some password managers put one in place of `.env`.
    path.is_file().then_some(())?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
