//! The guard's rules for files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use libc::c_long;
use rustix::io::Errno;

use super::Verdict;
use super::call::Call;
use crate::layout::{Access, Layout, Rules};
use crate::platform::access::SHARED_TEMP;
use crate::platform::filter::Trap;

const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// What a call does to a path.
#[derive(Clone, Copy)]
enum Effect {
    /// Opens it, with flags in this argument.
    Open(usize),
    /// Opens it, with flags at the start of the structure in this argument.
    OpenHow(usize),
    /// Makes a name that must not exist yet.
    Create,
    /// Removes, moves or links a name that must exist.
    Take,
    /// Replaces the name, whether or not it exists.
    Replace,
    /// Changes the file that it leads to.
    Alter,
    /// The same, unless this argument holds `AT_SYMLINK_NOFOLLOW`.
    AlterAt(usize),
}

/// The argument with a directory descriptor, the argument with a path, and the effect.
type Operand = (Option<usize>, Option<usize>, Effect);

const fn path(argument: usize, effect: Effect) -> Operand {
    (None, Some(argument), effect)
}

const fn at(argument: usize, effect: Effect) -> Operand {
    (Some(argument), Some(argument + 1), effect)
}

const DESCRIPTOR: Operand = (Some(0), None, Effect::Alter);
/// `fchmodat2` has this number everywhere, but `libc` does not name it everywhere.
const FCHMODAT2: c_long = 452;

const CALLS: &[(c_long, &[Operand])] = {
    use Effect::*;
    &[
        (libc::SYS_openat, &[at(0, Open(2))]),
        (libc::SYS_openat2, &[at(0, OpenHow(2))]),
        (libc::SYS_mkdirat, &[at(0, Create)]),
        (libc::SYS_mknodat, &[at(0, Create)]),
        (libc::SYS_symlinkat, &[at(1, Create)]),
        (libc::SYS_linkat, &[at(0, Take), at(2, Create)]),
        (libc::SYS_unlinkat, &[at(0, Take)]),
        (libc::SYS_renameat2, &[at(0, Take), at(2, Replace)]),
        (libc::SYS_truncate, &[path(0, Alter)]),
        (libc::SYS_fchmod, &[DESCRIPTOR]),
        (libc::SYS_fchown, &[DESCRIPTOR]),
        (libc::SYS_fsetxattr, &[DESCRIPTOR]),
        (libc::SYS_fremovexattr, &[DESCRIPTOR]),
        (libc::SYS_fchmodat, &[at(0, Alter)]),
        (FCHMODAT2, &[at(0, AlterAt(3))]),
        (libc::SYS_fchownat, &[at(0, AlterAt(4))]),
        (libc::SYS_utimensat, &[at(0, AlterAt(3))]),
        (libc::SYS_setxattr, &[path(0, Alter)]),
        (libc::SYS_removexattr, &[path(0, Alter)]),
        (libc::SYS_lsetxattr, &[path(0, Take)]),
        (libc::SYS_lremovexattr, &[path(0, Take)]),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        (RENAMEAT, &[at(0, Take), at(2, Replace)]),
    ]
};

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

/// The calls from before descriptors could name a directory, which newer processors lack.
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[(c_long, &[Operand])] = {
    use Effect::*;
    &[
        (libc::SYS_open, &[path(0, Open(1))]),
        (libc::SYS_creat, &[path(0, Alter)]),
        (libc::SYS_mkdir, &[path(0, Create)]),
        (libc::SYS_mknod, &[path(0, Create)]),
        (libc::SYS_symlink, &[path(1, Create)]),
        (libc::SYS_link, &[path(0, Take), path(1, Create)]),
        (libc::SYS_unlink, &[path(0, Take)]),
        (libc::SYS_rmdir, &[path(0, Take)]),
        (libc::SYS_rename, &[path(0, Take), path(1, Replace)]),
        (libc::SYS_chmod, &[path(0, Alter)]),
        (libc::SYS_chown, &[path(0, Alter)]),
        (libc::SYS_lchown, &[path(0, Take)]),
        (libc::SYS_utime, &[path(0, Alter)]),
        (libc::SYS_utimes, &[path(0, Alter)]),
        (libc::SYS_futimesat, &[at(0, Alter)]),
    ]
};
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: &[(c_long, &[Operand])] = &[];

