//! The guard's rule for a command without the network: it may connect only to itself.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::IpAddr;

use rustix::io::Errno;

use super::Verdict;
use super::call::{Call, until_nul};
use super::files::Files;
use crate::platform::access::USER_DATABASES;
use crate::platform::processes;

#[derive(Default)]
pub(super) struct Connections {
    /// The inodes of sockets that the command has been seen to hold.
    own: HashSet<String>,
}

impl Connections {
    pub(super) fn judge(&mut self, call: &Call, files: &mut Files, in_namespaces: bool) -> Verdict {
        let length = (call.arguments[2] as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let Some(address) = call.bytes(1, length) else {
            return if in_namespaces { Ok(()) } else { Err(Errno::ACCESS) };
        };
        let (family, rest) = address.split_first_chunk().ok_or(Errno::INVAL)?;
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [1..=u8::MAX, ..]) => {
                let path = call.resolve(None, until_nul(rest), true).ok_or(Errno::NOENT)?;
                let is_lookup = USER_DATABASES.iter().any(|database| path.starts_with(database));
                if !path.exists() || is_lookup || files.may_write(&path) {
                    Ok(())
                } else {
                    Err(Errno::ACCESS)
                }
            }
            _ if in_namespaces => Ok(()),
            (libc::AF_UNIX, _) => self.require_own(abstract_sockets(rest)),
            (libc::AF_INET, _) => self.judge_tcp(rest, field::<4>(rest, 2)?.into()),
            (libc::AF_INET6, _) => self.judge_tcp(rest, field::<16>(rest, 6)?.into()),
            _ => Ok(()),
        }
    }

    fn judge_tcp(&mut self, address: &[u8], host: IpAddr) -> Verdict {
        let host = host.to_canonical();
        if !host.is_loopback() && !host.is_unspecified() {
            return Err(Errno::NETUNREACH);
        }
        self.require_own(listeners(u16::from_be_bytes(field(address, 0)?)))
    }

    /// Another program's server looks like none at all, as it would in a network namespace.
    fn require_own(&mut self, servers: Vec<String>) -> Verdict {
        if !servers.iter().all(|inode| self.own.contains(inode)) {
            self.own = processes::descendants().into_iter().flat_map(held_sockets).collect();
        }
        let is_own = !servers.is_empty() && servers.iter().all(|inode| self.own.contains(inode));
        if is_own { Ok(()) } else { Err(Errno::CONNREFUSED) }
    }
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N], Errno> {
    bytes.get(offset..).and_then(|rest| rest.first_chunk().copied()).ok_or(Errno::INVAL)
}

/// The rows of a table in /proc/net, split into columns.
fn table(name: &str) -> impl Iterator<Item = Vec<String>> + use<> {
    let lines = File::open(format!("/proc/net/{name}"))
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    let columns = |line: Vec<u8>| {
        String::from_utf8_lossy(&line).split_whitespace().map(String::from).collect()
    };
    lines.map_while(Result::ok).skip(1).map(columns)
}

/// The inodes of the TCP sockets that listen on `port`.
fn listeners(port: u16) -> Vec<String> {
    let port = format!(":{port:04X}");
    // The kernel lists listening sockets first.
    let listening = |name| table(name).take_while(|row| row.len() > 9 && row[3] == "0A");
    listening("tcp")
        .chain(listening("tcp6"))
        .filter(|row| row[1].ends_with(&port))
        .map(|row| row[9].clone())
        .collect()
}

/// The inodes of the unix sockets that listen on an abstract name, whose NULs the table shows as `@`.
fn abstract_sockets(name: &[u8]) -> Vec<String> {
    let name = String::from_utf8_lossy(name).replace('\0', "@");
    let is_unconnected = |row: &Vec<String>| row.len() > 7 && row[5] == "01";
    table("unix")
        .filter(is_unconnected)
        .filter(|row| row[7..].join(" ") == name)
        .map(|row| row[6].clone())
        .collect()
}

fn held_sockets(pid: u32) -> impl Iterator<Item = String> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(|entry| {
        Some(
            fs::read_link(entry.path())
                .ok()?
                .to_str()?
                .strip_prefix("socket:[")?
                .strip_suffix(']')?
                .to_owned(),
        )
    })
}
