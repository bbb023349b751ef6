//! The descriptor through which the kernel hands over trapped calls.

use std::os::fd::{AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::caller::TrappedCall;
use super::verdict::Answer;
use crate::unix::check;

pub(super) struct Listener(OwnedFd);

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        // From Linux 6.6 this switches straight to the woken thread on the same CPU, which makes a
        // trap several times cheaper.
        const SET_FLAGS: u32 = 0x4008_2104;
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: the request takes its flags by value.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Waits for a call. `None` when no process runs under the filter.
    pub(super) fn next(&self) -> Option<TrappedCall> {
        loop {
            // Older kernels report the last process's exit only through `poll`.
            let mut state = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut state, None)).ok()?;
            if state[0].revents().contains(PollFlags::HUP) {
                return None;
            }
            // SAFETY: all zeros is a valid `seccomp_notif`, and the kernel insists on it.
            let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the request fills one `seccomp_notif`.
            let received = check(unsafe {
                libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)
            });
            match received.map_err(|error| error.raw_os_error()) {
                Ok(_) => {
                    let (number, arguments) = (notice.data.nr.into(), notice.data.args);
                    return Some(TrappedCall { id: notice.id, pid: notice.pid, number, arguments });
                }
                // The caller was interrupted or killed meanwhile.
                Err(Some(libc::EINTR | libc::ENOENT)) => {}
                Err(_) => return None,
            }
        }
    }

    pub(super) fn respond(&self, id: u64, answer: Answer) {
        let (returned, flags) = match answer {
            Answer::Continue => (Ok(0), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done(value) => (Ok(value), 0),
            Answer::Fail(errno) => (Err(errno), 0),
            Answer::Opened { file, closes_on_exec } => (self.give(id, &file, closes_on_exec), 0),
        };
        let (val, error) = (returned.unwrap_or(0), returned.err().map_or(0, Errno::raw_os_error));
        let response = libc::seccomp_notif_resp { id, val, error: -error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    /// Gives the caller a descriptor for `file`, and returns its number there.
    fn give(&self, id: u64, file: &OwnedFd, closes_on_exec: bool) -> Result<i64, Errno> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the request reads one `seccomp_notif_addfd`.
        let number =
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) };
        check(number).map(i64::from).map_err(|it| Errno::from_io_error(&it).unwrap_or(Errno::IO))
    }
}
