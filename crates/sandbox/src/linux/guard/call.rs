//! A trapped system call, and what its arguments point at.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub(super) struct Call {
    pub(super) pid: u32,
    pub(super) number: libc::c_long,
    pub(super) arguments: [u64; 6],
}

impl Call {
    /// Up to `length` bytes at the address in an argument; fewer if the caller's memory ends.
    pub(super) fn bytes(&self, argument: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(self.proc("mem"))
            .ok()?
            .read_at(&mut bytes, self.arguments[argument])
            .ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    /// The C string in an argument. A null pointer reads as empty.
    pub(super) fn text(&self, argument: usize) -> Option<PathBuf> {
        if self.arguments[argument] == 0 {
            return Some(PathBuf::new());
        }
        Some(until_nul(&self.bytes(argument, libc::PATH_MAX as usize)?).to_owned())
    }

    /// The real path that the caller means by `name`, from the descriptor in argument `directory` or its own directory.
    ///
    /// `None` when it leads nowhere, and the kernel will say so itself.
    pub(super) fn resolve(
        &self,
        directory: Option<usize>,
        name: &Path,
        follow: bool,
    ) -> Option<PathBuf> {
        let base = match directory.map(|argument| self.arguments[argument] as i32) {
            None | Some(libc::AT_FDCWD) => self.proc("cwd"),
            Some(descriptor) => self.proc(&format!("fd/{descriptor}")),
        };
        let path = match (name.strip_prefix("/proc/self"), name.strip_prefix("/dev/fd")) {
            (Ok(rest), _) => self.proc("").join(rest),
            (_, Ok(rest)) => self.proc("fd").join(rest),
            _ if name.as_os_str().is_empty() => return base.canonicalize().ok(),
            _ => base.join(name),
        };
        let mut path = in_real_parent(&path)?;
        // A dangling link is followed too, since opening it creates its target.
        for _ in 0..if follow { 40 } else { 0 } {
            let Ok(target) = fs::read_link(&path) else { break };
            path = in_real_parent(&path.parent()?.join(target))?;
        }
        Some(path)
    }

    fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}

pub(super) fn until_nul(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
}

/// Resolves all but the last part of a path.
fn in_real_parent(path: &Path) -> Option<PathBuf> {
    let bytes = path.as_os_str().as_bytes();
    // `Path` drops these endings, but they make the kernel follow a link.
    let is_directory = (bytes.ends_with(b"/") || bytes.ends_with(b"/.")) && path.is_dir();
    match path.parent().zip(path.file_name()) {
        Some((parent, name)) if !is_directory => Some(parent.canonicalize().ok()?.join(name)),
        _ => path.canonicalize().ok(),
    }
}
