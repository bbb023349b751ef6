//! Job Objects: the groups in which Windows counts and ends processes.

use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// Whether this process is in any.
pub(crate) fn holds_us() -> bool {
    let mut is_member = 0;
    // SAFETY: a null handle means any job, and `is_member` outlives the call.
    unsafe { IsProcessInJob(GetCurrentProcess(), ptr::null_mut(), &mut is_member) };
    is_member != 0
}

/// Joins a job that kills its members when its one handle closes, which is when this process ends.
pub(super) fn end_descendants_with_us() -> io::Result<()> {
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
pub(super) fn peak_memory() -> u64 {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (place, size) = ((&raw mut limits).cast(), size_of_val(&limits) as u32);
    let (own_job, class) = (ptr::null_mut(), JobObjectExtendedLimitInformation);
    // SAFETY: a null handle means the caller's own job, and the call writes at most `size` bytes.
    unsafe { QueryInformationJobObject(own_job, class, place, size, ptr::null_mut()) };
    limits.PeakJobMemoryUsed as u64
}
