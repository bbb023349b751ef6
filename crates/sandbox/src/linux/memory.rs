//! Memory in use, as /proc tells it.

use std::fs;

use rustix::process::Pid;

use super::processes::to_pid;
use crate::unix::{Resident, physical_memory};

/// Where a container finds its own limit, in the second and the first version of cgroups.
const CONTAINER_LIMITS: [&str; 2] =
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
/// For kcmp(2): compare address spaces.
const KCMP_VM: libc::c_int = 1;

pub(crate) fn total_memory() -> u64 {
    let limit = |path| fs::read_to_string(path).ok()?.trim().parse().ok();
    CONTAINER_LIMITS.into_iter().filter_map(limit).fold(physical_memory(), u64::min)
}

pub(crate) fn resident(pid: Pid) -> Option<Resident> {
    let status = read(pid, "status")?;
    Some(Resident {
        parent: sum(&status, &["PPid:"]).and_then(|parent| to_pid(parent as u32)),
        bytes: sum(&status, &["RssAnon:", "RssShmem:", "VmSwap:"]).unwrap_or_default() << 10,
    })
}

/// The process's proportional set size: its memory, with each shared page divided among the
/// processes that share it.
pub(crate) fn share_of_memory(pid: Pid, resident: &Resident) -> u64 {
    // Between `vfork` and `exec`, a child shows its parent's memory as its own.
    let is_borrowed = resident.parent.is_some_and(|parent| {
        // SAFETY: the call takes no pointers.
        unsafe {
            libc::syscall(libc::SYS_kcmp, pid.as_raw_pid(), parent.as_raw_pid(), KCMP_VM, 0, 0) == 0
        }
    });
    if is_borrowed {
        return 0;
    }
    let shares = read(pid, "smaps_rollup");
    match shares.and_then(|it| sum(&it, &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])) {
        Some(kibibytes) => kibibytes << 10,
        // That file is unreadable if the process is undumpable or has exited. Fall back on its
        // current resident size.
        None => self::resident(pid).map_or(0, |now| now.bytes),
    }
}

/// Makes the kernel end our commands before the user's own programs, if the machine runs out of
/// memory although each command is within its limit.
pub(super) fn volunteer_for_oom_killer() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

fn read(pid: Pid, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", pid.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The sum of the numbers on the lines with these labels, if all are there.
fn sum(text: &str, labels: &[&str]) -> Option<u64> {
    let number = |label: &&str| -> Option<u64> {
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        rest.split_whitespace().next()?.parse().ok()
    };
    labels.iter().map(number).sum()
}
