//! Lists what belongs in a private copy, in parallel and without reading any file.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::Path;

use reasonix_base::folders::{self, Folder};
use reasonix_base::{Context, if_present};

use crate::error::Result;
use crate::parallel;
use crate::path::{RelPath, is_reserved_name};
use crate::store::node::{changed_at, is_recent, mode_of, stamp};
use crate::tree::{self, IgnoreRules, Tree};

/// The stamp of a file that could still change within the tick of its timestamp.
pub(super) const UNTRUSTED: u64 = 0;
/// A larger file doesn't add to its folder's weight. It is judged on its own.
pub(super) const MAX_WEIGHED_BYTES: u64 = 128 << 20;

/// The most entries and bytes of a folder.
pub(super) type Limit = (usize, u64);
const IGNORED_LIMIT: Limit = (2_000, 64 << 20);
pub(super) const UNTRACKED_LIMIT: Limit = (100_000, 1 << 30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    File,
    Link,
    Dir,
    /// A directory that was not entered: a tool's, or an untracked one with too much in it.
    Closed,
}

pub(super) struct Entry {
    pub(super) path: RelPath,
    pub(super) kind: Kind,
    pub(super) ignored: bool,
    pub(super) mode: u32,
    pub(super) len: u64,
    /// Changes whenever the entry does. [`UNTRUSTED`] matches nothing.
    pub(super) stamp: u64,
}

#[derive(Default)]
struct Visit {
    dir: RelPath,
    is_ignored: bool,
    /// This directory, or one above it that is ignored alike, has been weighed.
    is_light: bool,
}

struct Survey<'a> {
    tree: &'a Tree,
    tracked: BTreeSet<RelPath>,
    rules: IgnoreRules,
}

/// The entries of `tree`, each after its directory. Repositories are left out.
pub(super) fn survey(tree: &Tree) -> Result<Vec<Entry>> {
    let survey = Survey { tree, tracked: tree.tracked(), rules: IgnoreRules::default() };
    parallel::walk(Visit::default(), |visit| survey.visit(&visit))
}

impl Survey<'_> {
    fn visit(&self, visit: &Visit) -> Result<(Vec<Entry>, Vec<Visit>)> {
        let (mut entries, mut below) = (Vec::new(), Vec::new());
        for (name, metadata) in list(&self.tree.root, &visit.dir)?.unwrap_or_default() {
            let path = visit.dir.join(&name);
            if is_reserved_name(&name) || self.tree.excludes(&path) {
                continue;
            }
            let is_ruled_out =
                visit.is_ignored || self.rules.ignores(self.tree, &path, metadata.is_dir());
            let (kind, ignored) = if metadata.is_dir() {
                let folder = self.tree.folder_kind(&path, is_ruled_out);
                let (is_ignored, is_tracked) =
                    (is_ruled_out || folder.is_some(), self.has_tracked_files(&path));
                let limit = if is_ignored { IGNORED_LIMIT } else { UNTRACKED_LIMIT };
                let is_light = !is_tracked
                    && folder.is_none()
                    && ((visit.is_light && visit.is_ignored == is_ignored)
                        || !is_heavy(&path.under(&self.tree.root), limit));
                let is_entered = is_tracked || is_light;
                below.extend(is_entered.then(|| Visit { dir: path.clone(), is_ignored, is_light }));
                (if is_entered { Kind::Dir } else { Kind::Closed }, is_ignored)
            } else {
                let is_ignored =
                    (is_ruled_out || folders::is_leftover(&name)) && !self.tracked.contains(&path);
                (if metadata.is_symlink() { Kind::Link } else { Kind::File }, is_ignored)
            };
            let stamp = if is_recent(changed_at(&metadata)) { UNTRUSTED } else { stamp(&metadata) };
            let (mode, len) = (mode_of(&metadata), metadata.len());
            entries.push(Entry { path, kind, ignored, mode, len, stamp });
        }
        Ok((entries, below))
    }

    fn has_tracked_files(&self, dir: &RelPath) -> bool {
        let inside = RelPath::new([dir.bytes(), b"/"].concat());
        let mut after = self.tracked.range((Bound::Excluded(&inside), Bound::Unbounded));
        after.next().is_some_and(|file| file.is_within(dir))
    }
}

/// Files, symlinks and directories, in order of name.
type Listing = Vec<(Vec<u8>, Metadata)>;

/// What is in `dir`. `None` if we may not list it.
pub(super) fn list(root: &Path, dir: &RelPath) -> Result<Option<Listing>> {
    let place = dir.under(root);
    let read = || -> io::Result<_> {
        let mut found = Vec::new();
        for entry in fs::read_dir(&place)? {
            let entry = entry?;
            let name = entry.file_name().into_encoded_bytes();
            let is_ordinary = |it: &Metadata| it.is_dir() || it.is_file() || it.is_symlink();
            let metadata = if_present(entry.metadata())?.filter(is_ordinary);
            found.extend(metadata.filter(|_| !tree::is_draft(&name)).map(|it| (name, it)));
        }
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    };
    Ok(match read() {
        found if dir.is_root() => Some(found.doing("list", &place)?),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
        found => Some(if_present(found).doing("list", &place)?.unwrap_or_default()),
    })
}

/// Whether there is more than `limit` below `dir`, apart from tools' folders and repositories.
pub(super) fn is_heavy(dir: &Path, limit: Limit) -> bool {
    let (mut dirs, mut files, mut bytes) = (vec![dir.to_owned()], 0, 0);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if !metadata.is_dir() {
                files += 1;
                bytes += if metadata.len() > MAX_WEIGHED_BYTES { 0 } else { metadata.len() };
            } else if !is_reserved_name(entry.file_name().as_encoded_bytes())
                && matches!(folders::at(&entry.path()), None | Some(Folder::BuildIfIgnored))
            {
                dirs.push(entry.path());
            }
            if files > limit.0 || bytes > limit.1 {
                return true;
            }
        }
    }
    false
}