pub(super) struct Files {
    rules: Rules,
    /// Shared temp directories in which only the job's own entries may change.
    shared: Vec<&'static Path>,
    job_started: SystemTime,
    /// Entries made there by this command. File times are too coarse to tell for the newest.
    created: HashSet<PathBuf>,
}

impl Files {
    pub(super) fn new(layout: &Layout, rules: Rules) -> Self {
        let own = layout.rules();
        let shared = SHARED_TEMP
            .iter()
            .map(Path::new)
            .filter(|path| own.access(path) != Access::Write)
            .collect();
        Self {
            rules,
            shared,
            job_started: layout.started.unwrap_or_else(SystemTime::now),
            created: HashSet::new(),
        }
    }

    pub(super) fn traps(&self) -> impl Iterator<Item = Trap> {
        // Reads are worth their cost only when Landlock cannot hide a path, because it lies in a writable one.
        let with = |wanted| {
            self.rules.0.iter().filter(move |(_, access)| *access == wanted).map(|(path, _)| path)
        };
        let reads = with(Access::None)
            .any(|hidden| with(Access::Write).any(|root| hidden.starts_with(root)));
        CALLS.iter().chain(OLD_CALLS).map(move |(number, operands)| match operands {
            [(.., Effect::Open(flags))] if !reads => {
                Trap { number: *number, only_if: Some((*flags, WRITING)) }
            }
            _ => Trap { number: *number, only_if: None },
        })
    }

    pub(super) fn judge(&mut self, call: &Call) -> Verdict {
        let known = CALLS.iter().chain(OLD_CALLS).filter(|(number, _)| *number == call.number);
        let mut operands = known.flat_map(|(_, operands)| *operands);
        if operands.any(|operand| self.forbids(call, *operand) == Some(true)) {
            Err(Errno::ACCESS)
        } else {
            Ok(())
        }
    }

    /// `None` leaves an operand that cannot be made out to Landlock.
    fn forbids(&mut self, call: &Call, (directory, name, effect): Operand) -> Option<bool> {
        let name = name.map_or(Some(PathBuf::new()), |argument| call.text(argument))?;
        let flags = match effect {
            Effect::Open(argument) | Effect::AlterAt(argument) => call.arguments[argument] as u32,
            Effect::OpenHow(argument) => {
                u32::from_ne_bytes(call.bytes(argument, 4)?.try_into().ok()?)
            }
            _ => 0,
        };
        let follow = match effect {
            Effect::Open(_) | Effect::OpenHow(_) => {
                flags & (libc::O_NOFOLLOW | libc::O_EXCL) as u32 == 0
            }
            Effect::AlterAt(_) => flags & libc::AT_SYMLINK_NOFOLLOW as u32 == 0,
            Effect::Alter => true,
            Effect::Create | Effect::Take | Effect::Replace => false,
        };
        let path = call.resolve(directory, &name, follow)?;
        let exists = || path.symlink_metadata().is_ok();
        Some(match effect {
            // Pipes are opened through /proc, as for /dev/stdout.
            _ if path.starts_with("/proc") => false,
            Effect::Open(_) | Effect::OpenHow(_) if flags & WRITING == 0 => {
                self.rules.access(&path) == Access::None && path.is_file()
            }
            // `mkdir -p` and `rm -f` depend on the kernel's own answer in these cases.
            Effect::Create => !self.may_write(&path) && !exists(),
            Effect::Take => !self.may_write(&path) && exists(),
            // An unnamed temporary file is made by opening its directory.
            Effect::Open(_) | Effect::OpenHow(_) => {
                !self.may_write(&path) && !self.shared.contains(&path.as_path())
            }
            Effect::Replace | Effect::Alter | Effect::AlterAt(_) => !self.may_write(&path),
        })
    }

    pub(super) fn may_write(&mut self, path: &Path) -> bool {
        let Some((root, Access::Write)) = self.rules.find(path) else { return false };
        if !self.shared.contains(&root.as_path()) {
            return true;
        }
        let Some(entry) = path.ancestors().find(|ancestor| ancestor.parent() == Some(root)) else {
            return false;
        };
        match entry
            .symlink_metadata()
            .and_then(|found| found.created().or_else(|_| found.modified()))
        {
            Ok(made) => made > self.job_started || self.created.contains(entry),
            Err(_) => {
                self.created.insert(entry.to_owned());
                true
            }
        }
    }
}
