//! The machine's memory, and our own.

use std::time::Duration;

use crate::platform;

/// About as fast as a program can fill memory, in bytes a second.
const MAX_FILL_RATE: f64 = 4e9;
const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// The default for `command_memory_mb`.
pub(crate) fn half_the_machines() -> u32 {
    u32::try_from(platform::total_memory() >> 21).unwrap_or(u32::MAX)
}

/// How long a command that is this many bytes below its limit can go unmeasured. One that is far
/// below it, as nearly all are, is measured once a second.
pub(crate) fn safe_pause(headroom: u64) -> Duration {
    Duration::from_secs_f64(headroom as f64 / MAX_FILL_RATE).clamp(MIN_PAUSE, MAX_PAUSE)
}

/// Call this after a burst of allocation: glibc would keep the pages for the life of the process.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this takes the allocator's own locks and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
