//! Redirects a command from the real project to its private copy, where the copy cannot be mounted
//! over the project.
//!
//! A script may contain the project's absolute path, and would then test the user's code and not
//! the job's. For `open`, the guard opens the copy's file and passes the descriptor back. It
//! answers calls like `stat` itself. `chdir` and `execve` cannot be made on a caller's behalf, so
//! their argument is overwritten with a short symlink to the copy.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use reasonix_base::folders;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use tempfile::TempPath;

use super::caller::TrappedCall;
use crate::duties::Duties;
use crate::layout::Rules;
use crate::policy::View;

pub(super) struct Redirect {
    project: PathBuf,
    copy: PathBuf,
    rules: Rules,
    /// What the copy only links to, relative to it.
    shared: Vec<PathBuf>,
    /// A `chdir` could not be redirected, so relative paths may now lead to the real project too.
    pub(super) has_strays: bool,
    /// A symlink to the copy, made when it is first needed.
    short_name: Option<TempPath>,
}

impl Redirect {
    pub(super) fn of(Duties { layout, level, .. }: &Duties) -> Option<Self> {
        let View { copy, shared, .. } = layout.view.clone().filter(|_| !level.has_mount_view())?;
        let (project, rules) = (layout.project.clone(), layout.rules());
        Some(Self { project, copy, rules, shared, has_strays: false, short_name: None })
    }

    /// Maps a path in the real project to the copy. `None` for the repository, which a copy lacks,
    /// and for a path with its own rule, such as our state directory.
    pub(super) fn in_copy(&self, real: &Path) -> Option<PathBuf> {
        let inside = real.strip_prefix(&self.project).ok()?;
        let is_repository = inside.iter().any(|name| folders::is_repository(name.as_bytes()));
        let is_projects = self.rules.find(real).is_some_and(|(root, _)| *root == self.project);
        let is_shared = self.shared.iter().any(|it| inside.starts_with(it));
        (is_projects && !is_repository && !is_shared)
            .then(|| self.copy.iter().chain(inside).collect())
    }

    /// A cheap test that rules out most names without touching the disk, since programs query a
    /// great many.
    pub(super) fn may_concern(&self, name: &Path) -> bool {
        name.starts_with(&self.project)
            || (self.has_strays && name.is_relative() && !name.as_os_str().is_empty())
    }

    pub(super) fn is_in_copy(&self, path: &Path) -> bool {
        path.starts_with(&self.copy)
    }

    /// Opens a path of the copy that leads through no symlink. The guard is not confined, so it
    /// must not follow one that was planted meanwhile, nor wait for a pipe.
    pub(super) fn open(&self, path: &Path, flags: i32, mode: u32) -> io::Result<OwnedFd> {
        let flags = OFlags::from_bits_retain(flags as u32);
        let mode = if flags.contains(OFlags::CREATE) { mode & 0o777 } else { 0 };
        let ours = flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let how = ResolveFlags::NO_SYMLINKS;
        let file =
            rustix::fs::openat2(rustix::fs::CWD, path, ours, Mode::from_raw_mode(mode), how)?;
        rustix::fs::fcntl_setfl(&file, flags)?;
        Ok(file)
    }

    /// Overwrites the call's first argument with `path` in the copy, and returns whether that
    /// worked. The new path must be absolute, since a shell keeps it in `$PWD`, and no longer than
    /// the old one.
    pub(super) fn rewrite(&mut self, call: &TrappedCall, path: &Path) -> bool {
        if self.short_name.is_none() {
            let link = |name: &Path| symlink(&self.copy, name);
            let made = tempfile::Builder::new().prefix("r").rand_bytes(5).make_in("/tmp", link);
            self.short_name = made.ok().map(|it| it.into_temp_path());
        }
        let (Some(name), Ok(inside)) = (&self.short_name, path.strip_prefix(&self.copy)) else {
            return false;
        };
        let new: PathBuf = name.iter().chain(inside).collect();
        call.text(0).is_ok_and(|old| new.as_os_str().len() <= old.as_os_str().len())
            && call.overwrite(0, &[new.as_os_str().as_bytes(), b"\0"].concat()).is_ok()
    }
}
