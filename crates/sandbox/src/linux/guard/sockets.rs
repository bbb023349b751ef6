//! The guard's rule for a command without the network: it may reach only itself and `local_ports`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::IpAddr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::c_long;
use rustix::io::Errno;
use rustix::net::AddressFamily;
use rustix::net::sockopt::socket_domain;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::caller::TrappedCall;
use super::files::Files;
use super::verdict::{Halt, Verdict};
use crate::duties::Duties;
use crate::obstacle::Obstacle;
use crate::platform::access::USER_DATABASES;
use crate::platform::filter::Trap;
use crate::platform::processes;
use crate::unix::check;

/// The calls that take an address or open a port. Datagrams and TCP Fast Open need no `connect`.
pub(super) const CALLS: [c_long; 5] =
    [libc::SYS_connect, libc::SYS_sendto, libc::SYS_sendmsg, libc::SYS_sendmmsg, libc::SYS_listen];

const DNS_PORT: u16 = 53;
/// Socket tables of the machine's own network.
const HOST_TABLES: &str = "/proc/net";

pub(super) fn traps(has_own_network: bool) -> impl Iterator<Item = Trap> {
    let calls = if has_own_network { &CALLS[..1] } else { &CALLS[..] };
    calls.iter().map(|&number| {
        // The last argument of `sendto` is the length of its address.
        Trap { number, only_if: (number == libc::SYS_sendto).then_some((5, u32::MAX)) }
    })
}

pub(super) struct Connections {
    helper: u32,
    local_ports: Vec<u16>,
    /// A namespace keeps the network away, and the guard only notes what was wanted.
    has_own_network: bool,
    /// The inodes of sockets that commands have been seen to hold.
    own: HashSet<String>,
    /// Ports that no other program listened on. Reading the tables is too slow to do for each connection.
    free_ports: HashSet<u16>,
}

impl Connections {
    pub(super) fn new(helper: u32, duties: &Duties, has_own_network: bool) -> Self {
        let local_ports = duties.layout.local_ports.clone();
        Self {
            helper,
            local_ports,
            has_own_network,
            own: HashSet::new(),
            free_ports: HashSet::new(),
        }
    }

    pub(super) fn judge(&mut self, call: &TrappedCall, files: &mut Files) -> Verdict {
        if call.number == libc::SYS_listen {
            // In a container we may not be allowed to duplicate the socket, and a test's server
            // must still start.
            return keep_to_loopback(call).map_err(|_| Halt::LEAVE);
        }
        let unreadable =
            if self.has_own_network { Halt::LEAVE } else { Halt::error(Errno::ACCESS) };
        let address = address(call).map_err(|_| unreadable)?;
        let (family, rest) = address.split_first_chunk().ok_or(Halt::LEAVE)?;
        let host = match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [1..=u8::MAX, ..]) => return judge_path(call, rest, files),
            (libc::AF_UNIX, _) if !self.has_own_network => {
                return self.require_own(&abstract_sockets(rest), Obstacle::LocalService);
            }
            (libc::AF_UNIX, _) if !abstract_sockets(rest).is_empty() => {
                return Err(Halt::foresee(Obstacle::LocalService));
            }
            (libc::AF_INET, _) => IpAddr::from(field::<4>(rest, 2)?),
            (libc::AF_INET6, _) => IpAddr::from(field::<16>(rest, 6)?).to_canonical(),
            _ => return Ok(()),
        };
        let port = u16::from_be_bytes(field(rest, 0)?);
        let is_local = (host.is_loopback() || host.is_unspecified()) && port != DNS_PORT;
        if self.has_own_network {
            return Err(Halt { error: None, obstacle: self.out_of_reach(call, is_local, port) });
        }
        if !is_local {
            Err(Halt::refuse(Errno::NETUNREACH, Obstacle::Network))
        } else if is_udp(call) {
            self.require_own(&sockets_on(HOST_TABLES, "udp", port), Obstacle::LocalService)
        } else if self.local_ports.contains(&port) {
            Ok(())
        } else {
            self.require_own(&sockets_on(HOST_TABLES, "tcp", port), Obstacle::LocalPort(port))
        }
    }

    /// What a command in a network namespace would have reached outside it.
    fn out_of_reach(&mut self, call: &TrappedCall, is_local: bool, port: u16) -> Option<Obstacle> {
        if !is_local {
            return Some(Obstacle::Network);
        }
        if self.free_ports.contains(&port) || sockets_on(HOST_TABLES, "tcp", port).is_empty() {
            self.free_ports.insert(port);
            return None;
        }
        let has_own_server = !sockets_on(call.proc("net"), "tcp", port).is_empty();
        (!has_own_server && !is_udp(call)).then_some(Obstacle::LocalPort(port))
    }

    /// Refuses a connection to another program's server as if nothing were listening, as a network
    /// namespace would.
    fn require_own(&mut self, servers: &[String], obstacle: Obstacle) -> Verdict {
        if !servers.iter().all(|inode| self.own.contains(inode)) {
            let processes = processes::descendants(self.helper, &[]);
            self.own = processes.into_iter().flat_map(held_sockets).collect();
        }
        if servers.iter().all(|inode| self.own.contains(inode)) {
            return Ok(());
        }
        Err(Halt::refuse(Errno::CONNREFUSED, obstacle))
    }
}

