//! What is kept between one `eval` and the next: checks of commits, and every run that was paid for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use reasonix_base::{
    Context, FORMAT, Lock, create_private_dir, if_present, remove_tree, replace_private_file,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A kind of entry, and its folder.
#[derive(Clone, Copy)]
pub(super) enum Bucket {
    Checks,
    Runs,
}

impl Bucket {
    fn folder_in(self, dir: &Path) -> PathBuf {
        dir.join(match self {
            Self::Checks => "checks",
            Self::Runs => "runs",
        })
    }
}

/// A project's entries, a file each. Only one `eval` holds it at a time.
pub(super) struct Archive {
    dir: PathBuf,
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
struct Archived<T> {
    version: u32,
    entry: T,
}

impl Archive {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        create_private_dir(dir)?;
        let lock = Lock::try_take(&dir.join("lock"))?
            .context("Another eval is running in this project. Wait for it, or stop it.")?;
        Ok(Self { dir: dir.into(), _lock: lock })
    }

    pub(super) fn read<T: DeserializeOwned>(&self, bucket: Bucket, key: &str) -> Result<Option<T>> {
        let path = self.folder(bucket).join(key).with_extension("json");
        let Some(json) = if_present(fs::read(&path)).doing("read", &path)? else { return Ok(None) };
        let damaged = || format!("{} is damaged. Delete it, or pass --fresh", path.display());
        let stored: Archived<serde_json::Value> =
            serde_json::from_slice(&json).with_context(damaged)?;
        ensure!(
            stored.version <= FORMAT,
            "{} is from a later release. Upgrade, or pass --fresh.",
            path.display()
        );
        serde_json::from_value(stored.entry).with_context(damaged)
    }

    pub(super) fn write<T: Serialize>(&self, bucket: Bucket, key: &str, entry: &T) -> Result<()> {
        let folder = self.folder(bucket);
        create_private_dir(&folder)?;
        let json = serde_json::to_vec(&Archived { version: FORMAT, entry })?;
        Ok(replace_private_file(&folder.join(key).with_extension("json"), &json)?)
    }

    pub(super) fn clear(&self, bucket: Bucket) -> Result<()> {
        Ok(remove_tree(&self.folder(bucket))?)
    }

    /// The entries of this type that can be read, whether or not an `eval` is running.
    pub(super) fn peek<T: DeserializeOwned>(dir: &Path, bucket: Bucket) -> Vec<T> {
        let files = fs::read_dir(bucket.folder_in(dir)).into_iter().flatten().flatten();
        let read = |file: fs::DirEntry| serde_json::from_slice(&fs::read(file.path()).ok()?).ok();
        files.filter_map(read).map(|stored: Archived<T>| stored.entry).collect()
    }

    fn folder(&self, bucket: Bucket) -> PathBuf {
        bucket.folder_in(&self.dir)
    }
}

/// The key of an entry that depends on these things.
pub(super) fn key(things: &impl Serialize) -> Result<String> {
    Ok(reasonix_jobs::fingerprint(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), things))?))
}
