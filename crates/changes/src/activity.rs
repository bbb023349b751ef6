//! How jobs in one tree learn of each other's steps.
//!
//! A job in a step holds a locked marker file. When the step ends, it appends to a shared trace and
//! only then drops the marker, so whoever looks at the markers first and the trace second misses no
//! step.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::path::{RelPath, any_path};
use crate::store::blob::Id;
use crate::store::lock::{Locked, open_private};
use crate::store::log::{self, Change};

/// A step that ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(crate) owner: u64,
    /// The id of the step in its log.
    pub(crate) step: u64,
    /// Where the contents of `writes` are.
    #[serde(with = "any_path")]
    pub(crate) log_dir: PathBuf,
    pub(crate) was_command: bool,
    /// Whether the step changed a file.
    pub(crate) edited: bool,
    /// What a file tool changed, or what a command changed of the files that it names.
    pub(crate) writes: Vec<Change>,
}

/// A step under way.
#[derive(Serialize, Deserialize)]
pub(crate) enum Busy {
    Writing(Vec<RelPath>),
    Running,
}

/// Tells other jobs of our step for as long as it lives.
pub(crate) struct Marker {
    path: PathBuf,
    _lock: Locked,
}

impl Drop for Marker {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) struct Activity {
    markers: PathBuf,
    trace: PathBuf,
}

impl Activity {
    pub(crate) fn new(cache: &Path, tree: &Path) -> Self {
        let dir =
            cache.join("activity").join(Id::of(tree.as_os_str().as_encoded_bytes()).to_string());
        Self { markers: dir.join("open"), trace: dir.join("trace.jsonl") }
    }

    pub(crate) fn announce(&self, owner: u64, busy: &Busy) -> Result<Marker> {
        let path = self.marker(owner);
        // Under its real name a marker is always whole and locked.
        let draft = path.with_extension("new");
        let lock = Locked::open(&draft)?;
        let json = serde_json::to_vec(busy).map_err(io::Error::from);
        json.and_then(|json| lock.0.set_len(0).and((&lock.0).write_all(&json)))
            .doing("write", &draft)?;
        fs::rename(&draft, &path).doing("write", &path)?;
        Ok(Marker { path, _lock: lock })
    }

    pub(crate) fn is_in_step(&self, owner: u64) -> bool {
        is_held(&self.marker(owner))
    }

    /// Removes a dead worker's marker.
    pub(crate) fn forget(&self, owner: u64) {
        let _ = fs::remove_file(self.marker(owner));
    }

    /// What other living jobs are doing now.
    pub(crate) fn others(&self, owner: u64) -> Vec<Busy> {
        let ours = self.marker(owner);
        let paths =
            fs::read_dir(&self.markers).into_iter().flatten().flatten().map(|entry| entry.path());
        let held =
            paths.filter(|path| *path != ours && path.extension().is_none() && is_held(path));
        held.filter_map(|path| match fs::read(path) {
            Ok(json) => serde_json::from_slice(&json).ok(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            // Windows lets nobody read a locked file, so the step could be anything.
            Err(_) => Some(Busy::Running),
        })
        .collect()
    }

    /// Where the next trace will go.
    pub(crate) fn offset(&self) -> u64 {
        File::open(&self.trace).and_then(|file| log::end_of_whole_lines(&file)).unwrap_or(0)
    }

    pub(crate) fn record(&self, trace: Trace) -> Result<()> {
        let _lock = Locked::open(&self.trace.with_extension("lock"))?;
        log::append_lines(&open_private(&self.trace)?, &[trace])
            .map(drop)
            .doing("write", &self.trace)
    }

    /// The steps that ended after `offset` was taken.
    pub(crate) fn since(&self, offset: u64) -> impl Iterator<Item = Trace> + use<> {
        let file = File::open(&self.trace)
            .and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file));
        let lines = file
            .into_iter()
            .flat_map(|file| BufReader::new(file).split(b'\n').map_while(io::Result::ok));
        lines.filter_map(|line| serde_json::from_slice(&line).ok())
    }

    fn marker(&self, owner: u64) -> PathBuf {
        self.markers.join(format!("{owner:016x}"))
    }
}

fn is_held(marker: &Path) -> bool {
    File::open(marker)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
