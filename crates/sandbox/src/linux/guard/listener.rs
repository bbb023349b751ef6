//! The descriptor through which the kernel hands over trapped calls.

use std::os::fd::{AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::caller::Call;
use crate::unix::check;

pub(super) struct Listener(OwnedFd);

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        // From Linux 6.6 this hands the processor straight over, which makes a trap several times cheaper.
        const SET_FLAGS: u32 = 0x4008_2104;
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: the request takes its flags by value.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Waits for a call. `None` when no process runs under the filter.
    pub(super) fn next(&self) -> Option<Call> {
        loop {
            // Older kernels tell of the last process's end only to `poll`.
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
                    return Some(Call { id: notice.id, pid: notice.pid, number, arguments });
                }
                // The caller was interrupted or killed meanwhile.
                Err(Some(libc::EINTR | libc::ENOENT)) => {}
                Err(_) => return None,
            }
        }
    }

    /// Lets a call go ahead, or fails it with `error`.
    pub(super) fn respond(&self, id: u64, error: Option<Errno>) {
        let (error, flags) = match error {
            None => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(errno) => (-errno.raw_os_error(), 0),
        };
        let response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }
}
