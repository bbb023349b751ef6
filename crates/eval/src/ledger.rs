//! What is kept between one `eval` and the next: checks of commits, and every run that was paid for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use reasonix_base::{
    Context, Lock, create_private_dir, if_present, remove_tree, replace_private_file,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 2;

/// A kind of entry, and its folder.
#[derive(Clone, Copy)]
pub(super) enum Shelf {
    Checks,
    Runs,
}

impl Shelf {
    fn folder_in(self, dir: &Path) -> PathBuf {
        dir.join(match self {
            Self::Checks => "checks",
            Self::Runs => "runs",
        })
    }
}

/// A project's entries, a file each. Only one `eval` holds it at a time.
pub(super) struct Ledger {
    dir: PathBuf,
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    entry: T,
}

impl Ledger {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        create_private_dir(dir)?;
        let lock = Lock::try_take(&dir.join("lock"))?
            .context("Another eval is running in this project. Wait for it, or stop it.")?;
        Ok(Self { dir: dir.into(), _lock: lock })
    }

    pub(super) fn read<T: DeserializeOwned>(&self, shelf: Shelf, key: &str) -> Result<Option<T>> {
        let path = self.folder(shelf).join(key).with_extension("json");
        let Some(json) = if_present(fs::read(&path)).doing("read", &path)? else { return Ok(None) };
        let damaged = || format!("{} is damaged. Delete it, or pass --fresh", path.display());
        let stored: Stored<serde_json::Value> =
            serde_json::from_slice(&json).with_context(damaged)?;
        ensure!(
            stored.version <= FORMAT,
            "{} is from a later release. Upgrade, or pass --fresh.",
            path.display()
        );
        serde_json::from_value(stored.entry).with_context(damaged)
    }

    pub(super) fn write<T: Serialize>(&self, shelf: Shelf, key: &str, entry: &T) -> Result<()> {
        let folder = self.folder(shelf);
        create_private_dir(&folder)?;
        let json = serde_json::to_vec(&Stored { version: FORMAT, entry })?;
        Ok(replace_private_file(&folder.join(key).with_extension("json"), &json)?)
    }

    pub(super) fn clear(&self, shelf: Shelf) -> Result<()> {
        Ok(remove_tree(&self.folder(shelf))?)
    }

    /// The entries of this type that can be read, whether or not an `eval` is running.
    pub(super) fn peek<T: DeserializeOwned>(dir: &Path, shelf: Shelf) -> Vec<T> {
        let files = fs::read_dir(shelf.folder_in(dir)).into_iter().flatten().flatten();
        let read = |file: fs::DirEntry| serde_json::from_slice(&fs::read(file.path()).ok()?).ok();
        files.filter_map(read).map(|stored: Stored<T>| stored.entry).collect()
    }

    fn folder(&self, shelf: Shelf) -> PathBuf {
        shelf.folder_in(&self.dir)
    }
}

/// The key of an entry that depends on these things.
pub(super) fn key(things: &impl Serialize) -> Result<String> {
    Ok(reasonix_jobs::fingerprint(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), things))?))
}
