//! Process code that Linux and macOS share.

mod meter;
mod relay;
mod shell;
mod supervise;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

pub(crate) use meter::{Resident, physical_memory};
pub(crate) use supervise::{Caller, Launcher, supervise};

/// Turns a system call's `-1` into its error.
pub(crate) fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Returns a process that exits at once, and whose child goes on to run `command`.
pub(crate) fn spawn_intermediate(mut command: Command, args: &[&str]) -> io::Result<Child> {
    let detach = || {
        // SAFETY: this process has one thread, and each side of the fork only makes system calls.
        if check(unsafe { libc::fork() })? != 0 {
            // SAFETY: `_exit` runs no handlers and touches no memory.
            unsafe { libc::_exit(0) };
        }
        rustix::process::setsid()?;
        close_extra_descriptors_on_exec();
        Ok(())
    };
    // SAFETY: `detach` allocates nothing and takes no lock.
    unsafe { command.args(args).pre_exec(detach) }.spawn()
}

/// Has `command` start a session of its own, so that an interactive shell cannot take over our terminal.
pub(crate) fn leave_terminal(command: &mut Command) {
    // SAFETY: `setsid` allocates nothing and takes no lock.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Closes our ends of the caller's pipes now, and not at the end of a slow exit.
pub(crate) fn hang_up() {
    if let Ok(nowhere) = std::fs::File::options().write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdout(&nowhere).and(rustix::stdio::dup2_stderr(&nowhere));
    }
}

/// Keeps everything but stdin, stdout and stderr from the next program. Safe between fork and exec.
fn close_extra_descriptors_on_exec() {
    #[cfg(target_os = "linux")]
    // SAFETY: this only sets a flag on descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } == 0
    {
        return;
    }
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    for descriptor in 3..limit.unwrap_or(u64::MAX).min(4096) as i32 {
        // SAFETY: this only sets a flag, and fails harmlessly on a descriptor that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
