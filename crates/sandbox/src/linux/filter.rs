//! The seccomp filter. It is assembled here because the crates that do so cannot hand a call to a listener.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long,
    sock_filter,
};

use crate::unix::check;

/// The `AUDIT_ARCH` value of the calls that the filter knows by number.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};
const X32_CALLS: u32 = 0x4000_0000;
/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

/// The kernel's keyrings hold credentials.
const KEYRINGS: &[c_long] = &[libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];

/// The sockets that a command may create.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sockets {
    Any,
    /// Unix, TCP and UDP sockets. The guard checks where they lead.
    Checked,
    Unix,
}

/// A system call to hand to the guard.
pub(super) struct Trap {
    pub(super) number: c_long,
    /// Only when the argument with this index has one of these bits.
    pub(super) only_if: Option<(usize, u32)>,
}

pub(super) struct Filter {
    program: Vec<sock_filter>,
    listen: bool,
}

impl Trap {
    pub(super) fn always(number: c_long) -> Self {
        Self { number, only_if: None }
    }
}

impl Filter {
    /// A filter that allows everything, to find out whether one can be installed.
    pub(super) fn permissive(listen: bool) -> Self {
        Self { program: allow(), listen }
    }

    /// With no `sockets` rule the filter confines nothing, and only lets the guard see every write.
    pub(super) fn new(sockets: Option<Sockets>, traps: &[Trap]) -> Self {
        let mut program = vec![load(ARCH), jump(BPF_JEQ, ARCHITECTURE.unwrap_or_default(), 1, 0)];
        program.extend(fail(libc::ENOSYS));
        program.push(load(NUMBER));
        program.extend(when(BPF_JGE, X32_CALLS, fail(libc::ENOSYS)));
        let mut on = |number: c_long, body: Program| {
            program.extend(when(BPF_JEQ, number as u32, [body, allow()].concat()))
        };

        // io_uring would get round this filter.
        on(libc::SYS_io_uring_setup, fail(libc::ENOSYS));
        if let Some(sockets) = sockets {
            KEYRINGS.iter().for_each(|number| on(*number, fail(libc::ENOSYS)));
            let typing = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32]
                .map(|request| when(BPF_JEQ, request, fail(libc::EPERM)));
            on(libc::SYS_ioctl, [argument(1), typing.concat()].concat());
            on(libc::SYS_socket, socket(sockets));
        }
        if !traps.is_empty() {
            // The guard could not read a process that made itself undumpable, as ssh-agent does.
            let pretend = when(BPF_JEQ, libc::PR_SET_DUMPABLE as u32, fail(0));
            on(libc::SYS_prctl, [argument(0), pretend].concat());
        }
        for trap in traps {
            let notify = finish(libc::SECCOMP_RET_USER_NOTIF);
            match trap.only_if {
                Some((index, bits)) => {
                    on(trap.number, [argument(index), when(BPF_JSET, bits, notify)].concat())
                }
                None => on(trap.number, notify),
            }
        }
        program.extend(allow());
        Self { program, listen: !traps.is_empty() }
    }

    /// Applies the filter to this process permanently, and returns the listener if it has traps.
    pub(super) fn install(&self) -> io::Result<Option<OwnedFd>> {
        ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut(),
        };
        let install = |flags: libc::c_ulong| {
            // SAFETY: the kernel copies `program`, which points at `len` instructions.
            check(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // Some kernels would otherwise slow every filtered process with a speculation barrier.
        let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        if !self.listen {
            return install(flags).map(|_| None);
        }
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // From Linux 5.19, a signal need not interrupt a call that the guard is looking at.
        let listener = install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
            .or_else(|_| install(flags))?;
        // SAFETY: the call returned a new descriptor that nothing else owns.
        Ok(Some(unsafe { OwnedFd::from_raw_fd(listener as i32) }))
    }
}

type Program = Vec<sock_filter>;

fn socket(sockets: Sockets) -> Program {
    let is = |value: libc::c_int, body: Program| when(BPF_JEQ, value as u32, body);
    // vsock, a virtual machine's link to its host, is not isolated by a network namespace.
    let mut body = [argument(0), is(libc::AF_VSOCK, fail(libc::EAFNOSUPPORT))].concat();
    if sockets == Sockets::Any {
        return body;
    }
    body.extend([is(libc::AF_UNIX, allow()), is(libc::AF_NETLINK, allow())].concat());
    if sockets == Sockets::Checked {
        let only = |protocol| {
            [argument(2), is(0, allow()), is(protocol, allow()), fail(libc::EPROTONOSUPPORT)]
                .concat()
        };
        let without_flags = vec![statement(BPF_ALU | BPF_AND, 0xf)];
        let internet = [
            argument(1),
            without_flags,
            is(libc::SOCK_STREAM, only(libc::IPPROTO_TCP)),
            is(libc::SOCK_DGRAM, only(libc::IPPROTO_UDP)),
            fail(libc::ENETUNREACH),
        ]
        .concat();
        body.extend([is(libc::AF_INET, internet.clone()), is(libc::AF_INET6, internet)].concat());
    }
    [body, fail(libc::ENETUNREACH)].concat()
}

/// Runs `body`, which must return, if the loaded value passes the test.
fn when(test: u32, value: u32, body: Program) -> Program {
    [vec![jump(test, value, 0, body.len() as u8)], body].concat()
}

/// Loads the low half of an argument.
fn argument(index: usize) -> Program {
    vec![load(ARGUMENTS + 8 * index as u32)]
}

fn allow() -> Program {
    finish(libc::SECCOMP_RET_ALLOW)
}

fn fail(errno: libc::c_int) -> Program {
    finish(libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn finish(action: u32) -> Program {
    vec![statement(BPF_RET, action)]
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn jump(test: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt, jf, k }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
