//! Decides how each file and folder gets into a copy, and puts it there.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reasonix_base::{Context, Relocation, if_present, is_off_limits};

use super::mirror::Mirror;
use super::survey::{Entry, Kind, Limit, survey};
use super::{PrivateCopy, Sharing, copy_file, dates, overlay, relocate, shared};
use crate::error::Result;
use crate::parallel;
use crate::path::RelPath;
use crate::store::FolderKind;
use crate::store::clone::can_clone;
use crate::store::node::{self, mode_of, set_mode, symlink};
use crate::tree::{Origin, Tree};

/// Ignored files above this size are copied only until they add up to [`MAX_LARGE_BYTES`].
const LARGE_IGNORED_BYTES: u64 = 32 << 20;
const MAX_LARGE_BYTES: u64 = 256 << 20;
/// A file that is not ignored is copied up to this size.
const MAX_OTHER_BYTES: u64 = 1 << 30;
/// Up to this many files are always copied. A few programs, such as gzip, refuse a hard link.
const MAX_UNLINKED_FILES: usize = 2_000;

/// A build that is quick to copy.
pub(super) const LIGHT: Limit = (2_000, 64 << 20);
/// A folder of data that is quick to link.
const LINKABLE: Limit = (100_000, u64::MAX);
pub(super) const ANY: Limit = (usize::MAX, u64::MAX);
/// The date of a build that must count as older than its sources: 1980, the earliest that a zip
/// archive can hold. Some tools take 1970 for "missing".
const LONG_AGO: Duration = Duration::from_hours(24 * 3_654);

/// A file or a symlink on its way into the copy.
struct Item {
    path: RelPath,
    stamp: u64,
    /// The kind of the tool's folder that it is in.
    folder: Option<FolderKind>,
    /// It may be a hard link to the source's own file. A build's files never are, as compilers
    /// write in place, and the copy would then hold the user's next build.
    may_link: bool,
    /// It is part of a build that was made at another path, and gets the date [`LONG_AGO`].
    is_outdated: bool,
}

struct Plan<'a> {
    source: &'a Tree,
    root: &'a Path,
    sharing: Sharing<'a>,
    /// The source's files can be cloned, so there is no need to link any.
    has_clones: bool,
    /// From the source to the copy, where tools' files must name the copy.
    relocation: Option<Relocation>,
    shared: BTreeSet<RelPath>,
    dirs: Vec<(PathBuf, u32)>,
    files: Vec<Item>,
    /// The files in tools' folders.
    tools_files: Vec<Item>,
    large_bytes: u64,
}

/// Fills the empty directory `root`. With a `cache_dir`, many files are linked to a mirror there.
pub(super) fn fill(
    source: &Tree,
    root: &Path,
    sharing: Sharing,
    cache_dir: Option<&Path>,
) -> Result<PrivateCopy> {
    let since = source.origin.as_ref().map_or_else(dates::clock, |origin| origin.since);
    let has_clones = can_clone(&source.root, root);
    let is_relocated =
        sharing != Sharing::MountPoints && relocate::is_possible(&source.project, root);
    let mut plan = Plan {
        relocation: is_relocated.then(|| Relocation { from: source.root.clone(), to: root.into() }),
        shared: source.origin.as_ref().map_or_else(BTreeSet::new, |it| it.shared.clone()),
        dirs: Vec::new(),
        files: Vec::new(),
        tools_files: Vec::new(),
        large_bytes: 0,
        source,
        root,
        sharing,
        has_clones,
    };
    for entry in survey(source)? {
        let path = entry.path.clone();
        match entry.kind {
            Kind::File | Kind::Link => plan.add_file(path, &entry),
            Kind::Dir => plan.add_dir(&path, entry.mode)?,
            Kind::Closed => plan.add_folder(path, &entry)?,
        }
    }
    plan.show_shared()?;
    // Builds go first. If the user saves and builds meanwhile, the copy then has the newer source
    // with the older build, which a build tool notices.
    let tools_cache = match sharing {
        Sharing::HardLinks { cache_dir } => Some(cache_dir.join("folders")),
        Sharing::MountPoints | Sharing::Links => None,
    };
    let mut left_out = plan.put_all(&plan.tools_files, tools_cache)?;
    left_out.extend(plan.put_all(&plan.files, cache_dir.map(|dir| dir.join("mirror")))?);
    left_out.sort();
    for (dir, mode) in plan.dirs.iter().rev() {
        set_mode(dir, *mode).doing("set the mode of", dir)?;
    }

    let shared = plan.shared.iter().map(RelPath::to_path).collect();
    let is_overlaid = sharing == Sharing::MountPoints;
    let origin = Origin::new(source.project.clone(), plan.shared);
    Origin { is_overlaid, is_relocated, since, ..origin }.save(root)?;
    if source.is_copy() {
        dates::outdate_builds(&Tree::open(root, &[])?, [])?;
    }
    Ok(PrivateCopy { root: root.to_owned(), shared, left_out })
}

