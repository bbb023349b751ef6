//! Gives freed memory back to the system. It is here because it needs `unsafe`.

/// Call this after a burst of allocation: glibc would keep the pages for the life of the process.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this takes the allocator's own locks and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
