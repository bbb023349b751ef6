//! Windows: a Job Object ends the process tree. Nothing is confined.

use std::ffi::OsStr;
use std::io::Read;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{env, io, ptr, thread};

use reasonix_base::{Context, Lock};
use windows_sys::Win32::Foundation::{FILETIME, HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetCurrentProcess,
    GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_TERMINATE, TerminateProcess,
};

use crate::command::Exit;
use crate::duties::{Duties, Findings};
use crate::error::Result;
use crate::level::{Level, Mechanism};
use crate::memory;
use crate::policy::Mode;
use crate::protocol::{self, Ending, Order, Report, Setup};

/// How long to read on after the shell has gone, in case a process that it started holds the pipe open.
const MAX_DRAIN_TIME: Duration = Duration::from_millis(500);
const DETACH: &str = "--internal-detach-v1";
const STILL_ACTIVE: u32 = 259;

pub(crate) fn probe(_: Mode, _temp: Option<&Path>) -> Level {
    Mechanism::Unconfined(
        "there is no sandbox on Windows, where they run in cmd.exe, but there is in WSL 2".into(),
    )
    .into()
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

/// Runs one command. Its background processes end with it.
pub(crate) fn serve() -> Result<()> {
    let setup: Setup = protocol::read_line(&mut io::stdin().lock()).doing("read", "the setup")?;
    let _presence = setup.layout.presence.as_deref().map(Lock::share);
    let Ok(Order::Run(script)) = protocol::read_line(&mut io::stdin().lock()) else {
        return Ok(());
    };
    if !script.cwd.is_dir() {
        protocol::send_report(&Report::NoDirectory);
        return Ok(());
    }
    end_descendants_with_us().doing("create", "a Job Object")?;
    keep_standard_handles();
    let (mut output, writer) = io::pipe().doing("create", "a pipe")?;
    let program = env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into());
    // With /S, cmd drops the outer quotes and takes the rest as typed.
    let mut shell = Command::new(&program)
        .args(["/D", "/S", "/C"])
        .raw_arg(format!("\"{}\"", script.text))
        .current_dir(&script.cwd)
        .envs(script.variables)
        .stdin(Stdio::null())
        .stdout(writer.try_clone().doing("duplicate", "a pipe")?)
        .stderr(writer)
        .spawn()
        .doing("start", &program)?;

    let (relaying, relayed) = mpsc::channel::<()>();
    let relay = move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(size @ 1..) = output.read(&mut buffer) {
            protocol::send_output(&buffer[..size]);
        }
        drop(relaying);
    };
    let stop = || {
        let _: io::Result<Order> = protocol::read_line(&mut io::stdin().lock());
        protocol::send_report(&Report::Ran(Exit::Stopped.into()));
        std::process::exit(0);
    };
    let limit = u64::from(script.memory_mb) << 20;
    let limit_memory = move || {
        while let Some(headroom) = limit.checked_sub(peak_memory()) {
            thread::sleep(memory::safe_pause(headroom));
        }
        let ending = Ending { is_out_of_memory: true, ..Exit::Code(1).into() };
        protocol::send_report(&Report::Ran(ending));
        std::process::exit(0);
    };
    thread::Builder::new().spawn(limit_memory).doing("start a thread in", "the helper")?;
    thread::Builder::new().spawn(relay).doing("start a thread in", "the helper")?;
    thread::Builder::new().spawn(stop).doing("start a thread in", "the helper")?;
    let code = shell.wait().doing("wait for", &program)?.code().unwrap_or(1);
    let _ = relayed.recv_timeout(MAX_DRAIN_TIME);
    protocol::send_report(&Report::Ran(Exit::Code(code).into()));
    Ok(())
}

/// Joins a job that kills its members when its one handle closes, which is when this process ends.
fn end_descendants_with_us() -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits) as u32;
    // SAFETY: null attributes and name are allowed, `limits` is `size` bytes, and the handle is checked before use.
    let joined = unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        !job.is_null()
            && SetInformationJobObject(
                job,
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size,
            ) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    if joined { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The most bytes that the processes of our Job Object have had committed at once.
fn peak_memory() -> u64 {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (place, size) = ((&raw mut limits).cast(), size_of_val(&limits) as u32);
    let (own_job, class) = (ptr::null_mut(), JobObjectExtendedLimitInformation);
    // SAFETY: a null handle means the caller's own job, and the call writes at most `size` bytes.
    unsafe { QueryInformationJobObject(own_job, class, place, size, ptr::null_mut()) };
    limits.PeakJobMemoryUsed as u64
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
