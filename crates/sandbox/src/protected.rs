//! Notices changes to protected paths that the system could not prevent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use crate::layout::Layout;
use crate::layout::paths::PROTECTED;
use crate::level::{Level, Mechanism};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 2;

#[derive(PartialEq)]
enum FileState {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    /// A file that is too large or odd to keep a copy of.
    Other(u64),
}

/// The protected files before a command.
pub(crate) struct Snapshot<'a> {
    tree: &'a Path,
    roots: Vec<PathBuf>,
    before: BTreeMap<PathBuf, FileState>,
}

impl<'a> Snapshot<'a> {
    /// Looks only at what the command could change, so that the host's own edits are not reported.
    pub(crate) fn take(layout: &'a Layout, level: &Level) -> Self {
        let tree = layout.tree();
        let is_exposed = |name: &&&str| match level.mechanism {
            _ if layout.read_only || level.is_guarded() => false,
            Mechanism::Seatbelt => false,
            // A mount can only protect a path that exists. An isolated job's copy is given the real
            // `.git`.
            Mechanism::Namespaces => {
                !tree.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink())
            }
            Mechanism::Landlock | Mechanism::Unconfined(_) => true,
        };
        let parts = |name: &&'static str| match *name {
            // Only these are watched: the rest of a repository changes all the time, and is never
            // executed.
            ".git" if !tree.join(name).is_file() => vec![".git/config", ".git/hooks"],
            ".jj" => vec![".jj/repo/config.toml"],
            ".hg" => vec![".hg/hgrc"],
            ".sl" => vec![".sl/config"],
            ".svn" => vec![],
            ".reasonix" => vec![".reasonix/config.toml"],
            name => vec![name],
        };
        let roots =
            PROTECTED.iter().filter(is_exposed).flat_map(parts).map(PathBuf::from).collect();
        let mut this = Self { tree, roots, before: BTreeMap::new() };
        this.before = this.scan();
        this
    }

    /// Lists the changed files that the command was seen to write, and then the others.
    ///
    /// The first are put back, with the new content kept beside them. The others may be the user's.
    pub(crate) fn compare(self, written: &BTreeSet<PathBuf>) -> (Vec<String>, Vec<String>) {
        let after = self.scan();
        let paths: BTreeSet<_> = self.before.keys().chain(after.keys()).collect();
        let changed = paths.into_iter().filter(|path| self.before.get(*path) != after.get(*path));
        let (mut tampered, mut others) = (Vec::new(), Vec::new());
        for path in changed.filter(|path| path.extension().is_none_or(|ending| ending != "sample"))
        {
            let name = path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            if path.ancestors().any(|it| written.contains(it)) {
                // The path is reported whether or not this works.
                let _ = self.revert(path, after.contains_key(path));
                tampered.push(name);
            } else {
                others.push(name);
            }
        }
        (tampered, others)
    }

    fn revert(&self, relative: &Path, exists: bool) -> io::Result<()> {
        let path = self.tree.join(relative);
        let leads_out = path
            .ancestors()
            .skip(1)
            .take_while(|parent| *parent != self.tree)
            .any(Path::is_symlink);
        let before = self.before.get(relative);
        if leads_out || matches!(before, Some(FileState::Link(_) | FileState::Other(_))) {
            return Ok(());
        }
        if exists {
            let mut aside = path.with_added_extension("blocked");
            while aside.symlink_metadata().is_ok() {
                aside.add_extension("blocked");
            }
            fs::rename(&path, aside)?;
        }
        if let Some(FileState::File(bytes, permissions)) = before {
            io::Write::write_all(&mut fs::File::create_new(&path)?, bytes)?;
            fs::set_permissions(&path, permissions.clone())?;
        }
        Ok(())
    }

    fn scan(&self) -> BTreeMap<PathBuf, FileState> {
        let mut states = BTreeMap::new();
        let mut pending: Vec<_> = self.roots.iter().map(|root| (root.clone(), 0)).collect();
        while let Some((relative, depth)) = pending.pop() {
            let path = self.tree.join(&relative);
            let Ok(found) = path.symlink_metadata() else { continue };
            if found.is_dir() {
                let entries = fs::read_dir(&path)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter(|_| depth < MAX_DEPTH);
                pending.extend(entries.map(|entry| (relative.join(entry.file_name()), depth + 1)));
                continue;
            }
            let state = if found.is_file() && found.len() <= MAX_FILE_BYTES {
                fs::read(&path).map(|bytes| FileState::File(bytes, found.permissions()))
            } else {
                fs::read_link(&path).map(FileState::Link)
            };
            states.insert(relative, state.unwrap_or(FileState::Other(found.len())));
        }
        states
    }
}
