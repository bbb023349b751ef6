//! macOS: Seatbelt.
//!
//! The helper puts itself in the sandbox, and its shells inherit it. So they share one, and a command
//! can signal the server that an earlier one started.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{env, io};

use reasonix_base::Context;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

use crate::duties::{Duties, Findings};
use crate::error::Result;
use crate::layout::Layout;
use crate::level::{Level, Mechanism};
use crate::policy::Mode;
use crate::seatbelt::{self, Machine, ports};
use crate::unix::{self, Caller, Launcher, Resident};
pub(crate) use crate::unix::{physical_memory as total_memory, spawn_intermediate};

const LAUNCHER: &str = "/usr/bin/sandbox-exec";

pub(crate) fn probe(_: Mode, _temp: Option<&Path>) -> Level {
    try_profile().into()
}

/// A process cannot leave a sandbox, so another one tries. This fails inside another Seatbelt
/// sandbox, as they don't nest.
fn try_profile() -> Mechanism {
    let nowhere = PathBuf::from("/var/empty");
    let layout = Layout {
        project: nowhere.clone(),
        temp: nowhere.clone(),
        cache: nowhere,
        ..Layout::default()
    };
    let mut trial = Command::new(LAUNCHER);
    match trial
        .args(["-p", &seatbelt::profile(&layout, &Machine::default())])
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

pub(crate) fn spawn_helper(
    mut helper: Command,
    _: Duties,
    _: &Arc<Mutex<Findings>>,
) -> io::Result<Child> {
    helper.spawn()
}

pub(crate) fn serve() -> Result<()> {
    let (caller, setup) = Caller::greet()?;
    if setup.level.mechanism == Mechanism::Seatbelt {
        let ports = if setup.layout.network { BTreeSet::new() } else { ports_of_others() };
        let profile =
            seatbelt::profile(&setup.layout, &Machine { temp_dirs: system_temp(), ports });
        enter_sandbox(profile).doing("confine", "the command")?;
    }
    unix::supervise(caller, Groups { leaders: Vec::new() })
}

fn enter_sandbox(profile: String) -> io::Result<()> {
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let (profile, mut error) = (CString::new(profile)?, std::ptr::null_mut());
    // SAFETY: with no flags, the call reads `profile` as text. It writes only `error`.
    if unsafe { sandbox_init(profile.as_ptr(), 0, &raw mut error) } == 0 {
        return Ok(());
    }
    // SAFETY: if it is set, it points at a string. The helper exits, so that need not be freed.
    let reason = if error.is_null() { c"no reason" } else { unsafe { CStr::from_ptr(error) } };
    Err(io::Error::other(reason.to_string_lossy().into_owned()))
}

fn ports_of_others() -> BTreeSet<u16> {
    let [program, arguments @ ..] = ports::LSOF;
    let listed = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let listing = listed.map(|output| output.stdout).unwrap_or_default();
    let variables = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    ports::of_others(&String::from_utf8_lossy(&listing), variables)
}

/// Orphans are not handed to the helper here, so they are found by the process group of their shell.
struct Groups {
    leaders: Vec<Pid>,
}

impl Launcher for Groups {
    fn spawn(&mut self, mut shell: Command) -> io::Result<Child> {
        // The number of a group that has emptied may be given to a stranger's.
        self.leaders.retain(|leader| !list(libc::proc_listpgrppids, *leader).is_empty());
        shell.spawn().inspect(|child| self.leaders.push(Pid::from_child(child)))
    }

    fn processes(&self, spared: &[Pid]) -> Vec<Pid> {
        let mut found = list(libc::proc_listchildpids, process::getpid());
        found.extend(self.leaders.iter().flat_map(|leader| list(libc::proc_listpgrppids, *leader)));
        let (mut tree, mut next) = (Vec::new(), 0);
        while let Some(&pid) = found.get(next) {
            if !spared.contains(&pid) && !tree.contains(&pid) {
                tree.push(pid);
                found.extend(list(libc::proc_listchildpids, pid));
            }
            next += 1;
        }
        tree
    }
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

pub(crate) fn resident(pid: Pid) -> Option<Resident> {
    // SAFETY: all zeros is a valid `rusage_info_v2`.
    let mut usage: libc::rusage_info_v2 = unsafe { std::mem::zeroed() };
    let (pid, place) = (pid.as_raw_pid(), (&raw mut usage).cast());
    // SAFETY: the call writes one `rusage_info_v2` to `usage`.
    let is_found = unsafe { libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, place) } == 0;
    let parent = Pid::from_raw(info(pid as u32)?.pbi_ppid as i32);
    is_found.then_some(Resident { parent, bytes: usage.ri_phys_footprint })
}

/// A footprint has each page in only one process already.
pub(crate) fn share_of_memory(_: Pid, resident: &Resident) -> u64 {
    resident.bytes
}

pub(crate) fn start_time(pid: u32) -> Option<u64> {
    info(pid).map(|info| info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}

fn info(pid: u32) -> Option<libc::proc_bsdinfo> {
    // SAFETY: all zeros is a valid `proc_bsdinfo`.
    let mut info: libc::proc_bsdinfo = unsafe { std::mem::zeroed() };
    let (pid, size) = (pid.try_into().ok()?, size_of_val(&info) as libc::c_int);
    // SAFETY: the call writes at most `size` bytes to `info`.
    let written =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size) };
    (written == size).then_some(info)
}

pub(crate) fn kill(pid: u32, started: u64) -> io::Result<()> {
    let target = Pid::from_raw(pid as i32).filter(|_| start_time(pid) == Some(started));
    match target.map(|target| process::kill_process(target, Signal::KILL)) {
        None | Some(Ok(()) | Err(Errno::SRCH)) => Ok(()),
        Some(Err(error)) => Err(error.into()),
    }
}

type Lister = unsafe extern "C" fn(libc::pid_t, *mut libc::c_void, libc::c_int) -> libc::c_int;

/// The children of a process, or the members of its group.
fn list(lister: Lister, of: Pid) -> Vec<Pid> {
    let mut pids = [0 as libc::pid_t; 4096];
    // SAFETY: the call writes at most the given number of bytes to `pids`.
    unsafe { lister(of.as_raw_pid(), pids.as_mut_ptr().cast(), size_of_val(&pids) as libc::c_int) };
    pids.into_iter().map_while(Pid::from_raw).collect()
}
