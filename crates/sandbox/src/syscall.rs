//! A system call that was let through, and whether it has returned.
//!
//! The kernel tells us before a call begins, but not when it ends, and an `open` that truncates a
//! large file or waits for a network disk can take seconds. So we ask `/proc` about its thread.

use std::{fs, io};

/// A thread that has spent this many more clock ticks in user mode has left the kernel. The kernel
/// only estimates that time, so one tick proves nothing.
const USER_TICKS_AS_PROOF: u64 = 3;

/// One system call of a job's process. The default is a call of which nothing is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syscall {
    /// Different for each call.
    pub id: u64,
    /// The calling thread, as this process numbers it. It makes one call at a time.
    pub thread: u32,
    number: i64,
    arguments: [u64; 6],
    /// The thread's user-mode time when it was first seen running.
    user_ticks: Option<u64>,
}

/// How far a [`Syscall`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Its thread waits in it, or runs and may still be in it.
    UnderWay,
    /// Its thread has gone on to something else, or has ended.
    Returned,
    /// Its thread cannot be inspected.
    Unknown,
}

impl Syscall {
    #[cfg(target_os = "linux")]
    pub(crate) fn new(id: u64, thread: u32, number: i64, arguments: [u64; 6]) -> Self {
        Self { id, thread, number, arguments, user_ticks: None }
    }

    /// Inspects the thread. For a CPU-bound one, only a later call can tell that the system call
    /// has returned.
    pub fn progress(&mut self) -> Progress {
        if self.thread == 0 {
            return Progress::Unknown;
        }
        match self.is_under_way() {
            Ok(true) => Progress::UnderWay,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Progress::Unknown,
            Ok(false) | Err(_) => Progress::Returned,
        }
    }

    fn is_under_way(&mut self) -> io::Result<bool> {
        let thread = self.thread;
        let read = |name| fs::read(format!("/proc/{thread}/task/{thread}/{name}"));
        // This is `running`, or the number and the arguments of the call that the thread waits in.
        let state = read("syscall")?;
        if !state.starts_with(b"running") {
            let arguments = self.arguments.map(|argument| format!("{argument:#x}")).join(" ");
            return Ok(state.starts_with(format!("{} {arguments} ", self.number).as_bytes()));
        }
        let ticks = user_ticks(&String::from_utf8_lossy(&read("stat")?)).unwrap_or_default();
        Ok(ticks < *self.user_ticks.get_or_insert(ticks) + USER_TICKS_AS_PROOF)
    }
}

/// The 14th field of `stat`. The second is a name in brackets, which may hold anything.
fn user_ticks(stat: &str) -> Option<u64> {
    stat.rsplit_once(')')?.1.split_whitespace().nth(11)?.parse().ok()
}
