//! Finds untracked folders that are too big for a snapshot, and notices when they change.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::path::Path;

use reasonix_base::folders::{self, Folder};

use crate::path::is_reserved_name;
use crate::store::node::{stamp, stamp_at};

/// Larger files are not kept.
pub(super) const MAX_FILE_BYTES: u64 = 128 << 20;
/// A change beyond this many entries of a folder that is not kept goes unnoticed.
const MAX_STAMPED_ENTRIES: usize = 20_000;

/// An amount of untracked files.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    files: u64,
    bytes: u64,
}

impl Weight {
    /// The most that is kept of one folder.
    pub(super) fn limit(is_ignored: bool) -> Self {
        if is_ignored {
            Self { files: 2_000, bytes: 64 << 20 }
        } else {
            Self { files: 100_000, bytes: 1 << 30 }
        }
    }

    pub(super) fn add(&mut self, file: &Metadata) {
        self.files += 1;
        self.bytes += if file.len() > MAX_FILE_BYTES { 0 } else { file.len() };
    }

    pub(super) fn exceeds(self, limit: Self) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }
}

/// Whether there is more than `limit` below `dir`, apart from tools' folders and repositories.
pub(super) fn is_bulky(dir: &Path, limit: Weight) -> bool {
    let (mut dirs, mut weight) = (vec![dir.to_owned()], Weight::default());
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if !metadata.is_dir() {
                weight.add(&metadata);
            } else if !is_reserved_name(entry.file_name().as_encoded_bytes())
                && matches!(folders::at(&entry.path()), None | Some(Folder::BuildIfIgnored))
            {
                dirs.push(entry.path());
            }
            if weight.exceeds(limit) {
                return true;
            }
        }
    }
    false
}

/// A stamp for the folder's entries, the shallowest first.
pub(super) fn fingerprint(dir: &Path) -> u64 {
    let mut queue = VecDeque::from([dir.to_owned()]);
    let (mut sum, mut left) = (0_u64, MAX_STAMPED_ENTRIES);
    while left > 0
        && let Some(dir) = queue.pop_front()
    {
        sum = sum.wrapping_add(stamp_at(&dir));
        for entry in fs::read_dir(dir).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let Ok(metadata) = entry.metadata() else { continue };
            sum = sum.wrapping_add(stamp(&metadata));
            if metadata.is_dir() && entry.file_name() != ".git" {
                queue.push_back(entry.path());
            }
        }
    }
    sum
}
