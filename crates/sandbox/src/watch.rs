//! Notices changes to protected paths that the system could not prevent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use crate::layout::Layout;
use crate::level::{Kernel, Mechanism};
use crate::paths::PROTECTED;

const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST: usize = 2;

#[derive(PartialEq)]
enum State {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    /// A file that is too large or odd to keep a copy of.
    Other(u64),
}

/// The watched files before a command.
pub(crate) struct Watch<'a> {
    tree: &'a Path,
    roots: Vec<PathBuf>,
    before: BTreeMap<PathBuf, State>,
}

impl<'a> Watch<'a> {
    /// Watches only what the command could change, so that the host's own edits are not blamed on it.
    pub(crate) fn start(layout: &'a Layout, mechanism: &Mechanism) -> Self {
        let tree = layout.tree();
        let is_exposed = |name: &&&str| match mechanism {
            Mechanism::Seatbelt | Mechanism::Landlock(Kernel { guard: true, .. }) => false,
            // A mount needs a file or directory to sit on. An isolated job's copy is given the real `.git`.
            Mechanism::Namespaces(_) => {
                !tree.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink())
            }
            Mechanism::Landlock(_) | Mechanism::Unconfined(_) => true,
        };
        let parts = |name: &&'static str| match *name {
            // The rest of these two changes all the time, and none of it is executed.
            ".git" if !tree.join(name).is_file() => vec![".git/config", ".git/hooks"],
            ".reasonix" => vec![".reasonix/config.toml"],
            name => vec![name],
        };
        let exposed = PROTECTED.iter().filter(|_| !layout.read_only).filter(is_exposed);
        let mut watch = Self {
            tree,
            roots: exposed.flat_map(parts).map(PathBuf::from).collect(),
            before: BTreeMap::new(),
        };
        watch.before = watch.scan();
        watch
    }

    /// Lists what changed.
    ///
    /// The user may have made a change meanwhile, so it is reverted only if `script` names the file,
    /// and the new content is kept beside it.
    pub(crate) fn finish(self, script: &str) -> Vec<String> {
        let after = self.scan();
        let paths: BTreeSet<_> = self.before.keys().chain(after.keys()).collect();
        let changed = paths.into_iter().filter(|path| self.before.get(*path) != after.get(*path));
        let mut names = Vec::new();
        for path in changed.filter(|path| path.extension().is_none_or(|ending| ending != "sample"))
        {
            let name = path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            if script.contains(&name) {
                // The path is reported whether or not this works.
                let _ = self.revert(path, after.contains_key(path));
            }
            names.push(name);
        }
        names
    }

    fn revert(&self, relative: &Path, exists: bool) -> io::Result<()> {
        let path = self.tree.join(relative);
        let leads_out = path
            .ancestors()
            .skip(1)
            .take_while(|parent| *parent != self.tree)
            .any(Path::is_symlink);
        let before = self.before.get(relative);
        if leads_out || matches!(before, Some(State::Link(_) | State::Other(_))) {
            return Ok(());
        }
        if exists {
            let mut aside = path.with_added_extension("blocked");
            while aside.symlink_metadata().is_ok() {
                aside.add_extension("blocked");
            }
            fs::rename(&path, aside)?;
        }
        if let Some(State::File(bytes, permissions)) = before {
            io::Write::write_all(&mut fs::File::create_new(&path)?, bytes)?;
            fs::set_permissions(&path, permissions.clone())?;
        }
        Ok(())
    }

    fn scan(&self) -> BTreeMap<PathBuf, State> {
        let mut states = BTreeMap::new();
        let mut pending: Vec<_> = self.roots.iter().map(|root| (root.clone(), 0)).collect();
        while let Some((relative, depth)) = pending.pop() {
            let path = self.tree.join(&relative);
            let Ok(found) = path.symlink_metadata() else { continue };
            if found.is_dir() {
                let entries =
                    fs::read_dir(&path).into_iter().flatten().flatten().filter(|_| depth < DEEPEST);
                pending.extend(entries.map(|entry| (relative.join(entry.file_name()), depth + 1)));
                continue;
            }
            let state = if found.is_file() && found.len() <= LARGEST_FILE {
                fs::read(&path).map(|bytes| State::File(bytes, found.permissions()))
            } else {
                fs::read_link(&path).map(State::Link)
            };
            states.insert(relative, state.unwrap_or(State::Other(found.len())));
        }
        states
    }
}
