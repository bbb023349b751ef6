//! Finding and signalling processes through /proc.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, io};

use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal};

const PARENT: usize = 4;
const START_TIME: usize = 22;

/// A command that runs this very program, even after an upgrade has replaced its file.
pub(crate) fn own_executable() -> io::Result<Command> {
    let (running, path) = ("/proc/self/exe", env::current_exe()?);
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    let is_unchanged =
        fs::metadata(&path).ok().map(identity) == Some(identity(fs::metadata(running)?));
    // The real path is preferred because it gives the process its name in `ps`.
    let mut command = if is_unchanged { Command::new(&path) } else { Command::new(running) };
    command.arg0(path);
    Ok(command)
}

/// A numeric field of `/proc/PID/stat`, numbered as in proc(5).
fn stat(pid: u32, field: usize) -> Option<u64> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The second field is the program's name, which may hold anything.
    String::from_utf8_lossy(&bytes).rsplit_once(") ")?.1.split(' ').nth(field - 3)?.parse().ok()
}

pub(crate) fn start_time(pid: u32) -> Option<u64> {
    stat(pid, START_TIME)
}

pub(crate) fn kill(pid: u32, started: u64) -> io::Result<()> {
    let Some(target) = to_pid(pid) else { return Ok(()) };
    // Open the pidfd before the check, so that the pid cannot be reused between the check and the
    // kill.
    let descriptor = process::pidfd_open(target, PidfdFlags::empty());
    if start_time(pid) != Some(started) {
        return Ok(());
    }
    let sent =
        descriptor.and_then(|descriptor| process::pidfd_send_signal(descriptor, Signal::KILL));
    match sent.or_else(|error| {
        if error == Errno::SRCH { Err(error) } else { process::kill_process(target, Signal::KILL) }
    }) {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn to_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// Every process below `root`, parents first, without `spared` and their descendants.
pub(super) fn descendants(root: u32, spared: &[Pid]) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let pids = pids.filter(|pid| to_pid(*pid).is_some_and(|pid| !spared.contains(&pid)));
    let mut others: Vec<(u32, u64)> =
        pids.filter_map(|pid| Some((pid, stat(pid, PARENT)?))).collect();
    let mut tree = vec![root];
    let mut next = 0;
    while let Some(&parent) = tree.get(next) {
        tree.extend(others.extract_if(.., |(_, of)| *of == u64::from(parent)).map(|(pid, _)| pid));
        next += 1;
    }
    tree.split_off(1)
}

/// Whether `pid` is a live process that is not below `root`.
pub(super) fn is_stranger(pid: u32, root: u32) -> bool {
    let ancestors = std::iter::successors(stat(pid, PARENT), |parent| stat(*parent as u32, PARENT));
    // If an ancestor exits during the walk, the chain ends early and never reaches 0, the parent of
    // init.
    ancestors.take_while(|parent| *parent != u64::from(root)).any(|parent| parent == 0)
}
