//! Visits the files that git would not ignore, in parallel, and finds files by name.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::Gitignore;
use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::confine::globs::Globs;
use crate::confine::paths::{composed, with_slashes};
use crate::confine::place::Place;
use crate::{Result, Workspace};

/// Files that were found by name.
#[derive(Clone, Debug, Default)]
pub struct FoundFiles {
    /// The first ones, in order.
    pub paths: Vec<String>,
    /// How many there are in all.
    pub total: usize,
}

/// Whether this names a version control system's store, or our own records.
pub(crate) fn is_internal(name: &OsStr) -> bool {
    [".git", ".jj", ".hg", ".sl", ".svn", ".reasonix"].iter().any(|internal| name == *internal)
}

/// The `.gitignore` files of a directory and those above it, outermost first.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Vec<Arc<Gitignore>>);

impl Ignores {
    pub(crate) fn with(mut self, directory: &Path) -> Self {
        let file = directory.join(".gitignore");
        if file.is_file() {
            self.0.push(Arc::new(Gitignore::new(file).0));
        }
        self
    }

    pub(crate) fn ignores(&self, path: &Path, is_dir: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, is_dir));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Keeps the first entries in path order, whatever order threads add them in.
pub(crate) struct FirstPaths<T> {
    limit: usize,
    state: Mutex<(BTreeMap<PathBuf, T>, usize)>,
}

