//! Tells which matches are no secret after all, so that source is shown as it is.
//!
//! This searches the project, so it is done only for text that is about to be redacted, and once
//! for each text.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use aho_corasick::AhoCorasick;
use reasonix_base::folders::{self, Folder};

use crate::files::{self, Role, Roles, SecretFiles};
use crate::history::{git, read_blobs};
use crate::secret::SecretOrigin;

#[derive(Default)]
pub(crate) struct Public {
    /// What the project says of each text that was looked up.
    found: HashMap<String, Visibility>,
    /// What the model wrote itself.
    written: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Private,
    /// It is in source that isn't committed. A real key may have been pasted there.
    InNewSource,
    /// It is committed in a file that is not hidden, or `reveal` names its file.
    Public,
}

impl Public {
    /// Whether a text that [`Self::look_up`] was given may be shown.
    pub(crate) fn shows(&self, text: &str, origin: SecretOrigin) -> bool {
        match self.found.get(text) {
            Some(Visibility::Public) => true,
            Some(Visibility::InNewSource) => origin.is_guess(),
            Some(Visibility::Private) | None => origin.is_guess() && self.written.contains(text),
        }
    }

    /// Notes a text that the model wrote, so that it can read that back.
    pub(crate) fn note_written(&mut self, text: &str) {
        self.written.insert(text.to_owned());
    }

    /// Searches the project for the texts that are new to us. `changed` are files of a diff, whose
    /// committed lines may no longer be on disk.
    pub(crate) fn look_up(
        &mut self,
        mut texts: Vec<(&str, SecretOrigin)>,
        changed: &[&str],
        roles: &Roles,
        files: &SecretFiles,
    ) {
        texts
            .retain(|(text, origin)| !self.found.contains_key(*text) && !self.shows(text, *origin));
        texts.sort_unstable();
        texts.dedup_by_key(|(text, _)| *text);
        if texts.is_empty() {
            return;
        }
        let Ok(searcher) = AhoCorasick::new(texts.iter().map(|(text, _)| text)) else { return };
        let found_in = |bytes: &[u8]| -> Vec<usize> {
            searcher.find_overlapping_iter(bytes).map(|found| found.pattern().as_usize()).collect()
        };
        let found_at = |path: &Path| found_in(&files::read(path).unwrap_or_default());
        // If a hidden file lists paths of the project, those paths are not secrets.
        let by_name = |(text, origin): &(&str, SecretOrigin)| {
            let is_path = origin.is_guess() && roles.project.join(text).exists();
            if is_path { Visibility::InNewSource } else { Visibility::Private }
        };
        let mut verdicts: Vec<_> = texts.iter().map(by_name).collect();

        // The files on disk are quick to search, and narrow down which committed versions to read.
        let tracked = git(&roles.project, &["ls-files", "-z"], b"");
        let tracked = String::from_utf8_lossy(&tracked);
        let may_have = |name: &&str| {
            let path = roles.project.join(name);
            !name.contains('\n')
                && !roles.hide.matches(&path)
                && (changed.contains(name) || !found_at(&path).is_empty())
        };
        let names = tracked.split_terminator('\0').filter(may_have);
        let names: Vec<_> = names.map(|name| format!("HEAD:{name}")).collect();
        let committed = read_blobs(&roles.project, names.iter().map(String::as_str));
        let revealed = files.with_role(Role::Revealed).flat_map(found_at);
        for index in committed.iter().flat_map(|bytes| found_in(bytes)).chain(revealed) {
            verdicts[index] = Visibility::Public;
        }

        let is_open = |((_, origin), verdict): (&(_, SecretOrigin), &Visibility)| {
            origin.is_guess() && *verdict == Visibility::Private
        };
        if texts.iter().zip(&verdicts).any(is_open) {
            for index in source_files(roles).flat_map(|file| found_at(file.path())) {
                if verdicts[index] == Visibility::Private {
                    verdicts[index] = Visibility::InNewSource;
                }
            }
        }
        self.found.extend(texts.iter().map(|(text, _)| (*text).to_owned()).zip(verdicts));
    }
}

/// The source that git would not ignore, in the project and its private copy.
fn source_files(roles: &Roles) -> impl Iterator<Item = ignore::DirEntry> {
    let walk = |tree| {
        let is_own = |entry: &ignore::DirEntry| {
            folders::by_name(entry.file_name().as_encoded_bytes()) != Some(Folder::Dependencies)
        };
        ignore::WalkBuilder::new(tree)
            .require_git(false)
            .parents(false)
            .filter_entry(is_own)
            .build()
    };
    let entries = roles.trees().flat_map(walk).flatten();
    entries.filter(|entry| folders::is_source(entry.path()) && roles.of(entry.path()).is_none())
}
