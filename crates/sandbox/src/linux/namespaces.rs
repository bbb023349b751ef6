//! Moves the helper into namespaces of its own.

use std::os::fd::AsRawFd;
use std::{fs, io};

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{self, Signal, WaitOptions};

use reasonix_base::Context;

use crate::error::Result;
use crate::unix::{check, hang_up};

/// Forks, and returns in the child: the first process of a new PID namespace, whose end kills all the others.
///
/// The parent waits for it, runs `afterwards` outside the child's mounts, and exits. Call it with one thread.
pub(super) fn enter(shares_network: bool, afterwards: impl FnOnce()) -> Result<()> {
    let flags = libc::CLONE_NEWPID
        | libc::CLONE_NEWIPC
        | if shares_network { 0 } else { libc::CLONE_NEWNET };
    let (user, group) = (process::geteuid(), process::getegid());
    // In a user namespace root would lose its access to a project that another user owns.
    if !user.is_root() || unshare(flags).is_err() {
        unshare(flags | libc::CLONE_NEWUSER).doing("create", "namespaces")?;
        let identity = |id: u32| format!("{id} {id} 1");
        let files = [
            ("setgroups", "deny".into()),
            ("uid_map", identity(user.as_raw())),
            ("gid_map", identity(group.as_raw())),
        ];
        for (name, text) in files {
            let path = format!("/proc/self/{name}");
            fs::write(&path, text).doing("write", path)?;
        }
    }
    if !shares_network {
        raise_loopback().doing("bring up", "the loopback interface")?;
    }
    // SAFETY: the process has one thread, so the child is a whole copy of it.
    if check(unsafe { libc::fork() }).doing("fork", "the helper")? != 0 {
        hang_up();
        while matches!(process::wait(WaitOptions::empty()), Err(Errno::INTR)) {}
        afterwards();
        std::process::exit(0);
    }
    process::set_parent_process_death_signal(Some(Signal::KILL))
        .doing("tie", "the helper to its parent")?;
    Ok(unshare(libc::CLONE_NEWNS).doing("create", "a mount namespace")?)
}

fn unshare(flags: libc::c_int) -> io::Result<()> {
    // SAFETY: none of the flags used here affects memory or descriptors.
    check(unsafe { libc::unshare(flags) }).map(drop)
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}