impl<T> FirstPaths<T> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::new((BTreeMap::new(), 0)) }
    }

    pub(crate) fn add(&self, path: &Path, value: T) {
        let (kept, total) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        *total += 1;
        if kept.len() < self.limit
            || kept.last_key_value().is_some_and(|(last, _)| path < last.as_path())
        {
            kept.insert(path.to_owned(), value);
            if kept.len() > self.limit {
                kept.pop_last();
            }
        }
    }

    /// The entries kept, and how many were added.
    pub(crate) fn finish(self) -> (BTreeMap<PathBuf, T>, usize) {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A glob over relative paths. One without a slash matches names at any depth, and `!` inverts it.
pub(crate) struct PathFilter {
    globs: Globs,
    inverted: bool,
}

impl PathFilter {
    pub(crate) fn new(pattern: &str) -> Result<Self> {
        let (inverted, rest) =
            pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let rest = if rest.ends_with('/') { format!("{rest}**") } else { rest.to_owned() };
        let anchored = if rest.contains('/') {
            rest.trim_start_matches("./").to_owned()
        } else {
            format!("**/{rest}")
        };
        Ok(Self { globs: Globs::new(&[anchored])?, inverted })
    }

    /// Whether the file passes under any of its spellings.
    pub(crate) fn passes(&self, spellings: &[&Path]) -> bool {
        spellings.iter().any(|path| self.globs.matches(path)) != self.inverted
    }
}

impl Workspace {
    /// Files below `path` whose name contains `part`, ignoring case. A `part` with a slash is
    /// matched against the whole path.
    pub fn find_names(&self, path: &str, part: &str, limit: usize) -> Result<FoundFiles> {
        let part = composed(part).to_lowercase();
        self.find(&self.directory(Path::new(path))?, limit, |relative| {
            let name = match relative.file_name() {
                Some(name) if !part.contains('/') => Path::new(name),
                _ => relative,
            };
            composed(&with_slashes(name)).to_lowercase().contains(&part)
        })
    }

    /// Files below `path` that match a glob. One without a slash matches names at any depth.
    pub fn find_glob(&self, path: &str, pattern: &str, limit: usize) -> Result<FoundFiles> {
        let base = self.directory(Path::new(path))?;
        // Starting at the directories that the pattern spells out is faster, and reaches ignored ones.
        let plain = pattern.find(['*', '?', '{', '!']).unwrap_or(pattern.len());
        let spelled = pattern[..plain].rmatch_indices('/').find_map(|(slash, _)| {
            let start = self.directory(&base.logical.join(&pattern[..=slash])).ok()?;
            Some((start, format!(".{}", &pattern[slash..])))
        });
        let (start, pattern) = spelled.unwrap_or((base, pattern.to_owned()));
        let filter = PathFilter::new(&pattern)?;
        self.find(&start, limit, |relative| filter.passes(&[relative]))
    }

    fn find(
        &self,
        start: &Place,
        limit: usize,
        wanted: impl Fn(&Path) -> bool + Sync,
    ) -> Result<FoundFiles> {
        let found = FirstPaths::new(limit);
        self.walk(start, || {
            |_: &DirEntry, relative: &Path| {
                if wanted(relative) {
                    found.add(relative, ());
                }
            }
        });
        let (kept, total) = found.finish();
        Ok(FoundFiles {
            paths: kept.keys().map(|relative| self.below(start, relative).shown).collect(),
            total,
        })
    }

    /// Calls a visitor with every non-directory and its path below `start`. Each thread has its own
    /// visitor. Symlinks are not followed. If `start` or everything in it is ignored, the caller
    /// must have meant it, so ignore rules are turned off.
    pub(crate) fn walk<V: FnMut(&DirEntry, &Path) + Send>(
        &self,
        start: &Place,
        visitor: impl Fn() -> V,
    ) {
        let any = AtomicBool::new(false);
        let is_ignored = |dir: &Path| self.ignores_above(dir).ignores(dir, true);
        let below_root = |dir: &&Path| dir.starts_with(&self.root.real) && *dir != self.root.real;
        let is_inside_ignored = start.real.ancestors().take_while(below_root).any(is_ignored);
        for filtered in [true, false].into_iter().skip(is_inside_ignored.into()) {
            self.walker(start, filtered).build_parallel().run(|| {
                let (mut visit, any) = (visitor(), &any);
                Box::new(move |entry| {
                    if let Ok(entry) = entry
                        && entry.file_type().is_some_and(|kind| !kind.is_dir())
                        && let Ok(relative) = entry.path().strip_prefix(&start.real)
                    {
                        any.store(true, Ordering::Relaxed);
                        visit(&entry, relative);
                    }
                    WalkState::Continue
                })
            });
            if any.load(Ordering::Relaxed) {
                break;
            }
        }
    }

    fn walker(&self, start: &Place, filtered: bool) -> WalkBuilder {
        let mut builder = WalkBuilder::new(&start.real);
        let in_repository = self.repository_above(&start.real).is_some();
        // Outside a repository the walker would obey every .gitignore up to the top of the disk.
        builder
            .standard_filters(filtered)
            .hidden(false)
            .require_git(in_repository)
            .parents(filtered && in_repository);
        let above = if filtered && !in_repository {
            self.ignores_above(&start.real)
        } else {
            Ignores::default()
        };
        let secrets = self.secrets.any_below(&start.real).then(|| Arc::clone(&self.secrets));
        builder.current_dir(&start.real).filter_entry(move |entry| {
            !(is_internal(entry.file_name())
                || secrets.as_ref().is_some_and(|secrets| secrets.hides(entry.path()))
                || above.ignores(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir())))
        });
        builder
    }

    fn copy_holding(&self, real: &Path) -> Option<&Path> {
        self.alias.as_ref().map(|alias| alias.copy.as_path()).filter(|copy| real.starts_with(copy))
    }

    fn repository_above<'a>(&self, real: &'a Path) -> Option<&'a Path> {
        let copy = self.copy_holding(real);
        let mut candidates =
            real.ancestors().take_while(|dir| copy.is_none_or(|copy| dir.starts_with(copy)));
        candidates.find(|dir| dir.join(".git").exists())
    }

    /// The rules of the directories above this one, as far as its project reaches.
    pub(crate) fn ignores_above(&self, real: &Path) -> Ignores {
        let top =
            self.repository_above(real).or(self.copy_holding(real)).unwrap_or(&self.root.real);
        let above: Vec<_> =
            real.ancestors().skip(1).take_while(|dir| dir.starts_with(top)).collect();
        above.into_iter().rev().fold(Ignores::default(), Ignores::with)
    }
}
