//! Judges the system calls that Landlock cannot, while the caller waits.
//!
//! Landlock cannot protect `.git` inside a writable project, stop `chmod`, or tell a test's own port from the
//! user's database. The guard can, but a program that changes an argument after the check gets past it.
//! So it only ever narrows what Landlock allows.

mod call;
mod files;
mod sockets;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;

use rustix::io::Errno;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};

use self::call::Call;
use self::files::Files;
use self::sockets::Connections;
use super::filter::Trap;
use super::processes;
use crate::layout::{Layout, Rules};
use crate::unix::check;

/// Lets a call go ahead, or fails it with this error.
type Verdict = Result<(), Errno>;

/// Whether a process may read the memory of its descendants.
pub(super) fn can_inspect() -> bool {
    !matches!(std::fs::read("/proc/sys/kernel/yama/ptrace_scope").as_deref(), Ok([b'2' | b'3', ..]))
}

/// What the guard looks after.
pub(super) struct Duties {
    files: Files,
    connections: Option<Connections>,
    /// Mounts and a PID namespace see to files and signals.
    in_namespaces: bool,
}

impl Duties {
    pub(super) fn all(layout: &Layout, rules: Rules) -> Self {
        let connections = (!layout.network).then(Connections::default);
        Self { files: Files::new(layout, rules), connections, in_namespaces: false }
    }

    /// Unix sockets only: a read-only mount does not stop a connection.
    pub(super) fn behind_mounts(layout: &Layout, rules: Rules) -> Self {
        Self { in_namespaces: true, ..Self::all(layout, rules) }
    }

    pub(super) fn traps(&self) -> Vec<Trap> {
        let always = |number| Trap { number, only_if: None };
        let mut traps: Vec<_> =
            self.connections.iter().map(|_| always(libc::SYS_connect)).collect();
        if !self.in_namespaces {
            traps.extend(self.files.traps().chain([always(libc::SYS_kill)]));
        }
        traps
    }

    fn judge(&mut self, call: &Call) -> Verdict {
        match (call.number, &mut self.connections) {
            (libc::SYS_connect, Some(connections)) => {
                connections.judge(call, &mut self.files, self.in_namespaces)
            }
            (libc::SYS_kill, _) => judge_signal(call),
            _ => self.files.judge(call),
        }
    }
}

/// Keeps `pkill node` from the host agent on kernels before 6.12, where Landlock knows nothing of signals.
fn judge_signal(call: &Call) -> Verdict {
    let (target, signal) = (call.arguments[0] as i32, call.arguments[1] as i32);
    if target == 0 || signal == 0 || !processes::is_stranger(target.unsigned_abs()) {
        Ok(())
    } else {
        Err(Errno::PERM)
    }
}

/// The helper's end of the guard.
pub(super) struct Guard {
    duties: Duties,
    channel: UnixDatagram,
}

/// The shell's end, through which it passes its filter's listener before exec.
pub(super) struct Handover(UnixDatagram);

impl Handover {
    pub(super) fn send(&self, listener: &OwnedFd) -> io::Result<()> {
        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        Ok(net::sendmsg(&self.0, &[IoSlice::new(&[0])], &mut control, net::SendFlags::empty())
            .map(drop)?)
    }
}

impl Guard {
    pub(super) fn new(duties: Duties) -> io::Result<(Self, Handover)> {
        let (channel, other) = UnixDatagram::pair()?;
        Ok((Self { duties, channel }, Handover(other)))
    }

    /// Serves on a thread. Should that fail, the listener closes and the kernel fails every trapped call.
    pub(super) fn start(mut self) {
        let _ = std::thread::Builder::new().spawn(move || {
            let Some(listener) = self.receive() else { return };
            // From Linux 6.6 this hands the processor straight over, which makes a trap several times cheaper.
            const SET_FLAGS: u32 = 0x4008_2104;
            const SYNC_WAKE_UP: u64 = 1;
            // SAFETY: the request takes its flags by value.
            unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
            while self.answer(&listener).is_ok() {}
        });
    }

    fn receive(&self) -> Option<OwnedFd> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            &self.channel,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            net::RecvFlags::DONTWAIT,
        )
        .ok()?;
        control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        })
    }

    fn answer(&mut self, listener: &OwnedFd) -> io::Result<()> {
        // SAFETY: all zeros is a valid `seccomp_notif`, and the kernel insists on it.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills one `seccomp_notif`.
        match check(unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)
        }) {
            Ok(_) => {}
            // The caller was interrupted or killed.
            Err(error)
                if matches!(error.raw_os_error(), Some(libc::EINTR | libc::ENOENT))
                    && has_users(listener) =>
            {
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        let call =
            Call { pid: notice.pid, number: notice.data.nr.into(), arguments: notice.data.args };
        let (error, flags) = match self.duties.judge(&call) {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno.raw_os_error(), 0),
        };
        let response = libc::seccomp_notif_resp { id: notice.id, val: 0, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
        Ok(())
    }
}

/// Whether any process still runs under the listener's filter.
fn has_users(listener: &OwnedFd) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let mut state = [PollFd::new(listener, PollFlags::IN)];
    let _ = poll(&mut state, Some(&Timespec::default()));
    !state[0].revents().contains(PollFlags::HUP)
}
