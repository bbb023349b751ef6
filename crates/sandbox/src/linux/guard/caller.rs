//! A trapped system call, and the memory that its arguments point at.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

use rustix::io::Errno;

use crate::unix::check;

/// A read within one aligned block of this size cannot cross into an unmapped page.
const BLOCK_BYTES: u64 = 512;

pub(super) struct TrappedCall {
    /// Names the call to the listener.
    pub(super) id: u64,
    /// The calling thread, as this process numbers it.
    pub(super) pid: u32,
    pub(super) number: libc::c_long,
    pub(super) arguments: [u64; 6],
}

impl TrappedCall {
    /// `length` bytes of the caller's memory.
    pub(super) fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: length };
        // SAFETY: the call writes at most `length` bytes, to `bytes`.
        let read =
            check(unsafe { libc::process_vm_readv(self.pid as _, &local, 1, &remote, 1, 0) })?;
        if read as usize == length { Ok(bytes) } else { Err(Errno::FAULT.into()) }
    }

    /// The eight bytes at an address, as a number.
    pub(super) fn word(&self, address: u64) -> io::Result<u64> {
        Ok(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().unwrap_or_default()))
    }

    /// The C string in an argument. A null pointer reads as empty.
    pub(super) fn text(&self, argument: usize) -> io::Result<PathBuf> {
        let (start, mut text) = (self.arguments[argument], Vec::new());
        while start != 0 && text.len() < libc::PATH_MAX as usize {
            let address = start.wrapping_add(text.len() as u64);
            let block = self.bytes(address, (BLOCK_BYTES - address % BLOCK_BYTES) as usize)?;
            let end = block.iter().position(|byte| *byte == 0);
            text.extend(&block[..end.unwrap_or(block.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(OsString::from_vec(text).into())
    }

    /// Overwrites the memory that an argument points to. Fails if that memory is read-only.
    pub(super) fn overwrite(&self, argument: usize, bytes: &[u8]) -> io::Result<()> {
        let (address, length) = (self.arguments[argument], bytes.len());
        let local = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: length };
        // SAFETY: in this process the call only reads, `length` bytes from `bytes`.
        let written =
            check(unsafe { libc::process_vm_writev(self.pid as _, &local, 1, &remote, 1, 0) })?;
        if written as usize == length { Ok(()) } else { Err(Errno::FAULT.into()) }
    }

    /// An entry of the caller's directory in /proc.
    pub(super) fn proc(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    /// Whether the caller runs as the user that we do.
    pub(super) fn is_same_user(&self) -> bool {
        let status = fs::read_to_string(self.proc("status")).unwrap_or_default();
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:")).unwrap_or_default();
        ids.split_whitespace().nth(1) == Some(&rustix::process::geteuid().as_raw().to_string())
    }
}

/// Whether a process may read the memory of its descendants. Yama or a container's filter can forbid it.
pub(in super::super) fn can_inspect() -> bool {
    let (own, word) =
        (TrappedCall { id: 0, pid: std::process::id(), number: 0, arguments: [0; 6] }, 0u64);
    !matches!(fs::read("/proc/sys/kernel/yama/ptrace_scope").as_deref(), Ok([b'2' | b'3', ..]))
        && own.word(&raw const word as u64).is_ok()
}
