//! The guard's answer to one call.

use std::os::fd::OwnedFd;

use rustix::io::Errno;

use crate::obstacle::Obstacle;

pub(super) type Verdict<T = ()> = Result<T, Halt>;

/// How a trapped call is answered.
pub(super) enum Answer {
    /// The kernel runs it.
    Continue,
    Fail(Errno),
    /// The guard has run it, and it returns this value.
    Done(i64),
    /// It returns this file, which the guard has opened in its place.
    Opened {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

/// Why the guard stops checking a call.
pub(super) struct Halt {
    /// The error to fail the call with. `None` lets the kernel run it.
    pub(super) error: Option<Errno>,
    pub(super) obstacle: Option<Obstacle>,
}

impl Halt {
    /// Let the kernel run the call, which changes nothing or will fail anyway. `mkdir -p` and `rm
    /// -f` depend on the kernel's own error.
    pub(super) const LEAVE: Self = Self { error: None, obstacle: None };

    pub(super) fn error(error: Errno) -> Self {
        Self { error: Some(error), obstacle: None }
    }

    pub(super) fn refuse(error: Errno, obstacle: Obstacle) -> Self {
        Self { error: Some(error), obstacle: Some(obstacle) }
    }

    /// A namespace will block the call, so the guard only records why.
    pub(super) fn foresee(obstacle: Obstacle) -> Self {
        Self { error: None, obstacle: Some(obstacle) }
    }
}
