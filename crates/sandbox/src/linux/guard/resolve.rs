//! Resolves a path the way the kernel is about to for the caller.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::caller::TrappedCall;

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize;

/// Where a name leads.
pub(super) struct Found {
    /// Absolute, through no symlink, and as commands see it.
    pub(super) path: PathBuf,
    /// `None` if nothing is there.
    pub(super) kind: Option<FileType>,
    /// The symlinks on the way.
    pub(super) links: Vec<PathBuf>,
    /// The call names a file that is open, and would reach it even if `path` were replaced.
    pub(super) is_by_descriptor: bool,
}

/// The root directory as commands see it, which may be in another mount namespace.
pub(super) struct Root(pub(super) OwnedFd);

impl Root {
    /// Resolves `name` from the caller's descriptor `directory`. An empty name means the descriptor's own file.
    pub(super) fn resolve(
        &self,
        call: &TrappedCall,
        directory: i32,
        name: &Path,
        follow: bool,
    ) -> io::Result<Found> {
        let base = match directory {
            _ if name.is_absolute() => PathBuf::new(),
            libc::AT_FDCWD => fs::read_link(call.proc("cwd"))?,
            descriptor => fs::read_link(call.proc(format_args!("fd/{descriptor}")))?,
        };
        if base.is_relative() && !name.is_absolute() {
            // The descriptor is a pipe or a socket.
            return Err(Errno::NOENT.into());
        }
        let name = name.as_os_str().as_bytes();
        let whole = if name.is_empty() { base } else { base.join(OsStr::from_bytes(name)) };
        // `Path` drops these endings, but they make the kernel follow a link.
        let follow = (follow && !name.is_empty()) || name.ends_with(b"/") || name.ends_with(b"/.");
        // Most paths contain no symlink, which one call can confirm.
        match self.kind(&whole, follow) {
            // From a directory that has been removed, `..` still leads somewhere.
            Ok(None) if whole.components().any(|part| part == Component::ParentDir) => {
                self.walk(call, &whole, follow)
            }
            Ok(kind) => {
                let (path, links) = (without_dots(&whole), Vec::new());
                Ok(Found { path, kind, links, is_by_descriptor: name.is_empty() })
            }
            Err(Errno::LOOP | Errno::AGAIN | Errno::XDEV) => self.walk(call, &whole, follow),
            // The caller's own name is too long, and not just the absolute path that we made of it.
            Err(Errno::NAMETOOLONG)
                if name.len() >= MAX_PATH_BYTES || whole.as_os_str().len() < MAX_PATH_BYTES =>
            {
                Err(Errno::NOENT.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Whether the directory that would hold `path` is there.
    pub(super) fn has_parent(&self, path: &Path) -> bool {
        path.parent().is_none_or(|parent| self.kind(parent, false) != Ok(None))
    }

    /// What is at `path`. Fails with `LOOP` if a link has to be followed.
    fn kind(&self, path: &Path, follow: bool) -> Result<Option<FileType>, Errno> {
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, !follow);
        let how = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        match rustix::fs::openat2(&self.0, path, flags, Mode::empty(), how) {
            Ok(file) => Ok(Some(FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode))),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Resolves a part at a time. A dangling link is followed too, since opening it creates its target.
    fn walk(&self, call: &TrappedCall, whole: &Path, follow: bool) -> io::Result<Found> {
        let parts = |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
        let (mut path, mut rest, mut links) = (PathBuf::new(), parts(whole), Vec::new());
        while let Some(part) = rest.pop() {
            path = without_dots(&path.join(part));
            if !follow && rest.is_empty() {
                break;
            }
            if let Some(target) = self.read_link(call, &path)? {
                if links.len() == MAX_LINKS {
                    return Err(Errno::LOOP.into());
                }
                rest.extend(parts(&target));
                links.push(path.clone());
                path.pop();
            }
        }
        if path.starts_with("/proc") {
            return Err(Errno::NOENT.into());
        }
        let is_this_file =
            |link: &PathBuf| self.read_link(call, link).is_ok_and(|it| it.as_ref() == Some(&path));
        let is_by_descriptor =
            links.last().is_some_and(|it| it.starts_with("/proc") && is_this_file(it));
        Ok(Found { kind: self.kind(&path, false)?, path, links, is_by_descriptor })
    }

    fn read_link(&self, call: &TrappedCall, path: &Path) -> io::Result<Option<PathBuf>> {
        let own = path.strip_prefix("/proc/self").or(path.strip_prefix("/proc/thread-self"));
        let target = match own {
            // `self` would be this process, not the caller.
            Ok(entry) => fs::read_link(call.proc("").join(entry)).ok(),
            Err(_) => {
                let inside = path.strip_prefix("/").unwrap_or(path);
                let target = rustix::fs::readlinkat(&self.0, inside, Vec::new()).ok();
                target.map(|it| PathBuf::from(OsString::from_vec(it.into_bytes())))
            }
        };
        // A descriptor's file may have no name: it was deleted, or never had one.
        let is_nameless = |it: &PathBuf| it.as_os_str().as_bytes().ends_with(b" (deleted)");
        if path.starts_with("/proc") && target.as_ref().is_some_and(is_nameless) {
            return Err(Errno::NOENT.into());
        }
        Ok(target)
    }
}

/// Removes `..` lexically, which is only correct for a path with no symlinks.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            _ => plain.push(part),
        }
    }
    plain
}
