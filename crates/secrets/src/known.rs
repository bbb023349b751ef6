//! The secrets that are known so far, and the ways to learn more. None is ever forgotten, since a
//! log may still hold a value that `.env` no longer does.

use std::collections::HashSet;
use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use reasonix_base::secret_names::{is_dotenv, looks_secret};
use reasonix_base::{Hide, PathGlobs, Redactor};

use crate::files::{self, Depth, MAX_FILE_BYTES, Role, Roles, SecretFiles};
use crate::index::SecretIndex;
use crate::markers::Markers;
use crate::public::Public;
use crate::rules::SecretRules;
use crate::secret::{Secret, SecretOrigin};
use crate::{diff, history, shapes, values, words};

/// How much is learned of all the files together that are not dotenv files.
const MAX_OTHER_BYTES: usize = 4 << 20;
/// A word with a dotenv file's name in it is taken for a path up to this length.
const MAX_PATH_BYTES: usize = 1024;

pub(crate) struct Known {
    pub(crate) roles: Roles,
    pub(crate) files: SecretFiles,
    pub(crate) index: SecretIndex,
    pub(crate) public: Public,
    pub(crate) markers: Markers,
    /// Whether a dotenv file holds one of our own keys.
    pub(crate) has_key_in_file: bool,
    keys: Redactor,
    cwd: PathBuf,
    /// Hashes of the contents that were learned.
    learned: (RandomState, HashSet<u64>),
    other_bytes: usize,
    has_history: bool,
}

impl Known {
    /// Starts with the variables and the files.
    pub(crate) fn new(rules: &SecretRules) -> Self {
        let project = rules.project.clone();
        // The config refuses a bad glob before any job starts.
        let hide = Hide::new(&rules.hide, &project).unwrap_or_default();
        let reveal = PathGlobs::new(&rules.reveal, &project).unwrap_or_default();
        let mut this = Self {
            roles: Roles { project, copy: rules.copy.clone(), hide, reveal },
            files: SecretFiles::default(),
            index: SecretIndex::default(),
            public: Public::default(),
            markers: Markers::new(rules.salt_file.clone()),
            has_key_in_file: false,
            keys: rules.keys.clone(),
            cwd: rules.cwd.clone(),
            learned: Default::default(),
            other_bytes: 0,
            has_history: false,
        };
        for (name, value) in env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if looks_secret(&name, &value, false) {
                this.add(values::in_variable(&name, &value));
            }
        }
        this.add(rules.keys.secrets().iter().map(|key| Secret::new(key, SecretOrigin::Withheld)));
        this.roles.trees().for_each(|tree| this.files.add_folder(tree.to_owned()));
        this.files.add_outside(&this.roles);
        this.read_new(if rules.searches_lazily { Depth::Shallow } else { Depth::Full });
        this
    }

    pub(crate) fn add(&mut self, secrets: impl IntoIterator<Item = Secret>) {
        secrets.into_iter().for_each(|secret| self.index.add(secret));
    }

    /// Learns the files in the folders that were not listed yet, and the known files that have changed.
    pub(crate) fn read_new(&mut self, depth: Depth) {
        self.files.list_new(depth, &self.roles);
        self.read_changed();
    }

    /// Learns the secrets that a text could show: those in the dotenv files that it names, and old
    /// values in its diffs.
    pub(crate) fn study(&mut self, text: &str) {
        // Listing a large project would delay the first request, so that is done only if the text
        // has something that looks like a key.
        if !self.files.is_complete() {
            let project = self.roles.project.to_string_lossy();
            if text.split(&*project).any(words::may_hold_secret) {
                self.read_new(Depth::Full);
            }
        }
        let named: HashSet<_> = named_dotenvs(text, &self.cwd).collect();
        if !named.is_empty() {
            named.into_iter().for_each(|path| self.files.add_file(path, &self.roles));
            self.read_changed();
        }
        for section in diff::sections(text) {
            if let Some(role) = self.role_of(&section) {
                self.learn(role, section.contents(text).as_bytes());
            }
        }
    }

    /// Git's paths start at the project's root, and those in a job's diff at its directory.
    pub(crate) fn role_of(&self, section: &diff::DiffSection) -> Option<Role> {
        let starts = [&self.roles.project, &self.cwd].into_iter();
        let paths = starts.flat_map(|start| section.paths.map(|path| start.join(path)));
        paths.filter_map(|path| self.roles.of(&path)).max()
    }

    /// Learns the committed versions, once.
    pub(crate) fn read_history(&mut self) {
        if !std::mem::replace(&mut self.has_history, true) {
            for (role, bytes) in history::old_versions(&self.roles) {
                self.learn(role, &bytes);
            }
        }
    }

    fn read_changed(&mut self) {
        for (path, role) in self.files.changed() {
            if matches!(role, Role::Dotenv | Role::HiddenDotenv)
                || self.other_bytes < MAX_OTHER_BYTES
            {
                self.learn(role, &files::read(&path).unwrap_or_default());
            }
        }
    }

    /// Learns one version of a file.
    fn learn(&mut self, role: Role, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(MAX_FILE_BYTES as usize)];
        let (hasher, learned) = &mut self.learned;
        if !learned.insert(hasher.hash_one((role, bytes))) {
            return;
        }
        // This follows a byte order mark, as PowerShell writes UTF-16.
        let text = encoding_rs::UTF_8.decode(bytes).0;
        match role {
            Role::Dotenv => {
                self.has_key_in_file |= self.keys.finds(text.as_bytes());
                self.add(values::in_dotenv(&text, SecretOrigin::Dotenv));
            }
            Role::HiddenDotenv => self.add(values::in_dotenv(&text, SecretOrigin::Withheld)),
            Role::Revealed => {}
            _ if self.other_bytes >= MAX_OTHER_BYTES || text.contains('\0') => {}
            Role::Hidden => {
                self.other_bytes += text.len();
                self.add(values::in_hidden_file(&text));
            }
            Role::Credentials | Role::HiddenOutput => {
                self.other_bytes += text.len();
                self.add(shapes::find(&text));
            }
        }
    }
}

/// The words that may be paths of dotenv files, as in `cat ../shop/.env` or in grep's output.
fn named_dotenvs(text: &str, cwd: &Path) -> impl Iterator<Item = PathBuf> {
    let lines = text.lines().filter(|line| line.contains(".env"));
    let words = lines.flat_map(|line| {
        // Grep's paths end at a colon, and may have spaces.
        let words = line.split(|c: char| c.is_whitespace() || "\"'`:;,=()<>|&".contains(c));
        words.chain(line.split(':').next())
    });
    let names = words.filter(|word| word.len() <= MAX_PATH_BYTES && is_dotenv(Path::new(word)));
    names.map(move |name| {
        let in_home = name.strip_prefix("~/").or_else(|| name.strip_prefix("$HOME/"));
        in_home.zip(env::home_dir()).map_or_else(|| cwd.join(name), |(name, home)| home.join(name))
    })
}
