//! The system calls that touch files, and where each has its arguments.

use libc::c_long;

use self::Follow::{Always, IfFlag, Never, UnlessFlag};
use self::Operation::*;
use crate::platform::filter::Trap;

/// The flags with which opening a file can change it.
pub(super) const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// The arguments, by index, that name a file.
#[derive(Clone, Copy)]
pub(super) struct Name {
    /// A descriptor. With none, the name starts in the caller's own directory.
    pub(super) directory: Option<usize>,
    /// With none, the file is the descriptor's own.
    pub(super) path: Option<usize>,
}

/// Whether a call follows a symlink at the end of its path.
#[derive(Clone, Copy)]
pub(super) enum Follow {
    Always,
    Never,
    /// Unless this argument holds `AT_SYMLINK_NOFOLLOW`.
    UnlessFlag(usize),
    /// If this argument holds `AT_SYMLINK_FOLLOW`.
    IfFlag(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Flags {
    Argument(usize),
    /// At the start of the structure that this argument points at.
    Structure(usize),
    Fixed(i32),
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Open(Name, Flags),
    Create(Name),
    Remove(Name),
    Rename(Name, Name, Flags),
    Link(Name, Follow, Name),
    Chmod(Name, Follow),
    /// Changes the owner, the times or an extended attribute.
    Annotate(Name, Follow),
    /// Changes to the directory in the first argument.
    Enter,
    /// Runs the program in the first argument.
    Execute,
}

pub(super) const fn path(argument: usize) -> Name {
    Name { directory: None, path: Some(argument) }
}

pub(super) const fn at(argument: usize) -> Name {
    Name { directory: Some(argument), path: Some(argument + 1) }
}

const DESCRIPTOR: Name = Name { directory: Some(0), path: None };

/// `libc` does not name these everywhere.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

const CALLS: &[(c_long, Operation)] = &[
    (libc::SYS_openat, Open(at(0), Flags::Argument(2))),
    (libc::SYS_openat2, Open(at(0), Flags::Structure(2))),
    (libc::SYS_truncate, Open(path(0), Flags::Fixed(libc::O_WRONLY))),
    (libc::SYS_mkdirat, Create(at(0))),
    (libc::SYS_mknodat, Create(at(0))),
    (libc::SYS_symlinkat, Create(at(1))),
    (libc::SYS_linkat, Link(at(0), IfFlag(4), at(2))),
    (libc::SYS_unlinkat, Remove(at(0))),
    (RENAMEAT, Rename(at(0), at(2), Flags::Fixed(0))),
    (libc::SYS_renameat2, Rename(at(0), at(2), Flags::Argument(4))),
    (libc::SYS_fchmod, Chmod(DESCRIPTOR, Never)),
    (libc::SYS_fchmodat, Chmod(at(0), Always)),
    (FCHMODAT2, Chmod(at(0), UnlessFlag(3))),
    // An access control list is an attribute, and setting one sets the mode. `cp -p` does so.
    (libc::SYS_fsetxattr, Chmod(DESCRIPTOR, Never)),
    (libc::SYS_setxattr, Chmod(path(0), Always)),
    (libc::SYS_lsetxattr, Chmod(path(0), Never)),
    (SETXATTRAT, Chmod(at(0), UnlessFlag(2))),
    (libc::SYS_fchownat, Annotate(at(0), UnlessFlag(4))),
    (libc::SYS_utimensat, Annotate(at(0), UnlessFlag(3))),
    (libc::SYS_removexattr, Annotate(path(0), Always)),
    (libc::SYS_lremovexattr, Annotate(path(0), Never)),
    (REMOVEXATTRAT, Annotate(at(0), UnlessFlag(2))),
    (libc::SYS_chdir, Enter),
    (libc::SYS_execve, Execute),
];

/// The calls from before descriptors could name a directory, which newer processors lack.
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[(c_long, Operation)] = &[
    (libc::SYS_open, Open(path(0), Flags::Argument(1))),
    (libc::SYS_creat, Open(path(0), Flags::Fixed(libc::O_WRONLY | libc::O_CREAT))),
    (libc::SYS_mkdir, Create(path(0))),
    (libc::SYS_mknod, Create(path(0))),
    (libc::SYS_symlink, Create(path(1))),
    (libc::SYS_link, Link(path(0), Never, path(1))),
    (libc::SYS_unlink, Remove(path(0))),
    (libc::SYS_rmdir, Remove(path(0))),
    (libc::SYS_rename, Rename(path(0), path(1), Flags::Fixed(0))),
    (libc::SYS_chmod, Chmod(path(0), Always)),
    (libc::SYS_chown, Annotate(path(0), Always)),
    (libc::SYS_lchown, Annotate(path(0), Never)),
    (libc::SYS_utime, Annotate(path(0), Always)),
    (libc::SYS_utimes, Annotate(path(0), Always)),
    (libc::SYS_futimesat, Annotate(at(0), Always)),
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: &[(c_long, Operation)] = &[];

pub(super) fn of(number: c_long) -> Option<Operation> {
    CALLS.iter().chain(OLD_CALLS).find(|(it, _)| *it == number).map(|(_, operation)| *operation)
}

/// Every call that changes a file. Each trap has a cost, so the others are optional.
pub(super) fn traps(reads: bool, annotations: bool, redirects: bool) -> impl Iterator<Item = Trap> {
    CALLS.iter().chain(OLD_CALLS).filter_map(move |&(number, operation)| {
        let only_if = match operation {
            Open(_, Flags::Argument(flags)) if !reads => Some((flags, WRITING as u32)),
            Annotate(..) if !annotations => return None,
            Enter | Execute if !redirects => return None,
            // With no path this is about a descriptor, nearly always one that was opened for writing.
            Annotate(..) if number == libc::SYS_utimensat => Some((1, u32::MAX)),
            _ => None,
        };
        Some(Trap { number, only_if })
    })
}
