//! The files that the job's processes can still write without another notification from the
//! sandbox.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use crate::store::node::{inode, mode_of};

#[derive(Default)]
pub(super) struct OpenFiles {
    /// Devices are not compared, since one file system may report several. A false match only
    /// delays logging the file.
    inodes: HashSet<u64>,
    pub(super) has_processes: bool,
}

impl OpenFiles {
    /// The files that this process's descendants have open for writing, or mapped and shared. `None`
    /// where the system does not tell.
    pub(super) fn scan() -> Option<Self> {
        Path::new("/proc/thread-self/children").metadata().ok()?;
        let mut open = Self::default();
        let mut processes = children(Path::new("/proc/self"));
        while let Some(process) = processes.pop() {
            open.has_processes = true;
            for link in entries(&process.join("fd")) {
                // The link's own permissions say how the file was opened.
                if link.symlink_metadata().is_ok_and(|it| mode_of(&it) & 0o200 != 0) {
                    let file = link.metadata().ok().filter(Metadata::is_file);
                    open.inodes.extend(file.as_ref().map(inode));
                }
            }
            let maps = fs::read(process.join("maps")).unwrap_or_default();
            open.inodes.extend(String::from_utf8_lossy(&maps).lines().filter_map(shared_inode));
            // Listed last, to catch a child that inherited a file which its parent has since
            // closed.
            processes.extend(children(&process));
        }
        Some(open)
    }

    pub(super) fn holds(&self, metadata: &Metadata) -> bool {
        metadata.is_file() && self.inodes.contains(&inode(metadata))
    }
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn children(process: &Path) -> Vec<PathBuf> {
    let lists =
        entries(&process.join("task")).flat_map(|it| fs::read_to_string(it.join("children")));
    let ids = lists.collect::<Vec<_>>().join(" ");
    ids.split_whitespace().map(|id| Path::new("/proc").join(id)).collect()
}

/// A line of `maps` has the range, the permissions, the offset, the device and the inode.
fn shared_inode(line: &str) -> Option<u64> {
    let mut fields = line.split_whitespace();
    if fields.nth(1)?.ends_with('s') { fields.nth(2)?.parse().ok() } else { None }
}
