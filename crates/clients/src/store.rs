//! Receipts and backups, in our state directory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use reasonix_base::{Context, Lock, Redactor, create_private_dir};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::receipt::Receipt;
use crate::{ClientEnvironment, disk};

const VERSION: u64 = 1;
const MAX_BACKUPS: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Receipts {
    version: u64,
    files: BTreeMap<String, Receipt>,
    created_directories: BTreeSet<String>,
}

pub(crate) struct ReceiptStore {
    directory: PathBuf,
    receipts: Receipts,
    /// Keeps two runs from editing at once.
    _lock: Option<Lock>,
}

impl ReceiptStore {
    /// For reading only: creates nothing.
    pub(crate) fn peek(env: &ClientEnvironment) -> Result<Self> {
        let directory = env.state.join("clients");
        Ok(Self { receipts: load(&directory.join("receipts.json"))?, directory, _lock: None })
    }

    pub(crate) fn lock(env: &ClientEnvironment) -> Result<Self> {
        let directory = env.state.join("clients");
        create_private_dir(&directory)?;
        let lock = Lock::take(&directory.join("lock"))?;
        Ok(Self { _lock: Some(lock), ..Self::peek(env)? })
    }

    pub(crate) fn receipt(&self, file: &Path) -> Receipt {
        self.receipts.files.get(&key(file)).cloned().unwrap_or_default()
    }

    /// Records the receipt, and the directories that writing the file is about to create.
    pub(crate) fn save(&mut self, file: &Path, receipt: Receipt, is_written: bool) -> Result<()> {
        let mut receipts = self.receipts.clone();
        receipts.files.insert(key(file), receipt);
        receipts.files.retain(|_, receipt| *receipt != Receipt::default());
        if is_written {
            receipts
                .created_directories
                .extend(disk::missing_directories(&disk::follow_links(file)).map(key));
        }
        self.replace(receipts)
    }

    /// Removes the directories that we created above a deleted file, as far as they are empty.
    pub(crate) fn remove_directories(&mut self, file: &Path) -> Result<()> {
        let mut receipts = self.receipts.clone();
        for directory in file.ancestors().skip(1) {
            if !receipts.created_directories.contains(&key(directory))
                || fs::remove_dir(directory).is_err()
            {
                break;
            }
            receipts.created_directories.remove(&key(directory));
        }
        self.replace(receipts)
    }

    fn replace(&mut self, receipts: Receipts) -> Result<()> {
        if receipts != self.receipts {
            let path = self.directory.join("receipts.json");
            let bytes = serde_json::to_vec_pretty(&receipts).doing("write", &path)?;
            disk::publish(disk::stage(&path, &bytes)?, &path)?;
            self.receipts = receipts;
        }
        Ok(())
    }

    /// Saves a numbered copy with the secrets blanked out, and drops the oldest copies.
    pub(crate) fn back_up(
        &self,
        client: &str,
        file: &Path,
        text: &str,
        redactor: &Redactor,
    ) -> Result<PathBuf> {
        let directory = self.directory.join("backups");
        create_private_dir(&directory)?;
        let numbered =
            fs::read_dir(&directory).doing("list", &directory)?.flatten().filter_map(|entry| {
                Some((
                    entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok()?,
                    entry.path(),
                ))
            });
        let earlier: BTreeMap<u32, PathBuf> = numbered.collect();
        let number = earlier.keys().next_back().map_or(1, |last| last.saturating_add(1));
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let path = directory.join(format!("{number:04}-{client}-{}", name.trim_start_matches('.')));
        let text = redactor.apply(text.to_owned());
        disk::publish(disk::stage(&path, text.as_bytes())?, &path)?;
        for old in earlier.values().rev().skip(MAX_BACKUPS - 1) {
            fs::remove_file(old).doing("remove", old)?;
        }
        Ok(path)
    }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn load(path: &Path) -> Result<Receipts> {
    let Some(text) = disk::read(path)? else {
        return Ok(Receipts { version: VERSION, ..Receipts::default() });
    };
    let refuse = |cause: String| Error::Receipts { path: path.to_owned(), cause };
    let damaged = |error: serde_json::Error| {
        refuse(format!("it is damaged ({error}); delete it and try again"))
    };
    let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
    match value["version"].as_u64() {
        Some(version) if version > VERSION => {
            Err(refuse(format!("it has format {version}, from a newer release; upgrade reasonix")))
        }
        _ => serde_json::from_value(value).map_err(damaged),
    }
}
