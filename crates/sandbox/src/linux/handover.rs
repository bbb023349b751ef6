//! Passes a filter's listener from the helper to the guard, back through the helper's stdin.
//!
//! The helper keeps no copy. So when the guard's process dies, the kernel fails every call that the
//! guard would have seen, and nothing is written unrecorded.

use std::io::{self, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use crate::layout::Rules;
use crate::protocol;

pub(super) struct Handover {
    pub(super) listener: OwnedFd,
    /// The root directory, as commands see it.
    pub(super) root: OwnedFd,
    /// What the helper has let commands do, by the paths that they see.
    pub(super) rules: Rules,
}

pub(super) fn send(listener: OwnedFd, rules: &Rules) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let root = rustix::fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let descriptors = [listener.as_fd(), root.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(&socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    socket.write_all(&protocol::to_line(rules)?)
}

/// `None` if the helper ended first.
pub(super) fn receive(socket: UnixStream) -> Option<Handover> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        net::recvmsg(
            &socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )
    })
    .ok()?;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next() else {
        return None;
    };
    Some(Handover {
        listener: descriptors.next()?,
        root: descriptors.next()?,
        rules: protocol::read_line(&mut BufReader::new(&socket)).ok()?,
    })
}
