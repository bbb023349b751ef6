//! The guard's answer to one call.

use std::os::fd::OwnedFd;

use rustix::io::Errno;

use crate::obstacle::Obstacle;

pub(super) type Verdict<T = ()> = Result<T, Halt>;

/// What becomes of a call.
pub(super) enum Answer {
    /// The kernel makes it.
    Continue,
    Fail(Errno),
    /// The guard has made it, and it returns this.
    Done(i64),
    /// It returns this file, which the guard has opened in its place.
    Opened {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

/// Why the guard looks no further at a call.
pub(super) struct Halt {
    /// What the call fails with. With none it is left to the kernel.
    pub(super) error: Option<Errno>,
    pub(super) obstacle: Option<Obstacle>,
}

impl Halt {
    /// The call changes nothing, or fails by itself. `mkdir -p` and `rm -f` depend on the kernel's own error.
    pub(super) const LEAVE: Self = Self { error: None, obstacle: None };

    pub(super) fn error(error: Errno) -> Self {
        Self { error: Some(error), obstacle: None }
    }

    pub(super) fn refuse(error: Errno, obstacle: Obstacle) -> Self {
        Self { error: Some(error), obstacle: Some(obstacle) }
    }

    /// A namespace will stop the call, and the guard only notes why.
    pub(super) fn foresee(obstacle: Obstacle) -> Self {
        Self { error: None, obstacle: Some(obstacle) }
    }
}
