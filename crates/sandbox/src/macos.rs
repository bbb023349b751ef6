//! macOS: Seatbelt, through `sandbox-exec`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

use crate::command::Exit;
use crate::error::Result;
use crate::helper::Request;
use crate::layout::Layout;
use crate::level::Mechanism;
pub(crate) use crate::unix::spawn_intermediate;
use crate::{seatbelt, unix};

const LAUNCHER: &str = "/usr/bin/sandbox-exec";

/// Tries a whole profile. This fails inside another Seatbelt sandbox, as they don't nest.
pub(crate) fn probe() -> Mechanism {
    let nowhere = PathBuf::from("/var/empty");
    let layout = Layout {
        project: nowhere.clone(),
        temp: nowhere.clone(),
        cache: nowhere,
        ..Layout::default()
    };
    let mut trial = Command::new(LAUNCHER);
    match trial
        .args(seatbelt::arguments(&layout, &[]))
        .arg("/usr/bin/true")
        .stdin(Stdio::null())
        .output()
    {
        Ok(output) if output.status.success() => Mechanism::Seatbelt,
        Ok(output) => Mechanism::Unconfined(format!(
            "Seatbelt failed ({})",
            String::from_utf8_lossy(&output.stderr).trim()
        )),
        Err(error) => Mechanism::Unconfined(format!("{LAUNCHER} could not start ({error})")),
    }
}

pub(crate) fn run_mode_if_asked(_mode: &OsStr) {}

pub(crate) fn run(request: &Request) -> Result<Exit> {
    unix::prepare_helper();
    let mut launcher = Vec::new();
    if request.mechanism == Mechanism::Seatbelt {
        launcher.push(LAUNCHER.into());
        launcher.extend(seatbelt::arguments(&request.layout, &system_temp()));
    }
    unix::supervise(unix::shell(request, &launcher)?, || ())
}

/// /tmp, and the per-user directories in which `mktemp`, `xcrun` and clang keep files.
fn system_temp() -> Vec<PathBuf> {
    let lookup = |name| {
        let mut buffer = [0u8; libc::PATH_MAX as usize];
        // SAFETY: the call writes at most `buffer.len()` bytes.
        let length = unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) };
        Path::new(OsStr::from_bytes(buffer.get(..length.checked_sub(1)?)?)).canonicalize().ok()
    };
    let per_user = [libc::_CS_DARWIN_USER_TEMP_DIR, libc::_CS_DARWIN_USER_CACHE_DIR]
        .into_iter()
        .filter_map(lookup);
    per_user.chain(["/private/tmp".into()]).collect()
}

pub(crate) fn own_executable() -> io::Result<Command> {
    env::current_exe().map(Command::new)
}

pub(crate) fn start_time(pid: u32) -> Option<u64> {
    // SAFETY: all zeros is a valid `proc_bsdinfo`.
    let mut info: libc::proc_bsdinfo = unsafe { std::mem::zeroed() };
    let (pid, size) = (pid.try_into().ok()?, size_of_val(&info) as libc::c_int);
    // SAFETY: the call writes at most `size` bytes to `info`.
    let written =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size) };
    (written == size).then(|| info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}

pub(crate) fn kill(pid: u32, started: u64) -> io::Result<()> {
    let target = Pid::from_raw(pid as i32).filter(|_| start_time(pid) == Some(started));
    match target.map(|target| process::kill_process(target, Signal::KILL)) {
        None | Some(Ok(()) | Err(Errno::SRCH)) => Ok(()),
        Some(Err(error)) => Err(error.into()),
    }
}

/// Signals the shell's process group, and the descendants that have left it but still have a parent.
pub(crate) fn signal_tree(shell: Pid, signal: Signal) {
    let mut tree = children(process::getpid());
    let mut next = 0;
    while let Some(&parent) = tree.get(next) {
        tree.extend(children(parent));
        next += 1;
    }
    let _ = process::kill_process_group(shell, signal);
    for pid in tree {
        let _ = process::kill_process(pid, signal);
    }
}

fn children(parent: Pid) -> Vec<Pid> {
    let mut pids = [0 as libc::pid_t; 4096];
    // SAFETY: the call writes at most the given number of bytes to `pids`.
    unsafe {
        libc::proc_listchildpids(
            parent.as_raw_pid(),
            pids.as_mut_ptr().cast(),
            size_of_val(&pids) as libc::c_int,
        )
    };
    pids.into_iter().map_while(Pid::from_raw).collect()
}
