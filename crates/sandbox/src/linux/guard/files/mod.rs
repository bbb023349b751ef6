//! Works out what a call would do to files, checks that it may, and tells the observer.

mod to_copy;

use std::os::fd::OwnedFd;
use std::path::Path;
use std::{fs, io};

use rustix::fs::FileType;
use rustix::io::Errno;

use super::caller::TrappedCall;
use super::inspect::Question;
use super::mirror;
use super::operations::{self, Flags, Follow, Name, Operation, WRITING};
use super::permissions::Permissions;
use super::redirect::Redirect;
use super::resolve::{Found, Root};
use super::verdict::{Answer, Halt, Verdict};
use crate::duties::{Duties, Findings};
use crate::layout::Rules;
use crate::layout::paths::PROTECTED;
use crate::observer::Write;
use crate::obstacle::Obstacle;
use crate::syscall::Syscall;

pub(super) struct Files {
    pub(super) root: Root,
    pub(super) permissions: Permissions,
    redirect: Option<Redirect>,
    duties: Duties,
}

impl Files {
    pub(super) fn new(duties: Duties, rules: Rules, root: OwnedFd) -> Self {
        let permissions = Permissions::new(duties.clone(), rules);
        Self { root: Root(root), permissions, redirect: Redirect::of(&duties), duties }
    }

    pub(super) fn judge(&mut self, call: &TrappedCall, findings: &mut Findings) -> Verdict<Answer> {
        if let Some(question) = Question::of(call.number) {
            return CallCheck { files: self, call, findings }.answer_from_copy(question);
        }
        let operation = operations::of(call.number).ok_or(Halt::LEAVE)?;
        CallCheck { files: self, call, findings }.judge(operation)
    }
}

/// The state for checking one system call.
struct CallCheck<'a> {
    files: &'a mut Files,
    call: &'a TrappedCall,
    findings: &'a mut Findings,
}

