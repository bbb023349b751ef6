//! Windows: a Job Object ends the process tree. Nothing is confined.

mod code_page;
pub(crate) mod job_object;
mod shell;
mod supervise;

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::{env, io};

use reasonix_base::is_plain_path;
use windows_sys::Win32::Foundation::{
    FILETIME, HANDLE, HANDLE_FLAG_INHERIT, MAX_PATH, SetHandleInformation,
};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetExitCodeProcess,
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_TERMINATE,
    TerminateProcess,
};

pub(crate) use self::supervise::serve;
use crate::duties::{Duties, Findings};
use crate::level::{Level, Mechanism};
use crate::policy::Mode;

const DETACH: &str = "--internal-detach-v1";
const STILL_ACTIVE: u32 = 259;

pub(crate) fn probe(_: Mode, _temp: Option<&Path>) -> Level {
    Mechanism::Unconfined("there is no sandbox on Windows, but there is in WSL 2".into()).into()
}

/// The intermediate of [`spawn_intermediate`].
pub(crate) fn run_mode_if_asked(mode: &OsStr) {
    if mode != DETACH {
        return;
    }
    let start = |flags: u32| {
        own_executable()?
            .args(env::args_os().skip(2))
            .creation_flags(flags | CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP)
            .spawn()
    };
    // The host's own Job Object may not let us leave it.
    std::process::exit(start(CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(0)).is_err().into());
}

pub(crate) fn spawn_intermediate(mut command: Command, args: &[&str]) -> io::Result<Child> {
    keep_standard_handles();
    command.arg(DETACH).args(args).spawn()
}

/// A child would otherwise inherit our own pipes besides its own, and hold them open.
fn keep_standard_handles() {
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: this only clears a flag, and fails harmlessly on a missing handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

pub(crate) fn own_executable() -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.creation_flags(CREATE_NO_WINDOW);
    Ok(command)
}

pub(crate) fn spawn_helper(
    mut helper: Command,
    _: Duties,
    _: &Arc<Mutex<Findings>>,
) -> io::Result<Child> {
    helper.spawn()
}

/// A name of a directory that needs no quotes, if it has one: most disks keep a short name too.
pub(crate) fn plain_name(directory: &Path) -> PathBuf {
    if is_plain_path(directory) {
        return directory.into();
    }
    let long: Vec<u16> = directory.as_os_str().encode_wide().chain([0]).collect();
    let mut short = [0; MAX_PATH as usize];
    // SAFETY: `long` ends in a zero, and the call writes at most `MAX_PATH` units.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), MAX_PATH) };
    let short = short.get(..length as usize).filter(|name| !name.is_empty());
    short.map_or(directory.into(), |name| OsString::from_wide(name).into())
}

pub(crate) fn total_memory() -> u64 {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the call writes at most `dwLength` bytes to `status`.
    if unsafe { GlobalMemoryStatusEx(&mut status) } == 0 { u64::MAX } else { status.ullTotalPhys }
}

fn open(pid: u32, rights: u32) -> Option<OwnedHandle> {
    // SAFETY: the call takes no pointers.
    let handle = unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | rights, 0, pid) };
    // SAFETY: a handle that is not null is new, and nothing else owns it.
    (!handle.is_null()).then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn creation_time(process: &OwnedHandle) -> Option<u64> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and each pointer is to a `FILETIME`.
    let found = unsafe {
        GetProcessTimes(process.as_raw_handle(), &mut created, &mut exited, &mut kernel, &mut user)
    };
    (found != 0).then(|| u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime))
}

pub(crate) fn start_time(pid: u32) -> Option<u64> {
    creation_time(&open(pid, 0)?)
}

pub(crate) fn kill(pid: u32, started: u64) -> io::Result<()> {
    let Some(process) =
        open(pid, PROCESS_TERMINATE).filter(|process| creation_time(process) == Some(started))
    else {
        return Ok(());
    };
    let (handle, mut code): (HANDLE, _) = (process.as_raw_handle(), STILL_ACTIVE);
    // SAFETY: the handle is open, and `code` outlives the call.
    let has_ended = unsafe {
        TerminateProcess(handle, 1) != 0
            || (GetExitCodeProcess(handle, &mut code) != 0 && code != STILL_ACTIVE)
    };
    if has_ended { Ok(()) } else { Err(io::Error::last_os_error()) }
}
