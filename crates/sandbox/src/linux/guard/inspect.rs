//! Calls such as `stat` and `access`, which only query a file. The guard traps them when it
//! redirects commands to a private copy, since `make` would otherwise compare the times of the
//! user's files.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::c_long;

use self::ResultShape::{Number, Structure, Text};
use super::caller::TrappedCall;
#[cfg(target_arch = "x86_64")]
use super::operations::path;
use super::operations::{Name, at};
use crate::unix::check;

/// What a call gives back, besides success or an error.
#[derive(Clone, Copy)]
enum ResultShape {
    Number,
    /// This argument points at so many bytes.
    Structure(usize, usize),
    /// This argument points at a buffer, the next is its size, and the call returns what it used.
    Text(usize),
}

const STAT: usize = size_of::<libc::stat>();
/// `libc` does not have this structure everywhere.
const STATX: usize = 256;

const CALLS: &[(c_long, Name, ResultShape)] = &[
    (libc::SYS_newfstatat, at(0), Structure(2, STAT)),
    (libc::SYS_statx, at(0), Structure(4, STATX)),
    (libc::SYS_faccessat, at(0), Number),
    (libc::SYS_faccessat2, at(0), Number),
    (libc::SYS_readlinkat, at(0), Text(2)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, path(0), Structure(1, STAT)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, path(0), Structure(1, STAT)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, path(0), Number),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, path(0), Text(1)),
];

/// One such call.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub(super) name: Name,
    reply: ResultShape,
}

pub(super) fn numbers() -> impl Iterator<Item = c_long> {
    CALLS.iter().map(|(number, ..)| *number)
}

impl Question {
    pub(super) fn of(number: c_long) -> Option<Self> {
        CALLS.iter().find(|(it, ..)| *it == number).map(|&(_, name, reply)| Self { name, reply })
    }

    /// Makes the same call on the absolute path `file`, and copies the result to the caller.
    pub(super) fn answer(self, call: &TrappedCall, file: &Path) -> io::Result<i64> {
        let file = CString::new(file.as_os_str().as_bytes())?;
        let (mut arguments, mut buffer) = (call.arguments, [0_u8; libc::PATH_MAX as usize]);
        arguments[self.name.path.unwrap_or_default()] = file.as_ptr() as u64;
        if let Structure(argument, _) | Text(argument) = self.reply {
            arguments[argument] = buffer.as_mut_ptr() as u64;
        }
        if let Text(argument) = self.reply {
            arguments[argument + 1] = arguments[argument + 1].min(buffer.len() as u64);
        }
        let [a, b, c, d, e, _] = arguments;
        // SAFETY: each of `CALLS` has two pointers at most, which now lead to `file` and `buffer`,
        // and writes no more than `buffer` holds. With an absolute path, it ignores its descriptor.
        let returned = check(unsafe { libc::syscall(call.number, a, b, c, d, e) })?;
        match self.reply {
            Number => {}
            Structure(argument, length) => call.overwrite(argument, &buffer[..length])?,
            Text(argument) => call.overwrite(argument, &buffer[..returned as usize])?,
        }
        Ok(returned)
    }
}