/// `python -m http.server` listens on every interface, and would serve the project to the network.
fn keep_to_loopback(call: &TrappedCall) -> io::Result<()> {
    let status = fs::read_to_string(call.proc("status"))?;
    let process = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    let process =
        pidfd_open(process.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
    let socket = pidfd_getfd(process, call.arguments[0] as i32, PidfdGetfdFlags::empty())?;
    if matches!(socket_domain(&socket)?, AddressFamily::INET | AddressFamily::INET6) {
        let (fd, device) = (socket.as_raw_fd(), b"lo");
        // SAFETY: the call reads the two bytes of `device`.
        check(unsafe {
            libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, device.as_ptr().cast(), 2)
        })?;
    }
    Ok(())
}

/// A read-only mount does not stop a connection to a unix socket.
fn judge_path(call: &TrappedCall, address: &[u8], files: &mut Files) -> Verdict {
    let name = address.split(|byte| *byte == 0).next().unwrap_or_default();
    let socket = files.root.resolve(call, libc::AT_FDCWD, Path::new(OsStr::from_bytes(name)), true);
    let socket = socket.map_err(|_| Halt::error(Errno::NOENT))?;
    let is_lookup = USER_DATABASES.iter().any(|database| socket.path.starts_with(database));
    if socket.kind.is_none() || is_lookup || files.permissions.is_writable(&socket.path) {
        return Ok(());
    }
    Err(Halt::refuse(Errno::ACCESS, Obstacle::LocalService))
}

/// The address that a call connects or sends to; empty if it names none.
fn address(call: &TrappedCall) -> io::Result<Vec<u8>> {
    let arguments = call.arguments;
    let (start, length) = match call.number {
        libc::SYS_connect => (arguments[1], arguments[2]),
        libc::SYS_sendto => (arguments[4], arguments[5]),
        // A `msghdr` starts with the address and its length.
        _ => (call.word(arguments[1])?, call.word(arguments[1].wrapping_add(8))?),
    };
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
    if start == 0 { Ok(Vec::new()) } else { call.bytes(start, length) }
}

fn is_udp(call: &TrappedCall) -> bool {
    let (socket, mut name) = (call.proc(format_args!("fd/{}", call.arguments[0] as i32)), [0; 32]);
    rustix::fs::getxattr(socket, "system.sockprotoname", &mut name).is_ok()
        && name.starts_with(b"UDP")
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Verdict<[u8; N]> {
    bytes
        .get(offset..)
        .and_then(|rest| rest.first_chunk().copied())
        .ok_or(Halt::error(Errno::INVAL))
}

/// The rows of a socket table, split into columns.
fn table(path: &Path) -> impl Iterator<Item = Vec<String>> + use<> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    let columns = |line: Vec<u8>| {
        String::from_utf8_lossy(&line).split_whitespace().map(String::from).collect()
    };
    lines.map_while(Result::ok).skip(1).map(columns)
}

/// The inodes of the `tcp` sockets that listen on `port`, or the `udp` ones that are bound to it.
fn sockets_on(tables: impl AsRef<Path>, protocol: &str, port: u16) -> Vec<String> {
    const LISTENING: &str = "0A";
    let port = format!(":{port:04X}");
    // The kernel lists listening sockets first.
    let is_server = |row: &Vec<String>| row.len() > 9 && (protocol == "udp" || row[3] == LISTENING);
    let rows = |version| table(&tables.as_ref().join(format!("{protocol}{version}")));
    let servers = ["", "6"].into_iter().flat_map(|version| rows(version).take_while(is_server));
    servers.filter(|row| row[1].ends_with(&port)).map(|row| row[9].clone()).collect()
}

/// The inodes of the unix sockets that listen on an abstract name, whose NULs the table shows as `@`.
fn abstract_sockets(name: &[u8]) -> Vec<String> {
    let name = String::from_utf8_lossy(name).replace('\0', "@");
    let is_unconnected = |row: &Vec<String>| row.len() > 7 && row[5] == "01";
    table(&Path::new(HOST_TABLES).join("unix"))
        .filter(is_unconnected)
        .filter(|row| row[7..].join(" ") == name)
        .map(|row| row[6].clone())
        .collect()
}

fn held_sockets(pid: u32) -> impl Iterator<Item = String> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(|entry| {
        let target = fs::read_link(entry.path()).ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned())
    })
}
