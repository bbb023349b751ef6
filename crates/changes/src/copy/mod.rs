//! A copy of a project in which an isolated job works.

use std::collections::BTreeSet;
use std::fs::{self, File, FileTimes};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result, if_present};
use crate::parallel;
use crate::path::{RelPath, any_path, resolve};
use crate::snapshot::{self, Entry, Kind, Tree, litter};
use crate::store::log::{self, Header};
use crate::store::node::{set_mode, symlink};

/// Larger files are left out of a copy, if they are ignored and if they are not.
const MAX_IGNORED: u64 = 32 << 20;
const MAX_OTHER: u64 = 1 << 30;

/// How a copy gets at the project's ignored directories, which are too big to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Each is an empty directory, over which the sandbox shows the real one.
    MountPoints,
    /// Each is a symlink to the real one, except build outputs, which are left out.
    Links,
}

/// A project's files as they are now, uncommitted and untracked work included, without `.git` and
/// `.reasonix`.
#[derive(Debug)]
pub struct PrivateCopy {
    /// The mount points or links, relative to the copy and in order. A tracker never counts them.
    pub shared: Vec<PathBuf>,
    /// Files that were too large to copy, or unreadable; relative to the project.
    pub left_out: Vec<PathBuf>,
}

/// Kept beside a copy, out of the job's reach, so that a tracker treats the copy as it would the
/// project.
#[derive(Serialize, Deserialize)]
pub(crate) struct Origin {
    #[serde(flatten)]
    header: Header,
    #[serde(with = "any_path")]
    pub(crate) project: PathBuf,
    pub(crate) shared: BTreeSet<RelPath>,
}

impl Origin {
    /// Where `tree` was copied from, if it is a private copy.
    pub(crate) fn of(tree: &Path) -> Result<Option<Self>> {
        let path = Self::path(tree);
        let Some(json) = if_present(fs::read(&path)).doing("read", &path)? else { return Ok(None) };
        Header::check(&json, &path)?;
        log::parse(&json, &path)
    }

    fn path(copy: &Path) -> PathBuf {
        copy.with_added_extension("reasonix-origin")
    }
}

impl PrivateCopy {
    /// Copies `project` to `dest`, which must be missing or empty. A small file is also written
    /// beside `dest`.
    pub fn create(project: &Path, dest: &Path, sharing: Sharing) -> Result<Self> {
        reasonix_base::create_private_dir(dest).map_err(|it| it.cause).doing("create", dest)?;
        if fs::read_dir(dest).doing("list", dest)?.next().is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into()).doing("copy the project to", dest);
        }
        let dest = resolve(dest);
        Self::fill(&Tree::open(project, &[&dest])?, &dest, sharing)
            .inspect_err(|_| drop(Self::remove(&dest)))
    }

    /// Deletes a copy, and the file beside it. Links are not followed, and a missing copy is no
    /// error.
    pub fn remove(copy: &Path) -> Result<()> {
        let origin = Origin::path(&resolve(copy));
        if if_present(fs::remove_dir_all(copy)).is_err() {
            make_writable(copy);
            fs::remove_dir_all(copy).doing("remove", copy)?;
        }
        if_present(fs::remove_file(&origin)).map(drop).doing("remove", &origin)
    }

    /// Lets git in the copy find the project's repository. Only for commands that cannot write there.
    pub fn link_repository(project: &Path, copy: &Path) -> Result<()> {
        let (git, link) = (project.join(".git"), copy.join(".git"));
        let text = match git.is_dir() {
            true => Some([b"gitdir: ", git.as_os_str().as_encoded_bytes(), b"\n"].concat()),
            false => if_present(fs::read(&git)).doing("read", &git)?,
        };
        text.map_or(Ok(()), |text| fs::write(&link, text).doing("write", &link))
    }

    fn fill(project: &Tree, dest: &Path, sharing: Sharing) -> Result<Self> {
        // A directory's listing comes after its parent's.
        let listings = snapshot::survey(project)?;
        let entries = listings.iter().flat_map(|listing| {
            listing.new.iter().map(|entry| (listing.dir.join(&entry.name), entry))
        });
        let (mut files, mut dirs, mut shared) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (path, entry) in entries.filter(|(path, _)| !path.is_reserved()) {
            let to = path.under(dest);
            match (entry.kind, sharing) {
                (Kind::File | Kind::Link | Kind::Large, _) => files.push((path, entry)),
                (Kind::Dir, _) => {
                    fs::create_dir(&to).doing("create", &to)?;
                    dirs.push((to, entry.mode));
                }
                (Kind::Sealed, _) if litter::is_cache(&entry.name) => {}
                (Kind::Sealed, Sharing::Links) if litter::is_output_dir(&entry.name) => {}
                (Kind::Sealed | Kind::Bulk, _) => {
                    match sharing {
                        Sharing::MountPoints => fs::create_dir(&to),
                        Sharing::Links => symlink(&path.under(&project.root), &to),
                    }
                    .doing("create", &to)?;
                    shared.insert(path);
                }
            }
        }
        let copy = |(path, entry): (RelPath, &Entry)| {
            let from = path.under(&project.root);
            let copied = copy_entry(entry, &from, &path.under(dest)).doing("copy", &from)?;
            Ok((!copied).then(|| path.to_path()))
        };
        let mut left_out: Vec<PathBuf> =
            parallel::map(files, copy)?.into_iter().flatten().collect();
        left_out.sort();
        dirs.iter()
            .rev()
            .try_for_each(|(dir, mode)| set_mode(dir, *mode).doing("set the mode of", dir))?;

        let copy = Self { shared: shared.iter().map(RelPath::to_path).collect(), left_out };
        let origin = Origin { header: Header::CURRENT, project: project.project.clone(), shared };
        let path = Origin::path(dest);
        serde_json::to_vec(&origin)
            .map_err(io::Error::from)
            .and_then(|json| fs::write(&path, json))
            .doing("write", &path)?;
        Ok(copy)
    }
}

/// Copies a file with its mode and time, so that build tools see nothing new. False means that it
/// was left out.
fn copy_entry(entry: &Entry, from: &Path, to: &Path) -> io::Result<bool> {
    let Some(metadata) = if_present(from.symlink_metadata())? else { return Ok(true) };
    if metadata.is_symlink() {
        return symlink(&from.read_link()?, to).map(|()| true);
    }
    if entry.len > if entry.ignored { MAX_IGNORED } else { MAX_OTHER } {
        return Ok(false);
    }
    let mut source = match File::open(from) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(false),
        source => source?,
    };
    let mut file = File::create_new(to)?;
    io::copy(&mut source, &mut file)?;
    file.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
    file.set_permissions(metadata.permissions()).map(|()| true)
}

/// Some tools, Go among them, make directories from which nothing can be deleted.
fn make_writable(dir: &Path) {
    if crate::store::node::is_real_dir(dir) {
        let _ = set_mode(dir, 0o700);
        fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| make_writable(&entry.path()));
    }
}