impl Plan<'_> {
    fn add_dir(&mut self, path: &RelPath, mode: u32) -> Result<()> {
        let place = path.under(self.root);
        fs::create_dir(&place).doing("create", &place)?;
        self.dirs.push((place, mode));
        Ok(())
    }

    fn add_file(&mut self, path: RelPath, entry: &Entry) {
        let is_large = entry.ignored && entry.len > LARGE_IGNORED_BYTES;
        let fits = entry.len <= MAX_OTHER_BYTES
            && (!is_large || self.large_bytes + entry.len <= MAX_LARGE_BYTES);
        let fits = fits || self.can_clone(&path);
        self.large_bytes += if is_large && fits { entry.len } else { 0 };
        let (from, to) = (path.under(&self.source.root), path.under(self.root));
        match self.sharing {
            Sharing::HardLinks { .. } if !fits && fs::hard_link(from, to).is_ok() => {}
            // The project has no such file to show if the job made it in its copy. And without a
            // guard, a command could write through a symlink.
            Sharing::MountPoints | Sharing::HardLinks { .. } if !fits && !self.source.is_copy() => {
                self.shared.insert(path);
            }
            _ => {
                let (stamp, folder, may_link, is_outdated) = (entry.stamp, None, false, false);
                self.files.push(Item { path, stamp, folder, may_link, is_outdated });
            }
        }
    }

    /// A folder may be a mount of another disk, so each large one is tried.
    fn can_clone(&self, path: &RelPath) -> bool {
        self.has_clones && can_clone(&path.under(&self.source.root), self.root)
    }

    /// A tool's folder, or an untracked one with much in it.
    fn add_folder(&mut self, dir: RelPath, entry: &Entry) -> Result<()> {
        let kind = self.source.folder_kind(&dir, entry.ignored).unwrap_or(FolderKind::Shared);
        // A copy's own folder may differ from the project's, so it cannot be shown from there.
        let is_own = self.source.is_copy();
        let is_mounted = self.sharing == Sharing::MountPoints;
        let is_linked = matches!(self.sharing, Sharing::HardLinks { .. });
        let is_build = matches!(kind, FolderKind::Build | FolderKind::Output);
        // A mount shows packages and data for less than a clone of each file costs. Without one,
        // the tools' files must be able to name the copy.
        let wants_clones = if is_mounted { is_build } else { self.relocation.is_some() };
        let is_cloned = wants_clones && kind != FolderKind::Cache && self.can_clone(&dir);
        let (limit, can_show) = match kind {
            FolderKind::Cache => return Ok(()),
            // This one is dealt with below, if it is large or names the source.
            FolderKind::Build if !is_mounted => (Some(LIGHT), false),
            _ if is_cloned => (Some(ANY), false),
            FolderKind::Output
                if is_linked || self.relocation.is_some() || (is_own && is_mounted) =>
            {
                (Some(ANY), false)
            }
            FolderKind::Build | FolderKind::Output => (Some(LIGHT), is_mounted && !is_own),
            _ if is_own => (Some(ANY), false),
            // PHP finds the source from the real path of its packages, so a symlink won't do.
            _ if self.sharing == Sharing::Links && self.is_composers(&dir) => (Some(ANY), false),
            FolderKind::Dependencies if is_linked => (Some(ANY), false),
            _ => (is_linked.then_some(LINKABLE), true),
        };
        let mut contents = limit.and_then(|limit| list(&self.source.root, &dir, limit));
        if !is_mounted && limit == Some(LIGHT) {
            // A build that names the source's path would build and test what is there.
            let names_source = |(path, metadata): &(RelPath, Metadata)| {
                relocate::names(&path.under(&self.source.root), metadata, &self.source.root)
            };
            contents.take_if(|contents| contents.iter().any(names_source));
        }
        // Cargo's programs hold the path at which they were built. With an old date, what was made
        // of the project's sources is made again, and only what was made of its packages is kept.
        let is_outdated = is_cloned && contents.is_none();
        if is_outdated {
            contents = list(&self.source.root, &dir, ANY);
        }
        let Some(contents) = contents else {
            self.shared.extend(can_show.then_some(dir));
            return Ok(());
        };
        self.add_dir(&dir, entry.mode)?;
        let may_link = is_linked && !is_build && !is_cloned;
        for (path, metadata) in contents {
            if metadata.is_dir() {
                self.add_dir(&path, mode_of(&metadata))?;
            } else {
                let stamp = node::stamp(&metadata);
                let folder = Some(kind);
                self.tools_files.push(Item { path, stamp, folder, may_link, is_outdated });
            }
        }
        Ok(())
    }

    fn is_composers(&self, dir: &RelPath) -> bool {
        dir.under(&self.source.root).join("composer/autoload_real.php").exists()
    }

    fn show_shared(&mut self) -> Result<()> {
        self.shared.retain(|path| node::is_reachable(self.root, path));
        for path in &self.shared {
            shared::show(&self.source.project, self.root, path, self.sharing)?;
            // A large build is not worth copying. Its tool makes again what the job built there.
            let is_build = || self.source.folder_kind(path, true) == Some(FolderKind::Build);
            if self.source.is_overlaid(path) && !is_build() {
                overlay::copy_writes(&self.source.root, self.root, path)?;
            }
        }
        Ok(())
    }

    /// Returns the files that could not be read.
    fn put_all(&self, items: &[Item], mirror_dir: Option<PathBuf>) -> Result<Vec<PathBuf>> {
        let mirror_dir =
            mirror_dir.filter(|_| !self.has_clones && items.len() > MAX_UNLINKED_FILES);
        let mirror = mirror_dir.map(|dir| Mirror::open(dir, self.source)).transpose()?;
        if let Some(mirror) = &mirror {
            mirror.keep_only(items.iter().map(|item| (&item.path, item.stamp)));
        }
        let put = |item: &Item| self.put(item, mirror.as_ref()).and_then(|()| self.date(item));
        let put = |item: &Item| match if_present(put(item)) {
            Err(error) if is_off_limits(&error) => Ok(Some(item.path.to_path())),
            put => Ok(put.map(|_| None).doing("copy", item.path.under(&self.source.root))?),
        };
        Ok(parallel::map(items.iter().collect(), put)?.into_iter().flatten().collect())
    }

    fn put(&self, item: &Item, mirror: Option<&Mirror>) -> io::Result<()> {
        let (from, to) = (item.path.under(&self.source.root), item.path.under(self.root));
        let metadata = from.symlink_metadata()?;
        if let Some((relocation, kind)) = self.relocation.as_ref().zip(item.folder)
            && relocate::applies_to(&from, &metadata, kind, &self.source.project)
            && let Some(moved) = relocate::contents(&from, &metadata, relocation)
        {
            return relocate::write(&moved, &metadata, &to);
        }
        if metadata.is_symlink() {
            return symlink(&from.read_link()?, &to);
        }
        let link_to_mirror = |it: &Mirror| it.link(&item.path, item.stamp, &from, &metadata, &to);
        let is_linked = (item.may_link && fs::hard_link(&from, &to).is_ok())
            || mirror.and_then(link_to_mirror).is_some();
        if is_linked { Ok(()) } else { copy_file(&from, &metadata, &to) }
    }

    fn date(&self, item: &Item) -> io::Result<()> {
        if !item.is_outdated {
            return Ok(());
        }
        let place = item.path.under(self.root);
        if place.is_symlink() {
            return Ok(());
        }
        let file = File::options().read(true).write(cfg!(windows)).open(place)?;
        file.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO)
    }
}

/// The directories, files and symlinks below `top`, each after its parent, unless they are more
/// than `limit`. Tools may be at work there, so what vanishes meanwhile is passed over.
pub(super) fn list(root: &Path, top: &RelPath, limit: Limit) -> Option<Vec<(RelPath, Metadata)>> {
    let (mut found, mut dirs, mut bytes) = (Vec::new(), vec![top.clone()], 0_u64);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(dir.under(root)).into_iter().flatten().flatten() {
            let path = dir.join(entry.file_name().as_encoded_bytes());
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() && !shared::is_bundlers_cache(&entry.path()) {
                dirs.push(path.clone());
            } else if metadata.is_file() || metadata.is_symlink() {
                bytes = bytes.saturating_add(metadata.len());
            } else {
                continue;
            }
            found.push((path, metadata));
            if found.len() > limit.0 || bytes > limit.1 {
                return None;
            }
        }
    }
    Some(found)
}
