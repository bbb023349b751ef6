//! How a folder spells the names in it.
//!
//! A disk that ignores case or Unicode form, as a Mac's does, finds `Utils` when it is asked for
//! `utils`. To us a path exists only if its folder lists that exact spelling. Otherwise a rename
//! from one to the other would look like two files, and deleting the old one would delete both.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use unicode_normalization::UnicodeNormalization;

use crate::lock::enter;

/// Looks up spellings, and lists each folder at most once for the names that it had then.
///
/// It remembers, so use one only until names change, or tell it of each with [`Self::note_new`].
#[derive(Debug, Default)]
pub struct Spellings(Mutex<BTreeMap<PathBuf, Folder>>);

#[derive(Debug, Default)]
struct Folder {
    /// Known once a name was found in one case only. Its ASCII names then need no listing.
    tells_case_apart: bool,
    /// The listed names, by their [`fold_name`].
    names: HashMap<String, Vec<OsString>>,
}

impl Spellings {
    /// The name that the folder lists, if `path` finds something there that is spelled otherwise.
    pub fn other_spelling(&self, path: &Path) -> Option<OsString> {
        let (dir, name) = (path.parent()?, path.file_name()?);
        if name.is_ascii() && !self.may_ignore_case(dir, name) {
            return None;
        }
        let found = path.symlink_metadata().ok()?;
        let leads_there = |listed: &&OsString| {
            dir.join(listed).symlink_metadata().is_ok_and(|it| is_same_file(&it, &found))
        };
        let (mut folders, key) = (enter(&self.0), fold_name(name));
        let names = &mut folders.entry(dir.to_owned()).or_default().names;
        let is_known = |twins: &Vec<OsString>| {
            twins.iter().any(|it| it == name) || twins.iter().any(|it| leads_there(&it))
        };
        if !names.get(&key).is_some_and(is_known) {
            *names = list(dir);
        }
        match names.get(&key) {
            Some(twins) if twins.iter().any(|it| it == name) => None,
            Some(twins) => twins.iter().find(leads_there).or(twins.first()).cloned(),
            // The disk has rules of its own, as for Windows' short names.
            None => names.values().flatten().find(leads_there).cloned(),
        }
    }

    /// `relative` with each part that exists below `root` spelled as its folder lists it.
    pub fn respell(&self, root: &Path, relative: &Path) -> PathBuf {
        let (mut place, mut listed) = (root.to_owned(), PathBuf::new());
        for name in relative {
            place.push(name);
            match self.other_spelling(&place) {
                Some(other) => {
                    place.set_file_name(&other);
                    listed.push(other);
                }
                None => listed.push(name),
            }
        }
        listed
    }

    /// Notes that something is about to get this name, which no other spelling has now.
    pub fn note_new(&self, path: &Path) {
        let mut folders = enter(&self.0);
        if let Some((dir, name)) = path.parent().zip(path.file_name())
            && let Some(folder) = folders.get_mut(dir).filter(|it| !it.names.is_empty())
        {
            folder.names.insert(fold_name(name), vec![name.to_owned()]);
        }
        // It may be a folder that is moved here with other names in it.
        let below = folders.range(path.to_owned()..).map(|(dir, _)| dir);
        for dir in below.take_while(|dir| dir.starts_with(path)).cloned().collect::<Vec<_>>() {
            folders.remove(&dir);
        }
    }

    /// Whether this ASCII name is also found in the other case.
    fn may_ignore_case(&self, dir: &Path, name: &OsStr) -> bool {
        if enter(&self.0).get(dir).is_some_and(|folder| folder.tells_case_apart) {
            return false;
        }
        let cases = [name.to_ascii_uppercase(), name.to_ascii_lowercase()];
        let Some(other_case) = cases.iter().find(|it| *it != name) else { return false };
        let exists = |name: &OsStr| dir.join(name).symlink_metadata().is_ok();
        if !exists(name) {
            return false;
        }
        if exists(other_case) {
            return true;
        }
        // If it was deleted between the two looks, they prove nothing.
        if exists(name) {
            enter(&self.0).entry(dir.to_owned()).or_default().tells_case_apart = true;
        }
        false
    }
}

/// The same text for all names that differ only in case or in Unicode form.
pub fn fold_name(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect()
}

fn list(dir: &Path) -> HashMap<String, Vec<OsString>> {
    let mut names: HashMap<_, Vec<_>> = HashMap::new();
    for name in fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name()) {
        names.entry(fold_name(&name)).or_default().push(name);
    }
    names
}

fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    #[cfg(unix)]
    let identity = std::os::unix::fs::MetadataExt::ino;
    #[cfg(not(unix))]
    let identity = |it: &Metadata| (it.len(), it.created().ok(), it.modified().ok());
    identity(a) == identity(b)
}
