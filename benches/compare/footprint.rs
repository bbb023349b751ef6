//! What processes take of the machine: memory from /proc, and disk.

use std::fs;
use std::path::{Path, PathBuf};

/// The processes that work in one of these directories or log to a file in one. Workers detach
/// from their server, so descent would miss them.
pub(crate) fn processes_in(roots: &[&Path]) -> Vec<u32> {
    let points_inside = |pid: u32, link: &str| {
        fs::read_link(format!("/proc/{pid}/{link}"))
            .is_ok_and(|target| roots.iter().any(|root| target.starts_with(root)))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| points_inside(pid, "cwd") || points_inside(pid, "fd/2")).collect()
}

/// False for a process that has exited, whether or not its parent has noticed.
pub(crate) fn is_running(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
}

/// The proportional set size in bytes: a shared page is split among those that share it.
pub(crate) fn memory(pids: &[u32]) -> f64 {
    pids.iter().filter_map(|pid| bytes(&format!("/proc/{pid}/smaps_rollup"), "Pss")).sum()
}

/// The most that a running process has had resident, in bytes.
pub(crate) fn peak_memory(pid: u32) -> Option<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmHWM")
}

pub(crate) fn files_in(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let below = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_in(&entry.path()),
        _ => vec![entry.path()],
    };
    entries.flat_map(below).collect()
}

/// The sum of these files' lengths.
pub(crate) fn disk(files: &[PathBuf]) -> f64 {
    files.iter().filter_map(|file| fs::metadata(file).ok()).map(|it| it.len() as f64).sum()
}

/// One sentence on when and where the figures were taken.
pub(crate) fn machine() -> String {
    let day = jiff::Timestamp::now().strftime("%Y-%m-%d");
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let processor = field("/proc/cpuinfo", "model name").unwrap_or("an unknown CPU".into());
    let memory = bytes("/proc/meminfo", "MemTotal").unwrap_or_default() / 1e9;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let kernel = kernel.trim().split('-').next().unwrap_or_default();
    format!("Measured on {day}: {cores} cores of {processor}, {memory:.0} GB, Linux {kernel}.")
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

fn bytes(file: &str, name: &str) -> Option<f64> {
    Some(field(file, name)?.strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0)
}