impl CallCheck<'_> {
    fn judge(&mut self, operation: Operation) -> Verdict<Answer> {
        match operation {
            Operation::Open(name, flags) => return self.open(name, flags),
            Operation::Create(name) => {
                let file = self.absent(name)?;
                if self.would_register_copy(&file) {
                    return Ok(Answer::Done(0));
                }
                self.change(&file, Write::Create)
            }
            Operation::Remove(name) => {
                self.change(&self.present(name, Follow::Never)?, Write::Remove)
            }
            Operation::Chmod(name, follow) => {
                self.alter(&self.present(name, follow)?, Write::Chmod)
            }
            Operation::Annotate(name, follow) => {
                let file = self.present(name, follow)?;
                self.permit(&file).and_then(|()| self.unshare(&file))
            }
            Operation::Link(from, follow, to) => self.link(from, follow, &self.absent(to)?),
            Operation::Rename(from, to, flags) => {
                let (from, to) =
                    (self.present(from, Follow::Never)?, self.find(to, Follow::Never)?);
                self.rename(&from, &to, self.flags(flags)? as u32)
            }
            Operation::Enter => self.lead_to_copy(false),
            Operation::Execute => self.lead_to_copy(true),
        }
        .map(|()| Answer::Continue)
    }

    fn open(&mut self, name: Name, source: Flags) -> Verdict<Answer> {
        let flags = self.flags(source)?;
        let has = |wanted: i32| flags & wanted == wanted;
        // Neither of these reaches a file that has a name.
        if has(libc::O_PATH) || has(libc::O_TMPFILE) {
            return Ok(Answer::Continue);
        }
        let follows = !has(libc::O_CREAT | libc::O_EXCL) && !has(libc::O_NOFOLLOW);
        let follow = if follows { Follow::Always } else { Follow::Never };
        let file = match flags & WRITING {
            0 => self.resolve(name, follow).map_err(|_| Halt::LEAVE)?,
            _ => self.find(name, follow)?,
        };
        let mode = match source {
            Flags::Argument(argument) => Some(self.call.arguments[argument + 1] as u32),
            Flags::Structure(_) => (flags & WRITING == 0).then_some(0),
            Flags::Fixed(_) => None,
        };
        let Some((mode, own)) = mode.zip(self.counterpart(&file, follows)) else {
            return self.access(&file, flags).map(|()| Answer::Continue);
        };
        self.files.permissions.read(&file)?;
        self.access(&own, flags)?;
        let redirect = self.files.redirect.as_ref().ok_or(Halt::LEAVE)?;
        let file = redirect.open(&own.path, flags, mode).map_err(|error| failure(&error))?;
        Ok(Answer::Opened { file, closes_on_exec: has(libc::O_CLOEXEC) })
    }

    /// Checks whether `file` may be opened with `flags`.
    fn access(&mut self, file: &Found, flags: i32) -> Verdict {
        let has = |wanted: i32| flags & wanted == wanted;
        match file.kind {
            _ if flags & WRITING == 0 => self.files.permissions.read(file),
            None if has(libc::O_CREAT) => self.change(file, Write::Create),
            None | Some(FileType::Directory | FileType::Symlink) => Ok(()),
            Some(_) if has(libc::O_CREAT | libc::O_EXCL) => Ok(()),
            Some(_) if flags & WRITING == libc::O_CREAT => self.files.permissions.read(file),
            Some(FileType::RegularFile) => self.alter(file, Write::Modify),
            Some(_) => self.permit(file),
        }
    }

    fn link(&mut self, from: Name, follow: Follow, to: &Found) -> Verdict {
        self.permit(to)?;
        match self.present(from, follow) {
            Ok(from) => {
                // Package managers copy a file when linking it fails with this error.
                let as_other_device =
                    |halt: Halt| Halt { error: halt.error.and(Some(Errno::XDEV)), ..halt };
                self.permit(&from).map_err(as_other_device)?;
                self.unshare(&from)?;
                self.tell_of(&from, Write::Modify)?;
            }
            // A file that was opened with `O_TMPFILE` gets its first name this way.
            Err(Halt { error: None, .. }) => {}
            Err(halt) => return Err(halt),
        }
        self.tell_of(to, Write::Create)
    }

    fn rename(&mut self, from: &Found, to: &Found, flags: u32) -> Verdict {
        let swaps = flags & libc::RENAME_EXCHANGE != 0;
        let is_in_the_way = flags & libc::RENAME_NOREPLACE != 0 && to.kind.is_some();
        if is_in_the_way || from.path == to.path || (swaps && to.kind.is_none()) {
            return Ok(());
        }
        self.permit(from)?;
        self.permit(to)?;
        let Duties { layout, level, .. } = &self.files.duties;
        if mirror::would_escape(layout, level, from, &to.path) {
            // `EXDEV` makes `mv` fall back to copying, as it does between two mounts.
            return Err(Halt::error(Errno::XDEV));
        }
        let moves = [(from, to), (to, from)];
        for (from, to) in &moves[..if swaps { 2 } else { 1 }] {
            self.files.permissions.carry(from, to, self.findings)?;
            let (from, to) = (self.in_tree(from), self.in_tree(to));
            if from.or(to).is_some() {
                self.tell(Write::Rename { from, to }, from.into_iter().chain(to))?;
            }
        }
        Ok(())
    }

    fn change<'f>(&mut self, file: &'f Found, write: fn(&'f Path) -> Write<'f>) -> Verdict {
        self.permit(file)?;
        self.tell_of(file, write)
    }

    /// A change to the file's inode, which would affect its other hard links.
    fn alter<'f>(&mut self, file: &'f Found, write: fn(&'f Path) -> Write<'f>) -> Verdict {
        self.permit(file)?;
        self.unshare(file)?;
        self.tell_of(file, write)
    }

    fn permit(&mut self, file: &Found) -> Verdict {
        let verdict = self.files.permissions.write(file, self.findings);
        if verdict.is_err() && file.kind.is_none() && !self.files.root.has_parent(&file.path) {
            return Err(Halt::LEAVE);
        }
        verdict
    }

    fn in_tree<'f>(&self, file: &'f Found) -> Option<&'f Path> {
        self.files.permissions.in_tree(&file.path).filter(|it| !it.as_os_str().is_empty())
    }

    fn tell_of<'f>(&mut self, file: &'f Found, write: fn(&'f Path) -> Write<'f>) -> Verdict {
        self.in_tree(file).map_or(Ok(()), |path| self.tell(write(path), [path]))
    }

    fn tell<'f>(&mut self, write: Write, paths: impl IntoIterator<Item = &'f Path>) -> Verdict {
        let Duties { level, layout, observer, .. } = &self.files.duties;
        if !level.watches_writes || layout.read_only {
            return Ok(());
        }
        if let Some(observer) = observer {
            let not_kept = |reason| Halt::refuse(Errno::ACCESS, Obstacle::NotKept(reason));
            let TrappedCall { id, pid, number, arguments } = *self.call;
            observer.before(write, Syscall::new(id, pid, number, arguments)).map_err(not_kept)?;
        }
        if !level.is_confined() {
            for path in paths {
                self.note_if_protected(path);
            }
        }
        Ok(())
    }

    /// People turn the sandbox off to let git work, so git's own changes to its config are not held against a job.
    fn note_if_protected(&mut self, path: &Path) {
        let is_git = || fs::read_link(self.call.proc("exe")).is_ok_and(|it| it.ends_with("git"));
        if PROTECTED.iter().any(|name| path.starts_with(name)) && !is_git() {
            self.findings.protected_writes.insert(path.to_owned());
        }
    }

    fn unshare(&self, file: &Found) -> Verdict {
        let Duties { layout, level, .. } = &self.files.duties;
        let Some(place) = mirror::borrowed(layout, level, &file.path) else { return Ok(()) };
        // An open descriptor would still point to the user's file after the link was broken.
        if file.is_by_descriptor {
            return Err(Halt::error(Errno::ACCESS));
        }
        mirror::unshare(layout, &place).map_err(|error| failure(&error))
    }

    fn present(&self, name: Name, follow: Follow) -> Verdict<Found> {
        let file = self.find(name, follow)?;
        if file.kind.is_some() { Ok(file) } else { Err(Halt::LEAVE) }
    }

    fn absent(&self, name: Name) -> Verdict<Found> {
        let file = self.find(name, Follow::Never)?;
        if file.kind.is_none() { Ok(file) } else { Err(Halt::LEAVE) }
    }

    /// The file that is about to be written.
    fn find(&self, name: Name, follow: Follow) -> Verdict<Found> {
        let resolve = || self.resolve(name, follow).map_err(|error| self.unresolved(&error));
        let file = resolve()?;
        let was_filled = file.kind.is_none() && mirror::fill(&self.files.duties.layout, &file.path);
        if was_filled { resolve() } else { Ok(file) }
    }

    fn resolve(&self, name: Name, follow: Follow) -> io::Result<Found> {
        let arguments = &self.call.arguments;
        let follow = match follow {
            Follow::Always => true,
            Follow::Never => false,
            Follow::UnlessFlag(flags) => arguments[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
            Follow::IfFlag(flags) => arguments[flags] as i32 & libc::AT_SYMLINK_FOLLOW != 0,
        };
        let directory =
            name.directory.map_or(libc::AT_FDCWD, |argument| arguments[argument] as i32);
        let path = name.path.map(|argument| self.call.text(argument)).transpose()?;
        self.files.root.resolve(self.call, directory, &path.unwrap_or_default(), follow)
    }

    fn flags(&self, flags: Flags) -> Verdict<i32> {
        Ok(match flags {
            Flags::Argument(argument) => self.call.arguments[argument] as i32,
            Flags::Structure(argument) => {
                let word = self.call.word(self.call.arguments[argument]);
                word.map_err(|error| self.unresolved(&error))? as i32
            }
            Flags::Fixed(flags) => flags,
        })
    }

    /// A path that does not resolve is left to fail in the kernel. One that we cannot inspect could
    /// be any file, so it is refused, unless the caller has switched user, as a database server
    /// does.
    fn unresolved(&self, error: &io::Error) -> Halt {
        let leads_nowhere = matches!(
            error.raw_os_error(),
            Some(
                libc::ENOENT
                    | libc::ENOTDIR
                    | libc::ELOOP
                    | libc::EACCES
                    | libc::EFAULT
                    | libc::ESRCH
            )
        );
        let Duties { level, observer, .. } = &self.files.duties;
        if leads_nowhere || observer.is_none() || !level.watches_writes || !self.call.is_same_user()
        {
            return Halt::LEAVE;
        }
        let reason =
            format!("A write was refused because its file could not be made out: {error}.");
        Halt::refuse(
            Errno::from_io_error(error).unwrap_or(Errno::ACCESS),
            Obstacle::NotKept(reason),
        )
    }
}

fn failure(error: &io::Error) -> Halt {
    Halt::error(Errno::from_io_error(error).unwrap_or(Errno::IO))
}
